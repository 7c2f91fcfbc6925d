#include "report/facts/filters.h"

#include "report/facts/facts.h"
#include "report/symbols/sysroot.h"

#define MAX_DESCRIBED_MAPPINGS 1024

static bool names_trace_event(const char *event)
{
	return strstr(event, "intel_pt") || strstr(event, "cs_etm") || strstr(event, "cs-etm");
}

/* What cannot be parsed is left out: its recorder took it, so the fault would be ours. */
static void parse_typed(struct filters *filters, const struct facts *facts,
			struct filter_specs *specs)
{
	struct error ignored;
	bool for_trace = false;

	if (facts->options.filter) {
		filter_parse(specs, facts->options.filter, DIALECT_PERF, &filters->arena, &ignored);
		return;
	}
	vector_for_each(option, &facts->command_line.options) {
		enum filter_dialect dialect = DIALECT_PERF;

		if (!option->value)
			continue;
		if (string_equals(option->name, "event"))
			for_trace = names_trace_event(option->value);
		if (string_equals(option->name, "addr-filter"))
			dialect = DIALECT_SIMPLEPERF;
		else if (string_equals(option->name, "include-filter"))
			dialect = DIALECT_SIMPLEPERF_FILES;
		else if (!for_trace || !string_equals(option->name, "filter"))
			continue;
		filters->simpleperf = dialect != DIALECT_PERF;
		filter_parse(specs, option->value, dialect, &filters->arena, &ignored);
	}
}

static uint64_t lowest_kernel_address(const struct facts *facts)
{
	const char *arch = features_text(&facts->recording->features, FEATURE_ARCH, "arch") ?: "";
	bool narrow = string_starts_with(arch, "armv") || (arch[0] == 'i' && strstr(arch, "86"));

	return narrow ? 0xc0000000 : BIT(63);
}

/* simpleperf names the kernel and its modules as it does any other file. */
static bool is_in_kernel(const struct facts *facts, const struct filter_spec *spec)
{
	if (spec->path)
		return string_ends_with(spec->path, ".ko") || spec->path[0] == '[' ||
		       string_equals(path_basename(spec->path), "vmlinux");
	return spec->from.symbol || spec->from.number >= lowest_kernel_address(facts);
}

static void follow_links(struct filters *filters, struct filter *filter, const char *sysroot)
{
	if (filter->form == PATH_CANONICAL || filter->path[0] != '/')
		return;

	AUTO_FREE char *canonical = sysroot_canonical(sysroot, filter->path);

	if (canonical) {
		filter->path = arena_string(&filters->arena, canonical);
		filter->form = PATH_CANONICAL;
	}
}

static int by_start(const void *left, const void *right)
{
	return compare_u64(((const struct range *)left)->start,
			   ((const struct range *)right)->start);
}

static void join_code(struct filter *filter)
{
	size_t count = 0;

	vector_sort(&filter->code, by_start);
	vector_for_each(range, &filter->code) {
		struct range *last = count ? &filter->code.items[count - 1] : NULL;

		if (last && range->start <= range_end(*last))
			last->size = max_u64(range_end(*last), range_end(*range)) - last->start;
		else
			filter->code.items[count++] = *range;
	}
	filter->code.count = count;
}

static void find_file(struct filter *filter, const struct mappings *mappings)
{
	vector_for_each(mapping, &mappings->list) {
		enum path_match match = path_match(filter->path, filter->form, mapping->path);

		if (match > filter->match && !mapping->guest) {
			filter->match = match;
			filter->mapped_path = mapping->path;
		}
	}
	vector_for_each(mapping, &mappings->list) {
		if (mapping->path != filter->mapped_path || mapping->guest)
			continue;
		*vector_push(&filter->mapped) = mapping;
		*vector_push(&filter->code) = (struct range){ mapping->file_offset, mapping->size };
	}
	join_code(filter);
}

static const char *unusable(const struct search *search, const struct facts *facts)
{
	switch (search->status) {
	case BINARY_VERIFIED:
		return NULL;
	case BINARY_UNVERIFIED:
		/* A raw buffer has no build-ids, so there the user's word stands in for them. */
		return facts->recording->layout == LAYOUT_RAW
			       ? NULL
			       : "the recording has no build-id to check it by";
	case BINARY_MISMATCHED:
		return "its build-id is not the recorded one";
	case BINARY_AMBIGUOUS:
		return "the recording has several build-ids for it";
	default:
		return search->reason ?: "the path is not absolute";
	}
}

static const char *binary_path(const struct filter *filter)
{
	return filter->match == MATCH_ALIAS || filter->match == MATCH_GUESSED ? filter->mapped_path
									      : filter->path;
}

static void open_binary(struct filters *filters, struct filter *filter, const struct facts *facts)
{
	struct build_id own =
		filter->mapped.count ? filter->mapped.items[0]->build_id : (struct build_id){ 0 };
	struct search search = finder_begin(&filters->finder, filter->mapped_path ?: filter->path,
					    &own, NO_OFFSET);

	/* The build-id is filed under the mapping's name, even where that is cut short. */
	search.name = binary_path(filter);

	struct elf_file *file = finder_open(&filters->finder, &search);

	filter->binary_problem = unusable(&search, facts);
	if (filter->binary_problem)
		elf_file_close(file);
	else
		filter->binary = file;
}

static void resolve(struct filters *filters, struct filter *filter, const struct filter_spec *spec)
{
	struct error error;

	if (filter_spec_is_numeric(spec)) {
		filter->range = filter_spec_range(spec);
	} else if (!filter->binary) {
		return;
	} else if (!filter_resolve_in_file(spec, filter->binary, binary_path(filter),
					   &filters->finder, &filter->range, &error)) {
		filter->binary_problem = arena_string(&filters->arena, error.message);
		return;
	}
	filter->resolved = filter_format(&filters->arena, filter->action, filter->range.start,
					 filter->range.size, filter->path);
}

