#include "report/commands/record/observe.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reader/amend.h"

#define NANOSECONDS_PER_SECOND 1000000000
#define FIELDS_BEFORE_UTIME 11 /* in /proc/PID/stat, after the name */

static struct file_identity identify_file(const struct filter *filter)
{
	struct stat status;

	if (!filter->path || filter->in_task_root || stat(filter->path, &status) != 0)
		return (struct file_identity){ 0 };
	return (struct file_identity){ major(status.st_dev), minor(status.st_dev), status.st_ino };
}

static enum observed_trial trial_of(const struct filter *filter)
{
	if (filter->by_address || !filter->attachment_is_proven)
		return OBSERVED_NO_TRIAL;
	return filter->attachment.state == ATTACHMENT_BOUND ? OBSERVED_BINDS : OBSERVED_CANNOT_BIND;
}

/* Save all filters or none, because they replace the list in the command line. */
static void observe_filters(struct observations *observations, struct record_request *request,
			    const struct facts *facts, const struct range *addresses)
{
	if (!probe_resolved_filter(facts, &request->arena))
		return;
	vector_for_each(filter, &facts->filters->list)
		*vector_push(&observations->filters) = (struct observed_filter){
			.typed = filter->spec.text,
			.resolved = filter->resolved,
			.filesystem = filter->filesystem,
			.ifunc = filter->ifunc ? filter->ifunc->name : NULL,
			.before = identify_file(filter),
			.address = addresses[filter - facts->filters->list.items].start,
			.trial = trial_of(filter),
		};
}

/* The nanoseconds that a thread has spent on CPUs. False if it is gone. */
static bool read_cpu_time(int32_t tid, uint64_t *time, struct arena *arena)
{
	FILE *file = fopen(arena_format(arena, "/proc/%d/task/%d/stat", tid, tid), "re");
	char line[1024];

	if (!file)
		return false;
	line[fread(line, 1, sizeof(line) - 1, file)] = '\0';
	fclose(file);

	char *field = strrchr(line, ')');

	for (int i = 0; field && i <= FIELDS_BEFORE_UTIME; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return false;

	uint64_t ticks = strtoull(field, &field, 10);

	ticks += strtoull(field, NULL, 10);
	*time = ticks * (NANOSECONDS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
	return true;
}

static bool is_listed(const char *ids, int32_t id)
{
	for (const char *next = ids; next; next = strchr(next, ','))
		if (strtol(next += *next == ',', NULL, 10) == id)
			return true;
	return false;
}

/* Until the end, `cpu_time` is what each had used at the start. */
static void list_threads(struct observations *observations, struct record_request *request)
{
	const struct probe_request *probe = &request->probe;
	DIR *folder =
		opendir(arena_format(&request->arena, "/proc/%d/task", request_task(request)));

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		struct observed_thread thread = { .tid = (int32_t)strtol(entry->d_name, NULL, 10) };

		thread.recorded = !probe->task_is_thread || is_listed(probe->task, thread.tid);
		if (thread.tid && read_cpu_time(thread.tid, &thread.cpu_time, &request->arena))
			*vector_push(&observations->threads) = thread;
	}
	closedir(folder);
}

/*
 * The list is useful only if it is complete: it covers a single process, and no thread has exited.
 */
static void measure_threads(struct observations *observations, struct arena *arena)
{
	bool is_whole = observations->threads.count <= MAX_OBSERVED_THREADS;

	vector_for_each(thread, &observations->threads) {
		uint64_t now = 0;

		is_whole = is_whole && read_cpu_time(thread->tid, &now, arena) &&
			   now >= thread->cpu_time;
		thread->cpu_time = now - thread->cpu_time;
	}
	if (!is_whole)
		vector_deinit(&observations->threads);
}

void observe_start(struct observations *observations, struct record_request *request,
		   const struct facts *facts, const struct range *addresses)
{
	const struct machine *machine = facts->machine;

	observations->privileges = (struct observed_privileges){
		.known = machine->paranoid.known && machine->capabilities.known,
		.paranoid = (int32_t)machine->paranoid.value,
		.may_trace_kernel = machine_may_trace_kernel(machine),
		.as_root = machine_runs_as_root(machine),
		.in_pid_namespace = machine_in_pid_namespace(machine),
	};
	observe_filters(observations, request, facts, addresses);
	if (request->probe.task && !strchr(request->probe.task, ','))
		list_threads(observations, request);
}

void observe_end(struct observations *observations, struct record_request *request,
		 const struct facts *facts, struct outcome outcome)
{
	int status = outcome.command_status;

	for (size_t i = 0; i < observations->filters.count; i++)
		observations->filters.items[i].after =
			identify_file(&facts->filters->list.items[i]);
	measure_threads(observations, &request->arena);
	if (!request_records_command(request))
		return;
	observations->ending = outcome.interrupted ? ENDING_INTERRUPTED
			       : WIFEXITED(status) ? ENDING_EXITED
						   : ENDING_KILLED;
	observations->code = (uint32_t)(WIFSIGNALED(status)   ? WTERMSIG(status)
					: outcome.interrupted ? 0
							      : WEXITSTATUS(status));
}

bool observations_save(const struct observations *observations, const word_list *command_line,
		       int fd, const struct header *header, struct error *error)
{
	CLEANUP(packer_deinit) struct packer section = { .big_endian = header->big_endian };

	pack_u32(&section, (uint32_t)command_line->count);
	vector_for_each(word, command_line)
		pack_string(&section, *word);
	observations_pack(observations, &section);
	return amend_feature(fd, header, FEATURE_CMDLINE, packer_cursor(&section), error);
}
