#include "report/rules/run.h"

#include <inttypes.h>

#include "decoder/bpf/programs.h"
#include "reader/base/utf8.h"
#include "report/rules/engine.h"

struct named_count *counts_find(const named_counts *counts, const char *name)
{
	vector_for_each(count, counts)
		if (strcasecmp(count->name, name) == 0)
			return count;
	return NULL;
}

static int by_type(const void *a, const void *b)
{
	return compare_u64(((const struct record_count *)a)->type,
			   ((const struct record_count *)b)->type);
}

static void add_records(struct run *run, const struct recording *recording)
{
	VECTOR(struct record_count) counts = { 0 };

	map_for_each(entry, &recording->counts)
		*vector_push(&counts) = *(struct record_count *)entry->value;
	vector_sort(&counts, by_type);
	vector_for_each(count, &counts)
		*vector_push(&run->records) = (struct named_count){
			.name = record_type_name(count->type)
					?: arena_format(&run->findings.arena, "UNKNOWN_%" PRIu32,
							count->type),
			.count = count->count,
		};
	vector_deinit(&counts);
}

static void add_packets(struct run *run, const struct protocol *protocol, const struct tally *tally)
{
	for (size_t i = 0; i < protocol->kind_count; i++) {
		const struct packet_kind *kind = &protocol->kinds[i];
		struct named_count *total =
			counts_find(&run->packets, kind->name) ?: vector_push(&run->packets);

		*total = (struct named_count){ kind->name, total->count + tally->packets[i],
					       kind->class };
	}
}

/* CPUs can use different protocols, and then the totals have the kinds of all. */
static void add_trace(struct run *run, const struct facts *facts)
{
	struct tally sum = { 0 };

	run->trace_kind = facts->trace->protocol->name;
	run->trace_bytes = facts->trace_bytes;
	run->flow = facts->classes[CLASS_FLOW];
	for (enum packet_class class = 0; class < CLASS_COUNT; class ++)
		*vector_push(&run->classes) = (struct named_count){ packet_class_name(class),
								    facts->classes[class], class };
	add_packets(run, facts->trace->protocol, &(struct tally){ 0 });
	vector_for_each(stream, &facts->trace->streams) {
		add_packets(run, (*stream)->protocol, &(*stream)->tally);
		tally_add(&sum, &(*stream)->tally);
	}
	run->branches = tally_branches(&sum);
	run->counts_branches =
		facts->verdict != VERDICT_UNKNOWN && !facts->trace->tracer->driver.is_sampler;
}

/* Text is made valid UTF-8, as in a saved report, so that the two compare equal. */
static void add_setup(struct run *run, const struct facts *facts)
{
	struct arena *arena = &run->findings.arena;

	run->kernel = utf8_valid_copy(arena, facts->kernel_release);
	run->in_container = facts->container.likelihood != CONTAINER_NO_SIGN;
	run->aux_watermark = facts->trace_event ? facts->trace_event->attr.aux_watermark : 0;
	run->has_exited = facts_observations(facts)->ending == ENDING_EXITED;
	run->exit_status = facts_observations(facts)->code;
	run->bpf_programs = facts->bpf->all.count;
	value_for_each(pmu,
		       features_value(&facts->recording->features, FEATURE_PMU_MAPPINGS, "pmus"))
		*vector_push(&run->pmus) = utf8_valid_copy(arena, value_text(pmu, "name"));
	vector_for_each(filter, &facts->filters->list)
		*vector_push(&run->filters) = (struct run_filter){
			.typed = utf8_valid_copy(arena, filter->typed),
			.path = utf8_valid_copy(arena, filter->path),
			.action = filter->action,
			.is_resolved = filter->resolved,
			.range = filter->range,
			.is_mapped = filter->met.count || filter->code.count,
			.meets_mapping = filter->met.count,
			.mapping_start = filter->met.count ? filter->met.items[0]->start : 0,
		};
}

