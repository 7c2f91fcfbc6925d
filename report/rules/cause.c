#include "report/rules/cause.h"

#include "report/rules/engine.h"

static bool has_evidence(const struct finding *finding)
{
	return finding->is_blamed && finding->certainty > POSSIBLE;
}

/* Drops the candidates of a stage that passed. Findings with evidence stay, but are not blamed. */
static void rule_out_passed_stages(struct findings *findings)
{
	size_t kept = 0;

	vector_for_each(each, &findings->list) {
		struct finding *finding = *each;
		bool is_ruled_out =
			finding->is_blamed &&
			findings->chain.stages[finding->rule->stage].state == STAGE_PASSED;

		if (is_ruled_out && finding->certainty == POSSIBLE) {
			finding_deinit(finding);
			continue;
		}
		finding->is_blamed &= !is_ruled_out;
		findings->list.items[kept++] = finding;
	}
	findings->list.count = kept;
}

static bool is_better_cause(const struct finding *a, const struct finding *b)
{
	return (compare_u64(b->rule->stage, a->rule->stage)
			?: compare_u64(b->rule->is_general, a->rule->is_general)
			   ?: compare_u64(a->certainty, b->certainty)) > 0;
}

static const struct finding *find_cause(const struct findings *findings)
{
	const struct finding *cause = NULL;

	vector_for_each(finding, &findings->list)
		if (has_evidence(*finding) && (!cause || is_better_cause(*finding, cause)))
			cause = *finding;
	return cause;
}

static enum role role_of(const struct finding *finding, const struct finding *cause)
{
	if (!has_evidence(finding))
		return finding->is_blamed ? ROLE_CANDIDATE : ROLE_NONE;
	return finding->rule->stage == cause->rule->stage &&
			       finding->rule->is_general == cause->rule->is_general
		       ? ROLE_CAUSE
		       : ROLE_NONE;
}

static bool explains(const struct finding *cause, const struct finding *finding)
{
	if (finding->role == ROLE_CAUSE)
		return false;
	if (finding->role == ROLE_CANDIDATE)
		return !cause->rule->is_general || finding->rule->stage > cause->rule->stage;
	if (finding->is_blamed)
		return finding->rule->is_general || finding->certainty < PROVEN;
	return finding->rule->is_symptom;
}

/* Damage to the file explains a later stage that failed with no known reason of its own. */
static void explain_by_damage(struct findings *findings)
{
	const struct finding *damage = NULL;

	vector_for_each(each, &findings->list) {
		struct finding *finding = *each;

		if (!damage && finding->rule->stage == STAGE_FILE &&
		    finding->severity == SEVERITY_ERROR)
			damage = finding;
		else if (damage && finding->rule->is_general && !finding->is_blamed)
			finding->explained_by = damage->rule;
	}
}

/* If no finding reports a symptom, damage to the file counts as the symptom. */
static const struct rule *find_symptom(const struct findings *findings)
{
	const struct rule *damage = NULL;

	vector_for_each(each, &findings->list) {
		const struct rule *rule = (*each)->rule;

		if (rule->is_symptom)
			return rule;
		if (!damage && rule->stage == STAGE_FILE)
			damage = rule;
	}
	return damage;
}

void causes_note_symptom(struct findings *findings)
{
	const struct rule *symptom = find_symptom(findings);

	vector_for_each(finding, &findings->list)
		(*finding)->symptom = (*finding)->is_blamed ? symptom : NULL;
}

void causes_choose(struct findings *findings, enum severity severity, bool is_recorded)
{
	rule_out_passed_stages(findings);

	const struct finding *cause = find_cause(findings);

	vector_for_each(each, &findings->list) {
		struct finding *finding = *each;

		finding->role = role_of(finding, cause);
		if (finding->is_blamed)
			finding->severity = severity;
		if (cause && is_recorded && explains(cause, finding))
			finding->explained_by = cause->rule;
	}
	explain_by_damage(findings);
	causes_note_symptom(findings);
	if (cause && is_recorded &&
	    findings->chain.stages[cause->rule->stage].state != STAGE_FAILED)
		findings->chain.stages[cause->rule->stage] =
			(struct stage){ STAGE_FAILED, cause->message };
}

enum rank {
	RANK_PROVEN_CAUSE,
	RANK_LIKELY_CAUSE,
	RANK_CANDIDATE,
	RANK_OTHER,
	RANK_EXPLAINED,
};

static enum rank rank_of(const struct finding *finding)
{
	if (finding->explained_by)
		return RANK_EXPLAINED;
	if (finding->role == ROLE_CAUSE)
		return finding->certainty == PROVEN ? RANK_PROVEN_CAUSE : RANK_LIKELY_CAUSE;
	return finding->role == ROLE_CANDIDATE ? RANK_CANDIDATE : RANK_OTHER;
}

static enum stage_id place_in_chain(const struct finding *finding)
{
	return finding->rule->stage ?: STAGE_COUNT;
}

/* The last two keys only keep the output stable. They do not say which finding matters more. */
static int by_importance(const void *left, const void *right)
{
	const struct finding *a = *(struct finding *const *)left;
	const struct finding *b = *(struct finding *const *)right;

	return compare_u64(b->severity, a->severity)
		       ?: compare_u64(rank_of(a), rank_of(b))
		       ?: compare_u64(place_in_chain(a), place_in_chain(b))
		       ?: compare_u64(rule_position(a->rule->id), rule_position(b->rule->id))
		       ?: strcmp(a->message, b->message);
}

void findings_sort(struct findings *findings)
{
	vector_sort(&findings->list, by_importance);
}

bool findings_have(const struct findings *findings, enum role role)
{
	vector_for_each(finding, &findings->list)
		if ((*finding)->role == role)
			return true;
	return false;
}
