/*
 * The file itself: its layout, and the machine that it came from.
 */
#include <inttypes.h>

#include "reader/base/schema.h"
#include "report/document/report_parts.h"
#include "report/facts/shrunk.h"

#define MAX_LISTED_BUILD_IDS 65536

void summarize_file(const struct facts *facts, struct value *report)
{
	const struct recording *recording = facts->recording;
	struct value *file = value_add_object(report, KEY(file));

	value_add_text(file, KEY(path), facts->path);
	value_add_text(file, KEY(layout), layout_name(recording->layout));
	value_add_text(file, KEY(byte_order), recording->header.big_endian ? "big" : "little");
	value_add_if(recording->size, file, KEY(size), VALUE_BYTES, recording->size);
	value_add_bool(file, KEY(shrunk), is_shrunk(recording));
	value_add_bool(file, KEY(redacted), is_redacted(recording));

	struct value *features = value_add_list(file, KEY(features));

	for (unsigned int id = 0; id < FEATURE_BITS; id++) {
		if (!recording->features.by_id[id].present)
			continue;
		if (feature_name(id))
			value_add_text(features, NULL, feature_name(id));
		else
			value_add_format(features, NULL, "UNKNOWN_%u", id);
	}
}

void summarize_workload(const struct facts *facts, struct value *report)
{
	const struct observations *observations = facts_observations(facts);
	enum ending ending = observations->ending;

	if (!ending) {
		value_add_null(report, KEY(workload));
		return;
	}

	struct value *workload = value_add_object(report, KEY(workload));

	value_add_if(ending == ENDING_EXITED, workload, KEY(exit_status), VALUE_INTEGER,
		     observations->code);
	value_add_if(ending != ENDING_EXITED && observations->code, workload, KEY(signal),
		     VALUE_INTEGER, observations->code);
	value_add_bool(workload, KEY(interrupted), ending == ENDING_INTERRUPTED);
}

static int by_type(const void *a, const void *b)
{
	return compare_u64(((const struct record_count *)a)->type,
			   ((const struct record_count *)b)->type);
}

void summarize_records(const struct facts *facts, struct value *report)
{
	struct value *records = value_add_object(report, KEY(records));
	VECTOR(struct record_count) counts = { 0 };

	map_for_each(entry, &facts->recording->counts)
		*vector_push(&counts) = *(struct record_count *)entry->value;
	vector_sort(&counts, by_type);
	vector_for_each(count, &counts)
		value_add_count(
			records,
			record_type_name(count->type)
				?: arena_format(report->arena, "UNKNOWN_%" PRIu32, count->type),
			count->count);
	vector_deinit(&counts);
}

static void summarize_observations(const struct observations *observations, struct value *host)
{
	if (observations->privileges.known)
		value_add_integer(host, KEY(perf_event_paranoid),
				  observations->privileges.paranoid);
	if (observations->perf_messages)
		value_add_text(host, KEY(perf_messages), observations->perf_messages);
}

static void summarize_container(const struct container *container, struct value *host)
{
	static const char *const certainties[] = {
		[CONTAINER_POSSIBLE] = "possible",
		[CONTAINER_LIKELY] = "likely",
		[CONTAINER_PROVEN] = "proven",
	};

	if (container->likelihood == CONTAINER_NO_SIGN) {
		value_add_null(host, KEY(container));
		return;
	}

	struct value *object = value_add_object(host, KEY(container));

	value_add_text(object, KEY(certainty), certainties[container->likelihood]);

	struct value *signs = value_add_list(object, KEY(signs));

	vector_for_each(sign, &container->signs)
		value_add_marked(signs, NULL, sign->text);
}

static void summarize_build_ids(const struct features *features, struct value *host)
{
	struct value *list = value_add_list(host, KEY(build_ids));

	vector_for_each(known, &features->build_ids) {
		if (list->number == MAX_LISTED_BUILD_IDS)
			break;

		struct value *item = value_add_object(list, NULL);

		value_add_text(item, KEY(path), known->path);
		value_add_text(item, KEY(id), build_id_text(&known->id).chars);
	}
}

void summarize_host(const struct facts *facts, struct value *report)
{
	const struct features *features = &facts->recording->features;
	struct value *host = value_add_object(report, KEY(host));

	value_add_text(host, KEY(hostname), facts->hostname);
	value_add_text(host, KEY(kernel), facts->kernel_release);
	value_add_text(host, KEY(arch), features_text(features, FEATURE_ARCH, KEY(arch)));
	value_add_text(host, KEY(perf_version),
		       features_text(features, FEATURE_VERSION, KEY(perf_version)));
	value_add_text(host, KEY(cpuid), features_text(features, FEATURE_CPUID, KEY(cpuid)));
	value_add_copy(host, KEY(cmdline), features_value(features, FEATURE_CMDLINE, KEY(cmdline)));
	summarize_container(&facts->container, host);
	summarize_build_ids(features, host);
	summarize_observations(&features->observations, host);

	array_for_each(feature, features->by_id)
		value_for_each(member, feature->damaged ? NULL : feature->contents)
			if (!value_member(host, member->key))
				value_add_copy(host, arena_string(host->arena, member->key),
					       member);
}
