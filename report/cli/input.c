#include "report/cli/input.h"

#include <unistd.h>

#include "report/cli/messages.h"

static struct recording *open_or_complain(const struct arguments *arguments, const char *path,
					  bool seekable)
{
	struct recording_options options = { .raw = argument(arguments, "raw"),
					     .seekable = seekable };
	struct error error;
	struct recording *recording = NULL;

	if (string_equals(path, "-") && isatty(STDIN_FILENO))
		error_set(&error, NO_OFFSET, "standard input is a terminal; pipe a recording in");
	else
		recording = recording_open(path, options, &error);
	if (!recording)
		complain_about_file(path, &error);
	return recording;
}

struct recording *input_open(const struct arguments *arguments, const char *path)
{
	return open_or_complain(arguments, path, false);
}

struct recording *input_open_seekable(const struct arguments *arguments, const char *path)
{
	return open_or_complain(arguments, path, true);
}
