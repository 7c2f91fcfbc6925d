/*
 * ptinspect calls: who called whom, when, and for how long.
 */
#include "report/document/calls.h"

#include <inttypes.h>
#include <unistd.h>

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "report/analysis/profile_count.h"
#include "report/cli/follow.h"
#include "report/cli/messages.h"
#include "report/cli/output.h"
#include "report/commands/breakdown.h"
#include "report/commands/calls/request.h"
#include "report/document/breakdown.h"
#include "report/document/redact.h"
#include "report/document/report.h"
#include "report/view/calls_json.h"
#include "report/view/calls_layout.h"
#include "report/view/flame_graph.h"
#include "report/view/folded.h"
#include "report/view/trace_event.h"

/* How much is shown unless --top says otherwise. */
#define ROWS_ON_A_SCREEN 30
#define ORDERED_CALLS 1000000
#define TRACE_EVENTS 200000
#define TRACE_EVENTS_PER_THREAD \
	50000 /* speedscope slows down steeply with the events of one thread */

/* In formats that write out every stack, the size grows with the square of a recursion's depth. */
#define SPELT_OUT_DEPTH 1000

#define THREADS_NAMED 8

struct calls {
	struct query query;
	struct following following;
	struct calls_request request;
	struct shadow_stacks *stacks; /* those of `following` */
	struct call_tree tree;
	struct call_timing timing;
	struct stand_ins stand_ins;
	struct function_names names;
};

static void calls_deinit(struct calls *calls)
{
	function_names_deinit(&calls->names);
	stand_ins_deinit(&calls->stand_ins);
	call_tree_deinit(&calls->tree);
	following_deinit(&calls->following);
	query_deinit(&calls->query);
}

static uint64_t top_or(const struct calls *calls, uint64_t usual)
{
	return argument(calls->query.arguments, OPT_TOP) ? calls->query.top : usual;
}

static enum call_weight unit_of_length(const struct calls *calls)
{
	return calls->timing.has_clock ? WEIGHT_TIME : WEIGHT_INSTRUCTIONS;
}

/* ---- What the file cannot answer. Each gives the reason as a clause, or NULL. */

static const char *why_not_timed(const struct calls *calls)
{
	const struct calls_request *request = &calls->request;
	bool needs_clock = request->selection.has_time_range || request->min_duration ||
			   string_equals(argument(calls->query.arguments, OPT_WEIGHT), "time");

	return needs_clock && !calls->timing.has_clock
		       ? "the trace has no timestamps, which --time, --min-duration and --weight "
			 "time need"
		       : NULL;
}

static const char *why_no_thread(struct calls *calls)
{
	const struct frame_selection *selection = &calls->request.selection;
	CLEANUP(text_deinit) struct text known = { 0 };
	size_t named = 0;

	if (!selection->has_tid)
		return NULL;
	for (size_t i = 0; i < ordered_thread_count(calls->stacks->stream); i++) {
		int32_t tid = ordered_thread(calls->stacks->stream, i)->tid;

		if (tid == selection->tid)
			return NULL;
		if (tid != NO_TASK && named++ < THREADS_NAMED)
			text_format(&known, "%s%" PRId32, known.length ? ", " : "", tid);
	}
	if (!named)
		return "the trace does not say which thread ran";
	return arena_format(&calls->query.arena,
			    "no instruction of thread %" PRId32 " was followed; the trace has %s%s",
			    selection->tid, known.bytes,
			    named > THREADS_NAMED ? " and more, which flow --by tid lists" : "");
}

static const char *why_outside_time_range(struct calls *calls)
{
	struct time_range asked = calls->stacks->selection.when, seen = calls->stacks->seen;
	struct arena *arena = &calls->query.arena;

	if (!calls->stacks->selection.has_time_range ||
	    (asked.from <= seen.to && asked.to >= seen.from))
		return NULL;
	return arena_format(arena, "--time lies outside the trace, which runs from %s to %s",
			    format_timestamp(arena, seen.from), format_timestamp(arena, seen.to));
}

