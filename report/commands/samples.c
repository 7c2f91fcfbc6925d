#include "report/analysis/samples.h"

#include <errno.h>

#include "reader/base/format.h"
#include "report/analysis/scope.h"
#include "report/cli/messages.h"
#include "report/commands/breakdown.h"

#define SAMPLE_KEYS (~(BIT(KEY_LINE) | BIT(KEY_FILTER)))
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

static bool parse_inode(const struct arguments *arguments, const char *option, uint64_t *inode)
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
		      option, text);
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
	const char *cgroup = argument(arguments, "cgroup");
	const char *pids, *comms;

	*scope = (struct scope){
		.own_pid_ns = argument(arguments, "own-pid-ns"),
		.cgroup = cgroup ? normal_cgroup(cgroup) : NULL,
		.container = argument(arguments, "container"),
	};
	for (size_t n = 0; (pids = argument_nth(arguments, "pid", n)); n++)
		if (!parse_pids(scope, pids))
			return refuse(arguments, "--pid takes process IDs, not '%s'", pids);
	for (size_t n = 0; (comms = argument_nth(arguments, "comm", n)); n++)
		if (!parse_comms(scope, comms))
			return refuse(arguments, "--comm takes names between commas, not '%s'",
				      comms);
	if (!parse_inode(arguments, "cgroup-ns", &scope->cgroup_ns) ||
	    !parse_inode(arguments, "pid-ns", &scope->pid_ns))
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
		complain("--container %s fits several containers: %s",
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

static void note_what_is_counted(struct query *query)
{
	const struct recording *recording = query->facts.recording;
	bool has_samples = false;

	vector_for_each(event, &recording->events.list)
		has_samples |= (*event)->samples != 0;
	if (!has_samples && recording_count(recording, RECORD_AUXTRACE) &&
	    query->facts.verdict != VERDICT_EMPTY)
		query_note(query, "The recording holds a hardware trace. "
				  "ptinspect targets says where that went.");
	if (recording_count(recording, RECORD_LOST))
		query_note(query,
			   "Records were lost, so counts may be low and names may be stale.");
}

static enum status output_samples(struct query *query, const struct scope *scope,
				  struct sample_counter *counter)
{
	const struct facts *facts = &query->facts;
	const char *reason = events_first(&facts->recording->events)
				     ? samples_why_unanswerable(facts->recording, counter->keys)
				     : "it describes no event";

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
			   "No samples are left. Without --comm, --by comm lists the names.");
	note_what_is_counted(query);
	return query_output(query);
}

static enum status run(const struct arguments *arguments)
{
	CLEANUP(query_deinit) struct query query;
	CLEANUP(scope_deinit) struct scope scope = { 0 };
	struct facts *facts = &query.facts;

	if (!query_init(&query, arguments, "sample", SAMPLE_KEYS, "pid,comm") ||
	    !parse_scope(&scope, arguments))
		return STATUS_TROUBLE;
	query.breakdown.has_periods = true;

	CLEANUP(sample_counter_deinit)
	struct sample_counter counter = { .facts = facts,
					  .keys = query.breakdown.keys.set | scope.keys };

	facts->recording = input_open(arguments, facts->path);
	if (!facts->recording || !input_read(arguments, facts, sample_counter_plan(&counter)))
		return STATUS_TROUBLE;
	if (!backlog_finish(&counter.backlog)) {
		complain("%s: its samples cannot be kept in a temporary file: %s", facts->path,
			 strerror(errno));
		return STATUS_TROUBLE;
	}
	return output_samples(&query, &scope, &counter);
}

static const struct option_spec options[] = {
	{ "by", 0, "KEYS",
	  "group by event, pid, tid, comm, cpu, cgroup, container, cgroup-ns, pid-ns, dso, "
	  "symbol or address (default: pid,comm)",
	  NULL },
	{ "pid", 0, "PIDS", "only these processes", NULL },
	{ "comm", 0, "NAMES", "only threads with these names", NULL },
	{ "pid-ns", 0, "INODE", "only this PID namespace", NULL },
	{ "own-pid-ns", 0, NULL, "leave out pid 0: idle, and other PID namespaces", NULL },
	{ "cgroup", 0, "PATH", "only this cgroup and those below it", NULL },
	{ "container", 0, "ID", "only the container whose ID starts so", NULL },
	{ "cgroup-ns", 0, "INODE", "only this cgroup namespace", NULL },
	OPTION_TOP,
	OPTION_SYSROOT,
	OPTION_BUILDID_DIR,
	OPTION_KALLSYMS,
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
	.question = "Which process, container or symbol has the samples?",
	.max_operands = 1,
	.options = options,
	.run = run,
};
