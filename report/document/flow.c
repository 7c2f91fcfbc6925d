#include "report/document/flow.h"

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "report/document/breakdown.h"
#include "report/document/report.h"
#include "report/facts/filters.h"
#include "report/rules/rule.h"
#include "report/rules/stops.h"

static void describe_place(const struct named_instruction *instruction, bool has_address,
			   struct value *object)
{
	const struct dso *dso = instruction->location.dso;

	value_add_text(object, KEY(dso), dso ? dso->name : NULL);
	value_add_if(has_address, object, KEY(address), VALUE_HEX, instruction->address);
	value_add_text(object, KEY(symbol), instruction->symbol);
}

static void describe_stop(const struct profile *profile, const struct profile_stop *stop,
			  struct value *object)
{
	value_add_text(object, KEY(reason), stop_reason_name(stop->all.reason));
	describe_place(&stop->first, stop->all.has_address, object);
	value_add_if(stop->all.offset != NO_OFFSET, object, KEY(offset), VALUE_INTEGER,
		     stop->all.offset);
	value_add_count(object, KEY(count), stop->all.count);
	value_add_count(object, KEY(branches), stop->all.skipped);
	value_add_share(object, KEY(share),
			profile_share(profile, stop->all.skipped + stop->lost_branches));
	value_add_text(object, KEY(why), stop_words(stop));
}

static void note_stops(const struct profile *profile, struct value *notes)
{
	vector_for_each(stop, &profile->flow.stops)
		if (stop->doubt && stop->reason != STOP_LOST)
			notes_add(notes, "The file is not known at %s: %s.",
				  format_plural(notes->arena, stop->count, "stop"),
				  doubt_words(stop->doubt));
}

static void note_extent(const struct profile *profile, struct value *notes)
{
	const struct facts *facts = profile->breakdown->facts;

	if (facts_branches_disabled(facts))
		notes_add(notes, "It was recorded with branch=0, so it has no branches.");
	else if (profile->lower_bound.why && facts->verdict != VERDICT_EMPTY)
		notes_add(notes, "More may have run than is counted here: %s.",
			  profile->lower_bound.why);
	if (profile->lost_branches)
		notes_add(notes,
			  "The share of lost trace is estimated from the bytes that could not be "
			  "decoded. It does not include trace that is missing from the file.");
	if (facts->filters->list.count && facts->verdict != VERDICT_EMPTY)
		notes_add(notes, "Only what the address filters let through is counted.");
}

static void describe_lower_bound(struct lower_bound bound, struct value *flow)
{
	struct value *object =
		value_set(flow, KEY(lower_bound), bound.why ? VALUE_OBJECT : VALUE_NULL);

	if (!bound.why)
		return;
	value_add_marked(object, KEY(why), bound.why);
	value_add_bool(object, KEY(only_losses), bound.only_losses);
}

void flow_describe(const struct profile *profile, const struct findings *findings, uint64_t top,
		   struct value *object)
{
	value_add_text(object, KEY(unit), profile->breakdown->uses.unit);
	value_add_count(object, KEY(branches), profile_branches(profile));
	if (profile_branches(profile))
		value_add_share(object, KEY(followed),
				profile_share(profile, profile->flow.followed));
	else
		value_add_null(object, KEY(followed));
	describe_lower_bound(profile->lower_bound, object);
	breakdown_describe(profile->breakdown, top, object);

	struct value *list = value_add_list(object, KEY(stops));

	vector_for_each(stop, &profile->stops)
		describe_stop(profile, *stop, value_add_object(list, NULL));
	list = value_add_list(object, KEY(stripped));
	vector_for_each(use, &profile->breakdown->uses.list)
		if (use->is_stripped)
			value_add_text(list, NULL, use->dso->name);
	list = value_add_list(object, KEY(findings));
	vector_for_each(finding, &findings->list)
		if ((*finding)->rule->check_code || (*finding)->severity > SEVERITY_NOTE)
			finding_describe(*finding, value_add_object(list, NULL));
	list = value_add_list(object, KEY(notes));
	note_stops(profile, list);
	note_extent(profile, list);
	breakdown_add_notes(profile->breakdown, list);
	schema_classify(object, flow_shape);
}

static void describe_names(const char *const *names, size_t count, struct value *list)
{
	for (size_t i = 0; i < count; i++)
		value_add_text(list, NULL, names[i]);
}

static void describe_binary(const struct binary_summary *summary, struct value *object)
{
	value_add_text(object, KEY(dso), summary->dso);
	value_add_text(object, KEY(id), summary->id);

	struct value *list = value_add_list(object, KEY(functions));

	vector_for_each(function, &summary->functions) {
		struct value *item = value_add_object(list, NULL);

		value_add_hex(item, KEY(offset), function->offset);
		value_add_count(item, KEY(entries), function->entries);
		value_add_bool(item, KEY(named), function->is_named);
	}
	describe_names(summary->ifuncs.items, summary->ifuncs.count,
		       value_add_list(object, KEY(ifuncs)));
	describe_names(summary->inlined.items, summary->inlined.count,
		       value_add_list(object, KEY(inlined)));
}

void binaries_describe(const struct profile *profile, struct value *list)
{
	vector_for_each(use, &profile->breakdown->uses.list) {
		CLEANUP(binary_summary_deinit) struct binary_summary summary = { 0 };

		if (!use->count || !dso_has_offsets(use->dso))
			continue;
		binary_summary_init(&summary, profile, use->dso, list->arena);
		describe_binary(&summary, value_add_object(list, NULL));
	}
}
