/*
 * --help and --version.
 */
#pragma once

#include <stdio.h>

#include "report/cli/command.h"

void help_overview(FILE *out, const struct command *const *commands);
void help_for_command(FILE *out, const struct command *command);
void help_version(FILE *out);
