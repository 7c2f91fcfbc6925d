#include "report/facts/filters.h"

#include <inttypes.h>
#include <stdlib.h>

#include "reader/base/text.h"
#include "report/facts/filter_bugs.h"
#include "report/facts/machine.h"

void filters_deinit(struct filters *filters)
{
	vector_for_each(filter, &filters->list) {
		vector_deinit(&filter->mapped);
		vector_deinit(&filter->code);
		vector_deinit(&filter->met);
		filter_model_deinit(&filter->model);
		elf_file_close(filter->binary);
	}
	vector_deinit(&filters->list);
	finder_deinit(&filters->finder);
	arena_deinit(&filters->arena);
}

/* simpleperf names the kernel and its modules by path, like any other file. */
static bool is_in_kernel(const struct filters *filters, const struct filter_spec *spec)
{
	if (!spec->path)
		return spec->from.symbol || spec->whole_file ||
		       spec->from.number >= (filters->is_32_bit ? 0xc0000000 : BIT(63));
	return filters->simpleperf && path_is_kernel(spec->path);
}

struct filter *filters_add(struct filters *filters, const struct filter_spec *spec)
{
	struct filter *filter = vector_push(&filters->list);

	*filter = (struct filter){
		.spec = *spec,
		.typed = spec->text,
		.lookup.arena = &filters->arena,
		.offset = NO_OFFSET,
		.action = spec->action,
		.in_kernel = is_in_kernel(filters, spec),
		.path = spec->path,
	};
	return filter;
}

void filter_add_mapping(struct filter *filter, const struct mapping *mapping)
{
	*vector_push(&filter->mapped) = mapping;
	*vector_push(&filter->code) = mapping_offsets(mapping);
}

static bool resolve_in_kernel(struct filter *filter, const char *path, struct error *error)
{
	CLEANUP(kallsyms_deinit) struct kallsyms kallsyms = { 0 };

	if (!kallsyms_load(&kallsyms, path, (struct kernel_anchor){ 0 }, error))
		return error_set(error, NO_OFFSET,
				 "a symbol with no @file is looked up in the kernel, and "
				 "/proc/kallsyms shows no addresses");
	return filter_resolve_in_kernel(&filter->spec, &kallsyms, &filter->range, &filter->lookup,
					error);
}

void filter_resolve(struct filters *filters, struct filter *filter, const char *path,
		    const char *kallsyms)
{
	struct error error;
	bool resolved = true;

	if (filter_spec_is_numeric(&filter->spec))
		filter->range = filter_spec_range(&filter->spec);
	else if (filter->binary)
		resolved = filter_resolve_in_file(&filter->spec, filter->binary, path,
						  &filters->finder, &filter->range, &filter->lookup,
						  &error);
	else if (kallsyms && !filter->path)
		resolved = resolve_in_kernel(filter, kallsyms, &error);
	else
		return;
	if (resolved)
		filter->resolved =
			filter_format(&filters->arena, filter->action, filter->range.start,
				      filter->range.size, filter->path);
	else
		filter->unresolved = arena_string(&filters->arena, error.message);
}

static enum filter_state state_without_file(const struct filters *filters,
					    const struct filter *filter)
{
	if (!filter_has_range(filter) || filter->met.count || filter->spec.whole_file)
		return FILTER_CORRECT;
	if (!(filter->in_kernel ? filters->lists_kernel_mappings : filters->lists_user_mappings))
		return FILTER_UNCHECKED;
	if (filter->in_kernel)
		return FILTER_OTHER_BOOT;
	return filter->range.start < SMALL_NUMBER ? FILTER_LACKS_FILE : FILTER_OUTSIDE;
}

bool filter_may_be_reloaded(const struct filter *filter)
{
	const struct binding *binding = &filter->model.first_misplaced;

	return binding->displaced && !binding->on_attach && path_is_library(filter->path) &&
	       binding->displaced->segment->file_offset == binding->mapping->segment->file_offset &&
	       binding->displaced->segment->size == binding->mapping->segment->size;
}

/* An open-ended range cannot give an empty trace, so with an empty trace it is only a candidate. */
static bool is_misplaced(const struct filter *filter)
{
	return filter->model.misplaced && !filter->model.correct &&
	       !filter_may_be_reloaded(filter) && !(filter->open_ended && filter->may_be_cause);
}

/* User-mode Linux is a program called vmlinux. */
static bool names_kernel_file(const struct filter *filter)
{
	vector_for_each(mapping, &filter->mapped)
		if (!(*mapping)->segment->kernel)
			return false;
	return filter->path && !filter->in_kernel && path_is_kernel(filter->path);
}

