/*
 * Does the Intel PT event's config leave branches out?
 */
#include <inttypes.h>

#include "decoder/pt/tracer.h"
#include "report/facts/facts.h"
#include "report/rules/rule.h"

static void check_branch_disabled(const struct facts *facts, struct findings *findings)
{
	if (!facts_branches_disabled(facts))
		return;

	const struct event *event = facts->trace_event;
	struct finding *finding =
		finding_add(findings, PROVEN, "branch tracing is turned off with branch=0");

	if (event)
		finding_evidence(finding, event->offset,
				 "the event's config, 0x%" PRIx64
				 ", has the pt bit but not the branch bit",
				 event->attr.config);
	else
		finding_evidence(finding, NO_OFFSET, "%s has branch=0",
				 quote_terms(findings, facts->request->event.text));
	if (event ? facts->verdict != VERDICT_EMPTY : facts->request->event.wants_data)
		return;
	finding_blame(finding);
	if (event && event->attr.config & PT_CONFIG_PTW) {
		finding_evidence(finding, event->offset,
				 "ptw is set, but the trace has no PTWRITE packet either");
		finding_advice(finding, "For control flow, drop branch=0. For PTWRITE data, check "
					"that the traced code executes PTWRITE.");
	} else if (recorder_has_term(finding->recorder, "pwr_evt")) {
		finding_advice(finding, "For control flow, drop branch=0. If only power events "
					"were wanted, nothing is wrong.");
	}
}

static void check_tnt_disabled(const struct facts *facts, struct findings *findings)
{
	const struct event *event = facts->trace_event;

	if (!event || !(event->attr.config & PT_CONFIG_NOTNT) || facts_branches_disabled(facts))
		return;

	struct finding *finding =
		finding_add(findings, PROVEN,
			    "notnt leaves conditional branches out, so there are no TNT packets");

	finding_evidence(finding, event->offset, "the event's config, 0x%" PRIx64 ", has bit 55",
			 event->attr.config);
}

static const struct rule branch_disabled_rule = {
	.id = "branch-disabled",
	.stage = STAGE_TRACER,
	.severity = SEVERITY_NOTE,
	.check = check_branch_disabled,
	.time = AT_ANY_TIME,
	.explains_counts = true,
	.title = "branch tracing was turned off",
	.cause = "With branch=0, Intel PT writes timing, power and PTWRITE packets but no control "
		 "flow. If the trace holds PTWRITE or PEBS data, the setting is taken to be "
		 "intended, and the finding is only a note.",
	.recognised = "In the event's config, bit 0 (pt) is set and bit 13 (branch) is clear. With "
		      "bit 0 clear the driver turns branches on, so a config of 0 is fine.",
	.look_alikes = "A filter that matches nothing leaves the same timing-only trace.",
	.fix = "Drop branch=0 from the event.",
};

static const struct rule tnt_disabled_rule = {
	.id = "tnt-disabled",
	.severity = SEVERITY_NOTE,
	.check = check_tnt_disabled,
	.explains_counts = true,
	.title = "conditional branches were left out",
	.cause = "notnt drops the TNT packets and keeps the rest. The trace is much smaller, and "
		 "perf can no longer follow the code instruction by instruction.",
	.recognised = "Bit 55 of the event's config is set.",
	.look_alikes = "Such a trace looks empty if you count only TNT packets, but it still has "
		       "TIP packets.",
	.fix = "Drop notnt from the event, if you need every branch.",
};

const struct rule_group pt_config_rules = {
	.title = "Intel PT: the event's config",
	.tracer = &pt_tracer,
	.rules = RULES(&branch_disabled_rule, &tnt_disabled_rule),
};
