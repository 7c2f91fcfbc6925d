#include "report/rules/advice.h"

#include "report/facts/facts.h"

static bool fits(const struct remedy *remedy, const struct recorder *recorder)
{
	return !remedy->skip && (recorder->traits & remedy->when) == remedy->when &&
	       !(recorder->traits & remedy->unless) &&
	       (!remedy->tracer || remedy->tracer == recorder->tracer) &&
	       (!remedy->option ||
		(recorder->setup && setup_has(recorder->setup, remedy->option))) &&
	       (!remedy->term || recorder_has_term(recorder, remedy->term));
}

const char *advice_for(const struct recorder *recorder, const struct remedy *remedies,
		       struct arena *arena)
{
	const char *advice = NULL;

	for (const struct remedy *remedy = remedies; remedy && remedy->text; remedy++)
		if (fits(remedy, recorder))
			advice = advice ? arena_format(arena, "%s %s", advice, remedy->text)
					: remedy->text;
	return advice;
}

const char *why_no_trace(const struct facts *facts, struct arena *arena)
{
	struct recorder recorder = recorder_of_facts(facts, arena);
	const char *how =
		advice_for(&recorder,
			   ADVICE({ "record with perf record -e intel_pt//u, or ",
				    .when = BY_PERF | ON_INTEL },
				  { "record with perf record -e cs_etm//u or -e arm_spe//u, or ",
				    .when = BY_PERF | ON_ARM },
				  { "record with simpleperf record -e cs-etm:u, or ",
				    .when = BY_SIMPLEPERF | ON_ARM }),
			   arena);

	if (facts_trace_was_decoded(facts))
		return "its trace was already decoded, and is no longer in it; ptinspect report "
		       "says more";
	return arena_format(arena, "it has no hardware trace; %suse ptinspect samples", how ?: "");
}

const char *why_not_decoded(const struct facts *facts, struct arena *arena)
{
	return arena_format(arena, "its trace (%s) was not decoded; ptinspect report says why",
			    facts->trace->protocol->title);
}

const char *why_no_mappings(const struct facts *facts)
{
	if (facts->recording->layout != LAYOUT_RAW || facts->options.maps)
		return NULL;
	return "a raw buffer has no mappings; give a copy of /proc/PID/maps with --maps";
}