static enum filter_state state_of(const struct filters *filters, const struct filter *filter)
{
	const struct mapping *mapping;
	uint64_t offset;

	if (names_kernel_file(filter))
		return FILTER_KERNEL_FILE;
	if (filter->in_kernel ? filters->excludes_kernel : filters->excludes_user)
		return FILTER_EXCLUDED;
	if (!filter->path)
		return state_without_file(filters, filter);
	if (filter->in_kernel)
		return FILTER_CORRECT;
	if (filter->match == MATCH_NONE && !filter->not_elf && !filters->lists_user_mappings)
		return FILTER_UNCHECKED;
	if (filter->match == MATCH_NONE || filter->match == MATCH_DELETED)
		return FILTER_NOT_MAPPED;

	/* A nameless mapping may be of any file, so its offsets say nothing. */
	if (!filter_has_range(filter) || filter->match == MATCH_NAMELESS)
		return FILTER_CORRECT;
	if (filter_meant_offset(filter, &offset, &mapping))
		return FILTER_LINK_ADDRESS;
	if (!filter->met.count && !(filter->open_ended && filter->must_have_matched))
		return FILTER_OUTSIDE;
	return is_misplaced(filter) ? FILTER_MISPLACED : FILTER_CORRECT;
}

struct file_filter filters_on_file(const struct filters *filters, const char *path,
				   struct range offsets)
{
	struct file_filter on_file = { filters->sideband, path, offsets,
				       .inherited = filters->inherited };

	vector_for_each(filter, &filters->list)
		if (filter->mapped_path == path && filter->binary)
			on_file.binary = filter->binary;
	return on_file;
}

/*
 * The offsets that the kernel was given. simpleperf makes a whole file into one filter for each
 * code segment, so with several there is no one range, and the size is 0.
 */
static struct range offsets_given(const struct filters *filters, const struct filter *filter)
{
	if (!filters->simpleperf || !filter->spec.whole_file)
		return filter_extent(filter);

	struct range code = filter_largest_mapping(filter);

	vector_for_each(mapping, &filter->mapped)
		if (mapping_offsets(*mapping).start != code.start)
			return (struct range){ 0 };
	if (filter->binary)
		vector_for_each(segment, &filter->binary->segments)
			if (segment->executable && segment_pages(segment).start == code.start)
				return (struct range){ segment->offset, segment->size };
	return code;
}

static void run_model(const struct filters *filters, struct filter *filter)
{
	struct filter_model *model = &filter->model;

	if (!filter_has_range(filter) || filter->match < MATCH_SHORTENED || filter->in_kernel ||
	    filter->by_address)
		return;

	struct file_filter on_file =
		filters_on_file(filters, filter->mapped_path, offsets_given(filters, filter));

	if (!on_file.offsets.size)
		return;
	filter_model_init(model, &on_file);
	filter->open_ended = model->lowest_edge && filters->tracer->driver.empty_range_is_endless &&
			     (filter->must_have_matched || !pt_kernel_only_ranges(filters->kernel));

	/*
	 * The trace contradicts the model if it has branches although no range held any code, or
	 * has none although all code was let through.
	 */
	bool denied = filter->open_ended ? filter->may_be_cause && model->first_misplaced.on_attach
					 : filter->must_have_matched && !model->held.count;

	denied |= filters->relists_mappings &&
		  (model->first_misplaced.on_attach || model->ambiguous_mapping);

	/* Early kernels did not clip a range to its mapping. */
	if (denied || early_filter_bugs(filters->kernel) == BUG_PRESENT) {
		vector_deinit(&model->held);
		model->misplaced = 0;
		model->ambiguous_mapping = NULL;
		model->lost = (struct lost_ranges){ 0 };
		filter->open_ended = false;
	}
}

void filter_judge(const struct filters *filters, struct filter *filter)
{
	ranges_join(&filter->code);
	vector_for_each(mapping, &filter->mapped)
		if (filter_has_range(filter) &&
		    range_overlap(filter_extent(filter), mapping_offsets(*mapping)))
			*vector_push(&filter->met) = *mapping;
	if (filter->binary && filter->resolved && filter->action == ACTION_FILTER)
		filter->ifunc = filter_find_ifunc(filter->binary, filter->range);
	run_model(filters, filter);
	filter->state = state_of(filters, filter);
}

bool filters_may_use_addresses(const struct filters *filters)
{
	return !filters->excludes_kernel || kernel_only_addresses(filters->kernel) != BUG_PRESENT;
}