/* "The function never ran" is a valid answer only if the trace would have shown it running. */
static const char *why_no_symbol(struct calls *calls)
{
	const char *symbol = calls->request.selection.symbol;
	struct arena *arena = &calls->query.arena;

	if (!symbol || calls->stacks->met_symbol)
		return NULL;

	struct profile_count count = profile_count_symbol(&calls->following.profile, symbol);
	const char *name = private_mark(arena, PRIVATE_NAME, QUOTE_IF_NEEDED, symbol);

	if (!count.is_found)
		return arena_format(arena, "no binary that was found has a function named %s",
				    name);
	if (count.doubt || count.count)
		return arena_format(arena, "no frame is named %s: %s", name,
				    count.doubt ?: "its code ran under another name");
	return NULL;
}

/* ---- Output */

static struct value *describe(struct calls *calls)
{
	struct query *query = &calls->query;
	struct value *result = value_create(&query->arena, VALUE_OBJECT);

	value_add_integer(result, KEY(schema), REPORT_SCHEMA);
	value_add_text(result, KEY(path), query->facts.path);
	calls_describe(&calls->tree, calls->stacks, calls->timing, &calls->following.profile,
		       &query->findings, result);
	if (calls->names.stand_ins)
		redact_one(calls->names.stand_ins, result);
	if (calls->request.slowest) {
		CLEANUP(slowest_calls_deinit) struct slowest_calls slowest = { 0 };

		calls->stacks->selection.depth = 1;
		slowest_calls_fill(&slowest, calls->stacks, unit_of_length(calls),
				   calls->request.min_duration, calls->request.slowest);
		slowest_calls_describe(&slowest, calls->timing, calls->request.selection.depth,
				       &calls->names, result);
	}
	return result;
}

/* Returns a sentence if it had to cut the tree, and otherwise NULL. */
static const char *limit_depth(struct calls *calls)
{
	struct arena *arena = &calls->query.arena;
	uint32_t depth = calls->tree.depth;

	if (calls->request.selection.depth || depth <= SPELT_OUT_DEPTH)
		return NULL;
	call_tree_cut(&calls->tree, SPELT_OUT_DEPTH);
	return arena_format(arena,
			    "Frames deeper than %s are merged into their callers; --depth %" PRIu32
			    " shows them all.",
			    format_count(arena, SPELT_OUT_DEPTH), depth);
}

static void note_depth(struct calls *calls, struct value *result)
{
	const char *note = limit_depth(calls);

	if (note)
		notes_add(value_at(result, KEY(notes)), "%s", note);
}

static enum status output_page(struct calls *calls, enum status status)
{
	const struct arguments *arguments = calls->query.arguments;
	struct value *result = describe(calls);
	CLEANUP(call_tree_deinit) struct call_tree folded = { 0 };

	if (!calls->request.slowest) {
		call_tree_fold_recursion(&folded, &calls->tree);
		value_add_count(result, KEY(stack_count),
				argument(arguments, OPT_TOP)
					? call_tree_keep_heaviest(&folded, calls->query.top)
					: call_tree_abridge(&folded, ROWS_ON_A_SCREEN));
		call_nodes_describe(&folded, calls->timing, &calls->names,
				    value_add_list(result, KEY(tree)));
	}
	if (format_is(arguments, FORMAT_HTML)) {
		uint64_t most = max_u64(top_or(calls, 0), FLAME_GRAPH_FRAMES);

		note_depth(calls, result);
		if (call_tree_keep_heaviest(&calls->tree, most) > most)
			notes_add(value_at(result, KEY(notes)),
				  "The flame graph has only the %s; --top N draws more.",
				  format_plural(result->arena, most, "heaviest frame"));
		call_nodes_describe(&calls->tree, calls->timing, &calls->names,
				    value_add_list(result, KEY(flame_graph)));
	}
	return output_result(arguments, result, calls_layout, status);
}

