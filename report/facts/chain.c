#include "report/facts/chain.h"

#include "reader/base/format.h"
#include "report/facts/facts.h"
#include "report/facts/workload_fault.h"

#define PASSED(text) ((struct stage){ STAGE_PASSED, text })
#define FAILED(text) ((struct stage){ STAGE_FAILED, text })
#define UNKNOWN(text) ((struct stage){ STAGE_UNKNOWN, text })
#define ABSENT ((struct stage){ STAGE_ABSENT, NULL })

const char *stage_name(enum stage_id id)
{
	static const char *const names[STAGE_COUNT] = {
		[STAGE_FILE] = "file",	   [STAGE_WORKLOAD] = "workload", [STAGE_EVENT] = "event",
		[STAGE_TRACER] = "tracer", [STAGE_FILTER] = "filter",	  [STAGE_CODE] = "code",
		[STAGE_SAVED] = "saved",   [STAGE_DECODED] = "decoded",
	};

	return names[id];
}

const char *stage_state_name(enum stage_state state)
{
	static const char *const names[] = {
		[STAGE_ABSENT] = NULL,
		[STAGE_PASSED] = "passed",
		[STAGE_FAILED] = "failed",
		[STAGE_UNKNOWN] = "unknown",
	};

	return names[state];
}

enum stage_id chain_first(const struct chain *chain, enum stage_state state)
{
	stages_for_each(id)
		if (chain->stages[id].state == state)
			return id;
	return STAGE_NONE;
}

static bool is_raw(const struct facts *facts)
{
	return facts->recording->layout == LAYOUT_RAW;
}

/* Whether the recording holds what it was made for: branches, data packets or samples. */
static bool has_result(const struct facts *facts)
{
	return facts->trace->protocol ? facts_useful_packets(facts)
				      : recording_count(facts->recording, RECORD_SAMPLE);
}

/* The clauses of all the recording's blind spots in a set, joined. NULL if it has none. */
static const char *list_blind_spots(struct facts *facts, uint64_t set)
{
	CLEANUP(text_deinit) struct text list = { 0 };

	for (enum blind_spot_kind kind = 0; kind < BLIND_SPOT_KINDS; kind++) {
		const struct blind_spot *spot = facts_blind_spot(facts, set & BIT(kind));

		if (!spot)
			continue;
		text_separate(&list, ", and ");
		text_append(&list, spot->clause);
	}
	return arena_string(&facts->arena, list.bytes);
}

static struct stage file_stage(struct facts *facts)
{
	const struct damage_list *damage = facts->recording->damage.kinds;

	if (is_raw(facts))
		return ABSENT;
	if (damage[DAMAGE_UNFINISHED].count)
		return FAILED("its header was never completed");
	if (damage[DAMAGE_TRUNCATED].count || damage[DAMAGE_FEATURES_CUT].count)
		return FAILED("it is shorter than its header says");
	if (damage[DAMAGE_RECORD].count)
		return FAILED("a record in it is damaged");
	if (damage[DAMAGE_LIMIT].count)
		return UNKNOWN("it exceeds one of ptinspect's limits, so not all of it was read");
	return PASSED("it was read to its end, and no record is damaged");
}

static struct stage workload_stage(struct facts *facts)
{
	static const char *const doubts[] = {
		[WORKLOAD_NEVER_EXECUTED] = "no record shows its exec",
		[WORKLOAD_GONE] = "no record shows any task",
		[WORKLOAD_PRIVILEGED] = "no mapping was recorded after an exec",
		[WORKLOAD_NOT_LAUNCHED] = "a launcher ran, but started no program",
		[WORKLOAD_BARE_SHELL] = "a shell ran, but started no program",
		[WORKLOAD_NOT_LOADED] = "the program exited before its loader had mapped libc",
		[WORKLOAD_IDLE] = "only a command that does no work was recorded",
		[WORKLOAD_WAITED] = "it was hardly ever on a CPU",
	};
	enum workload_outcome fault = workload_fault(facts);

	if (is_raw(facts))
		return ABSENT;
	if (has_result(facts))
		return PASSED("some of what it did is in the recording");
	if (fault)
		return UNKNOWN(doubts[fault]);
	if (facts_are_cpu_wide(facts))
		return ABSENT;
	if (!facts->workload.ran)
		return UNKNOWN("no record shows that a recorded task ran");
	if (facts_are_attached(facts))
		return PASSED("the attached task ran while it was recorded");
	return PASSED("it was executed, and ran while it was recorded");
}

