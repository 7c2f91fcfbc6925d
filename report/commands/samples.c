#include "report/analysis/samples.h"

#include <errno.h>

#include "reader/base/format.h"
#include "report/analysis/operations.h"
#include "report/analysis/scope.h"
#include "report/cli/messages.h"
#include "report/commands/breakdown.h"

#define COST_NAMES "latency, l1d-miss, llc-miss, tlb-miss or branch-miss"
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define CGROUP_MOUNT "/sys/fs/cgroup"

static bool is_hex(const char *text)
{
	return *text && !text[strspn(text, HEX_DIGITS)];
}

static bool parse_pids(struct scope *scope, const char *list)
{
	AUTO_FREE char *copy = alloc_string(list);
	uint64_t pid;

	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		if (!parse_number(word, &pid) || pid > INT32_MAX)
			return false;
		map_set(&scope->pids, pid, scope);
	}
	return true;
}

static bool parse_comms(struct scope *scope, const char *list)
{
	AUTO_FREE char *copy = alloc_string(list);

	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		if (!*word)
			return false;
		*vector_push(&scope->comms) = alloc_string(word);
	}
	return true;
}

static bool parse_inode(const struct arguments *arguments, enum option_id option, uint64_t *inode)
{
	const char *text = argument(arguments, option);

	if (!text)
		return true;
	if (!parse_number(text, inode))
		*inode = is_hex(text) && strlen(text) <= 2 * sizeof(*inode)
				 ? strtoull(text, NULL, 16)
				 : 0;
	return *inode ||
	       refuse(arguments, "--%s takes an inode, in hex or as lsns prints it, not '%s'",
		      option_name(option), text);
}

static char *normal_cgroup(const char *path)
{
	struct text normal = { 0 };

	if (string_starts_with(path, CGROUP_MOUNT "/") || string_equals(path, CGROUP_MOUNT))
		path += strlen(CGROUP_MOUNT);

	AUTO_FREE char *copy = alloc_string(path);

	for (char *rest = copy, *name; (name = strsep(&rest, "/"));)
		if (*name)
			text_format(&normal, "/%s", name);
	return normal.bytes ?: alloc_string("");
}

static bool parse_scope(struct scope *scope, const struct arguments *arguments)
{
	const char *cgroup = argument(arguments, OPT_CGROUP);
	const char *pids, *comms;

	*scope = (struct scope){
		.own_pid_ns = argument(arguments, OPT_OWN_PID_NS),
		.cgroup = cgroup ? normal_cgroup(cgroup) : NULL,
		.container = argument(arguments, OPT_CONTAINER),
	};
	for (size_t n = 0; (pids = argument_nth(arguments, OPT_PID, n)); n++)
		if (!parse_pids(scope, pids))
			return refuse(arguments, "--pid takes process IDs, not '%s'", pids);
	for (size_t n = 0; (comms = argument_nth(arguments, OPT_COMM, n)); n++)
		if (!parse_comms(scope, comms))
			return refuse(arguments, "--comm takes names separated by commas, not '%s'",
				      comms);
	if (!parse_inode(arguments, OPT_CGROUP_NS, &scope->cgroup_ns) ||
	    !parse_inode(arguments, OPT_PID_NS, &scope->pid_ns))
		return false;
	if (scope->container && !is_hex(scope->container))
		return refuse(arguments, "--container takes the hex digits of an ID, not '%s'",
			      scope->container);

	scope->keys = (scope->own_pid_ns || scope->pids.count ? BIT(KEY_PID) : 0) |
		      (cgroup || scope->container ? BIT(KEY_CGROUP) : 0) |
		      (scope->cgroup_ns ? BIT(KEY_CGROUP_NS) : 0) |
		      (scope->pid_ns ? BIT(KEY_PID_NS) : 0) |
		      (scope->comms.count ? BIT(KEY_COMM) : 0);
	return true;
}

static bool check_container(const char *prefix, struct query *query)
{
	CLEANUP(text_deinit) struct text list = { 0 };
	size_t matches = list_containers(&query->facts.sideband, prefix, &list);

	if (matches > 1) {
		complain("--container %s matches several containers: %s",
			 private_mark(&query->arena, PRIVATE_NAME, QUOTE_NEVER, prefix),
			 text_string(&list));
		return false;
	}
	if (!matches)
		query_note(query, "No cgroup names the container %s. The recording has %s.",
			   private_mark(&query->arena, PRIVATE_NAME, QUOTE_NEVER, prefix),
			   list_containers(&query->facts.sideband, "", &list) ? list.bytes
									      : "none");
	return true;
}