static void add_following(struct run *run, const struct profile *profile)
{
	const struct breakdown *breakdown = profile->breakdown;
	struct run_following *following = &run->following;
	struct arena *arena = &run->findings.arena;

	following->is_done = true;
	following->branches = profile_branches(profile);
	following->share = profile_share(profile, profile->flow.followed);
	vector_for_each(row, &breakdown->rows)
		*vector_push(&following->functions) = (struct run_function){
			.dso = utf8_valid_copy(arena, row_text(breakdown, row, KEY_DSO) ?: ""),
			.symbol = utf8_valid_copy(arena, row_text(breakdown, row, KEY_SYMBOL)),
			.instructions = row->count,
			.entries = row->entries,
		};
	following->lower_bound = profile->lower_bound;
	following->lower_bound.why = arena_string(arena, profile->lower_bound.why);
	vector_for_each(use, &breakdown->uses.list) {
		if (use->is_stripped)
			*vector_push(&following->stripped) = utf8_valid_copy(arena, use->dso->name);
		if (use->count && dso_has_offsets(use->dso))
			binary_summary_init(vector_push(&following->binaries), profile, use->dso,
					    arena);
	}
	vector_for_each(stop, &profile->stops) {
		const struct dso *dso = (*stop)->first.location.dso;

		*vector_push(&following->stops) =
			(struct run_stop){ (*stop)->all.reason,
					   utf8_valid_copy(arena, dso ? dso->name : NULL),
					   (*stop)->all.offset };
	}
}

void run_init(struct run *run, const struct facts *facts, const struct profile *profile)
{
	run->verdict = facts->verdict;
	run->tool_version = PTINSPECT_VERSION;
	rules_check(&run->findings,
		    &(struct rule_input){ .facts = facts,
					  .code = profile ? &profile->breakdown->uses : NULL });
	for (size_t n = 0; rule_nth(n); n++)
		if (rule_checks_recordings(rule_nth(n)) || (profile && rule_nth(n)->check_code))
			*vector_push(&run->rules) = rule_nth(n)->id;
	if (profile)
		add_following(run, profile);
	run->is_raw = facts->recording->layout == LAYOUT_RAW;
	add_records(run, facts->recording);
	if (facts->trace->protocol)
		add_trace(run, facts);
	add_setup(run, facts);
}

void run_deinit(struct run *run)
{
	findings_deinit(&run->findings);
	vector_deinit(&run->rules);
	vector_deinit(&run->records);
	vector_deinit(&run->packets);
	vector_deinit(&run->classes);
	vector_deinit(&run->following.functions);
	vector_for_each(binary, &run->following.binaries)
		binary_summary_deinit(binary);
	vector_deinit(&run->following.binaries);
	vector_deinit(&run->following.stops);
	vector_deinit(&run->following.stripped);
	vector_deinit(&run->following.lookups);
	vector_deinit(&run->pmus);
	vector_deinit(&run->filters);
}

uint64_t run_records(const struct run *run, const char *type_name)
{
	const struct named_count *records = counts_find(&run->records, type_name);

	return records ? records->count : 0;
}

static bool is_listed(const char *const *names, size_t count, const char *name)
{
	while (count && !string_equals(names[count - 1], name))
		count--;
	return count;
}

bool run_has_pmu(const struct run *run, const char *name)
{
	return is_listed(run->pmus.items, run->pmus.count, name);
}

bool run_is_whole(const struct run *run)
{
	vector_for_each(finding, &run->findings.list)
		if ((*finding)->rule->loses_data)
			return false;
	return run->verdict != VERDICT_UNKNOWN;
}

bool run_lacks_problem(const struct run *other, const struct finding *finding)
{
	const struct finding *twin = findings_get(&other->findings, finding->rule);

	return finding->severity > SEVERITY_NOTE && (!twin || twin->severity == SEVERITY_NOTE) &&
	       is_listed(other->rules.items, other->rules.count, finding->rule->id);
}

static bool filter_equals(const struct run_filter *a, const struct run_filter *b)
{
	if (!a->is_resolved || !b->is_resolved)
		return string_equals(a->typed, b->typed);
	return a->action == b->action && a->range.start == b->range.start &&
	       a->range.size == b->range.size && string_equals(a->path, b->path);
}

static bool has_filters_of(const struct run *run, const struct run *other)
{
	vector_for_each(wanted, &other->filters) {
		bool found = false;

		vector_for_each(filter, &run->filters)
			found |= filter_equals(filter, wanted);
		if (!found)
			return false;
	}
	return other->filters.count;
}

bool runs_share_filters(const struct run *a, const struct run *b)
{
	return has_filters_of(a, b) && has_filters_of(b, a);
}
