/*
 * What goes to standard error. All of it is escaped, since it may quote a recording.
 */
#pragma once

#include "reader/damage.h"

/* "ptinspect: MESSAGE" */
PRINTF(1, 2) void complain(const char *format, ...);

/* "ptinspect: PATH: at offset N: MESSAGE" */
void complain_about_file(const char *path, const struct error *error);

/* A line for each piece of damage, for commands that have no findings. True if there was any. */
bool complain_about_damage(const char *path, const struct damage *damage);
