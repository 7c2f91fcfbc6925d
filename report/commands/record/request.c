#include "report/commands/record/request.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/cli/messages.h"
#include "report/cli/output.h"
#include "report/cli/protection.h"

#define DEFAULT_PATH "/bin:/usr/bin"

static const char *canonical(const char *path, struct arena *arena)
{
	AUTO_FREE char *real = realpath(path, NULL);

	return arena_string(arena, real);
}

static bool is_program(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0 || access(path, X_OK) != 0)
		return false;
	errno = EACCES;
	return S_ISREG(status.st_mode);
}

const char *find_program(const char *name, struct arena *arena)
{
	if (strchr(name, '/'))
		return is_program(name) ? canonical(name, arena) : NULL;
	for (char *rest = arena_string(arena, getenv("PATH") ?: DEFAULT_PATH), *folder;
	     (folder = strsep(&rest, ":"));) {
		const char *path = arena_format(arena, "%s/%s", *folder ? folder : ".", name);

		if (is_program(path))
			return canonical(path, arena);
	}
	errno = ENOENT;
	return NULL;
}

static void add_filter(struct record_request *request, const char *filter)
{
	const char *earlier = request->probe.filter;

	request->probe.filter =
		earlier ? arena_format(&request->arena, "%s,%s", earlier, filter) : filter;
}

static void add_other_event(struct record_request *request, const char *option, const char *value)
{
	*vector_push(&request->other_events) = option;
	*vector_push(&request->other_events) = value;
}

/* As with perf, a --filter belongs to the event before it. */
static bool sort_events(struct record_request *request)
{
	bool follows_other_event = false;

	vector_for_each(given, &request->arguments->given) {
		if (given->spec->id == OPT_FILTER) {
			if (follows_other_event)
				add_other_event(request, "--filter", given->value);
			else
				add_filter(request, given->value);
		}
		if (given->spec->id != OPT_EVENT)
			continue;
		follows_other_event = !probe_event_parse(given->value, &request->arena).tracer;
		if (follows_other_event) {
			add_other_event(request, "-e", given->value);
			*vector_push(&request->probe.other_events) = given->value;
		} else if (request->probe.event_text) {
			return refuse(request->arguments, "perf records one trace event at a time");
		} else {
			request->probe.event_text = given->value;
		}
	}
	request->traces = request->probe.event_text || !request->other_events.count;
	return true;
}

static bool read_perf_options(struct record_request *request)
{
	static const char *const ours[] = { "event", "filter", "output" };
	static const char *const several_files[] = { "switch-output", "switch-output-event",
						     "timestamp-filename" };
	const struct arguments *arguments = request->arguments;

	if (argument(arguments, OPT_PID)) {
		*vector_push(&request->options) = "-p";
		*vector_push(&request->options) = argument(arguments, OPT_PID);
	}
	vector_for_each(word, &arguments->passed_on)
		*vector_push(&request->options) = *word;
	command_line_of_options(&request->parsed, request->options.items, request->options.count,
				&request->arena);
	array_for_each(name, ours)
		if (request_has(request, *name))
			return refuse(
				arguments,
				"write --%s in full, or write its letter as a separate option",
				*name);
	array_for_each(name, several_files)
		if (request_has(request, *name))
			return refuse(arguments,
				      "--%s is not supported: record writes the one file "
				      "that -o names",
				      *name);
	return true;
}

