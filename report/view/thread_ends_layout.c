#include "report/view/thread_ends_layout.h"

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/view/stack_layout.h"

static const char *describe_thread(struct arena *arena, const struct value *thread)
{
	const struct value *tid = value_at(thread, KEY(tid)), *pid = value_at(thread, KEY(pid));
	CLEANUP(text_deinit) struct text who = { 0 };

	if (!value_is_null(tid))
		text_format(&who, "Thread %s", format_value(arena, tid));
	if (!value_is_null(pid) && !values_equal(pid, tid))
		text_format(&who, "%s %s", who.length ? " of process" : "Process",
			    format_value(arena, pid));
	if (!who.length)
		text_append(&who, "The trace");
	if (value_text(thread, KEY(comm)))
		text_format(&who, " (%s)", value_text(thread, KEY(comm)));
	return arena_string(arena, who.bytes);
}

static void add_heading(struct page *page, const struct value *thread, bool has_stops)
{
	const struct value *interrupted = value_at(thread, KEY(interrupted));
	const char *how = has_stops ? "was last seen" : "ended";

	if (value_number(thread, KEY(stopped)))
		how = "kept running, but could not be followed after a stop";
	page_heading(page, "%s %s in %s", describe_thread(page->arena, thread), how,
		     describe_place(page->arena,
				    value_number(thread, KEY(stopped)) || value_is_null(interrupted)
					    ? thread
					    : interrupted));
}

/* ---- Calls and returns */

/* `end` is the thread's last time. */
static struct value *begin_event(struct table *table, enum tone tone, const char *what,
				 uint64_t time, uint64_t end)
{
	struct value *row = table_toned_row(table, tone);

	value_add_text(row, NULL, what);
	value_add_text(row, NULL,
		       time && end ? format_duration(row->arena, end - min_u64(time, end)) : "");
	return row;
}

static void add_returns(struct table *table, const struct value *returns, uint64_t end)
{
	uint64_t frames = value_number(returns, KEY(frames));
	struct value *row = begin_event(table, TONE_QUIET,
					value_number(returns, KEY(unwound)) ? "unwind" : "return",
					value_number(returns, KEY(time)), end);

	if (value_text(returns, KEY(to)))
		value_add_format(row, NULL, "to %s", value_text(returns, KEY(to)));
	else
		value_add_text(row, NULL, "from all frames");
	value_add_text(row, NULL, frames > 1 ? format_plural(row->arena, frames, "frame") : "");
}

/* 0 if no time is seen to pass after any of its calls. How long ago they were is then unknown. */
static uint64_t end_of_calls(const struct value *thread)
{
	uint64_t end = value_number(thread, KEY(time));

	value_for_each(call, value_at(thread, KEY(calls)))
		if (value_number(call, KEY(time)) != end)
			return end;
	return 0;
}

static void add_calls(struct page *page, const struct value *thread)
{
	uint64_t end = end_of_calls(thread);
	struct table *table = page_table(page, "last calls");

	table_column(table, end ? "ago" : "", COLUMN_RIGHT);
	table_column(table, "", COLUMN_NAME);
	table_column(table, "called from", COLUMN_PATH);
	value_for_each(call, value_at(thread, KEY(calls))) {
		const char *kind = value_text(call, KEY(kind));

		if (string_equals(kind, "interrupt"))
			kind = "kernel"; /* since it may be a system call */

		struct value *row = begin_event(
			table, string_equals(kind, "signal") ? TONE_WARNING : TONE_PLAIN, kind,
			value_number(call, KEY(time)), end);

		value_add_text(row, NULL, place_function(call));
		value_add_text(row, NULL, place_source(value_at(call, KEY(from))));
		if (value_has(call, KEY(returns)))
			add_returns(table, value_at(call, KEY(returns)), end);
		if (value_number(call, KEY(then_gap)))
			table_remark(table, "the trace has a gap here");
	}
}

/* ---- Instructions */

/* Without a disassembler, the bytes are shown in a form that can be passed to one. */
static const char *instruction_text(struct arena *arena, const struct value *instruction)
{
	const struct value *taken = value_at(instruction, KEY(taken));
	const char *disassembly = value_text(instruction, KEY(disassembly));
	const char *hex = disassembly ? NULL : value_text(instruction, KEY(bytes));
	CLEANUP(text_deinit) struct text text = { 0 };

	text_append(&text, disassembly ?: "");
	for (; hex && *hex; hex += 2) {
		text_separate(&text, " ");
		text_append_bytes(&text, hex, 2);
	}
	if (!value_is_null(taken)) {
		text_separate(&text, " ");
		text_append(&text, taken->number ? "[taken]" : "[not taken]");
	}
	return arena_string(arena, text_string(&text));
}

static const char *describe_break(const char *then)
{
	if (string_equals(then, "gap"))
		return "the trace has a gap here";
	if (string_equals(then, "interrupt"))
		return "an interrupt or a fault occurred here";
	return then ? "the thread left the traced code here" : NULL;
}

/* `before` is the instruction in the row above, or NULL. */
static void add_instruction(struct table *table, enum tone tone, const struct value *instruction,
			    const struct value *before)
{
	const char *function = place_function(instruction),
		   *line = value_text(instruction, KEY(line));

	if (!before || !string_equals(place_function(before), function))
		table_subtitle(table, arena_format(instruction->arena, "in %s", function));

	struct value *row = table_toned_row(table, tone);

	value_add_format(row, NULL, "  %s",
			 format_value(row->arena, value_at(instruction, KEY(address))));
	value_add_text(row, NULL, instruction_text(row->arena, instruction));
	value_add_text(row, NULL, line ? path_basename(line) : "");
}

static void add_instructions(struct page *page, const struct value *thread)
{
	const struct value *interrupted = value_at(thread, KEY(interrupted)), *before = NULL;
	struct table *table = page_table(page, "last instructions");

	table_column(table, "", COLUMN_PLAIN);
	table_column(table, "", COLUMN_PATH);
	value_for_each(instruction, value_at(thread, KEY(instructions))) {
		add_instruction(table, TONE_PLAIN, instruction, before);
		if (instruction->next || value_is_null(interrupted))
			table_remark(table, describe_break(value_text(instruction, KEY(then))));
		before = instruction;
	}
	if (value_is_null(interrupted))
		return;
	add_instruction(table, TONE_WARNING, interrupted, before);
	table_remark(table, "^ did not complete: a fault or an interrupt occurred here");
}

static void add_thread(struct page *page, const struct value *thread, bool has_stops)
{
	add_heading(page, thread, has_stops);
	add_stack(page, value_at(thread, KEY(stack)));
	add_calls(page, thread);
	add_instructions(page, thread);
}

/*
 * A thread that crashed is shown first. It ends at a fault, while most others end at a system call.
 */
void section_thread_ends(struct page *page, const struct value *flow)
{
	bool has_stops = value_length(flow, KEY(stops));

	value_for_each(thread, value_at(flow, KEY(last)))
		if (value_has(thread, KEY(interrupted)))
			add_thread(page, thread, has_stops);
	value_for_each(thread, value_at(flow, KEY(last)))
		if (!value_has(thread, KEY(interrupted)))
			add_thread(page, thread, has_stops);
}
