#include "report/rules/compare.h"

#include "decoder/tracers.h"
#include "reader/base/text.h"
#include "report/rules/compare_parts.h"
#include "report/rules/engine.h"

/* Small counts vary by a large share from run to run. */
#define SMALLEST_DIFFERENCE 10

bool policy_allows(const struct policy *policy, const struct finding *finding)
{
	for (const char **id = policy->allowed; id && *id; id++)
		if (string_equals(*id, finding->rule->id) ||
		    (finding->symptom && string_equals(*id, finding->symptom->id)))
			return true;
	return false;
}

bool policy_fails(const struct policy *policy, const struct finding *finding)
{
	return !policy->never_fails && finding->severity >= policy->fail_on &&
	       !policy_allows(policy, finding);
}

/* If --allow accepts a kind of loss, the verdicts `lossy` and `ok` must not count as different. */
static bool has_only_allowed_holes(const struct run *run, const struct run *other,
				   const struct policy *policy)
{
	bool any = false;

	vector_for_each(finding, &run->findings.list) {
		if (!run_lacks_problem(other, *finding))
			continue;
		if (!policy_allows(policy, *finding))
			return false;
		any = true;
	}
	return any && run->verdict == VERDICT_LOSSY && other->verdict == VERDICT_OK;
}

static void compare_verdicts(struct comparison *comparison, const struct run *a,
			     const struct run *b, const struct policy *policy)
{
	static const char *const words[] = {
		[VERDICT_OK] = "a good trace",
		[VERDICT_LOSSY] = "a trace with holes",
		[VERDICT_EMPTY] = "an empty trace",
		[VERDICT_NO_TRACE] = "no trace",
		[VERDICT_UNKNOWN] = "a trace that could not be decoded",
	};

	if (a->verdict != b->verdict && !has_only_allowed_holes(a, b, policy) &&
	    !has_only_allowed_holes(b, a, policy))
		add_reason(comparison, "A has %s, and B has %s", words[a->verdict],
			   words[b->verdict]);
}

static void compare_findings(struct comparison *comparison, const struct run *run,
			     const struct run *other, const struct policy *policy)
{
	vector_for_each(each, &run->findings.list) {
		const struct finding *finding = *each;

		if (run_lacks_problem(other, finding) && !policy_allows(policy, finding) &&
		    finding == findings_get(&run->findings, finding->rule))
			add_reason(comparison, "Only %s has the %s %s", run->name,
				   severity_name(finding->severity), finding->rule->id);
	}
}

static uint64_t change_of(const struct count_pair *pair)
{
	return max_u64(pair->a, pair->b) - min_u64(pair->a, pair->b);
}

static bool exceeds_share(const struct count_pair *pair, const struct policy *policy)
{
	return pair->knows_a && pair->knows_b &&
	       (double)change_of(pair) > policy->tolerance * (double)pair->a / 100;
}

bool exceeds_tolerance(const struct count_pair *pair, const struct policy *policy)
{
	return change_of(pair) >= SMALLEST_DIFFERENCE && exceeds_share(pair, policy);
}

static void add_count_reason(struct comparison *comparison, const struct count_pair *pair,
			     const char *noun)
{
	add_reason(comparison, "A has %s, and B has %s",
		   counted(&comparison->findings, pair->a, noun),
		   number(&comparison->findings, pair->b));
}

/* A packet that a run does not list is newer than its report, or else of another protocol. */
static bool knows_count(const struct run *run, const struct run *other,
			const struct named_count *packet)
{
	if (run->verdict == VERDICT_UNKNOWN)
		return packet && packet->count;
	return packet || !string_equals(run->trace_kind, other->trace_kind);
}

static void add_packet(struct comparison *comparison, const struct run *a, const struct run *b,
		       const struct named_count *packet, const struct policy *policy)
{
	const struct named_count *in_a = counts_find(&a->packets, packet->name);
	const struct named_count *in_b = counts_find(&b->packets, packet->name);
	struct count_pair pair = {
		.name = packet->name,
		.class = packet->class == CLASS_OTHER && in_a ? in_a->class : packet->class,
		.a = in_a ? in_a->count : 0,
		.b = in_b ? in_b->count : 0,
		.knows_a = knows_count(a, b, in_a),
		.knows_b = knows_count(b, a, in_b),
	};

	pair.differs = pair.class == CLASS_DATA && exceeds_tolerance(&pair, policy);
	*vector_push(&comparison->packets) = pair;
}

static bool knows_flow(const struct run *run)
{
	return run->verdict != VERDICT_UNKNOWN || run->flow;
}

/*
 * Which packet a branch becomes depends on sync points, interrupts and the tracer's settings, so no
 * single kind of flow packet is judged.
 */
