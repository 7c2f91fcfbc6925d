#include "report/facts/filters_recorded.h"

#include <stdlib.h>
#include <string.h>

#include "reader/base/schema.h"
#include "reader/limits.h"
#include "report/facts/facts.h"
#include "report/symbols/sysroot.h"

static bool names_trace_event(const char *event)
{
	tracers_for_each(tracer)
		if ((tracer->pmu && strstr(event, tracer->pmu)) ||
		    (tracer->alias && strstr(event, tracer->alias)))
			return true;
	return false;
}

/* A filter that we cannot parse is left out. The recorder accepted it, so the fault is ours. */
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

/* A hard link or a bind mount gives a file another name, but the kernel still marks its mapping. */
static void find_marked_file(struct filter *filter, const struct sideband *sideband)
{
	code_mappings_for_each(mapping, sideband) {
		if (mapping->segment->inode && restart_for(sideband, mapping) == RESTART_SEEN &&
		    (!filter_spec_is_numeric(&filter->spec) ||
		     range_overlap(filter_spec_range(&filter->spec), mapping_offsets(mapping)))) {
			filter->match = MATCH_ALIAS;
			filter->mapped_path = mapping->segment->path;
			return;
		}
	}
}

/* The same, where ptinspect record saved the filter's inode or the address that it had. */
static void find_observed_file(struct filter *filter, const struct sideband *sideband)
{
	code_mappings_for_each(mapping, sideband) {
		struct range addresses = { mapping->start, mapping->segment->size };

		if (filter->by_address ? range_holds(addresses, filter->observed->address)
				       : filter_holds_inode_of(filter, mapping)) {
			filter->match = MATCH_ALIAS;
			filter->mapped_path = mapping->segment->path;
			return;
		}
	}
}

static void find_file(struct filter *filter, const struct sideband *sideband, bool is_only_filter)
{
	code_mappings_for_each(mapping, sideband) {
		enum path_match match =
			path_match(filter->path, filter->form, mapping->segment->path);

		if (match > filter->match && !mapping->segment->guest) {
			filter->match = match;
			filter->mapped_path = mapping->segment->path;
		}
	}
	if (filter->match == MATCH_NONE && filter->observed)
		find_observed_file(filter, sideband);
	if (filter->match == MATCH_NONE && is_only_filter)
		find_marked_file(filter, sideband);
	code_mappings_for_each(mapping, sideband)
		if (mapping->segment->path == filter->mapped_path && !mapping->segment->guest)
			filter_add_mapping(filter, mapping);
}

static void find_addresses(struct filter *filter, const struct sideband *sideband)
{
	code_mappings_for_each(mapping, sideband)
		if (!mapping->segment->guest &&
		    range_overlap(filter_extent(filter),
				  (struct range){ mapping->start, mapping->segment->size }))
			*vector_push(&filter->met) = mapping;
}

