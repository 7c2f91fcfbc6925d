#include "report/view/calls_layout.h"

#include <inttypes.h>

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "report/view/flame_graph.h"
#include "report/view/terminal.h"

/* Deeper frames are indented no further, and get their depth as a number. */
#define DEEPEST_INDENT 18
#define MOST_CALLERS 8
#define LONGEST_SYMBOL 60 /* in a headline, which can wrap only at spaces */
#define ROWS_PER_ARENA 1024

static bool has_clock(const struct value *calls)
{
	return value_has(calls, KEY(clock_step));
}

static const char *format_weight(struct arena *arena, const struct value *weight)
{
	return weight->type == VALUE_TIME ? format_duration(arena, weight->number)
					  : format_count(arena, weight->number);
}

static const char *indentation(struct arena *arena, uint64_t depth, uint64_t step)
{
	uint64_t width = (depth - 1) * step;

	if (width <= DEEPEST_INDENT)
		return arena_format(arena, "%*s", (int)width, "");
	return arena_format(arena, "%*" PRIu64 " ", DEEPEST_INDENT, depth);
}

/* ---- What every page has */

static void add_headline(struct page *page, const struct value *calls)
{
	struct arena *arena = page->arena;
	const char *symbol = value_text(calls, KEY(symbol));
	uint64_t total = value_number(calls, KEY(total));
	uint64_t switched_out = value_number(calls, KEY(total_switched_out));
	uint64_t stops = 0;
	CLEANUP(text_deinit) struct text text = { 0 };

	value_for_each(stop, value_at(calls, KEY(stops)))
		stops += value_number(stop, KEY(count));
	text_append(&text, format_plural(arena, total, "instruction"));
	if (symbol)
		text_format(&text, " in %s",
			    strlen(symbol) <= LONGEST_SYMBOL ? symbol : "that function");
	if (has_clock(calls))
		text_format(&text, ", taking %s",
			    format_duration(arena, value_number(calls, KEY(total_time))));
	if (switched_out)
		text_format(&text, ", and %s more switched out",
			    format_duration(arena, switched_out));
	if (stops)
		text_format(&text,
			    ". Followed %s of the trace, with %s; ptinspect flow shows where",
			    format_value(arena, value_at(calls, KEY(followed))),
			    format_plural(arena, stops, "stop"));
	page->narrow = true;
	page_headline(page,
		      findings_tone(value_at(calls, KEY(findings)),
				    total && !stops ? TONE_GOOD : TONE_WARNING),
		      "%s: %s.", format_input(value_text(calls, KEY(path))), text.bytes);
	page_findings(page, value_at(calls, KEY(findings)));
}

/* ---- The tree */

static const char *describe_node(struct arena *arena, const struct value *node, uint64_t step)
{
	uint64_t recursion = value_number(node, KEY(recursion));

	return arena_format(
		arena, "%s%s%s%s%s", indentation(arena, value_number(node, KEY(depth)), step),
		value_number(node, KEY(skipped)) ? "... " : "", value_text(node, KEY(symbol)),
		value_number(node, KEY(untraced)) ? " [untraced]" : "",
		recursion > 1 ? arena_format(arena, " [%s deep]", format_count(arena, recursion))
			      : "");
}

static void add_tree(struct page *page, const struct value *calls)
{
	struct arena *arena = page->arena;
	const struct value *nodes = value_at(calls, KEY(tree));
	bool by_time = string_equals(value_text(calls, KEY(weight)), "time");
	bool shows_switches = by_time && value_number(calls, KEY(total_switched_out));
	uint64_t all = value_number(calls, by_time ? KEY(total_time) : KEY(total));
	uint64_t step = 2;
	struct table *table = table_create(page, NULL, (const char *const[]){ NULL });

	value_for_each(node, nodes)
		if ((value_number(node, KEY(depth)) - 1) * step > DEEPEST_INDENT)
			step = 1;
	table_column(table, "", COLUMN_RIGHT);
	table_column(table, by_time ? "time" : "instr.", COLUMN_RIGHT);
	table_column(table, "own", COLUMN_RIGHT);
	if (shows_switches)
		table_column(table, "off CPU", COLUMN_RIGHT);
	table_column(table, "calls", COLUMN_RIGHT);
	table_column(table, "function", COLUMN_NAME);
	value_for_each(node, nodes) {
		struct value *row = table_row(table);
		const struct value *total =
			value_at(node, by_time ? KEY(total_time) : KEY(total_instructions));
		const struct value *switched_out = value_at(node, KEY(total_switched_out));

		value_add_text(row, NULL,
			       format_share(arena, (double)total->number / (double)(all ?: 1)));
		value_add_text(row, NULL, format_weight(arena, total));
		value_add_text(row, NULL,
			       format_weight(arena, value_at(node, by_time ? KEY(time)
									   : KEY(instructions))));
		if (shows_switches)
			value_add_text(row, NULL,
				       switched_out->number ? format_weight(arena, switched_out)
							    : "");
		value_add_copy(row, NULL, value_at(node, KEY(calls)));
		value_add_text(row, NULL, describe_node(arena, node, step));
	}

	uint64_t left_out = value_number(calls, KEY(stack_count)) - value_length(calls, KEY(tree));

	if (left_out)
		page_line(page, TONE_QUIET, "and %s; see --top and --symbol",
			  format_plural(arena, left_out, "more stack"));
}

