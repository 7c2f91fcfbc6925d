#include "report/document/breakdown.h"

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "report/facts/recorder.h"

static void describe_costs(const struct costs *costs, struct value *object)
{
	for (enum cost cost = 0; cost < COST_COUNT; cost++)
		value_add_count(object, cost_json_name(cost), costs->of[cost]);
}

static void describe_total_costs(const struct breakdown *breakdown, const row_list *rows,
				 struct value *object)
{
	struct costs sum = { 0 };
	bool has_costs = false;

	vector_for_each(row, rows) {
		has_costs |= row->has_costs;
		costs_add(&sum, &row->costs);
	}
	if (has_costs)
		describe_costs(&sum, value_add_object(object, KEY(costs)));
	if (has_costs && breakdown->sorts_by_cost)
		value_add_text(object, KEY(sort), cost_json_name(breakdown->sort));
}

static void describe_size(const struct breakdown *breakdown, const struct row *row,
			  const char *count_key, struct value *object)
{
	value_add_count(object, count_key, row->count);
	if (breakdown->has_periods)
		value_add_count(object, KEY(period), row->period);
	if (row->has_costs)
		describe_costs(&row->costs, object);
}

static void describe_offsets(const struct breakdown *breakdown, const struct row *row,
			     const char *count_key, struct value *object)
{
	value_add_count(object, KEY(offset_count), row->offset_count);

	struct value *list = value_add_list(object, KEY(offsets));

	for (size_t i = 0; i < min_u64(row->offset_count, MAX_OFFSETS); i++) {
		struct dso_offset location = row->offsets[i].location;
		struct value *item = value_add_object(list, NULL);

		value_add_text(item, KEY(dso), location.dso->name);
		value_add_hex(item, dso_has_offsets(location.dso) ? KEY(offset) : KEY(address),
			      location.offset);
		describe_size(breakdown, &row->offsets[i], count_key, item);
	}
}

static void describe_row(const struct breakdown *breakdown, const struct row *row,
			 const char *count_key, struct value *object)
{
	for (size_t i = 0; i < row->width; i++) {
		const char *name = key_json_name(breakdown->keys.list[i]);

		if (row->cells[i].type == VALUE_TEXT)
			value_add_text(object, name, row->cells[i].text);
		else
			value_add(object, name, row->cells[i].type, row->cells[i].number);
	}
	if (breakdown->counts_entries)
		value_add_if(row_text(breakdown, row, KEY_SYMBOL), object, KEY(entries),
			     VALUE_COUNT, row->entries);
	describe_size(breakdown, row, count_key, object);
	if (row->offset_count)
		describe_offsets(breakdown, row, count_key, object);
}

static void describe_rows(const struct breakdown *breakdown, const struct event_rows *ranked,
			  uint64_t top, struct value *object)
{
	const char *count_key = arena_format(object->arena, "%ss", breakdown->uses.unit);

	value_add_count(object, KEY(total), ranked->total);
	if (breakdown->has_periods)
		value_add_count(object, KEY(period), ranked->period);
	describe_total_costs(breakdown, &ranked->rows, object);
	value_add_count(object, KEY(row_count), ranked->rows.count);

	struct value *rows = value_add_list(object, KEY(rows));

	for (size_t n = 0; n < min_u64(ranked->rows.count, top); n++)
		describe_row(breakdown, &ranked->rows.items[n], count_key,
			     value_add_object(rows, NULL));
}

void breakdown_describe(const struct breakdown *breakdown, uint64_t top, struct value *object)
{
	describe_rows(
		breakdown,
		&(struct event_rows){ NULL, breakdown->total, breakdown->period, breakdown->rows },
		top, object);
	if (!breakdown->events.count)
		return;

	struct value *list = value_add_list(object, KEY(events));

	vector_for_each(event, &breakdown->events) {
		struct value *item = value_add_object(list, NULL);

		value_add_text(item, KEY(event), event->event);
		describe_rows(breakdown, event, top, item);
	}
}

static void note_unverified(const struct breakdown *breakdown, struct value *notes)
{
	const struct code_use *first = NULL;
	uint64_t count = 0;

	vector_for_each(use, &breakdown->uses.list) {
		if (use->search.name && use->search.status == BINARY_UNVERIFIED) {
			first = first ?: use;
			count++;
		}
	}
	if (first)
		notes_add(notes,
			  "The recording has no build-id for %s (%s%s), so the %s are right only "
			  "if the file at that path is still the one that ran.%s",
			  format_plural(notes->arena, count, "file"), count > 1 ? "such as " : "",
			  private_mark(notes->arena, PRIVATE_PATH, QUOTE_NEVER, first->dso->name),
			  breakdown->uses.profile ? "counts" : "names",
			  recorder_of_facts(breakdown->facts, notes->arena).traits & BY_PERF
				  ? " perf record --buildid-mmap saves every build-id."
				  : "");
}

static void note_perf_map(const struct breakdown *breakdown, struct value *notes)
{
	vector_for_each(use, &breakdown->uses.list) {
		if (use->search.perf_map) {
			notes_add(notes,
				  "The names of generated code come from %s. Nothing proves that "
				  "this run wrote that file.",
				  private_mark(notes->arena, PRIVATE_PATH, QUOTE_NEVER,
					       use->search.perf_map));
			return;
		}
	}
}

static void note_kallsyms(const struct breakdown *breakdown, struct value *notes)
{
	if (breakdown->resolver.kallsyms_unchecked)
		notes_add(notes, "Nothing shows that --kallsyms comes from the recorded kernel. "
				 "The kernel's symbols are right only if it does.");
}

static void note_pid_zero(const struct breakdown *breakdown, struct value *notes)
{
	if (!breakdown->of_pid_zero || !(breakdown->keys.set & (BIT(KEY_PID) | BIT(KEY_TID))))
		return;
	if (breakdown->facts->stats.saw_kernel_threads)
		notes_add(notes, "Pid 0 is the idle task.");
	else
		notes_add(notes, "Pid 0 is not a single process. It stands for the idle task, and "
				 "for every task outside the PID namespace that perf ran in.");
}

void breakdown_add_notes(const struct breakdown *breakdown, struct value *notes)
{
	note_unverified(breakdown, notes);
	note_perf_map(breakdown, notes);
	note_kallsyms(breakdown, notes);
	note_pid_zero(breakdown, notes);
}
