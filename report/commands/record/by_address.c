#include "report/commands/record/by_address.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reader/base/private.h"
#include "report/cli/messages.h"
#include "report/commands/record/perf_command.h"
#include "report/commands/record/process.h"
#include "report/facts/filter_bugs.h"
#include "report/sideband/maps_file.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)

static const char *quoted(const char *path, struct arena *arena)
{
	return private_mark(arena, PRIVATE_PATH, QUOTE_IF_NEEDED, path);
}

static bool is_on_file(const struct filter *filter)
{
	return filter->path && !filter->in_kernel;
}

static bool cannot_bind(const struct facts *facts, const struct filter *filter)
{
	if (filter->attachment.state != ATTACHMENT_UNKNOWN)
		return filter->attachment.state == ATTACHMENT_FAILED;
	return filter_is_on_overlayfs(filter) && overlayfs_bug(facts->kernel) != BUG_ABSENT;
}

static const char *why_address_is_needed(const struct facts *facts, const struct filter *filter,
					 struct arena *arena)
{
	if (!is_on_file(filter) || !filter->resolved || !filter->met.count)
		return NULL;
	if (filter->in_task_root)
		return arena_format(
			arena,
			"the task sees its own copy of %s, which perf cannot refer to by path",
			quoted(filter->path, arena));
	if (cannot_bind(facts, filter))
		return arena_format(arena, "this kernel cannot bind a filter to %s%s",
				    quoted(filter->path, arena),
				    filter_is_on_overlayfs(filter) ? ", which is on overlayfs"
								   : "");
	if (facts_are_attached(facts) && filter->model.misplaced && filter->met.count == 1 &&
	    !filter->not_in_task)
		return arena_format(arena,
				    "in a running task, the kernel would put the filter on another "
				    "mapping of %s",
				    quoted(filter->path, arena));
	return NULL;
}

const char *filters_choose_addresses(struct facts *facts, struct record_request *request)
{
	bool was_asked = argument(request->arguments, OPT_BY_ADDRESS);
	const char *reason = was_asked ? "--by-address was given" : NULL;

	/* Otherwise the probe's findings apply, and they say what else would work. */
	if (request->probe.cpu_wide || request_has(request, "uid") ||
	    strchr(request->probe.task ?: "", ',') || !filters_may_use_addresses(facts->filters))
		return NULL;
	vector_for_each(filter, &facts->filters->list)
		reason = reason ?: why_address_is_needed(facts, filter, &request->arena);
	/*
	 * Attaching changes which mapping a filter on a file gets, so all such filters are
	 * converted.
	 */
	vector_for_each(filter, &facts->filters->list)
		if (reason && is_on_file(filter) && filter->resolved)
			filter_give_by_address(filter);
	return reason;
}

/* ---- Where the code is */

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/*
 * Returns the filter's addresses in the mapping that holds most of its range. The size is 0 if no
 * mapping holds any of it.
 */
static struct range locate(const struct sideband *mappings, const struct filter *filter)
{
	struct range best = { 0 };

	code_mappings_for_each(mapping, mappings) {
		struct range offsets =
			range_shared(filter_extent(filter), mapping_offsets(mapping));
		const char *path = mapping->segment->path;

		if (offsets.size > best.size && mapping_is_of_user_file(mapping) &&
		    (string_equals(path, filter->mapped_path) || is_same_file(path, filter->path)))
			best = (struct range){ mapping->start + offsets.start -
						       mapping->segment->file_offset,
					       offsets.size };
	}
	return best;
}

struct loaded_code {
	const struct filter *missing; /* the first whose code is not mapped, or NULL */
	struct range loader;	      /* the addresses of its code, if it is glibc's */
};

static struct loaded_code read_loaded_code(pid_t pid, const struct facts *facts,
					   struct range *addresses)
{
	CLEANUP(sideband_deinit) struct sideband mappings = { 0 };
	struct loaded_code loaded = { 0 };
	struct error ignored;

	maps_file_read(&mappings, arena_format(&mappings.arena, "/proc/%d/maps", pid), &ignored);
	code_mappings_for_each(mapping, &mappings)
		if (workload_is_loader(mapping->segment->path))
			loaded.loader = (struct range){ mapping->start, mapping->segment->size };
	vector_for_each(filter, &facts->filters->list) {
		struct range *range = &addresses[filter - facts->filters->list.items];

		if (!filter->by_address)
			continue;
		*range = locate(&mappings, filter);
		if (!range->size && !loaded.missing)
			loaded.missing = filter;
	}
	return loaded;
}

bool task_find_addresses(const struct facts *facts, struct record_request *request,
			 struct range *addresses)
{
	const struct filter *missing =
		read_loaded_code(request_task(request), facts, addresses).missing;

