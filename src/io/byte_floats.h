/* byte_floats.h: the 8-bit floats that .safetensors can name and that are no dtype of ours. Each
 * function takes u8 codes and gives their values, exactly and lazily, as f32. */
#pragma once

#include "tensor/tensor.h"

Tensor *decode_e8m0(Ctx *c, Tensor *codes);
Tensor *decode_e4m3fnuz(Ctx *c, Tensor *codes);
Tensor *decode_e5m2fnuz(Ctx *c, Tensor *codes);