static bool read_target(struct record_request *request)
{
	const struct typed_option *task = command_line_find(&request->parsed, "pid")
						  ?: command_line_find(&request->parsed, "tid");
	struct probe_request *probe = &request->probe;

	probe->task = task ? task->value ?: "" : NULL;
	probe->task_is_thread = task && string_equals(task->name, "tid");
	probe->cpu_wide =
		!task && (request_has(request, "all-cpus") || request_has(request, "cpu"));
	probe->per_thread = request_has(request, "per-thread");
	probe->no_inherit = request_has(request, "no-inherit");
	if (!task)
		return request->arguments->operands.count || probe->cpu_wide ||
		       request_has(request, "uid") ||
		       refuse(request->arguments, "record needs a COMMAND, or -p PID, or -a");

	const char *folder = arena_format(&request->arena, "/proc/%d", request_task(request));

	if (probe->task[strspn(probe->task, "0123456789,")] || access(folder, F_OK) != 0)
		return refuse(request->arguments, "no running task has the id '%s'", probe->task);

	/* The name may be a path in a container, which does not exist here. */
	char name[PATH_MAX];
	ssize_t length =
		readlink(arena_format(&request->arena, "%s/exe", folder), name, sizeof(name));

	request->program = length > 0 ? arena_copy(&request->arena, name, (size_t)length) : NULL;
	return true;
}

static bool find_command(struct record_request *request)
{
	if (!request->arguments->operands.count)
		return true;

	const char *name = request->arguments->operands.items[0];
	const char *program = find_program(name, &request->arena);

	if (!program)
		complain("cannot run '%s': %s", name,
			 errno == ENOENT && !strchr(name, '/') ? "it is not in PATH"
							       : strerror(errno));
	if (!request->probe.task)
		request->program = program;
	return program;
}

static bool add_symbol_filters(struct record_request *request)
{
	const char *symbol;

	for (size_t n = 0; (symbol = argument_nth(request->arguments, OPT_ONLY, n)); n++) {
		if (!request->program)
			return refuse(
				request->arguments,
				"--only needs a COMMAND, or a task whose program can be read");
		add_filter(request, arena_format(&request->arena, "filter %s @%s", symbol,
						 request->program));
	}
	return true;
}

static bool options_fit_events(const struct record_request *request)
{
	static const enum option_id need_trace[] = { OPT_ONLY, OPT_FOR, OPT_BY_ADDRESS };
	const struct arguments *arguments = request->arguments;

	array_for_each(option, need_trace)
		if (!request->traces && argument(arguments, *option))
			return refuse(arguments, "--%s needs a trace event, and '%s' is not one",
				      option_name(*option), argument(arguments, OPT_EVENT));
	if (!request->traces && request->probe.filter)
		return refuse(arguments, "--filter must come after the -e that it applies to");
	return request->probe.filter || !argument(arguments, OPT_BY_ADDRESS) ||
	       refuse(arguments, "--by-address needs --filter or --only");
}

/* perf renames whatever is at the path, so that should be nothing but an earlier recording. */
static bool may_be_replaced(const char *path, struct arena *arena)
{
	struct stat status;

	return stat(path, &status) != 0 || S_ISREG(status.st_mode) ||
	       may_hold_a_recording(arena_format(arena, "%s/data", path));
}

static bool output_is_usable(struct record_request *request)
{
	const char *report = argument(request->arguments, OPT_REPORT);

	if (!*request->output || string_equals(request->output, "-") ||
	    !may_be_replaced(request->output, &request->arena))
		return refuse(request->arguments,
			      "-o needs a file, since the recording is read back");
	return !string_equals(report, request->output) ||
	       refuse(request->arguments, "--report and -o name the same file");
}

bool record_request_init(struct record_request *request, const struct arguments *arguments)
{
	request->arguments = arguments;
	request->probe.by_record = true;
	request->output = argument(arguments, OPT_OUTPUT) ?: "perf.data";
	return sort_events(request) && read_perf_options(request) && read_target(request) &&
	       output_is_usable(request) && find_command(request) && add_symbol_filters(request) &&
	       options_fit_events(request);
}

void record_request_deinit(struct record_request *request)
{
	vector_deinit(&request->probe.other_events);
	vector_deinit(&request->other_events);
	vector_deinit(&request->options);
	command_line_deinit(&request->parsed);
	arena_deinit(&request->arena);
}
