#include "report/analysis/breakdown.h"

#include "report/analysis/ranking.h"
#include "report/facts/filters.h"
#include "report/sideband/trace_sideband.h"

void breakdown_deinit(struct breakdown *breakdown)
{
	vector_for_each(event, &breakdown->events)
		vector_deinit(&event->rows);
	vector_deinit(&breakdown->events);
	vector_deinit(&breakdown->rows);
	vector_deinit(&breakdown->uses.list);
	jumps_deinit(&breakdown->jumps);
	resolver_deinit(&breakdown->resolver);
	arena_deinit(&breakdown->arena);
}

static struct cell text_cell(const char *text)
{
	return (struct cell){ .type = text ? VALUE_TEXT : VALUE_NULL, .text = text };
}

static struct cell id_cell(int32_t id)
{
	if (id == UNKNOWN_ID)
		return text_cell(NULL);
	return (struct cell){ .type = VALUE_INTEGER, .number = (uint64_t)id };
}

static struct cell number_cell(bool is_known, enum value_type type, uint64_t number)
{
	return (struct cell){ .type = is_known ? type : VALUE_NULL, .number = number };
}

static struct cell inode_cell(uint64_t inode)
{
	return number_cell(inode, VALUE_HEX, inode);
}

static const char *comm_of(const struct facts *facts, const struct group_key *group_key)
{
	if (group_key->pid == NO_TASK)
		return "[exited]";
	if (group_key->pid != 0)
		return group_key->comm;
	if (group_key->foreign)
		return "[outside the PID namespace]";
	return facts->stats.saw_kernel_threads ? "[idle]" : "[idle, or outside the PID namespace]";
}

static const char *container_of_cgroup(struct arena *arena, const char *path)
{
	struct slice id = container_id_in_cgroup(path ?: "");

	return id.length ? arena_intern(arena, id.chars, id.length) : NULL;
}

static struct cell cell_of(struct breakdown *breakdown, const struct group_key *group_key,
			   enum key key)
{
	const char *cgroup = sideband_cgroup_path(&breakdown->facts->sideband, group_key->cgroup);
	struct dso_offset location = group_key->location;

	switch (key) {
	case KEY_EVENT:
		return text_cell(group_key->event->name);
	case KEY_PID:
		return id_cell(group_key->pid);
	case KEY_TID:
		return id_cell(group_key->tid);
	case KEY_COMM:
		return text_cell(comm_of(breakdown->facts, group_key));
	case KEY_CPU:
		return id_cell(group_key->cpu);
	case KEY_CGROUP:
		return text_cell(cgroup);
	case KEY_CONTAINER:
		return text_cell(container_of_cgroup(&breakdown->arena, cgroup));
	case KEY_CGROUP_NS:
		return inode_cell(group_key->cgroup_ns);
	case KEY_PID_NS:
		return inode_cell(group_key->pid_ns);
	case KEY_DSO:
		return text_cell(location.dso ? location.dso->name : NULL);
	case KEY_SYMBOL:
		return text_cell(location.dso
					 ? resolver_symbol(&breakdown->resolver, location.offset)
					 : NULL);
	case KEY_LINE:
		return text_cell(location.dso ? resolver_line(&breakdown->resolver, location.offset)
					      : NULL);
	case KEY_ADDRESS:
		if (group_key->address == UNKNOWN_ADDRESS)
			return text_cell(NULL);
		return (struct cell){ .type = VALUE_HEX, .number = group_key->address };
	case KEY_DATA_ADDRESS:
		return number_cell(group_key->has_data_address, VALUE_HEX, group_key->data_address);
	case KEY_DATA_PAGE:
		return number_cell(group_key->has_data_address, VALUE_HEX,
				   data_page(group_key->data_address));
	case KEY_DATA_SOURCE:
		return number_cell(group_key->has_data_source, VALUE_INTEGER,
				   group_key->data_source);
	default:
		return text_cell(NULL);
	}
}

/* Neighbouring groups usually have equal cells, and their rows then share one copy. */
static const struct cell *keep_cells(struct breakdown *breakdown, const struct cell *cells)
{
	const struct row *last = vector_last(&breakdown->rows);
	bool is_same = last;

	for (size_t i = 0; is_same && i < breakdown->keys.count; i++)
		is_same = cells[i].type == last->cells[i].type &&
			  (cells[i].type == VALUE_TEXT ? cells[i].text == last->cells[i].text
						       : cells[i].number == last->cells[i].number);
	return is_same ? last->cells
		       : (void *)arena_copy(&breakdown->arena, cells,
					    breakdown->keys.count * sizeof(*cells));
}