	if (missing)
		complain("task %d has not mapped that code of %s, so it has no address yet; attach "
			 "once it is loaded",
			 request_task(request), quoted(missing->path, &request->arena));
	return !missing;
}

/* ---- Holding the command */

static const char *same_filter(struct record_request *request)
{
	return private_mark(&request->arena, PRIVATE_TERMS, QUOTE_ALWAYS, request->probe.filter);
}

static void suggest_attaching(struct record_request *request)
{
	complain("start it yourself, and attach once that file is loaded:");
	complain("    ptinspect record --filter %s -p PID", same_filter(request));
}

/*
 * The words of the command from the filter's program on, without a launcher such as env or timeout.
 */
static const char *direct_command(struct record_request *request, const struct filter *filter)
{
	const struct arguments *arguments = request->arguments;

	for (size_t i = 1; i < arguments->operands.count; i++) {
		const char *program = find_program(arguments->operands.items[i], &request->arena);

		if (program && is_same_file(program, filter->path))
			return shell_line(arguments->operands.items + i,
					  arguments->operands.count - i, &request->arena);
	}
	return arena_format(&request->arena, "%s ARGUMENT...",
			    quoted(filter->path, &request->arena));
}

static void complain_not_loaded(struct record_request *request, const struct filter *filter)
{
	complain("%s is not loaded when %s starts, so its address cannot be known in time",
		 quoted(filter->path, &request->arena), quoted(request->program, &request->arena));
	if (!filter->binary || !filter->binary->program || path_is_library(filter->path)) {
		suggest_attaching(request);
		return;
	}
	complain("start that program directly:");
	complain("    ptinspect record --filter %s -- %s", same_filter(request),
		 direct_command(request, filter));
}

static bool can_be_held(struct record_request *request)
{
	struct stat status;

	if (request_has(request, "control")) {
		complain("--control cannot be used here, since record needs it to start the "
			 "command");
		suggest_attaching(request);
		return false;
	}
	if (geteuid() == 0 || stat(request->program, &status) != 0 ||
	    !(status.st_mode & (S_ISUID | S_ISGID)))
		return true;
	complain("%s would not gain its privileges when it is started under ptrace; record as root",
		 quoted(request->program, &request->arena));
	return false;
}

static long trace_request(enum __ptrace_request kind, pid_t pid, uintptr_t address, uintptr_t data)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return ptrace(kind, pid, (void *)address, (void *)data);
}

/*
 * Lets the loader make one more system call. False if the command has ended, or if other code is
 * about to make one: then the loader is done, and the command has not yet changed anything.
 */
static bool step_loader(pid_t pid, struct range loader, bool *has_ended)
{
	struct __ptrace_syscall_info call = { 0 };
	int pending = 0;

	while (call.op != PTRACE_SYSCALL_INFO_EXIT) {
		trace_request(PTRACE_SYSCALL, pid, 0, (uintptr_t)pending);

		int status = process_wait(pid);

		if ((*has_ended = !WIFSTOPPED(status)))
			return false;
		pending = WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
		if (!pending && (trace_request(PTRACE_GET_SYSCALL_INFO, pid, sizeof(call),
					       (uintptr_t)&call) < 0 ||
				 !range_holds(loader, call.instruction_pointer)))
			return false;
	}
	return true;
}

pid_t command_hold(const struct facts *facts, struct record_request *request,
		   struct range *addresses)
{
	const struct arguments *arguments = request->arguments;
	const char **words =
		arena_alloc(&request->arena, (arguments->operands.count + 1) * sizeof(*words));

	if (!can_be_held(request))
		return -1;
	memcpy(words, arguments->operands.items, arguments->operands.count * sizeof(*words));

	pid_t pid = process_start(&(struct launch){ words, .is_held = true });

	if (pid < 0) {
		int problem = errno;

		complain("cannot start %s under ptrace: %s", quoted(words[0], &request->arena),
			 strerror(problem));
		if (problem == EPERM)
			suggest_attaching(request);
		return -1;
	}

	bool has_ended = !WIFSTOPPED(process_wait(pid));
	struct loaded_code loaded = read_loaded_code(pid, facts, addresses);

	trace_request(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
	while (!has_ended && loaded.missing && loaded.loader.size &&
	       step_loader(pid, loaded.loader, &has_ended))
		loaded = read_loaded_code(pid, facts, addresses);
	if (has_ended) {
		complain("%s ended before its libraries were loaded",
			 quoted(words[0], &request->arena));
		return -1;
	}
	if (!loaded.missing)
		return pid;
	command_abandon(pid);
	complain_not_loaded(request, loaded.missing);
	return -1;
}

void command_release(pid_t command)
{
	trace_request(PTRACE_DETACH, command, 0, 0);
}

void command_abandon(pid_t command)
{
	kill(command, SIGKILL);
	while (WIFSTOPPED(process_wait(command)))
		continue;
}
