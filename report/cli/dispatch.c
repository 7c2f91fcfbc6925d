#include "report/cli/dispatch.h"

#include <signal.h>
#include <unistd.h>

#include "reader/base/text.h"
#include "report/cli/help.h"
#include "report/cli/messages.h"
#include "report/cli/output.h"
#include "report/cli/replacement.h"
#include "report/cli/suggest.h"

static void out_of_memory(void)
{
	fputs("ptinspect: out of memory\n", stderr);
	replacement_abandon_all();
	_exit(STATUS_TROUBLE);
}

static const struct command *find_command(const struct command *const *commands, const char *name)
{
	struct suggestion suggestion = { .typed = name };

	for (; *commands; commands++) {
		if (string_equals((*commands)->name, name))
			return *commands;
		suggestion_offer(&suggestion, (*commands)->name);
	}
	if (access(name, F_OK) == 0)
		complain("'%s' is not a command; did you mean 'ptinspect report %s'?", name, name);
	else
		complain("'%s' is not a command%s (see 'ptinspect --help')", name,
			 suggestion_hint(&suggestion, "'", "'").chars);
	return NULL;
}

enum status dispatch(const struct command *const *commands, int argc, char **argv)
{
	CLEANUP(arguments_deinit) struct arguments arguments = { .all_commands = commands };

	alloc_on_failure(out_of_memory);
	messages_redact(0, NULL);
	/*
	 * A closed pipe or a size limit then makes a write fail, and output_close() handles that.
	 */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	if (argc < 2) {
		help_overview(stderr, commands);
		return STATUS_TROUBLE;
	}
	if (string_equals(argv[1], "--version") || string_equals(argv[1], "-V")) {
		help_version(stdout);
		return output_close(&arguments, stdout, STATUS_OK);
	}

	bool wants_help = string_equals(argv[1], "--help") || string_equals(argv[1], "-h") ||
			  string_equals(argv[1], "help");

	if (wants_help && argc == 2) {
		help_overview(stdout, commands);
		return output_close(&arguments, stdout, STATUS_OK);
	}
	/* Do this before parsing, because the parser's messages may quote an argument. */
	for (int n = 1; n < argc; n++)
		if (strlen(argv[n]) >= strlen("--red") && string_starts_with("--redact", argv[n]))
			messages_redact(argc, argv);
	arguments.wants_help = wants_help;
	arguments.command = find_command(commands, argv[1 + wants_help]);
	if (!arguments.command ||
	    !arguments_parse(&arguments, argc - 1 - wants_help, argv + 1 + wants_help))
		return STATUS_TROUBLE;
	if (!arguments.wants_help)
		return arguments.command->run(&arguments);
	help_for_command(stdout, arguments.command);
	return STATUS_OK;
}
