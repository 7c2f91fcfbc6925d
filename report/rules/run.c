#include "report/rules/run.h"

#include "report/rules/engine.h"

struct named_count *counts_find(const named_counts *counts, const char *name)
{
	vector_for_each(count, counts)
		if (strcasecmp(count->name, name) == 0)
			return count;
	return NULL;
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
