#include "report/summary.h"

#include "decoder/bpf/programs.h"
#include "report/cli/input.h"
#include "report/cli/messages.h"
#include "report/facts/filters.h"
#include "report/rules/rule.h"
#include "report/summary/parts.h"

static const char *empty_headline(const struct facts *facts)
{
	if (facts->trace_bytes)
		return "The tracer ran, but recorded no branches.";
	return "A trace was asked for, but the file holds none.";
}

static const char *headline(const struct facts *facts)
{
	bool whole = !damage_hides_records(&facts->recording->damage);

	switch (facts->verdict) {
	case VERDICT_OK:
		return facts->classes[CLASS_FLOW]
			       ? "The trace holds control flow, and nothing was lost."
			       : "The trace holds data packets, and nothing was lost.";
	case VERDICT_LOSSY:
		return whole ? "The trace has holes."
			     : "There is trace, but the file is not whole.";
	case VERDICT_EMPTY:
		return empty_headline(facts);
	case VERDICT_NO_TRACE:
		return whole ? "This recording has no hardware trace event."
			     : "The file is not whole, and what is there has no hardware trace "
			       "event.";
	default:
		break;
	}
	if (!whole)
		return "The file is not whole, and what is there shows no branches.";
	if (!facts->trace->protocol->kind_count)
		return "ptinspect measures this kind of trace, but does not decode it.";
	if (facts_tracer(facts) == TRACER_CORESIGHT && !HAVE_OPENCSD)
		return "This build has no OpenCSD, so it cannot decode CoreSight trace.";
	return "There is trace that could not be decoded.";
}

static void summarize_findings(const struct facts *facts, struct value *report)
{
	CLEANUP(findings_deinit) struct findings findings = { 0 };

	findings_check(&findings, facts);
	findings_describe(&findings, value_add_list(report, "findings"));

	struct value *ids = value_add_list(report, "rules");

	for (size_t n = 0; rule_nth(n); n++)
		if (!rule_nth(n)->outside_report)
			value_add_text(ids, NULL, rule_nth(n)->id);
}

static struct value *summarize_facts(const struct facts *facts, struct arena *arena)
{
	struct value *report = value_create(arena, VALUE_OBJECT);

	value_add_integer(report, "schema", REPORT_SCHEMA);
	value_add_text(report, "tool_version", PTINSPECT_VERSION);
	summarize_file(facts, report);
	value_add_text(report, "verdict", verdict_name(facts->verdict));
	value_add_text(report, "headline", headline(facts));
	summarize_findings(facts, report);
	summarize_trace(facts, report);
	filters_describe(facts, value_add_list(report, "filters"));
	summarize_events(facts, report);
	summarize_records(facts, report);
	summarize_host(facts, report);
	bpf_programs_describe_briefly(facts->bpf, value_add_list(report, "bpf_programs"));
	return report;
}

struct value *summarize_recording(const struct arguments *arguments, const char *path,
				  struct recording *recording, struct arena *arena)
{
	struct fact_options options = {
		.sysroot = argument(arguments, "sysroot"),
		.filter = argument(arguments, "filter"),
		.maps = argument(arguments, "maps"),
		.kernel = argument(arguments, "kernel"),
	};
	struct trace_options trace_options = { .threads = arguments->threads,
					       .simd = arguments->simd };
	struct error error;
	struct facts *facts = facts_collect(path, recording, &options, trace_options, &error);
	struct value *report = NULL;

	if (!facts) {
		complain_about_file(options.maps, &error);
		return NULL;
	}
	/* A header and then noise is not a recording, and a report of zeros would say that it is.
	 */
	if (recording->layout != LAYOUT_RAW && !recording->events.list.count &&
	    !recording->counts.count) {
		if (!complain_about_damage(path, &recording->damage))
			complain("%s: it has a header, but no events and no records", path);
	} else {
		report = summarize_facts(facts, arena);
	}
	facts_destroy(facts);
	return report;
}

struct value *summarize(const struct arguments *arguments, const char *path, struct arena *arena)
{
	AUTO_CLOSE struct recording *recording = input_open(arguments, path);

	return recording ? summarize_recording(arguments, path, recording, arena) : NULL;
}
