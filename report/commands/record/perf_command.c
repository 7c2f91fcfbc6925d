#include "report/commands/record/perf_command.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reader/base/private.h"
#include "report/cli/messages.h"
#include "report/commands/record/process.h"

/*
 * These sizes are for each CPU. The largest are for --for coverage. The limit is for all CPUs
 * together.
 */
#define RING_SIZE (512 * KIB)
#define SMALL_RING_SIZE (128 * KIB)
#define SMALLEST_TRACE_BUFFER (128 * KIB)
#define USUAL_TRACE_BUFFER (16 * MIB)
#define LARGEST_TRACE_BUFFER (64 * MIB)
#define PERFS_TRACE_BUFFER (4 * MIB)
#define CPUS_WITH_FULL_BUFFERS 16

bool perf_find(struct installed_perf *perf, struct arena *arena)
{
	int status;

	perf->path = find_program("perf", arena);
	if (!perf->path) {
		complain("perf is not in PATH, and record needs it: install linux-perf (Debian), "
			 "linux-tools-generic (Ubuntu) or perf (Fedora)");
		return false;
	}

	const char *output =
		process_output((const char *[]){ "perf", "--version", NULL }, &status, arena);

	if (!WIFEXITED(status) || WEXITSTATUS(status)) {
		complain("%s does not work: 'perf --version' fails%s%.*s", perf->path,
			 *output ? " with: " : "", (int)strcspn(output, "\n"), output);
		return false;
	}
	perf->version = kernel_version_parse(output + strcspn(output, "0123456789"));
	return true;
}

static void add(word_list *words, const char *word)
{
	*vector_push(words) = word;
}

static bool is_for(const struct record_request *request, const char *purpose)
{
	return string_equals(argument(request->arguments, OPT_FOR), purpose);
}

/* The term that gives this PMU's trace its finest times, or NULL. */
static const char *timing_term(const struct machine *machine, struct arena *arena)
{
	static const struct {
		const char *term;
		const char *capability;
	} choices[] = { { "cyc", "psb_cyc" }, { "timestamp", NULL }, { "ts_enable", NULL } };

	array_for_each(choice, choices)
		if (machine_pmu_file(machine, "format", choice->term, arena) &&
		    (!choice->capability ||
		     string_equals(machine_pmu_file(machine, "caps", choice->capability, arena),
				   "1")))
			return choice->term;
	return NULL;
}

static const char *trace_event(struct record_request *request, const struct facts *facts)
{
	const struct probe_event *event = &request->probe.event;
	const char *term = timing_term(facts->machine, &request->arena);
	const char *terms = strchr(strstr(event->text, event->pmu) ?: "", '/');

	if (!is_for(request, "latency") || !terms)
		return event->text;
	if (!term) {
		complain("note: --for latency changes nothing, because this machine offers no "
			 "option of %s for finer timing",
			 event->pmu);
		return event->text;
	}
	for (size_t i = 0; i < event->term_count; i++)
		if (string_equals(event->terms[i].name, term))
			return event->text;
	return arena_format(&request->arena, "%.*s/%s%s%s", (int)(terms - event->text), event->text,
			    term, terms[1] == '/' ? "" : ",", terms + 1);
}

/* The kernel charges a user's allowance for each CPU first, and then the process's own limit. */
static uint64_t lockable_per_cpu(const struct machine *machine, uint64_t cpus, struct arena *arena)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY || machine_locks_any_memory(machine))
		return UINT64_MAX;
	return machine_lock_allowance(machine, arena) + limit.rlim_cur / cpus;
}

static const char *buffer_sizes(struct record_request *request, const struct machine *machine)
{
	uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
	uint64_t lockable = lockable_per_cpu(machine, cpus, &request->arena);
	uint64_t wanted = is_for(request, "coverage") ? LARGEST_TRACE_BUFFER : USUAL_TRACE_BUFFER;
	uint64_t ring = lockable < 4 * RING_SIZE ? SMALL_RING_SIZE : RING_SIZE;
	uint64_t size = wanted;

	while (size > PERFS_TRACE_BUFFER && size * cpus > wanted * CPUS_WITH_FULL_BUFFERS)
		size /= 2;
	while (size > SMALLEST_TRACE_BUFFER && page + ring + size > lockable)
		size /= 2;
	return arena_format(&request->arena, "%" PRIu64 "K,%" PRIu64 "%c", ring / KIB,
			    size / (size < MIB ? KIB : MIB), size < MIB ? 'K' : 'M');
}

/*
 * perf saves the vDSO, which a trace enters, only if it collects build-ids at the end. From 6.17
 * on, it does not do that by default.
 */
static void keep_build_ids(word_list *words, const struct record_request *request,
			   const struct installed_perf *perf)
{
	if (request_has(request, "no-buildid") || request_has(request, "buildid-mmap"))
		return;
	if (kernel_at_least(perf->version, 6, 17, 0))
		add(words, "--no-buildid-mmap");
	add(words, "--buildid-all");
}

void perf_command_write(word_list *words, struct record_request *request,
			const struct installed_perf *perf, const struct facts *facts,
			const char *filter)
{
	add(words, "perf");
	add(words, "record");
	if (request->traces) {
		add(words, "-e");
		add(words, trace_event(request, facts));
	}
	if (filter) {
		add(words, "--filter");
		add(words, filter);
	}
	vector_for_each(word, &request->other_events)
		add(words, *word);
	if (is_for(request, "crash") && !request_has(request, "snapshot"))
		add(words, "-Se");
	/* Buffers for each thread cannot be counted beforehand, so perf's small default stays. */
	if (request->traces && !request_has(request, "mmap-pages") &&
	    !(request->probe.task && request->probe.per_thread)) {
		add(words, "-m");
		add(words, buffer_sizes(request, facts->machine));
	}
	keep_build_ids(words, request, perf);
	vector_for_each(word, &request->options)
		add(words, *word);
	add(words, "-o");
	add(words, request->output);
}

void perf_command_add_workload(word_list *words, const struct record_request *request)
{
	if (request->arguments->operands.count)
		add(words, "--");
	vector_for_each(word, &request->arguments->operands)
		add(words, *word);
}

const char *shell_line(const char *const *words, size_t count, struct arena *arena)
{
	CLEANUP(text_deinit) struct text line = { 0 };

	for (size_t i = 0; i < count; i++) {
		text_separate(&line, " ");
		text_append(&line, private_mark(arena, PRIVATE_TERMS, QUOTE_IF_NEEDED, words[i]));
	}
	return arena_string(arena, text_string(&line));
}