/* `cells` are those of every key but the filter. */
static void add_row(struct breakdown *breakdown, const struct cell *cells, const char *filter,
		    const struct group *group)
{
	size_t width = breakdown->keys.count;
	struct cell all[KEY_COUNT];

	for (size_t i = 0; i < width; i++)
		all[i] = breakdown->keys.list[i] == KEY_FILTER ? text_cell(filter) : cells[i];

	const struct cell *copy = keep_cells(breakdown, all);

	uint64_t entries = breakdown->counts_entries ? entries_of_group(&breakdown->jumps,
									&breakdown->resolver, group)
						     : 0;
	struct row *row = vector_push(&breakdown->rows);

	*row = (struct row){
		copy,	 width,		group->count,
		entries, group->period, .event = group->key.event ? group->key.event->name : NULL
	};
	if (group->costs) {
		row->has_costs = true;
		row->costs = *group->costs;
		row->sort_value = breakdown->sorts_by_cost ? row->costs.of[breakdown->sort] : 0;
	}
	if (breakdown->keys.set & BIT(KEY_SYMBOL) && !row_text(breakdown, row, KEY_SYMBOL) &&
	    group->key.location.dso != &guest_dso && group->key.location.offset != UNKNOWN_OFFSET)
		row->location = group->key.location;
	fold_last_row(&breakdown->rows);
}

/* perf takes the same filter twice, and it must not count twice. */
static bool repeats_earlier(const struct filters *filters, const struct filter *filter)
{
	for (const struct filter *earlier = filters->list.items; earlier < filter; earlier++)
		if (string_equals(filter_text(earlier), filter_text(filter)))
			return true;
	return false;
}

static bool add_under_filters(struct breakdown *breakdown, const struct cell *cells,
			      const struct group *group)
{
	bool covered = false;

	vector_for_each(filter, &breakdown->facts->filters->list) {
		if (filter_covers(filter, group->key.location, group->key.address) &&
		    !repeats_earlier(breakdown->facts->filters, filter)) {
			add_row(breakdown, cells, filter_text(filter), group);
			covered = true;
		}
	}
	return covered;
}

/* The resolver must have selected the group's DSO, if the keys ask for names. */
static void add_rows(struct breakdown *breakdown, const struct group *group)
{
	struct cell cells[KEY_COUNT];

	for (size_t i = 0; i < breakdown->keys.count; i++)
		cells[i] = cell_of(breakdown, &group->key, breakdown->keys.list[i]);
	if (!(breakdown->keys.set & BIT(KEY_FILTER)) || !add_under_filters(breakdown, cells, group))
		add_row(breakdown, cells, NULL, group);
}

/* Keeps the largest groups, in order. Among equal ones, the earlier stays ahead. */
static void offer_offset(struct group *largest, size_t *count, const struct group *one)
{
	size_t index = min_u64(*count, MAX_OFFSETS);

	for (; index && largest[index - 1].count < one->count; index--)
		largest[index] = largest[index - 1];
	largest[index] = *one;
	++*count;
}

/*
 * Adds the following instructions to the last row, for as long as they are in its symbol. Returns
 * how many it added.
 */
static size_t add_rest_of_symbol(struct breakdown *breakdown, const struct instruction_count *first,
				 size_t count)
{
	uint64_t within = resolver_symbol_offset(&breakdown->resolver, first->offset);
	struct row *row = &breakdown->rows.items[breakdown->rows.count - 1];
	uint64_t known = resolver_rest_of_symbol(&breakdown->resolver, first->offset);
	size_t next = 1;

	for (; within != NO_OFFSET && next < count; next++) {
		uint64_t distance = first[next].offset - first->offset;

		if (distance >= known &&
		    resolver_symbol_offset(&breakdown->resolver, first[next].offset) !=
			    within + distance)
			break;
		row->count += first[next].count;
	}
	return next - 1;
}

/*
 * Where all unnamed instructions of a group go into one row, only the largest need rows of their
 * own. The others are added up here.
 */
