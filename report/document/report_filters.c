/*
 * Address filters, each with the mappings that it meets.
 */
#include "reader/base/schema.h"
#include "report/document/report_parts.h"

#define MAX_DESCRIBED_MAPPINGS 1024

struct value *filter_describe(const struct filter *filter, struct value *list)
{
	struct value *object = value_add_object(list, NULL);

	value_add_text(object, KEY(typed), filter->typed);
	value_add_text(object, KEY(resolved), filter->resolved);
	value_add_text(object, KEY(action), filter_action_name(filter->action));
	value_add_if(filter->resolved, object, KEY(offset), VALUE_HEX, filter->range.start);
	value_add_if(filter->resolved && filter->range.size, object, KEY(size), VALUE_BYTES,
		     filter->range.size);
	value_add_text(object, KEY(path), filter->path);
	return object;
}

static void describe_mappings(const struct filter *filter, struct value *object)
{
	struct value *list = value_add_list(object, KEY(mappings));

	for (size_t i = 0; i < min_u64(filter->met.count, MAX_DESCRIBED_MAPPINGS); i++) {
		const struct mapping *mapping = filter->met.items[i];
		struct value *item = value_add_object(list, NULL);

		value_add_if(mapping->pid != NO_TASK, item, KEY(pid), VALUE_INTEGER, mapping->pid);
		value_add_hex(item, KEY(start), mapping->start);
		value_add_bytes(item, KEY(size), mapping->segment->size);
		value_add_hex(item, KEY(offset), mapping->segment->file_offset);
	}
	list = value_add_list(object, KEY(file_mappings));
	for (size_t i = 0; i < min_u64(filter->code.count, MAX_DESCRIBED_MAPPINGS); i++) {
		struct value *item = value_add_object(list, NULL);

		value_add_hex(item, KEY(offset), filter->code.items[i].start);
		value_add_bytes(item, KEY(size), filter->code.items[i].size);
	}
}

static void describe_binding(const struct binding *binding, bool misplaced, struct value *list)
{
	const struct mapping *mapping = binding->mapping;
	struct value *item = value_add_object(list, NULL);

	value_add_if(mapping->pid != NO_TASK, item, KEY(pid), VALUE_INTEGER, mapping->pid);
	value_add_hex(item, KEY(start), binding->addresses.start);
	value_add_bytes(item, KEY(size), binding->addresses.size);
	value_add_hex(item, KEY(offset),
		      binding->addresses.start - mapping->start + mapping->segment->file_offset);
	value_add_bool(item, KEY(misplaced), misplaced);
}

static void describe_ranges(const struct filter_model *model, struct value *list)
{
	if (model->misplaced)
		describe_binding(&model->first_misplaced, true, list);
	if (model->correct)
		describe_binding(&model->first_correct, false, list);
}

static void describe_observed(const struct observed_filter *observed, struct value *object)
{
	value_add_text(object, KEY(filesystem), observed->filesystem);
	value_add_if(observed->before.inode, object, KEY(inode), VALUE_HEX, observed->before.inode);
	value_add_if(observed->after.inode, object, KEY(inode_after), VALUE_HEX,
		     observed->after.inode);
	value_add_if(observed->address, object, KEY(address), VALUE_HEX, observed->address);
}

void summarize_filters(const struct facts *facts, struct value *report)
{
	struct value *list = value_add_list(report, KEY(filters));

	vector_for_each(filter, &facts->filters->list) {
		struct value *object = filter_describe(filter, list);

		value_add_text(object, KEY(mapped_path), filter->mapped_path);
		if (filter->observed)
			describe_observed(filter->observed, object);
		describe_mappings(filter, object);
		describe_ranges(&filter->model, value_add_list(object, KEY(ranges)));
	}
}