static void compare_branches(struct comparison *comparison, const struct run *a,
			     const struct run *b, const struct policy *policy)
{
	struct count_pair *branches = &comparison->branches, *packets = &comparison->flow_packets;

	*branches = (struct count_pair){ .a = a->branches,
					 .knows_a = a->counts_branches,
					 .b = b->branches,
					 .knows_b = b->counts_branches };
	*packets = (struct count_pair){
		.a = a->flow, .knows_a = knows_flow(a), .b = b->flow, .knows_b = knows_flow(b)
	};

	struct count_pair *judged = a->counts_branches && b->counts_branches ? branches : packets;

	judged->differs = exceeds_tolerance(judged, policy);
	if (judged->differs)
		add_reason(comparison, "A has %s %s, and B has %s",
			   number(&comparison->findings, judged->a),
			   judged == branches ? (judged->a == 1 ? "branch" : "branches")
					      : (judged->a == 1 ? "flow packet" : "flow packets"),
			   number(&comparison->findings, judged->b));
}

/* ETE extends ETMv4, so those two can be compared. Other protocols share no flow packet. */
static bool has_other_flow_packets(const struct run *a, const struct run *b)
{
	vector_for_each(packet, &a->packets)
		if (packet->class == CLASS_FLOW && counts_find(&b->packets, packet->name) &&
		    packet->count)
			return false;
	return a->flow && b->flow;
}

/* Of the data packets, only the kind that changed most is given as a reason. */
static void compare_packets(struct comparison *comparison, const struct run *a, const struct run *b,
			    const struct policy *policy)
{
	const struct count_pair *most = NULL;

	vector_for_each(packet, &b->packets)
		add_packet(comparison, a, b, packet, policy);
	vector_for_each(packet, &a->packets)
		if (!counts_find(&b->packets, packet->name))
			add_packet(comparison, a, b, packet, policy);
	vector_for_each(pair, &comparison->packets)
		if (pair->differs && (!most || (compare_u64(change_of(pair), change_of(most))
							?: strcmp(pair->name, most->name)) > 0))
			most = pair;
	if (a->packets.count && b->packets.count && !string_equals(a->trace_kind, b->trace_kind) &&
	    (most || has_other_flow_packets(a, b)))
		add_reason(comparison, "The two traces are of different kinds");
	compare_branches(comparison, a, b, policy);
	if (most)
		add_count_reason(
			comparison, most,
			arena_format(&comparison->findings.arena, "%s packet", most->name));
}

static void compare_samples(struct comparison *comparison, const struct run *a, const struct run *b,
			    const struct policy *policy)
{
	struct count_pair *pair = &comparison->samples;

	*pair = (struct count_pair){ .a = run_records(a, "SAMPLE"),
				     .knows_a = true,
				     .b = run_records(b, "SAMPLE"),
				     .knows_b = true };
	pair->differs = a->verdict == VERDICT_NO_TRACE && b->verdict == VERDICT_NO_TRACE &&
			exceeds_tolerance(pair, policy);
	if (pair->differs)
		add_count_reason(comparison, pair, "sample");
}

static bool explains(const struct finding *finding, const struct run *other, bool misses)
{
	/* The other run may have the same finding, but about other files. */
	if (misses && finding->explains_stops)
		return true;
	if (findings_get(&other->findings, finding->rule))
		return run_lacks_problem(other, finding);
	return finding->severity > SEVERITY_NOTE || finding->rule->explains_counts ||
	       (finding->explains_stops && other->following.is_done);
}

static void compare_side(struct findings *side, const struct run *run, const struct run *other,
			 bool misses)
{
	vector_for_each(original, &run->findings.list) {
		if (!explains(*original, other, misses))
			continue;

		struct finding *finding = findings_copy(side, *original);

		finding->run = run->key;
		if (finding->rule->compare)
			finding->rule->compare(run, other, side, finding);
	}
	vector_for_each(finding, &side->list)
		if ((*finding)->explained_by && !findings_get(side, (*finding)->explained_by))
			(*finding)->explained_by = NULL;
}

enum rank {
	RANK_ERROR,
	RANK_WARNING,
	RANK_EXPLAINED,
	RANK_NOTE,
};

static enum rank rank_of(const struct finding *finding)
{
	if (finding->severity == SEVERITY_NOTE)
		return RANK_NOTE;
	if (finding->explained_by)
		return RANK_EXPLAINED;
	return finding->severity == SEVERITY_ERROR ? RANK_ERROR : RANK_WARNING;
}

/* The other run adds evidence to a finding, but never makes it more certain. */
static void explain_difference(struct comparison *comparison, const struct run *a,
			       const struct run *b)
{
	struct findings *findings = &comparison->findings;
	VECTOR(struct finding *) both = { 0 };

	/* B first: it is the run under test. */
	for (int side = 0; side < 2; side++) {
		compare_side(findings, side ? a : b, side ? b : a,
			     misses_functions(comparison, side ? a : b));
		vector_for_each(finding, &findings->list)
			*vector_push(&both) = *finding;
		findings->list.count = 0;
	}
	for (enum rank rank = RANK_ERROR; rank <= RANK_NOTE; rank++)
		vector_for_each(finding, &both)
			if (rank_of(*finding) == rank)
				*vector_push(&findings->list) = *finding;
	vector_deinit(&both);
}

static bool has_chain(const struct run *run)
{
	stages_for_each(id)
		if (run->findings.chain.stages[id].state)
			return true;
	return false;
}

