#include "report/cli/dispatch.h"

static const struct command *const commands[] = {
	&report_command, &diff_command,	   &record_command,  &probe_command,	  &flow_command,
	&calls_command,	 &targets_command, &samples_command, &bpf_command,	  &explain_command,
	&shrink_command, &dump_command,	   &extract_command, &completion_command, NULL,
};

int main(int argc, char **argv)
{
	return (int)dispatch(commands, argc, argv);
}
