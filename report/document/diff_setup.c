#include "report/document/diff_setup.h"

#include "reader/attr.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "reader/base/vector.h"
#include "report/document/report.h"

#define MOST_EVENTS 32

struct setup_diff {
	struct arena *arena;
	const struct value *a; /* the two reports */
	const struct value *b;
	struct value *differences;
	struct value *minor;
	struct value *same;
};

enum relevance {
	MINOR,	       /* listed if it differs, as harmless */
	MAJOR,	       /* listed if it differs */
	ALWAYS_LISTED, /* listed either way */
};

static void compare_values(struct setup_diff *setup, const char *field, const struct value *a,
			   const struct value *b, enum relevance relevance)
{
	struct value *entry;

	if (!values_equal(a, b)) {
		entry = value_add_object(relevance == MINOR ? setup->minor : setup->differences,
					 NULL);
		value_add_marked(entry, KEY(field), field);
		value_add_copy(entry, KEY(a), a);
		value_add_copy(entry, KEY(b), b);
		value_add_bool(entry, KEY(matters), relevance != MINOR);
	} else if (relevance == ALWAYS_LISTED && !value_is_null(a) &&
		   (a->type != VALUE_LIST || a->first)) {
		entry = value_add_object(setup->same, NULL);
		value_add_marked(entry, KEY(field), field);
		value_add_copy(entry, KEY(value), a);
	}
}

static void compare_field(struct setup_diff *setup, const char *field, enum relevance relevance)
{
	compare_values(setup, field, value_at(setup->a, field), value_at(setup->b, field),
		       relevance);
}

static struct value *pluck(struct arena *arena, const struct value *list, const char *key)
{
	struct value *plucked = value_create(arena, VALUE_LIST);

	value_for_each(item, list)
		value_add_copy(plucked, NULL, value_at(item, key));
	return plucked;
}

static void compare_plucked(struct setup_diff *setup, const char *field, const char *key)
{
	compare_values(setup, field, pluck(setup->arena, value_at(setup->a, field), key),
		       pluck(setup->arena, value_at(setup->b, field), key), ALWAYS_LISTED);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct value *)a)->text, ((const struct value *)b)->text);
}

/* An object's keys, or the names of a list's items, which keep their privacy. */
static struct value *sorted_names(struct arena *arena, const struct value *list)
{
	struct value *sorted = value_create(arena, VALUE_LIST);
	VECTOR(struct value) names = { 0 };

	value_for_each(item, list) {
		const struct value *name = value_member(item, KEY(name));

		*vector_push(&names) = (struct value){
			.type = VALUE_TEXT,
			.text = item->key ?: value_text(name, "") ?: "",
			.privacy = name ? name->privacy : PRIVATE_NAME,
		};
	}
	vector_sort(&names, compare_names);
	vector_for_each(name, &names)
		if (!sorted->last || !string_equals(sorted->last->text, name->text))
			value_add_copy(sorted, NULL, name);
	vector_deinit(&names);
	return sorted;
}

/* Each side gets the names that the other lacks. Both lists are sorted. */
static void compare_sets(struct setup_diff *setup, const char *field, const struct value *a,
			 const struct value *b, enum relevance relevance)
{
	struct value *only_a = value_create(setup->arena, VALUE_LIST);
	struct value *only_b = value_create(setup->arena, VALUE_LIST);

	for (const struct value *x = a->first, *y = b->first; x || y;) {
		int order = !x ? 1 : !y ? -1 : strcmp(x->text, y->text);

		if (order)
			value_add_copy(order < 0 ? only_a : only_b, NULL, order < 0 ? x : y);
		if (order <= 0)
			x = x->next;
		if (order >= 0)
			y = y->next;
	}
	compare_values(setup, field, only_a, only_b, relevance);
}

static bool attr_field_is_comparable(const char *key, const struct value *a, const struct value *b)
{
	uint64_t type_a = value_number(a, KEY(type)), type_b = value_number(b, KEY(type));

	/* PMUs and tracepoints are numbered at boot, and a breakpoint's config is an address. */
	if (string_equals(key, KEY(type)))
		return type_a <= PMU_BREAKPOINT || type_b <= PMU_BREAKPOINT;
	if (string_equals(key, KEY(config)))
		return type_a != PMU_TRACEPOINT;
	if (string_equals(key, KEY(config1)))
		return type_a != PMU_BREAKPOINT;
	return !string_equals(key, KEY(size)) && value_member(b, key);
}

/* Most fields only say which sideband records a version of perf asks for. */
static enum relevance attr_field_relevance(const char *key)
{
	static const char *const major[] = {
		KEY(type),
		KEY(config),
		KEY(config1),
		KEY(config2),
		KEY(config3),
		KEY(sample_period),
		KEY(sample_freq),
		KEY(freq),
		KEY(precise_ip),
		KEY(inherit),
		KEY(exclude_user),
		KEY(exclude_kernel),
		KEY(exclude_host),
		KEY(aux_output),
		KEY(aux_watermark),
		KEY(aux_sample_size),
		KEY(context_switch),
		KEY(enable_on_exec),
		KEY(aux_start_paused),
		KEY(aux_pause),
		KEY(aux_resume),
	};

	array_for_each(name, major)
		if (string_equals(key, *name))
			return MAJOR;
	return MINOR;
}