static void add_flame_graph(struct page *page, const struct value *calls)
{
	bool by_time = string_equals(value_text(calls, KEY(weight)), "time");
	struct flame_graph *graph = page_flame_graph(page, by_time ? FLAME_TIMED : FLAME_UNTIMED);

	value_for_each(node, value_at(calls, KEY(flame_graph)))
		flame_graph_add(graph, (struct flame_frame){
					       value_text(node, KEY(symbol)),
					       value_text(node, KEY(dso)),
					       value_number(node, KEY(depth)) - 1,
					       { value_number(node, KEY(total_instructions)),
						 value_number(node, KEY(total_time)) },
					       { value_number(node, KEY(calls)) },
				       });
}

/* ---- The slowest calls */

static void add_spread(struct page *page, const struct value *calls)
{
	static const char *const keys[] = { KEY(min), KEY(median), KEY(p90),
					    KEY(p99), KEY(max),	   KEY(mean) };
	const struct value *spread = value_at(calls, KEY(spread));
	uint64_t count = value_number(spread, KEY(calls));

	if (!count)
		return;

	struct table *table =
		table_create(page,
			     arena_format(page->arena, "%s of %s",
					  has_clock(calls) ? "Durations" : "Instructions",
					  format_plural(page->arena, count, "whole call")),
			     (const char *const[]){ NULL });

	array_for_each(key, keys)
		table_column(table, *key, COLUMN_RIGHT);

	struct value *row = table_row(table);

	array_for_each(key, keys)
		value_add_text(row, NULL, format_weight(page->arena, value_at(spread, *key)));
}

/* The innermost first, as a debugger has them. */
static void add_callers(struct page *page, const struct value *stack)
{
	size_t count = value_length(stack, "");
	const char **names = arena_alloc(page->arena, count * sizeof(*names));
	struct table *table = table_create(page, NULL, (const char *const[]){ NULL });
	size_t left = 0;

	value_for_each(name, stack)
		names[left++] = value_text(name, "");
	table_column(table, "", COLUMN_NAME);
	while (left && (page->unabridged || count - left < MOST_CALLERS || left == 1))
		value_add_text(table_row(table), NULL, names[--left]);
	if (left)
		value_add_format(table_toned_row(table, TONE_QUIET), NULL,
				 "and %s; --json lists them all",
				 format_plural(page->arena, left, "more caller"));
}

static void add_slow_call(struct page *page, const struct value *call)
{
	struct arena *arena = page->arena;
	const char *instructions =
		format_plural(arena, value_number(call, KEY(instructions)), "instruction");
	uint64_t switched_out = value_number(call, KEY(switched_out));
	CLEANUP(text_deinit) struct text text = { 0 };

	if (!value_number(call, KEY(whole)))
		text_append(&text, "At least ");
	if (value_has(call, KEY(duration))) {
		text_append(&text, format_duration(arena, value_number(call, KEY(duration))));
		if (switched_out)
			text_format(&text, " (%s off CPU)", format_duration(arena, switched_out));
		text_format(&text, " at %s, ",
			    format_timestamp(arena, value_number(call, KEY(start))));
	}
	text_append(&text, instructions);
	if (value_has(call, KEY(tid)))
		text_format(&text, ", thread %s", format_value(arena, value_at(call, KEY(tid))));
	page_heading(page, "%s", text.bytes);
	add_callers(page, value_at(call, KEY(stack)));
}

void calls_layout(struct page *page, const struct value *calls)
{
	add_headline(page, calls);
	if (value_length(calls, KEY(flame_graph)))
		add_flame_graph(page, calls);
	if (value_at(calls, KEY(tree)))
		add_tree(page, calls);
	add_spread(page, calls);
	value_for_each(call, value_at(calls, KEY(slowest)))
		add_slow_call(page, call);
	if (value_length(calls, KEY(slowest)))
		page_heading(page, "Notes");
	page_paragraphs(page, value_at(calls, KEY(notes)));
}

/* ---- Calls in order */

struct ordered_columns {
	bool has_clock;
	int start; /* widths */
	int length;
	uint64_t indent_step;
};

