#include "report/cli/dispatch.h"

static const struct command *const commands[] = {
	&report_command,  &diff_command,       &dump_command, &extract_command,
	&samples_command, &targets_command,    &bpf_command,  &probe_command,
	&explain_command, &completion_command, NULL,
};

int main(int argc, char **argv)
{
	const struct command *present[ARRAY_SIZE(commands)] = { 0 };
	size_t count = 0;

	array_for_each(command, commands)
		if (*command)
			present[count++] = *command;
	return (int)dispatch(present, argc, argv);
}
