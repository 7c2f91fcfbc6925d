/*
 * From argv to a command.
 */
#pragma once

#include "report/cli/command.h"

/* `commands` ends with NULL. */
enum status dispatch(const struct command *const *commands, int argc, char **argv);
