#include "report/cli/help.h"

#include <string.h>

#define HELP_COLUMN 26
#define HELP_WIDTH 52 /* what 80 columns leave */

/* Ends a row of which `width` columns are written. */
static void end_row(FILE *out, int width, const char *help)
{
	if (width > HELP_COLUMN) {
		putc('\n', out);
		width = 0;
	}
	while (strlen(help) > HELP_WIDTH) {
		const char *space = memrchr(help, ' ', HELP_WIDTH + 1);

		if (!space)
			break;
		fprintf(out, "%*s  %.*s\n", HELP_COLUMN - width, "", (int)(space - help), help);
		help = space + 1;
		width = 0;
	}
	fprintf(out, "%*s  %s\n", HELP_COLUMN - width, "", help);
}

void help_overview(FILE *out, const struct command *const *commands)
{
	fputs("ptinspect says why an Intel PT, Arm CoreSight or Arm SPE trace from Linux perf\n"
	      "is empty or has holes, with evidence and a fix.\n\n"
	      "usage: ptinspect COMMAND [OPTION...] [FILE]     Start with: ptinspect report\n\n",
	      out);
	for (; *commands; commands++)
		fprintf(out, "  %-10s  %s\n", (*commands)->name, (*commands)->question);
	fputs("\n"
	      "FILE is perf.data by default. It may be a --threads directory, or - for a pipe.\n"
	      "Exit status: 0 no problem, 1 something was found, 2 no answer could be given.\n"
	      "More: 'ptinspect COMMAND --help', 'ptinspect --version', 'man ptinspect'.\n",
	      out);
}

static void print_option(FILE *out, const struct option_spec *option)
{
	int width = option->letter
			    ? fprintf(out, "  -%c, --%s", option->letter, option_name(option->id))
			    : fprintf(out, "      --%s", option_name(option->id));

	if (option->argument)
		width += fprintf(out, " %s", option->choices ?: option->argument);
	end_row(out, width, option->help);
}

void help_for_command(FILE *out, const struct command *command)
{
	fprintf(out, "%s\n\nusage: ptinspect %s [OPTION...]%s%s\n\n", command->question,
		command->name, command->operands ? " " : "", command->operands ?: "");
	option_for_each(option, command)
		print_option(out, option);
	end_row(out, fprintf(out, "  -h, --help"), "show this help");
}

void help_version(FILE *out)
{
	fprintf(out, "ptinspect %s\nlibraries: %clibipt %czydis %copencsd %cdemangle%s\n",
		PTINSPECT_VERSION, HAVE_LIBIPT ? '+' : '-', HAVE_ZYDIS ? '+' : '-',
		HAVE_OPENCSD ? '+' : '-', HAVE_DEMANGLE ? '+' : '-',
		PTINSPECT_SANITIZER ? " +sanitizer" : "");
}
