/* The chain of one run, and the stage at which the chains of two runs first differ. */
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/facts/chain.h"
#include "report/view/sections.h"

static bool has_state(const struct value *stage, enum stage_state state)
{
	return string_equals(value_text(stage, KEY(state)), stage_state_name(state));
}

/* NULL if the stage does not apply to this run. */
static const struct value *find_stage(const struct value *report, const char *id)
{
	value_for_each(stage, value_at(report, KEY(stages)))
		if (string_equals(value_text(stage, KEY(id)), id))
			return stage;
	return NULL;
}

/* `name` has been padded, so that the states line up. */
static void add_stage(struct page *page, const char *name, const struct value *stage)
{
	const char *state = "unknown";
	enum tone tone = TONE_WARNING;

	if (!stage) {
		state = "none";
		tone = TONE_QUIET;
	} else if (has_state(stage, STAGE_PASSED)) {
		state = "passed";
		tone = TONE_GOOD;
	} else if (has_state(stage, STAGE_FAILED)) {
		state = "FAILED";
		tone = TONE_BAD;
	}
	page_field_toned(page, tone, arena_format(page->arena, "%s  %s", name, state),
			 stage ? value_text(stage, KEY(text)) ?: "" : "the stage does not apply");
}

static bool is_about_a_lack(const struct value *finding)
{
	return value_number(finding, KEY(cause)) || value_number(finding, KEY(candidate)) ||
	       string_equals(value_text(finding, KEY(id)), "no-samples");
}

/* A healthy run has a chain too, but there is nothing to learn from it. */
static bool needs_chain(const struct value *report)
{
	const char *verdict = value_text(report, KEY(verdict));
	const struct value *findings = value_at(report, KEY(findings));

	if (!string_equals(verdict, "ok") && !string_equals(verdict, "no-trace"))
		return true;
	if (findings_tone(findings, TONE_PLAIN) == TONE_PLAIN)
		return false;
	value_for_each(finding, findings)
		if (is_about_a_lack(finding))
			return true;
	value_for_each(stage, value_at(report, KEY(stages)))
		if (has_state(stage, STAGE_FAILED))
			return true;
	return false;
}

void section_chain(struct page *page, const struct value *report, const char *suffix)
{
	if (!value_length(report, KEY(stages)) || !needs_chain(report))
		return;
	page_heading(page, "Chain%s", suffix);
	value_for_each(stage, value_at(report, KEY(stages)))
		add_stage(page, arena_format(page->arena, "%-8s", value_text(stage, KEY(id)) ?: ""),
			  stage);
}

static bool passed_in_both(const struct value *diff, const char *id)
{
	return has_state(find_stage(value_at(diff, KEY(a)), id), STAGE_PASSED) &&
	       has_state(find_stage(value_at(diff, KEY(b)), id), STAGE_PASSED);
}

static void add_parted_chains(struct page *page, const struct value *diff)
{
	CLEANUP(text_deinit) struct text shared = { 0 };

	page_heading(page, "The runs first differ at the %s stage",
		     value_text(diff, KEY(parting, stage)));
	stages_for_each(id) {
		const char *name = stage_name(id);
		const struct value *a = find_stage(value_at(diff, KEY(a)), name);
		const struct value *b = find_stage(value_at(diff, KEY(b)), name);

		if (passed_in_both(diff, name)) {
			text_separate(&shared, ", ");
			text_append(&shared, name);
		} else if (a || b) {
			add_stage(page, arena_format(page->arena, "%-8s  A", name), a);
			add_stage(page, arena_format(page->arena, "%-8s  B", ""), b);
		}
	}
	page_field_toned(page, TONE_GOOD, "in both      passed", text_string(&shared));
}

void section_chains(struct page *page, const struct value *diff)
{
	if (value_text(diff, KEY(parting, stage))) {
		add_parted_chains(page, diff);
		return;
	}
	section_chain(page, value_at(diff, KEY(a)), " of A");
	section_chain(page, value_at(diff, KEY(b)), " of B");
}