static bool has_sample_records(const struct recording *recording)
{
	vector_for_each(event, &recording->events.list)
		if ((*event)->samples)
			return true;
	return false;
}

static bool has_sampler(const struct facts *facts)
{
	return facts->trace->tracer->driver.is_sampler;
}

static void note_what_is_counted(struct query *query)
{
	const struct facts *facts = &query->facts;

	if (has_sampler(facts) && facts->verdict == VERDICT_LOSSY)
		query_note(query, "The trace has holes, so the counts may be low.");
	if (!has_sampler(facts) && !has_sample_records(facts->recording) &&
	    recording_count(facts->recording, RECORD_AUXTRACE) && facts->verdict != VERDICT_EMPTY)
		query_note(query, "The recording holds a hardware trace. ptinspect targets shows "
				  "which code it reached.");
	if (recording_count(facts->recording, RECORD_LOST))
		query_note(query,
			   "Records were lost, so counts may be low and names may be stale.");
}

static void note_attribution(struct query *query, const struct operation_counter *operations)
{
	if (operations->of_unknown_thread && operations->keys & (BIT(KEY_TID) | BIT(KEY_COMM)))
		query_note(query,
			   "The thread is not known for %s: no CONTEXT packet names a recorded "
			   "thread, and no timestamp can be matched with a context switch.",
			   format_plural(&query->arena, operations->of_unknown_thread, "sample"));
	query_note_doubts(query, operations->doubts);
}

/* Why the recording cannot answer, or NULL. */
static const char *why_unanswerable(const struct query *query, uint64_t keys)
{
	const struct facts *facts = &query->facts;

	if (!events_first(&facts->recording->events))
		return "it describes no event";
	if (!has_sampler(facts) && (keys & KEYS_OF_DATA || query->breakdown.sorts_by_cost))
		return "--sort and the data-* keys need an Arm SPE trace, and it has none";
	if (has_sampler(facts) && !facts->trace_event)
		return "it does not describe the event of its Arm SPE trace";
	if (has_sampler(facts) && !has_sample_records(facts->recording))
		return operations_why_unanswerable(facts, keys);
	return samples_why_unanswerable(facts->recording, keys);
}

static enum status output_samples(struct query *query, const struct scope *scope,
				  struct sample_counter *counter,
				  const struct operation_counter *operations)
{
	const struct facts *facts = &query->facts;
	const char *reason = why_unanswerable(query, counter->keys);

	if (reason)
		return query_refuse(query, reason);
	if (scope->container && !check_container(scope->container, query))
		return STATUS_TROUBLE;

	uint64_t unknown = scope_apply(scope, &counter->groups, &facts->sideband);

	if (unknown)
		query_note(query, "Left out: %s whose cgroup or namespace was not recorded.",
			   format_plural(&query->arena, unknown, "sample"));
	if (!query_fill(query, &counter->groups))
		return STATUS_TROUBLE;
	if (scope->comms.count && !query->breakdown.total)
		query_note(query,
			   "No samples match. To list the names, use --by comm without --comm.");
	if (operations)
		note_attribution(query, operations);
	note_what_is_counted(query);
	return query_output(query);
}

static bool found_sampler(void *context)
{
	const struct sample_counter *counter = context;

	return has_sampler(counter->facts);
}

/* Forgets what was read, so that the recording can be read again from its start. */
static bool start_over(struct facts *facts)
{
	struct facts fresh = { .path = facts->path, .recording = facts->recording };
	struct error error;

	facts_deinit(facts);
	*facts = fresh;
	if (source_make_seekable(&facts->recording->source, &error))
		return input_rewind(facts->path, facts->recording);
	complain_about_file(facts->path, &error);
	return false;
}

/*
 * This takes two passes, because a stream's bytes may come long before the records that name their
 * task.
 */