static struct stage event_stage(struct facts *facts)
{
	const char *left_out =
		list_blind_spots(facts, HIDES_TASKS | BIT(BLIND_DELAY) | BIT(BLIND_OTHER_FILES));
	bool started = facts_tracer_started(facts);

	if (is_raw(facts))
		return ABSENT;
	if (has_result(facts))
		return PASSED("it was opened, and recorded something");
	if (!facts->trace->protocol)
		return facts_events_could_sample(facts) && !left_out
			       ? PASSED("it was opened and enabled for the whole run")
			       : UNKNOWN(left_out ?: "nothing shows that it was ever enabled");
	if (started && left_out)
		return UNKNOWN(arena_format(&facts->arena, "it was scheduled, but %s", left_out));
	if (started)
		return PASSED("the kernel scheduled it, as its ITRACE_START or AUX records show");
	if (facts_blind_spot(facts, HIDES_RECORDS) || facts_stayed_paused(facts))
		return UNKNOWN("no record shows that it was scheduled, but such a record may be "
			       "missing or not have been written");
	return FAILED("it was opened, but no ITRACE_START or AUX record shows that it ever ran");
}

static bool excludes_wanted_level(const struct facts *facts)
{
	const struct filters *filters = facts->filters;

	vector_for_each(filter, &filters->list)
		if (filter->state == FILTER_EXCLUDED)
			return true;
	return filters->excludes_user && filters->excludes_kernel;
}

static struct stage tracer_stage(struct facts *facts)
{
	const struct event *event = facts->trace_event;
	bool overflowed = facts->anomalies[ANOMALY_OVERFLOW].count;

	if (!facts->trace->protocol)
		return ABSENT;
	if (facts->partial)
		return FAILED("the driver marked some of its output as incomplete");
	if (has_result(facts))
		return overflowed ? FAILED("it ran, but overflowed and dropped packets")
				  : PASSED("it ran, and wrote more than timing and sync packets");
	if (facts_branches_disabled(facts))
		return FAILED("the event's config turns branches off");
	if (excludes_wanted_level(facts))
		return FAILED("the event excludes the privilege level of the code to trace");
	if (!facts->classes[CLASS_SYNC])
		return UNKNOWN("no packet shows that it ran");
	if (overflowed || facts_blind_spot(facts, BIT(BLIND_PAUSE)))
		return UNKNOWN(overflowed ? "it ran, but overflowed, and may have dropped branches"
					  : "it ran, but an aux-action can pause it");
	if (facts->anomalies[ANOMALY_TRACE_STOP].count)
		return FAILED("it ran, and a stop region turned it off");
	if (!facts->filters->list.count || (event && attr_flag(&event->attr, ATTR_EXCLUDE_HOST)))
		return UNKNOWN("it wrote sync packets, but nothing shows that code ran at a level "
			       "that it traces");
	return PASSED(event ? "it wrote sync packets, with branches on at this privilege level"
			    : "it wrote sync packets");
}

static struct stage stage_of_filter(const struct filter *filter)
{
	if (filter->attachment.state == ATTACHMENT_FAILED)
		return FAILED(filter->attachment.evidence);
	if (filter->model.lost.count && filter->model.lost.is_seen &&
	    filter->attachment.state == ATTACHMENT_BOUND)
		return FAILED("it bound, but a task then ran without its range");
	if (filter->state == FILTER_UNCHECKED && !filter->must_have_matched)
		return UNKNOWN("there are no mappings to check it against");
	if (filter->state != FILTER_CORRECT && !filter->must_have_matched)
		return UNKNOWN("nothing shows that a range was on mapped code");
	if (filter->model.misplaced || filter->model.lost.count ||
	    (filter->may_be_cause &&
	     (filter->model.ambiguous_mapping || filter->model.task_without_range)))
		return UNKNOWN("some tasks may have had no range on that code");
	if (filter->attachment.state == ATTACHMENT_BOUND)
		return PASSED(filter->attachment.evidence);
	return UNKNOWN(filter->attachment.evidence);
}

/* Each filter is judged alone, and the stage is as bad as the worst of them. */
static struct stage filter_stage(struct facts *facts)
{
	struct stage worst = ABSENT;