static const char *format_start(struct arena *arena, const struct call *call, bool has_clock)
{
	return has_clock ? format_timestamp(arena, call->start.time)
			 : format_count(arena, call->start.instructions);
}

static const char *format_length(struct arena *arena, const struct call *call, bool has_clock)
{
	return arena_format(arena, "%s%s", call->has_start && call->has_end ? "" : ">",
			    has_clock ? format_duration(arena, call->cost.time)
				      : format_count(arena, call->cost.instructions));
}

static struct ordered_columns measure_columns(const struct ordered_calls *ordered, bool has_clock,
					      struct arena *arena)
{
	struct call widest = { 0 };

	vector_for_each(call, &ordered->list) {
		widest.start.time = max_u64(widest.start.time, call->start.time);
		widest.start.instructions =
			max_u64(widest.start.instructions, call->start.instructions);
		widest.cost.instructions =
			max_u64(widest.cost.instructions, call->cost.instructions);
		widest.level = (uint32_t)max_u64(widest.level, call->level);
	}
	return (struct ordered_columns){
		has_clock,
		(int)max_u64(strlen(format_start(arena, &widest, has_clock)), strlen("start")),
		(int)max_u64(strlen(format_length(arena, &widest, has_clock)),
			     strlen(">1000.0 us")),
		widest.level <= DEEPEST_INDENT / 2 + 1 ? 2 : 1,
	};
}

static void put_thread(struct terminal *terminal, const struct ordered_thread *thread,
		       struct ordered_columns columns, struct function_names *names)
{
	struct arena *arena = terminal->arena;
	CLEANUP(text_deinit) struct text who = { 0 };

	if (thread->tid == NO_TASK)
		text_append(&who, "No known thread");
	else
		text_format(&who, "Thread %" PRId32, thread->tid);
	if (thread->pid != NO_TASK && thread->pid != thread->tid)
		text_format(&who, " of process %" PRId32, thread->pid);
	if (thread->comm)
		text_format(&who, " (%s)", function_names_show(names, thread->comm));
	terminal_newline(terminal);
	terminal_put_toned(terminal, TONE_PLAIN, true, who.bytes);
	terminal_newline(terminal);
	terminal_put_toned(terminal, TONE_QUIET, false,
			   arena_format(arena, "  %*s  %*s  function", columns.start, "start",
					columns.length, columns.has_clock ? "duration" : "instr."));
	terminal_newline(terminal);
}

static void put_call(struct terminal *terminal, const struct call *call,
		     struct ordered_columns columns, struct function_names *names)
{
	struct arena *arena = terminal->arena;
	const char *remark = call->is_untraced && !call->cost.instructions ? " [untraced]"
			     : call->was_unwound			   ? " [unwound]"
									   : "";

	terminal_put(terminal,
		     arena_format(arena, "  %*s  %*s  %s", columns.start,
				  format_start(arena, call, columns.has_clock), columns.length,
				  format_length(arena, call, columns.has_clock),
				  indentation(arena, call->level, columns.indent_step)));

	size_t taken = min_u64(terminal->column + strlen(remark), terminal->style.width);

	terminal_put(terminal, terminal_shorten(terminal, function_name(names, call->function).text,
						max_u64(terminal->style.width - taken, 16)));
	terminal_put(terminal, remark);
	terminal_newline(terminal);
}

void ordered_calls_write_text(FILE *out, struct text_style style, const struct value *calls,
			      const struct ordered_calls *ordered, struct function_names *names)
{
	struct page head = { .arena = calls->arena },
		    foot = { .arena = calls->arena, .narrow = true };
	CLEANUP(arena_deinit) struct arena scratch = { 0 };
	struct terminal terminal = { .out = out, .style = style, .arena = &scratch };
	struct ordered_columns columns = measure_columns(ordered, has_clock(calls), &scratch);
	uint64_t left_out = ordered->count - ordered->list.count;

	add_headline(&head, calls);
	page_write_text(out, &head, style);
	terminal.style.width = style.width ?: NARROW_WIDTH;
	for (size_t i = 0; i < ordered->list.count && !ferror(out); i++) {
		const struct call *call = &ordered->list.items[i];

		if (!i || call->thread != call[-1].thread)
			put_thread(&terminal, call->thread, columns, names);
		put_call(&terminal, call, columns, names);
		if (i % ROWS_PER_ARENA == 0) {
			arena_deinit(&scratch);
			scratch = (struct arena){ 0 };
		}
	}
	terminal_newline(&terminal);
	if (left_out)
		page_paragraph(&foot,
			       "%s left out. Raise --top, or choose with --symbol, --time, "
			       "--min-duration, --depth or --tid.",
			       format_plural(foot.arena, left_out, "later call"));
	page_paragraphs(&foot, value_at(calls, KEY(notes)));
	page_write_text(out, &foot, style);
}