static enum status answer_with_sampler(struct query *query, const struct scope *scope,
				       uint64_t keys)
{
	struct facts *facts = &query->facts;
	CLEANUP(trace_sideband_deinit) struct trace_sideband sideband = { 0 };
	CLEANUP(sample_counter_deinit)
	struct sample_counter samples = { .facts = facts, .keys = keys };
	struct operation_counter operations = { .sideband = &sideband,
						.keys = keys,
						.groups = &samples.groups };

	if (!start_over(facts) ||
	    !input_read_sideband(query->arguments, facts, &sideband, (struct read_plan){ 0 }) ||
	    !input_rewind(facts->path, facts->recording))
		return STATUS_TROUBLE;

	struct stream_observer observer = operation_counter_start(&operations);
	struct read_plan second = sample_counter_plan(&samples);

	second.trace.observer = &observer;
	if (!input_read(query->arguments, facts, second))
		return STATUS_TROUBLE;
	if (facts->trace_event)
		operation_counter_finish(&operations, facts->trace_event);
	return output_samples(query, scope, &samples, &operations);
}

/* One pass is enough, unless the recording turns out to have a sampler's trace. */
static enum status answer(struct query *query, const struct scope *scope)
{
	struct facts *facts = &query->facts;
	CLEANUP(sample_counter_deinit)
	struct sample_counter counter = { .facts = facts,
					  .keys = query->breakdown.keys.set | scope->keys };
	struct read_plan plan = sample_counter_plan(&counter);

	plan.stop = found_sampler;
	if (!input_read(query->arguments, facts, plan))
		return STATUS_TROUBLE;
	if (has_sampler(facts))
		return answer_with_sampler(query, scope, counter.keys);
	if (!backlog_finish(&counter.backlog)) {
		complain("%s: its samples cannot be kept in a temporary file: %s", facts->path,
			 strerror(errno));
		return STATUS_TROUBLE;
	}
	return output_samples(query, scope, &counter, NULL);
}

static bool parse_sort(struct breakdown *breakdown, const struct arguments *arguments)
{
	const char *word = argument(arguments, OPT_SORT);

	breakdown->sorts_by_cost = word;
	return !word || cost_find(word, &breakdown->sort) ||
	       refuse(arguments, "--sort takes " COST_NAMES ", not '%s'", word);
}

static enum status run(const struct arguments *arguments)
{
	CLEANUP(query_deinit) struct query query;
	CLEANUP(scope_deinit) struct scope scope = { 0 };

	if (!query_init(&query, arguments, "sample", KEYS_OF_SAMPLES, "pid,comm") ||
	    !parse_scope(&scope, arguments) || !parse_sort(&query.breakdown, arguments))
		return STATUS_TROUBLE;
	query.breakdown.has_periods = true;
	query.facts.recording = input_open(arguments, query.facts.path);
	return query.facts.recording ? answer(&query, &scope) : STATUS_TROUBLE;
}

static const struct option_spec options[] = {
	{ OPT_BY, 0, "KEYS",
	  "group by event, pid, tid, comm, cpu, cgroup, container, cgroup-ns, pid-ns, dso, "
	  "symbol, line or address; for Arm SPE, also data-address, data-page or data-source "
	  "(default: pid,comm)",
	  NULL },
	{ OPT_SORT, 0, "COST", "for Arm SPE, rank by " COST_NAMES, NULL },
	{ OPT_PID, 0, "PIDS", "count only these processes", NULL },
	{ OPT_COMM, 0, "NAMES", "count only threads with these names", NULL },
	{ OPT_PID_NS, 0, "INODE", "count only this PID namespace", NULL },
	{ OPT_OWN_PID_NS, 0, NULL,
	  "leave out pid 0, which is the idle task and tasks in other PID namespaces", NULL },
	{ OPT_CGROUP, 0, "PATH", "count only this cgroup and those below it", NULL },
	{ OPT_CONTAINER, 0, "ID", "count only the container with this ID or ID prefix", NULL },
	{ OPT_CGROUP_NS, 0, "INODE", "count only this cgroup namespace", NULL },
	OPTION_TOP,
	OPTIONS_FOR_SYMBOLS,
	OPTION_INPUT,
	OPTION_OUTPUT,
	OPTION_FORMAT("text|json|html"),
	OPTION_REDACT,
	OPTION_JOBS,
	{ 0 },
};

const struct command samples_command = {
	.name = "samples",
	.operands = "[FILE]",
	.question = "Which process, container or symbol has the most samples or misses?",
	.max_operands = 1,
	.options = options,
	.run = run,
};