	if (facts->filters->unknown && facts->verdict == VERDICT_EMPTY)
		return UNKNOWN(
			"the file does not say whether there was one; give it with --filter");
	vector_for_each(filter, &facts->filters->list) {
		if (!filter_selects(filter))
			continue;

		struct stage stage = stage_of_filter(filter);

		if (stage.state == STAGE_FAILED)
			return stage;
		if (worst.state != STAGE_UNKNOWN)
			worst = stage;
	}
	return worst;
}

static struct stage saved_stage(struct facts *facts)
{
	const char *excerpts = list_blind_spots(
		facts, BIT(BLIND_SNAPSHOT) | BIT(BLIND_AUX_SAMPLING) | BIT(BLIND_OVERWRITE));
	uint64_t truncated = facts->truncated;

	if (!facts->trace->protocol || is_raw(facts) || !facts_tracer_started(facts))
		return ABSENT;
	vector_for_each(buffer, &facts->trace->buffers)
		truncated -= facts_failed_starts(facts, *buffer);
	if (facts->unsaved)
		return FAILED("AUX records announce trace that is not in the file");
	if (truncated)
		return FAILED("AUX records say that the buffer filled up");
	if (facts->collision && !facts->trace->tracer->driver.collision.leaves_no_hole)
		return FAILED("AUX records say that trace was dropped where the buffer wrapped");
	if (excerpts && !has_result(facts))
		return UNKNOWN(excerpts);
	if (facts_blind_spot(facts, BIT(BLIND_LOST_RECORDS) | BIT(BLIND_UNREAD_RECORDS)))
		return UNKNOWN("records are missing, and they may have reported lost trace");
	if (!facts->trace_bytes)
		return PASSED("no AUX record announces any bytes to save");
	return PASSED(arena_format(&facts->arena,
				   "the file holds %s of trace, and no loss is marked",
				   format_bytes(&facts->arena, facts->trace_bytes)));
}

static struct stage decoded_stage(struct facts *facts)
{
	if (!facts->trace_bytes)
		return ABSENT;
	if (facts->anomalies[ANOMALY_BAD_PACKET].count)
		return FAILED("some bytes are not valid packets");
	vector_for_each(stream, &facts->trace->streams) {
		if (!(*stream)->nonzero || (*stream)->tally.decoded)
			continue;
		return (*stream)->decoder ? FAILED("a stream has no sync point to start from")
					  : UNKNOWN("ptinspect has no decoder for a stream");
	}
	if (facts->anomalies[ANOMALY_UNSUPPORTED].count)
		return UNKNOWN("some packets are newer than ptinspect");
	if (!has_result(facts) && facts_blind_spot(facts, BIT(BLIND_UNDECODED)))
		return UNKNOWN("bytes before a sync point could not be decoded");
	if (!has_result(facts) && !facts->classes[CLASS_SYNC])
		return UNKNOWN("the bytes hold no sync packet");
	return PASSED("every packet after a sync point is valid");
}

/*
 * We can conclude that the code did not run only if every other stage would have let its trace
 * through.
 */
static struct stage code_stage(const struct facts *facts, const struct chain *others)
{
	if (!others->stages[STAGE_FILTER].state || !facts->filters->list.count)
		return ABSENT;
	if (facts->classes[CLASS_FLOW])
		return PASSED("the trace has branches that a filter let through");
	if (chain_first(others, STAGE_FAILED) || chain_first(others, STAGE_UNKNOWN) ||
	    facts->verdict != VERDICT_EMPTY)
		return UNKNOWN(
			"the trace cannot show whether it ran, because another stage did not pass");
	return FAILED("every other stage passed, and the trace has no branch");
}

struct chain chain_find(struct facts *facts)
{
	struct chain chain = { {
		[STAGE_FILE] = file_stage(facts),
		[STAGE_WORKLOAD] = workload_stage(facts),
		[STAGE_EVENT] = event_stage(facts),
		[STAGE_TRACER] = tracer_stage(facts),
		[STAGE_FILTER] = filter_stage(facts),
		[STAGE_SAVED] = saved_stage(facts),
		[STAGE_DECODED] = decoded_stage(facts),
	} };

	chain.stages[STAGE_CODE] = code_stage(facts, &chain);
	return chain;
}