static void write_lists(struct calls *calls, FILE *file)
{
	const struct arguments *arguments = calls->query.arguments;
	bool is_ordered = calls->request.is_ordered;
	bool is_on_screen = format_is(arguments, FORMAT_TEXT) && isatty(fileno(file));
	struct value *result = describe(calls);
	CLEANUP(ordered_calls_deinit) struct ordered_calls ordered = { 0 };

	if (is_ordered)
		ordered_calls_fill(&ordered, calls->stacks, unit_of_length(calls),
				   calls->request.min_duration,
				   top_or(calls, is_on_screen ? ROWS_ON_A_SCREEN : ORDERED_CALLS));
	if (format_is(arguments, FORMAT_TEXT)) {
		ordered_calls_write_text(file, output_text_style(file), result, &ordered,
					 &calls->names);
		return;
	}
	note_depth(calls, result);
	value_add_count(result, KEY(stack_count),
			call_tree_keep_heaviest(&calls->tree, calls->query.top));
	calls_write_json(file, result, &calls->tree, is_ordered ? &ordered : NULL, calls->timing,
			 &calls->names);
}

/* An exported file has no place for warnings, so they go to standard error. */
static void complain_about_doubts(struct calls *calls)
{
	const struct profile *profile = &calls->following.profile;

	query_complain_about_findings(&calls->query);
	if (profile->stops.count)
		complain("%s: only %s of the trace could be followed; ptinspect flow shows where "
			 "following stopped",
			 calls->query.facts.path,
			 format_share(&calls->query.arena,
				      profile_share(profile, profile->flow.followed)));
}

static void write_folded(struct calls *calls, FILE *file)
{
	const char *note = limit_depth(calls);

	complain_about_doubts(calls);
	if (note)
		complain("%s", note);
	if (argument(calls->query.arguments, OPT_TOP))
		call_tree_keep_heaviest(&calls->tree, calls->query.top);
	folded_write(file, &calls->tree, &calls->names);
}

static void write_trace_events(struct calls *calls, FILE *file)
{
	struct arena *arena = &calls->query.arena;
	enum call_weight unit =
		string_equals(argument(calls->query.arguments, OPT_WEIGHT), "instructions") &&
				!calls->request.min_duration
			? WEIGHT_INSTRUCTIONS
			: unit_of_length(calls);
	size_t threads =
		calls->request.selection.has_tid ? 1 : ordered_thread_count(calls->stacks->stream);
	uint64_t most = top_or(calls, min_u64(TRACE_EVENTS_PER_THREAD * threads, TRACE_EVENTS));
	uint64_t shortest =
		calls_find_threshold(calls->stacks, unit, calls->request.min_duration, most);

	complain_about_doubts(calls);
	if (shortest > calls->request.min_duration)
		complain("left out calls shorter than %s, to stay within %s; choose fewer with "
			 "--symbol, --time or --tid, or raise --top",
			 unit == WEIGHT_TIME ? format_duration(arena, shortest)
					     : format_plural(arena, shortest, "instruction"),
			 format_plural(arena, most, "event"));
	trace_events_write(file, calls->stacks, unit, shortest, &calls->names);
}

static enum status output(struct calls *calls, enum status status)
{
	const struct arguments *arguments = calls->query.arguments;

	calls->stand_ins.arena = calls->names.arena = &calls->query.arena;
	if (argument(arguments, OPT_REDACT))
		calls->names.stand_ins = &calls->stand_ins;
	if (format_is(arguments, FORMAT_HTML) ||
	    (format_is(arguments, FORMAT_TEXT) && !calls->request.is_ordered))
		return output_page(calls, status);

	FILE *file = output_open(arguments);

	if (!file)
		return STATUS_TROUBLE;
	if (format_is(arguments, FORMAT_FOLDED))
		write_folded(calls, file);
	else if (format_is(arguments, FORMAT_CHROME))
		write_trace_events(calls, file);
	else
		write_lists(calls, file);
	return output_close(arguments, file, status);
}

/* ---- The command */

static uint64_t start_of_trace(struct ordered_stream *stream)
{
	uint64_t start = END_OF_TIME;

	for (size_t i = 0; i < ordered_thread_count(stream); i++)
		start = min_u64(start, ordered_thread(stream, i)->first_time ?: END_OF_TIME);
	return start;
}