struct range filter_extent(const struct filter *filter)
{
	if (filter->whole_file)
		return (struct range){ 0, UINT64_MAX };
	return (struct range){ filter->range.start, filter->range.size ?: 1 };
}

static void find_met(struct filter *filter, const struct mappings *mappings)
{
	vector_for_each(mapping, &mappings->list) {
		struct range range = { filter->path ? mapping->file_offset : mapping->start,
				       mapping->size };

		if (!mapping->guest && (!filter->path || mapping->path == filter->mapped_path) &&
		    range_overlap(filter_extent(filter), range))
			*vector_push(&filter->met) = mapping;
	}
}

static void complete(struct filters *filters, struct filter *filter, const struct filter_spec *spec,
		     const struct facts *facts)
{
	filter->action = spec->action;
	filter->whole_file = spec->whole_file;
	filter->in_kernel = is_in_kernel(facts, spec);
	filter->path = spec->path;
	if (filter->path) {
		if (facts->options.sysroot)
			follow_links(filters, filter, facts->options.sysroot);
		find_file(filter, &facts->mappings);
		if (facts->options.sysroot)
			open_binary(filters, filter, facts);
	}
	resolve(filters, filter, spec);
	if (filter_has_range(filter))
		find_met(filter, &facts->mappings);
}

static enum path_form typed_form(const struct facts *facts, const struct filter_spec *spec)
{
	const struct command_line *line = &facts->command_line;
	bool was_run = line->workload.count && string_equals(line->workload.items[0], spec->path);

	return was_run ? PATH_TYPED_AND_RUN : PATH_TYPED;
}

struct filters *filters_gather(const struct facts *facts)
{
	struct filters *filters = alloc_one(struct filters);
	const struct pt_info *pt = &facts->trace->info.pt;
	CLEANUP(filter_specs_deinit) struct filter_specs typed = { 0 };
	CLEANUP(filter_specs_deinit) struct filter_specs stored = { 0 };
	struct error ignored;

	finder_init(&filters->finder, &facts->recording->features, facts->options.sysroot, NULL);
	parse_typed(filters, facts, &typed);
	if (pt->filter)
		filter_parse(&stored, pt->filter, DIALECT_PERF, &filters->arena, &ignored);

	bool is_stored = stored.list.count > 0;
	const struct filter_specs *specs = is_stored ? &stored : &typed;
	uint64_t typed_offset = facts->options.filter ? NO_OFFSET : facts->command_line.offset;

	for (size_t i = 0; i < specs->list.count; i++) {
		struct filter *filter = vector_push(&filters->list);

		if (typed.list.count == specs->list.count)
			filter->typed = typed.list.items[i].text;
		else if (!filter_spec_is_numeric(&specs->list.items[i]))
			filter->typed = specs->list.items[i].text;
		filter->offset = is_stored ? pt->filter_offset : typed_offset;
		filter->form =
			is_stored ? PATH_CANONICAL : typed_form(facts, &specs->list.items[i]);
		complete(filters, filter, &specs->list.items[i], facts);
	}
	return filters;
}

void filters_destroy(struct filters *filters)
{
	if (!filters)
		return;
	vector_for_each(filter, &filters->list) {
		vector_deinit(&filter->mapped);
		vector_deinit(&filter->code);
		vector_deinit(&filter->met);
		elf_file_close(filter->binary);
	}
	vector_deinit(&filters->list);
	finder_deinit(&filters->finder);
	arena_deinit(&filters->arena);
	free(filters);
}

bool filter_covers(const struct filter *filter, const char *path, uint64_t offset, uint64_t address)
{
	if (!filter_has_range(filter))
		return false;
	if (!filter->path)
		return range_holds(filter_extent(filter), address);
	return string_equals(path, filter->mapped_path ?: filter->path) &&
	       range_holds(filter_extent(filter), offset);
}

static void describe_mappings(const struct filter *filter, struct value *object)
{
	struct value *list = value_add_list(object, "mappings");

	for (size_t i = 0; i < min_u64(filter->met.count, MAX_DESCRIBED_MAPPINGS); i++) {
		const struct mapping *mapping = filter->met.items[i];
		struct value *item = value_add_object(list, NULL);

		value_add_if(mapping->pid != NO_TASK, item, "pid", VALUE_INTEGER, mapping->pid);
		value_add_hex(item, "start", mapping->start);
		value_add_bytes(item, "size", mapping->size);
		value_add_hex(item, "offset", mapping->file_offset);
	}
	list = value_add_list(object, "file_mappings");
	for (size_t i = 0; i < min_u64(filter->code.count, MAX_DESCRIBED_MAPPINGS); i++) {
		struct value *item = value_add_object(list, NULL);

		value_add_hex(item, "offset", filter->code.items[i].start);
		value_add_bytes(item, "size", filter->code.items[i].size);
	}
}

void filters_describe(const struct facts *facts, struct value *list)
{
	vector_for_each(filter, &facts->filters->list) {
		struct value *object = value_add_object(list, NULL);

		value_add_text(object, "typed", filter->typed);
		value_add_text(object, "resolved", filter->resolved);
		value_add_text(object, "action", filter_action_name(filter->action));
		value_add_if(filter->resolved, object, "offset", VALUE_HEX, filter->range.start);
		value_add_if(filter->resolved && filter->range.size, object, "size", VALUE_BYTES,
			     filter->range.size);
		value_add_text(object, "path", filter->path);
		value_add_text(object, "mapped_path", filter->mapped_path);
		describe_mappings(filter, object);
	}
}