static void add_rows_with_few_offsets(struct breakdown *breakdown, const struct groups *groups,
				      const struct group *group)
{
	const struct instruction_count *all = groups->instructions.items + group->first_instruction;
	struct group largest[MAX_OFFSETS + 1];
	uint64_t rest = 0;
	size_t unnamed = 0;

	for (size_t i = 0; i < group->instruction_count; i++) {
		struct group one = group_instruction(groups, group, i);

		if (resolver_symbol(&breakdown->resolver, one.key.location.offset)) {
			add_rows(breakdown, &one);
			i += add_rest_of_symbol(breakdown, &all[i], group->instruction_count - i);
		} else {
			offer_offset(largest, &unnamed, &one);
			rest += one.count;
		}
	}
	for (size_t i = 0; i < min_u64(unnamed, MAX_OFFSETS); i++) {
		add_rows(breakdown, &largest[i]);
		rest -= largest[i].count;
	}
	if (unnamed <= MAX_OFFSETS)
		return;

	struct row others = { breakdown->rows.items[breakdown->rows.count - 1].cells,
			      breakdown->keys.count, rest, .offset_count = unnamed - MAX_OFFSETS };

	*vector_push(&breakdown->rows) = others;
}

/* `is_alone` says that no other group has its DSO. */
static void add_group(struct breakdown *breakdown, const struct groups *groups,
		      const struct group *group, bool is_alone)
{
	uint64_t of_place =
		breakdown->keys.set & (KEYS_OF_NAMES | BIT(KEY_ADDRESS) | BIT(KEY_FILTER));

	if (!group->instruction_count || !of_place) {
		add_rows(breakdown, group);
	} else if (of_place == BIT(KEY_SYMBOL) && is_alone) {
		add_rows_with_few_offsets(breakdown, groups, group);
	} else {
		for (size_t i = 0; i < group->instruction_count; i++) {
			struct group one = group_instruction(groups, group, i);

			add_rows(breakdown, &one);
		}
	}
}

static bool is_alone_in_dso(const struct groups *groups, size_t index)
{
	struct group *const *list = groups->list.items;
	const struct dso *dso = list[index]->key.location.dso;

	return (!index || list[index - 1]->key.location.dso != dso) &&
	       (index + 1 == groups->list.count || list[index + 1]->key.location.dso != dso);
}

const char *row_text(const struct breakdown *breakdown, const struct row *row, enum key key)
{
	for (size_t i = 0; i < row->width; i++)
		if (breakdown->keys.list[i] == key && row->cells[i].type == VALUE_TEXT)
			return row->cells[i].text;
	return NULL;
}

static bool names_filter(const struct breakdown *breakdown, const char *filter)
{
	vector_for_each(row, &breakdown->rows)
		if (string_equals(row_text(breakdown, row, KEY_FILTER), filter))
			return true;
	return false;
}

/*
 * A filter whose range is unknown gets no row, because a count of zero would say that nothing ran
 * there.
 */
static void add_unentered_filters(struct breakdown *breakdown)
{
	static const struct cell nothing[KEY_COUNT];

	vector_for_each(filter, &breakdown->facts->filters->list)
		if (filter_has_range(filter) && !names_filter(breakdown, filter_text(filter)))
			add_row(breakdown, nothing, filter_text(filter), &(struct group){ 0 });
}

static void add_use(struct breakdown *breakdown, const struct group *group)
{
	const struct dso *dso = group->key.location.dso;
	struct code_use *use = vector_last(&breakdown->uses.list);

	if (!use || use->dso != dso) {
		use = vector_push(&breakdown->uses.list);
		use->dso = dso;
		if (breakdown->keys.set & KEYS_OF_NAMES)
			use->search = resolver_select(&breakdown->resolver, dso);
		use->is_stripped = breakdown->resolver.binary &&
				   binary_is_stripped(breakdown->resolver.binary);
	}
	use->count += group->count;
}

static int by_use(const void *left, const void *right)
{
	const struct code_use *a = left;
	const struct code_use *b = right;

	return compare_u64(b->count, a->count)
		       ?: strcmp(a->dso->name, b->dso->name)
				  ?: compare_u64(a->dso->record_offset, b->dso->record_offset);
}

void breakdown_fill(struct breakdown *breakdown, struct groups *groups)
{
	groups_sort(groups);
	vector_for_each(each, &groups->list) {
		const struct group *group = *each;

		if (group->key.location.dso)
			add_use(breakdown, group);
		add_group(breakdown, groups, group,
			  is_alone_in_dso(groups, (size_t)(each - groups->list.items)));
		breakdown->total += group->count;
		breakdown->period = add_saturating(breakdown->period, group->period);
		breakdown->of_pid_zero += group->key.pid == 0 ? group->count : 0;
	}
	if (breakdown->keys.set & BIT(KEY_FILTER))
		add_unentered_filters(breakdown);
	rank_rows(breakdown);
	vector_sort(&breakdown->uses.list, by_use);
	breakdown->uses.lacks_kernel_symbols = breakdown->keys.set & BIT(KEY_SYMBOL) &&
					       !breakdown->resolver.kallsyms.symbols.count &&
					       !breakdown->resolver.found_vmlinux;
}