/* Returns why the question has no answer, or NULL. */
static const char *build_tree(struct calls *calls)
{
	struct shadow_stacks *stacks = calls->stacks;
	const char *weight = argument(calls->query.arguments, OPT_WEIGHT);

	calls->timing.has_clock = ordered_clock_step(stacks->stream);
	calls->timing.has_switches =
		calls->timing.has_clock && calls->query.facts.sideband.schedule.has_switches;
	stacks->selection = calls->request.selection;
	stacks->selection.when =
		calls_request_time_range(&calls->request, start_of_trace(stacks->stream));

	const char *obstacle = why_not_timed(calls) ?: why_no_thread(calls);

	if (obstacle)
		return obstacle;
	call_tree_build(&calls->tree, stacks, calls->request.min_duration);
	if (weight)
		call_tree_weigh(&calls->tree,
				string_equals(weight, "time") ? WEIGHT_TIME : WEIGHT_INSTRUCTIONS);
	if (ordered_error(stacks->stream))
		return arena_format(
			&calls->query.arena,
			"the order of the calls could not be saved in a temporary file: %s",
			strerror(ordered_error(stacks->stream)));
	return why_outside_time_range(calls) ?: why_no_symbol(calls);
}

static enum status answer(struct calls *calls)
{
	struct query *query = &calls->query;
	struct facts *facts = &query->facts;
	struct following *following = &calls->following;

	if (!follow(following, query->arguments, facts))
		return STATUS_TROUBLE;
	if (facts->verdict == VERDICT_NO_TRACE)
		return query_refuse(query, why_no_trace(facts, &query->arena));
	if (following->obstacle)
		return query_refuse(query, following->obstacle);

	const char *obstacle = build_tree(calls);

	if (obstacle)
		return query_refuse(query, obstacle);
	rules_check(&query->findings,
		    &(struct rule_input){ .facts = facts, .code = &query->breakdown.uses });
	return output(calls, complain_about_damage(facts->path, &facts->recording->damage)
				     ? STATUS_FOUND
				     : STATUS_OK);
}

static enum status run(const struct arguments *arguments)
{
	CLEANUP(calls_deinit) struct calls calls = { 0 };
	struct query *query = &calls.query;

	if (!query_init(query, arguments, "instruction", BIT(KEY_DSO), "dso") ||
	    !calls_request_parse(&calls.request, arguments) || !input_options_agree(arguments))
		return STATUS_TROUBLE;
	calls.stacks = &calls.following.stacks;
	calls.following.profile.breakdown = &query->breakdown;
	calls.following.profile.flow.keeps_order = true;
	query->facts.recording = input_open_with(arguments, query->facts.path,
						 (struct recording_options){ .seekable = true });
	return query->facts.recording ? answer(&calls) : STATUS_TROUBLE;
}

static const struct option_spec options[] = {
	{ OPT_SYMBOL, 0, "NAME", "show only what ran inside this function", NULL },
	{ OPT_TIME, 0, "START,END",
	  "show only this time range, in seconds; +2ms counts from the start of the trace", NULL },
	{ OPT_MIN_DURATION, 0, "TIME", "show only calls at least this long, such as 50us", NULL },
	{ OPT_DEPTH, 0, "N", "merge frames deeper than N into their callers", NULL },
	{ OPT_TID, 0, "TID", "show only this thread", NULL },
	{ OPT_ORDERED, 0, NULL, "list each call, with its start and duration", NULL },
	{ OPT_SLOWEST, 0, "N", "list the N longest calls of --symbol", NULL },
	{ OPT_WEIGHT, 0, "WHAT", "rank the stacks by time or by instructions",
	  "time|instructions" },
	{ OPT_TOP, 0, "N", "show at most N stacks or calls", NULL },
	OPTIONS_FOR_CODE,
	OPTION_RAW,
	OPTION_MAPS,
	OPTION_FILTER,
	OPTION_INPUT,
	OPTION_OUTPUT,
	OPTION_FORMAT("text|json|html|folded|chrome"),
	OPTION_REDACT,
	OPTION_JOBS,
	{ 0 },
};

const struct command calls_command = {
	.name = "calls",
	.operands = "[FILE]",
	.question = "Which function called which, when, and for how long?",
	.max_operands = 1,
	.options = options,
	.run = run,
};
