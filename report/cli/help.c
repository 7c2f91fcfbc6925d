#include "report/cli/help.h"

#include "reader/base/text.h"

#define HELP_COLUMN 24

static void print_row(FILE *out, const char *left, const char *right)
{
	if (strlen(left) > HELP_COLUMN) {
		fprintf(out, "  %s\n", left);
		left = "";
	}
	fprintf(out, "  %-*s  %s\n", HELP_COLUMN, left, right);
}

void help_overview(FILE *out, const struct command *const *commands)
{
	CLEANUP(text_deinit) struct text synopsis = { 0 };

	fputs("ptinspect says why an Intel PT or Arm CoreSight trace is empty or has holes.\n\n"
	      "usage: ptinspect COMMAND [OPTION...]\n\n",
	      out);
	for (; *commands; commands++) {
		text_clear(&synopsis);
		text_format(&synopsis, "%s %s", (*commands)->name, (*commands)->operands ?: "");
		print_row(out, text_string(&synopsis), (*commands)->summary);
	}
	fputs("\nFILE is perf.data unless given; it may be a --threads directory, or - for "
	      "standard input.\n"
	      "Exit status: 0 all is well, 1 something was found, 2 no answer could be given.\n"
	      "More: 'ptinspect COMMAND --help', 'ptinspect --version', 'man ptinspect'.\n",
	      out);
}

static void print_option(FILE *out, const struct option_spec *option)
{
	CLEANUP(text_deinit) struct text left = { 0 };

	if (option->letter)
		text_format(&left, "-%c, --%s", option->letter, option->name);
	else
		text_format(&left, "    --%s", option->name);
	if (option->argument)
		text_format(&left, " %s", option->choices ?: option->argument);
	print_row(out, text_string(&left), option->help);
}

void help_for_command(FILE *out, const struct command *command)
{
	fprintf(out, "ptinspect %s: %s\n\nusage: ptinspect %s [OPTION...] %s\n\n", command->name,
		command->summary, command->name, command->operands ?: "");
	option_for_each(option, command)
		print_option(out, option);
	print_row(out, "-h, --help", "show this help");
}

void help_version(FILE *out)
{
	fprintf(out, "ptinspect %s\nlibraries: %clibipt %copencsd %cdemangle%s\n",
		PTINSPECT_VERSION, HAVE_LIBIPT ? '+' : '-', HAVE_OPENCSD ? '+' : '-',
		HAVE_DEMANGLE ? '+' : '-', PTINSPECT_SANITIZER ? " +sanitizer" : "");
}
