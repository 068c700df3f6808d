#include "device/cpu/routines.h"
bool cpu_attention(Ctx *c, const Work *work) { return c && work; }
bool cpu_attention_back(Ctx *c, const Work *work) { return c && work; }