void filter_give_by_address(struct filter *filter)
{
	filter->by_address = true;
	filter->attachment =
		(struct attachment){ ATTACHMENT_BOUND,
				     "ptinspect record gives the kernel the code's addresses",
				     NO_OFFSET };
	/* A filter by address also cannot cover two segments, so the model still applies. */
	if (filter->met.count > 1)
		return;
	filter_model_deinit(&filter->model);
	filter->model = (struct filter_model){ 0 };
	filter->open_ended = false;
	if (filter->state == FILTER_MISPLACED)
		filter->state = FILTER_CORRECT;
}

struct range filter_extent(const struct filter *filter)
{
	if (filter->spec.whole_file && (filter->path || !filter->resolved))
		return range_between(filter->path ? 0 : BIT(63), UINT64_MAX);
	return (struct range){ filter->range.start, filter->range.size ?: 1 };
}

bool filter_names_code(const struct filter *filter, struct dso_offset location, uint64_t address)
{
	if (!filter_has_range(filter))
		return false;
	if (!filter->path)
		return range_holds(filter_extent(filter),
				   location.dso && dso_in_kernel(location.dso) ? location.offset
									       : address);
	return location.dso &&
	       string_equals(location.dso->name, filter->mapped_path ?: filter->path) &&
	       range_holds(filter_extent(filter), location.offset);
}

bool filter_covers(const struct filter *filter, struct dso_offset location, uint64_t address)
{
	const struct filter_model *model = &filter->model;

	if (filter->open_ended && address >= model->lowest_edge)
		return true;
	return (model->held.count ? ranges_hold(&model->held, address) : !model->misplaced) &&
	       filter_names_code(filter, location, address);
}

bool filters_confine_trace(const struct filters *filters)
{
	bool selects = false;

	vector_for_each(filter, &filters->list) {
		if (!filter_selects(filter))
			continue;
		if (filter->action != ACTION_FILTER || !filter_has_range(filter) ||
		    filter->open_ended)
			return false;
		selects = true;
	}
	return selects && !filters->too_many;
}

bool filters_name_code(const struct filters *filters, struct dso_offset location, uint64_t address)
{
	vector_for_each(filter, &filters->list)
		if (filter_selects(filter) && filter_names_code(filter, location, address))
			return true;
	return false;
}

bool filter_meant_offset(const struct filter *filter, uint64_t *offset,
			 const struct mapping **mapping)
{
	*mapping = NULL;
	if (!filter_spec_is_numeric(&filter->spec))
		return false;
	if (filter->binary && filter_is_link_address(filter->binary, filter->range.start, offset))
		return true;
	if (filter->met.count)
		return false;
	vector_for_each(each, &filter->mapped) {
		if (range_holds((struct range){ (*each)->start, (*each)->segment->size },
				filter->range.start)) {
			*mapping = *each;
			*offset = filter->range.start - (*each)->start +
				  (*each)->segment->file_offset;
			return true;
		}
	}
	return false;
}

static uint64_t code_within(const struct filter *filter, struct range bounds)
{
	uint64_t size = 0;

	vector_for_each(range, &filter->code)
		size += range_overlap(*range, bounds);
	return size;
}

uint64_t filter_code_size(const struct filter *filter)
{
	return code_within(filter, (struct range){ 0, UINT64_MAX });
}

uint64_t filter_covered_size(const struct filter *filter)
{
	return filter_has_range(filter) ? code_within(filter, filter_extent(filter)) : 0;
}

struct range filter_largest_mapping(const struct filter *filter)
{
	struct range largest = { 0 };

	vector_for_each(mapping, &filter->mapped)
		if ((*mapping)->segment->size > largest.size)
			largest = mapping_offsets(*mapping);
	return largest;
}

bool filter_covers_nearly_all(const struct filter *filter)
{
	uint64_t size = filter_code_size(filter), covered = filter_covered_size(filter);

	return covered && size - covered <= size / 10;
}

bool filter_covers_entry(const struct filter *filter, uint64_t *offset)
{
	return filter->binary && filter->binary->program && filter_has_range(filter) &&
	       elf_file_offset_of(filter->binary, filter->binary->entry, offset) &&
	       range_holds(filter_extent(filter), *offset);
}

bool filter_is_on_overlayfs(const struct filter *filter)
{
	return string_equals(filter->filesystem, FILESYSTEM_OVERLAY);
}

const char *filter_for_simpleperf(struct arena *arena, enum filter_action action,
				  struct range range, const char *path,
				  const struct elf_file *binary)
{
	if (path && (!binary || !elf_file_address_of(binary, range.start, &range.start)))
		return NULL;
	return arena_format(
		arena, "%s 0x%" PRIx64 "%s%s%s", filter_action_name(action), range.start,
		action == ACTION_FILTER ? arena_format(arena, "-0x%" PRIx64, range_end(range)) : "",
		path ? "@" : "", path ?: "");
}