/* The earliest stage that has this state in just one of the runs, or STAGE_NONE. */
static enum stage_id first_in_one(const struct run *a, const struct run *b, enum stage_state state)
{
	stages_for_each(id)
		if ((a->findings.chain.stages[id].state == state) !=
		    (b->findings.chain.stages[id].state == state))
			return id;
	return STAGE_NONE;
}

/* An open stage may have passed, so it counts as a difference only if the outcomes differ. */
static enum stage_id find_parting(const struct run *a, const struct run *b)
{
	if (!has_chain(a) || !has_chain(b))
		return STAGE_NONE;
	return first_in_one(a, b, STAGE_FAILED)
		       ?: a->verdict != b->verdict ? first_in_one(a, b, STAGE_UNKNOWN)
						   : STAGE_NONE;
}

static bool is_sampler(const struct run *run)
{
	tracers_for_each(tracer)
		if (tracer->driver.is_sampler &&
		    string_equals(tracer->protocols[0]->name, run->trace_kind))
			return true;
	return false;
}

const char *describe_agreement(struct comparison *comparison, const struct run *a,
			       const struct run *b, const struct policy *policy)
{
	const struct count_pair *judged = &comparison->flow_packets;
	const char *things = "flow packets";
	bool has_data = false, is_small = false;

	if (a->verdict == VERDICT_NO_TRACE) {
		judged = &comparison->samples;
		things = "samples";
	} else if (a->counts_branches && b->counts_branches) {
		judged = &comparison->branches;
		things = "branches";
	}
	vector_for_each(pair, &comparison->packets) {
		has_data |= pair->class == CLASS_DATA && (pair->a || pair->b);
		is_small |= pair->class == CLASS_DATA && exceeds_share(pair, policy);
	}
	vector_for_each(function, &comparison->functions)
		is_small |= exceeds_share(&function->entries, policy);
	is_small |= exceeds_share(judged, policy);
	return arena_format(
		&comparison->findings.arena, "%s%s are within %g%%%s",
		is_sampler(a) ? "sampled operations" : things,
		has_data && !is_sampler(a) ? " and data packets" : "", policy->tolerance,
		is_small ? arena_format(&comparison->findings.arena, ", or differ by fewer than %d",
					SMALLEST_DIFFERENCE)
			 : "");
}

static const char *headline(struct comparison *comparison, const struct run *a, const struct run *b,
			    const struct policy *policy)
{
	struct arena *arena = &comparison->findings.arena;
	bool both_empty = a->verdict == VERDICT_EMPTY && b->verdict == VERDICT_EMPTY;

	if (comparison->reasons.count)
		return arena_format(arena, "DIFFERENT. %s%s.",
				    both_empty ? "Both traces are empty. " : "",
				    comparison->reasons.items[0]);
	if (comparison->undecided)
		return arena_format(arena, "CANNOT TELL. %s.", comparison->undecided);
	if (both_empty)
		return "SAME. Both traces are empty, so nothing was compared; ptinspect report "
		       "says why.";
	if (a->verdict == VERDICT_UNKNOWN)
		return "SAME, as far as can be told. Neither trace could be decoded.";
	if (policy->compares_functions && a->verdict != VERDICT_NO_TRACE)
		return compare_functions_headline(comparison, a, b, policy);
	return arena_format(arena, "SAME. The counts of %s%s.",
			    describe_agreement(comparison, a, b, policy),
			    run_is_whole(a) || run_is_whole(b) ? "" : ", but neither run is whole");
}

/* For runs whose counts agree. Two versions may judge one and the same recording differently. */
static void note_other_version(struct comparison *comparison, const struct run *a,
			       const struct run *b)
{
	const struct run *saved = string_equals(a->tool_version, PTINSPECT_VERSION) ? b : a;

	if (string_equals(a->tool_version, b->tool_version))
		return;
	comparison->headline = arena_format(
		&comparison->findings.arena,
		"%s No count differs, and another version of ptinspect saved %s, so the two runs "
		"may only have been judged differently. Save %s again from its recording, with "
		"ptinspect report --json.",
		comparison->headline, saved->name, saved->name);
}

void comparison_init(struct comparison *comparison, const struct run *a, const struct run *b,
		     const struct policy *policy)
{
	*comparison = (struct comparison){ 0 };
	compare_verdicts(comparison, a, b, policy);
	compare_findings(comparison, b, a, policy);
	compare_findings(comparison, a, b, policy);

	size_t judgements = comparison->reasons.count;

	if (policy->compares_functions)
		compare_functions(comparison, a, b, policy);
	compare_packets(comparison, a, b, policy);
	compare_samples(comparison, a, b, policy);
	comparison->headline = headline(comparison, a, b, policy);
	if (judgements && judgements == comparison->reasons.count)
		note_other_version(comparison, a, b);
	if (!comparison->reasons.count && !comparison->undecided)
		return;
	comparison->parting = find_parting(a, b);
	explain_difference(comparison, a, b);
}

void comparison_deinit(struct comparison *comparison)
{
	vector_deinit(&comparison->packets);
	vector_deinit(&comparison->functions);
	vector_deinit(&comparison->reasons);
	findings_deinit(&comparison->findings);
}
