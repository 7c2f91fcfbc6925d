/*
 * The file itself: its layout, and the machine that it came from.
 */
#include <inttypes.h>

#include "report/document/report_parts.h"
#include "report/facts/shrunk.h"

#define MAX_LISTED_BUILD_IDS 65536

void summarize_file(const struct facts *facts, struct value *report)
{
	const struct recording *recording = facts->recording;
	struct value *file = value_add_object(report, "file");

	value_add_text(file, "path", facts->path);
	value_add_text(file, "layout", layout_name(recording->layout));
	value_add_text(file, "byte_order", recording->header.big_endian ? "big" : "little");
	value_add_if(recording->size, file, "size", VALUE_BYTES, recording->size);
	value_add_bool(file, "shrunk", is_shrunk(recording));
	value_add_bool(file, "redacted", is_redacted(recording));

	struct value *features = value_add_list(file, "features");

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
		value_add_null(report, "workload");
		return;
	}

	struct value *workload = value_add_object(report, "workload");

	value_add_if(ending == ENDING_EXITED, workload, "exit_status", VALUE_INTEGER,
		     observations->code);
	value_add_if(ending != ENDING_EXITED && observations->code, workload, "signal",
		     VALUE_INTEGER, observations->code);
	value_add_bool(workload, "interrupted", ending == ENDING_INTERRUPTED);
}

static int by_type(const void *a, const void *b)
{
	return compare_u64(((const struct record_count *)a)->type,
			   ((const struct record_count *)b)->type);
}

void summarize_records(const struct facts *facts, struct value *report)
{
	struct value *records = value_add_object(report, "records");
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
		value_add_integer(host, "perf_event_paranoid", observations->privileges.paranoid);
	if (observations->perf_messages)
		value_add_text(host, "perf_messages", observations->perf_messages);
}

static void summarize_container(const struct container *container, struct value *host)
{
	static const char *const certainties[] = {
		[CONTAINER_POSSIBLE] = "possible",
		[CONTAINER_LIKELY] = "likely",
		[CONTAINER_PROVEN] = "proven",
	};

	if (container->likelihood == CONTAINER_NO_SIGN) {
		value_add_null(host, "container");
		return;
	}

	struct value *object = value_add_object(host, "container");

	value_add_text(object, "certainty", certainties[container->likelihood]);

	struct value *signs = value_add_list(object, "signs");

	vector_for_each(sign, &container->signs)
		value_add_marked(signs, NULL, sign->text);
}

static void summarize_build_ids(const struct features *features, struct value *host)
{
	struct value *list = value_add_list(host, "build_ids");

	vector_for_each(known, &features->build_ids) {
		if (list->number == MAX_LISTED_BUILD_IDS)
			break;

		struct value *item = value_add_object(list, NULL);

		value_add_text(item, "path", known->path);
		value_add_text(item, "id", build_id_text(&known->id).chars);
	}
}

void summarize_host(const struct facts *facts, struct value *report)
{
	const struct features *features = &facts->recording->features;
	struct value *host = value_add_object(report, "host");

	value_add_text(host, "hostname", facts->hostname);
	value_add_text(host, "kernel", facts->kernel_release);
	value_add_text(host, "arch", features_text(features, FEATURE_ARCH, "arch"));
	value_add_text(host, "perf_version",
		       features_text(features, FEATURE_VERSION, "perf_version"));
	value_add_text(host, "cpuid", features_text(features, FEATURE_CPUID, "cpuid"));
	value_add_copy(host, "cmdline", features_value(features, FEATURE_CMDLINE, "cmdline"));
	summarize_container(&facts->container, host);
	summarize_build_ids(features, host);
	summarize_observations(&features->observations, host);

	array_for_each(feature, features->by_id)
		value_for_each(member, feature->damaged ? NULL : feature->contents)
			if (!value_member(host, member->key))
				value_add_copy(host, arena_string(host->arena, member->key),
					       member);
}