static const char *unusable(const struct search *search, const struct facts *facts)
{
	switch (search->status) {
	case BINARY_VERIFIED:
		return NULL;
	case BINARY_UNVERIFIED:
		/* A raw buffer has no build-ids, so we trust the sysroot that the user gave. */
		return facts->recording->layout == LAYOUT_RAW
			       ? NULL
			       : "the recording has no build-id to compare it with";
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
	struct build_id own = filter->mapped.count ? filter->mapped.items[0]->segment->build_id
						   : (struct build_id){ 0 };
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

static bool may_explain_empty_trace(const struct facts *facts, const struct filter *filter)
{
	/*
	 * This tracer writes sync packets under any filter, so a filter cannot explain their
	 * absence.
	 */
	if (facts->trace->tracer->driver.always_syncs && !facts->classes[CLASS_SYNC])
		return false;
	return filter_selects(filter) && facts_tracer_ran_idle(facts);
}

static void locate(struct filters *filters, struct filter *filter, const struct facts *facts)
{
	if (filter->path) {
		if (facts->options.sysroot)
			follow_links(filters, filter, facts->options.sysroot);
		find_file(filter, &facts->sideband, filters->list.count == 1);
		if (facts->options.sysroot)
			open_binary(filters, filter, facts);
	}
	filter_resolve(filters, filter, binary_path(filter), NULL);
	if (!filter->path && filter_has_range(filter))
		find_addresses(filter, &facts->sideband);
}

static enum path_form typed_form(const struct facts *facts, const struct filter_spec *spec)
{
	const struct command_line *line = &facts->command_line;
	bool was_run = line->workload.count && string_equals(line->workload.items[0], spec->path);

	return was_run ? PATH_TYPED_AND_RUN : PATH_TYPED;
}

static void describe_session(struct filters *filters, const struct facts *facts)
{
	const struct event *event = facts->trace_event;

	filters->tracer = facts->trace->tracer;
	filters->sideband = &facts->sideband;
	filters->unknown = !filters->list.count && !facts->setup.line && facts->trace->protocol &&
			   !filters->tracer->driver.is_sampler &&
			   (!event || !filters->tracer->driver.info_holds_filter);
	filters->inherited = !event || attr_flag(&event->attr, ATTR_INHERIT);
	filters->relists_mappings =
		facts_blind_spot(facts, BIT(BLIND_OTHER_FILES)) && !facts_are_attached(facts);
	filters->kernel_release = facts->kernel_release;
	filters->kernel = facts->kernel;
	filters->kernel_offset = facts_feature_offset(facts, FEATURE_OSRELEASE);
	filters->excludes_user = event && attr_flag(&event->attr, ATTR_EXCLUDE_USER);
	filters->excludes_kernel = event && attr_flag(&event->attr, ATTR_EXCLUDE_KERNEL);
	filters->event_offset = event ? event->offset : NO_OFFSET;

	/* If kernel addresses are hidden, the kernel's mapping starts at 0. */
	code_mappings_for_each(mapping, &facts->sideband) {
		filters->lists_kernel_mappings |=
			mapping->segment->kernel && !mapping->segment->guest && mapping->start;
		filters->lists_user_mappings |=
			!mapping->segment->kernel && !mapping->segment->guest && mapping->start;
	}
}

/* What ptinspect record resolved, where perf stored no filters, or only their addresses. */
static void parse_observed(struct filters *filters, const struct observations *observations,
			   struct filter_specs *specs)
{
	bool is_needed = !specs->list.count;
	struct error ignored;

	vector_for_each(observed, &observations->filters)
		is_needed |= observed->address != 0;
	if (!is_needed)
		return;
	filter_specs_deinit(specs);
	vector_for_each(observed, &observations->filters)
		filter_parse(specs, observed->resolved, DIALECT_PERF, &filters->arena, &ignored);
}

/* The filters of a first pass outlive the recording's features, which a rewind frees. */
static const struct observed_filter *copy_observed(const struct observed_filter *original,
						   struct arena *arena)
{
	struct observed_filter *copy = arena_one(arena, struct observed_filter);

	*copy = *original;
	copy->typed = arena_string(arena, original->typed);
	copy->resolved = arena_string(arena, original->resolved);
	copy->filesystem = arena_string(arena, original->filesystem);
	copy->ifunc = arena_string(arena, original->ifunc);
	return copy;
}

static void add_observed(struct filters *filters, struct filter *filter,
			 const struct observed_filter *original)
{
	const struct observed_filter *observed = copy_observed(original, &filters->arena);

	filter->observed = observed;
	filter->typed = observed->typed;
	filter->filesystem = observed->filesystem;
	filter->by_address = observed->address;
	if (filter->offset == NO_OFFSET || filter->by_address)
		filter->offset = observed->offset;
	if (observed->ifunc) {
		struct elf_symbol *ifunc = arena_one(&filters->arena, struct elf_symbol);

		*ifunc = (struct elf_symbol){ .name = observed->ifunc, .ifunc = true };
		filter->ifunc = ifunc;
	}
}

struct filters *filters_locate(const struct facts *facts, const struct auxtrace_info *info)
{
	const char *arch =
		features_text(&facts->recording->features, FEATURE_ARCH, KEY(arch)) ?: "";
	const struct observations *observations = facts_observations(facts);
	struct filters *filters = alloc_one(struct filters);
	CLEANUP(filter_specs_deinit) struct filter_specs typed = { 0 };
	CLEANUP(filter_specs_deinit) struct filter_specs stored = { 0 };
	struct error ignored;

	filters->is_32_bit =
		string_starts_with(arch, "armv") || (arch[0] == 'i' && strstr(arch, "86"));
	finder_init(&filters->finder, &facts->recording->features, facts->options.sysroot, NULL);
	parse_typed(filters, facts, &typed);
	if (info->filter)
		filter_parse(&stored, info->filter, DIALECT_PERF, &filters->arena, &ignored);
	parse_observed(filters, observations, &stored);

	bool is_stored = stored.list.count > 0;
	const struct filter_specs *specs = is_stored ? &stored : &typed;
	uint64_t typed_offset = facts->options.filter ? NO_OFFSET : facts->command_line.offset;
	uint64_t stored_offset = info->filter ? info->filter_offset : NO_OFFSET;

	filters->too_many = specs->too_many;
	for (size_t i = 0; i < specs->list.count; i++) {
		struct filter *filter = filters_add(filters, &specs->list.items[i]);

		if (typed.list.count == specs->list.count)
			filter->typed = typed.list.items[i].text;
		else if (filter_spec_is_numeric(&filter->spec))
			filter->typed = NULL;
		filter->offset = is_stored ? stored_offset : typed_offset;
		filter->form = is_stored ? PATH_CANONICAL : typed_form(facts, &filter->spec);
		if (observations->filters.count == specs->list.count)
			add_observed(filters, filter, &observations->filters.items[i]);
	}
	vector_for_each(filter, &filters->list)
		locate(filters, filter, facts);
	return filters;
}

struct filters *filters_gather(const struct facts *facts)
{
	struct filters *filters = filters_locate(facts, &facts->trace->info);
	size_t selecting = 0;

	describe_session(filters, facts);
	if (filters->too_many)
		damage_note_limit(&facts->recording->damage, filters->list.items[0].offset,
				  MAX_FILTERS, "address filters");
	vector_for_each(filter, &filters->list)
		selecting += filter_selects(filter);
	vector_for_each(filter, &filters->list) {
		/* A filter past the limit may be at fault, or have let the branches through. */
		if (!filters->too_many) {
			filter->may_be_cause = may_explain_empty_trace(facts, filter);
			filter->must_have_matched = selecting == 1 && filter_selects(filter) &&
						    facts->classes[CLASS_FLOW];
		}
		filter_judge(filters, filter);
	}
	return filters;
}

void filters_destroy(struct filters *filters)
{
	if (filters)
		filters_deinit(filters);
	free(filters);
}

bool filter_file_stopped_trace(const struct facts *facts, const struct filter *filter)
{
	bool has_region = false;

	vector_for_each(other, &facts->filters->list) {
		if (filter_selects(other))
			continue;
		if (!string_equals(other->path, filter->path))
			return false;
		has_region = true;
	}
	return has_region && facts->anomalies[ANOMALY_TRACE_STOP].count;
}

bool filter_program_ran(const struct facts *facts, const struct filter *filter)
{
	if (!filter->path || path_is_library(filter->path) || !facts->trace_event ||
	    facts_blind_spot(facts, HIDES_PERIODS) ||
	    facts->workload.outcome == WORKLOAD_NOT_LOADED)
		return false;
	vector_for_each(mapping, &filter->mapped) {
		const struct task *task = sideband_task(&facts->sideband, (*mapping)->pid);

		if (task && task->execs.count && task->exits.count)
			return true;
	}
	return false;
}

bool filter_entry_ran(const struct facts *facts, const struct filter *filter)
{
	uint64_t offset;

	return !facts_blind_spot(facts, HIDES_CODE) && filter_program_ran(facts, filter) &&
	       filter_covers_entry(filter, &offset);
}

bool filter_range_ran(const struct facts *facts, const struct filter *filter)
{
	return filter_entry_ran(facts, filter) ||
	       (filter_program_ran(facts, filter) && filter_covers_nearly_all(filter));
}
