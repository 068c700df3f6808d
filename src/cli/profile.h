/* profile.h: the table that --profile shows. */
#pragma once

#include "base/profile.h"
#include "syntax/source.h"

/* Adds a row for each of the costliest lines: its time, its share, its place and its text. */
bool profile_table(Ctx *c, Text *out, const Profile *profile, const Sources *sources);