static void compare_event(struct setup_diff *setup, size_t index, const struct value *a,
			  const struct value *b)
{
	const struct value *attr_a = value_at(a, KEY(attr)), *attr_b = value_at(b, KEY(attr));
	bool traces = value_number(a, KEY(traces));

	if (traces && value_text(a, KEY(settings)) && value_text(b, KEY(settings)))
		compare_values(setup, arena_format(setup->arena, "events[%zu].settings", index),
			       value_at(a, KEY(settings)), value_at(b, KEY(settings)),
			       ALWAYS_LISTED);
	/* Sorted, since a saved report may have been. */
	const struct value *keys = sorted_names(setup->arena, attr_a);

	value_for_each(key, keys) {
		if (!attr_field_is_comparable(key->text, attr_a, attr_b))
			continue;
		compare_values(setup,
			       arena_format(setup->arena, "events[%zu].attr.%s", index, key->text),
			       value_member(attr_a, key->text), value_member(attr_b, key->text),
			       attr_field_relevance(key->text));
	}
}

static const struct value *find_event(const struct value *report, const char *name)
{
	value_for_each(event, value_at(report, KEY(events)))
		if (string_equals(value_text(event, KEY(name)), name))
			return event;
	return NULL;
}

/*
 * An event is paired with the event of the same name, or with the other run's trace event. The
 * index is that in A.
 */
static void compare_events(struct setup_diff *setup)
{
	const struct value *same_index = value_first(value_at(setup->b, KEY(events)));
	size_t index = 0;

	compare_plucked(setup, KEY(events), KEY(name));
	value_for_each(event, value_at(setup->a, KEY(events))) {
		const char *name = value_text(event, KEY(name));
		const struct value *match = string_equals(value_text(same_index, KEY(name)), name)
						    ? same_index
						    : find_event(setup->b, name);

		if (!match && event == report_trace_event(setup->a))
			match = report_trace_event(setup->b);
		if (match)
			compare_event(setup, index, event, match);
		if (++index == MOST_EVENTS)
			break;
		same_index = same_index ? same_index->next : NULL;
	}
}

static void compare_traces(struct setup_diff *setup)
{
	compare_field(setup, KEY(trace, kind), MAJOR);
	if (!value_has(setup->a, KEY(trace)) || !value_has(setup->b, KEY(trace)))
		return;
	compare_field(setup, KEY(trace, mode), MAJOR);
	compare_field(setup, KEY(trace, per_cpu), MAJOR);
}

static void compare_hosts(struct setup_diff *setup)
{
	const struct value *pmus_a =
		sorted_names(setup->arena, value_at(setup->a, KEY(host, pmus)));
	const struct value *pmus_b =
		sorted_names(setup->arena, value_at(setup->b, KEY(host, pmus)));

	compare_field(setup, KEY(host, kernel), ALWAYS_LISTED);
	compare_field(setup, KEY(host, arch), MAJOR);
	compare_field(setup, KEY(host, cpuid), ALWAYS_LISTED);
	compare_field(setup, KEY(host, perf_version), ALWAYS_LISTED);
	compare_field(setup, KEY(host, hostname), MINOR);
	compare_field(setup, KEY(host, cmdline), MINOR);
	if (pmus_a->first && pmus_b->first)
		compare_sets(setup, KEY(host, pmus), pmus_a, pmus_b, MINOR);
	/* The signs name pids and ids, which differ between any two containers. */
	if (value_has(setup->a, KEY(host, container)) != value_has(setup->b, KEY(host, container)))
		compare_field(setup, KEY(host, container), MAJOR);
}

/* Builds can be compared only for files that both runs name. */
static void compare_builds(struct setup_diff *setup)
{
	struct value *only_a = value_create(setup->arena, VALUE_LIST);
	struct value *only_b = value_create(setup->arena, VALUE_LIST);
	struct map by_path = { 0 };

	value_for_each(build, value_at(setup->b, KEY(host, build_ids))) {
		const char *path = value_text(build, KEY(path)) ?: "";

		map_set(&by_path, hash_string(path), build);
	}
	value_for_each(build, value_at(setup->a, KEY(host, build_ids))) {
		const char *path = value_text(build, KEY(path)) ?: "";
		const struct value *match = map_get(&by_path, hash_string(path));

		if (match && !values_equal(value_at(build, KEY(id)), value_at(match, KEY(id)))) {
			value_add_copy(only_a, NULL, build);
			value_add_copy(only_b, NULL, match);
		}
	}
	compare_values(setup, KEY(host, build_ids), only_a, only_b, MAJOR);
	map_deinit(&by_path);
}

void setup_compare(struct value *diff)
{
	struct setup_diff setup = {
		.arena = diff->arena,
		.a = value_member(diff, KEY(a)),
		.b = value_member(diff, KEY(b)),
		.minor = value_create(diff->arena, VALUE_LIST),
	};

	setup.differences = value_add_list(diff, KEY(differences));
	setup.same = value_add_list(diff, KEY(same));
	compare_plucked(&setup, KEY(filters), KEY(typed));
	compare_events(&setup);
	compare_traces(&setup);
	compare_hosts(&setup);
	compare_builds(&setup);
	compare_sets(&setup, KEY(bpf_programs),
		     sorted_names(setup.arena, value_at(setup.a, KEY(bpf_programs))),
		     sorted_names(setup.arena, value_at(setup.b, KEY(bpf_programs))), MAJOR);
	compare_field(&setup, KEY(file, layout), MINOR);
	value_for_each(entry, setup.minor)
		value_add_copy(setup.differences, NULL, entry);
}
