#include "report/facts/workload_fault.h"

#include "report/facts/facts.h"

/* A task's name may be cut short, so only the start of the file's name is compared. */
static bool filter_names(const struct facts *facts, const char *comm)
{
	vector_for_each(filter, &facts->filters->list)
		if (filter->path && string_starts_with(path_basename(filter->path), comm))
			return true;
	return false;
}

bool workload_is_wanted(const struct facts *facts)
{
	return facts->workload.is_alone || filter_names(facts, facts->workload.name);
}

bool filters_name_other_files(const struct facts *facts)
{
	vector_for_each(filter, &facts->filters->list)
		if (filter->code.count)
			return false;
	return facts->filters->list.count;
}

/* Even sleep runs some code, so its trace is empty only if that code was not the one wanted. */
static bool trace_wants_other_code(const struct facts *facts)
{
	vector_for_each(filter, &facts->filters->list)
		if (filter_names(facts, facts->workload.name) ||
		    (filter->code.count && filter_covers_nearly_all(filter)))
			return false;
	return facts_tracer_ran_idle(facts);
}

/* Whether a program that did not start would explain what the recording lacks. */
static bool lacks_a_program(const struct facts *facts)
{
	return !damage_hides_records(&facts->recording->damage) &&
	       (facts_lack_samples(facts) ||
		(trace_wants_other_code(facts) && filters_name_other_files(facts)));
}

/* Whether a failure in the dynamic loader would explain it. The loader's own code did run. */
static bool lacks_all_but_the_loader(const struct facts *facts)
{
	vector_for_each(filter, &facts->filters->list)
		if (filter->path && workload_is_loader(filter->path))
			return false;
	return facts_lack_samples(facts) ||
	       (facts_tracer_ran_idle(facts) && facts->filters->list.count);
}

/* Whether a busier workload could have given what the recording lacks. */
static bool lacks_work(const struct facts *facts)
{
	/*
	 * With no filter, people record `true` to test a tracer, since its loader has many
	 * branches.
	 */
	if (!facts_lack_samples(facts))
		return trace_wants_other_code(facts) &&
		       (facts->filters->list.count || !string_equals(facts->workload.name, "true"));
	vector_for_each(event, &facts->recording->events.list)
		if (facts_event_samples(facts, *event) && !event_excludes_itself(*event))
			return true;
	return false;
}

static bool outcome_matters(const struct facts *facts)
{
	switch (facts->workload.outcome) {
	case WORKLOAD_NEVER_EXECUTED:
	case WORKLOAD_GONE:
		return facts->recording->damage.kinds[DAMAGE_UNFINISHED].count ||
		       facts->verdict == VERDICT_EMPTY || facts_lack_samples(facts);
	case WORKLOAD_PRIVILEGED:
		return facts_lack_samples(facts) ||
		       (facts->verdict == VERDICT_EMPTY && workload_is_wanted(facts));
	case WORKLOAD_NOT_LAUNCHED:
	case WORKLOAD_BARE_SHELL:
		return lacks_a_program(facts);
	case WORKLOAD_NOT_LOADED:
		return lacks_all_but_the_loader(facts);
	case WORKLOAD_IDLE:
		return lacks_work(facts);
	default:
		return true;
	}
}

enum workload_outcome workload_fault(const struct facts *facts)
{
	return outcome_matters(facts) ? facts->workload.outcome : WORKLOAD_NORMAL;
}
