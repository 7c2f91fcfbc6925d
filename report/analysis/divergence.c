#include "report/analysis/divergence.h"

#include "report/analysis/own_branches.h"
#include "report/analysis/thread_pairs.h"

/* How far to look for the call that shows where a thread was heading. */
#define BRANCHES_TO_NEXT_CALL 100

/* The causes that can remove a thread's trace without leaving a gap in its stream. */
#define HIDES_UNMARKED \
	(HIDES_RECORDS | BIT(BLIND_SOME_CPUS) | HIDES_PERIODS | BIT(BLIND_LOST_TRACE) | \
	 BIT(BLIND_UNDECODED))

struct side {
	const struct ordered_run *run;
	struct branch_reader reader;
	struct own_branch branch;
	bool has_branch;
};

/* The comparison of one pair of threads. */
struct pair_diff {
	const struct own_code *own;
	struct side sides[2];
	struct own_branch common; /* A's last branch that B took too */
	struct divergence result; /* with no stack */
};

static void add_caveat(struct divergence *divergence, size_t side, enum caveat caveat)
{
	divergence->caveats[side] |= BIT(caveat);
}

static void add_caveat_of_both(struct divergence *divergence, enum caveat caveat)
{
	add_caveat(divergence, 0, caveat);
	add_caveat(divergence, 1, caveat);
}

static bool has_caveat(const struct divergence *divergence, enum caveat caveat)
{
	return (divergence->caveats[0] | divergence->caveats[1]) & BIT(caveat);
}

static const struct function *function_at(const struct side *side, struct flow_place *place)
{
	return shadow_stacks_locate(side->run->stacks, place)->function;
}

/* ---- Comparing two branches */

/* One build may call a function through its PLT stub, and another directly. */
static bool have_same_name(const struct function *a, const struct function *b)
{
	size_t length = strcspn(a->name, "@");

	return length == strcspn(b->name, "@") && memcmp(a->name, b->name, length) == 0;
}

/*
 * Other files may be different builds, so only their symbols can show a difference. A target in no
 * known file shows none, because its mapping may just be missing.
 */
static bool went_to_same_place(const struct pair_diff *pair_diff)
{
	const struct side *a = &pair_diff->sides[0], *b = &pair_diff->sides[1];
	struct flow_place *to_a = a->branch.to, *to_b = b->branch.to;

	if (a->branch.kind == BRANCH_CONDITIONAL || a->branch.taken != b->branch.taken)
		return a->branch.taken == b->branch.taken;
	if (a->branch.kind == BRANCH_CALL || !to_a || !to_b || !to_a->dso || !to_b->dso)
		return true;

	const struct own_file *file = own_code_file(pair_diff->own, to_a->dso);

	if (file != own_code_file(pair_diff->own, to_b->dso))
		return false;
	if (file && !file->is_rebuilt)
		return to_a->offset == to_b->offset;

	const struct function *in_a = function_at(a, to_a), *in_b = function_at(b, to_b);

	return a->branch.kind == BRANCH_RETURN || !in_a->has_symbol || !in_b->has_symbol ||
	       have_same_name(in_a, in_b);
}

static enum divergence_kind compare_calls(struct pair_diff *pair_diff)
{
	const struct side *a = &pair_diff->sides[0], *b = &pair_diff->sides[1];
	const struct function *callees[] = { function_at(a, a->branch.to),
					     function_at(b, b->branch.to) };

	add_caveat_of_both(&pair_diff->result, CAVEAT_REBUILT);
	if (callees[0]->has_symbol && callees[1]->has_symbol)
		return have_same_name(callees[0], callees[1]) ? DIVERGENCE_NONE : DIVERGENCE_CALL;
	for (size_t i = 0; i < 2; i++)
		if (!callees[i]->has_symbol &&
		    own_code_file(pair_diff->own, pair_diff->sides[i].branch.to->dso))
			add_caveat(&pair_diff->result, i, CAVEAT_UNNAMED_CALLS);
	return DIVERGENCE_NONE;
}

static enum divergence_kind compare_branches(struct pair_diff *pair_diff)
{
	const struct side *a = &pair_diff->sides[0], *b = &pair_diff->sides[1];

	if (!a->has_branch || !b->has_branch)
		return a->has_branch == b->has_branch ? DIVERGENCE_NONE : DIVERGENCE_END;
	if (a->branch.file != b->branch.file)
		return DIVERGENCE_OUTSIDE;
	if (a->branch.file->is_rebuilt)
		return compare_calls(pair_diff);
	if (a->branch.place->offset != b->branch.place->offset)
		return DIVERGENCE_OUTSIDE;
	return went_to_same_place(pair_diff) ? DIVERGENCE_NONE : DIVERGENCE_BRANCH;
}

/* ---- Whether two threads are in step */

static const struct task *task_of(const struct side *side)
{
	return sideband_task(&side->run->facts->sideband, side->reader.thread->tid);
}

/* Call it once the thread's first branch has been read. */
static void check_start(struct pair_diff *pair_diff, size_t index)
{
	const struct side *side = &pair_diff->sides[index];
	const struct facts *facts = side->run->facts;
	const struct task *task = task_of(side);
	bool is_at_entry =
		side->reader.first &&
		shadow_stacks_locate(side->run->stacks, side->reader.first)->is_entry_point;
	bool may_have_wrapped =
		facts_blind_spot(facts, BIT(BLIND_SNAPSHOT) | BIT(BLIND_AUX_SAMPLING));

	if (facts_blind_spot(facts, HIDES_UNMARKED))
		add_caveat(&pair_diff->result, index, CAVEAT_PARTIAL_RECORDING);
	if (is_at_entry)
		return;
	if (facts->recording->layout == LAYOUT_RAW)
		add_caveat(&pair_diff->result, index, CAVEAT_RAW_BUFFER);
	else if (!task)
		add_caveat(&pair_diff->result, index, CAVEAT_UNKNOWN_THREADS);
	else if (!task->forks.count && (may_have_wrapped || !task->execs.count))
		add_caveat(&pair_diff->result, index, CAVEAT_LATE_START);
}

/* Reads the next branch of each. False if the two cannot be compared any further. */
static bool read_branches(struct pair_diff *pair_diff)
{
	for (size_t i = 0; i < 2; i++) {
		struct side *side = &pair_diff->sides[i];

		side->has_branch = branch_reader_next(&side->reader, &side->branch);
		if (!pair_diff->result.common_branches)
			check_start(pair_diff, i);
		if (side->reader.between_branches.has_gap)
			add_caveat(&pair_diff->result, i,
				   side->reader.between_branches.lost_trace ? CAVEAT_LOST_TRACE
									    : CAVEAT_GAP);
	}
	return !has_caveat(&pair_diff->result, CAVEAT_LATE_START) &&
	       !has_caveat(&pair_diff->result, CAVEAT_LOST_TRACE) &&
	       !has_caveat(&pair_diff->result, CAVEAT_UNNAMED_CALLS);
}

/*
 * Returns why a difference may come from what this run's trace lacks, or CAVEAT_COUNT if it cannot.
 */
static enum caveat why_unseen(const struct pair_diff *pair_diff, size_t index,
			      enum divergence_kind kind)
{
	const struct side *side = &pair_diff->sides[index];
	const struct task *task = task_of(side);

	if (side->reader.between_branches.has_gap)
		return CAVEAT_PARTED_AT_GAP;
	if (!side->has_branch && !(task && task->exits.count))
		return CAVEAT_TRACE_ENDS;
	if (kind == DIVERGENCE_BRANCH || kind == DIVERGENCE_CALL)
		return CAVEAT_COUNT;
	if (!pair_diff->result.common_branches)
		return CAVEAT_OTHER_START;
	if (pair_diff->result.caveats[index] & BIT(CAVEAT_PARTIAL_RECORDING))
		return CAVEAT_PARTED_AT_GAP;
	return CAVEAT_COUNT;
}

/* If there is such a reason in either run, it adds the caveat. */
static bool may_be_unseen(struct pair_diff *pair_diff, enum divergence_kind kind)
{
	bool may_be = false;

	for (size_t i = 0; i < 2; i++) {
		enum caveat caveat = why_unseen(pair_diff, i, kind);

		if (caveat != CAVEAT_COUNT) {
			add_caveat(&pair_diff->result, i, caveat);
			may_be = true;
		}
	}
	return may_be;
}

/* ---- Where they went */

static const struct function *find_next_call(struct side *side, bool includes_this)
{
	for (size_t i = 0; side->has_branch && i < BRANCHES_TO_NEXT_CALL; i++) {
		if ((i || includes_this) && own_branch_calls(&side->branch) && side->branch.to)
			return function_at(side, side->branch.to);
		side->has_branch = branch_reader_next(&side->reader, &side->branch) &&
				   !side->reader.between_branches.has_gap;
	}
	return NULL;
}

static struct divergent_thread describe_side(struct side *side, enum divergence_kind kind)
{
	struct place_namer namer = { side->run->stacks, side->reader.thread, side->branch.time };
	struct divergent_thread went = { side->reader.thread, .ended = !side->has_branch };
	bool is_at_branch = kind == DIVERGENCE_BRANCH || kind == DIVERGENCE_CALL;

	if (went.ended) {
		went.place = name_place(namer, side->reader.last_own);
	} else if (is_at_branch) {
		went.place = name_place(namer, side->branch.to);
	} else {
		went.place = name_place(namer, side->reader.between_branches.came_back
						       ?: side->branch.place);
		went.came_from = side->reader.between_branches.came_from;
	}
	if (kind != DIVERGENCE_CALL && !(is_at_branch && own_branch_calls(&side->branch)))
		went.next_call = find_next_call(side, !is_at_branch);
	return went;
}

/* Afterwards, `common` is the branch to show. */
static void compare_threads(struct pair_diff *pair_diff)
{
	struct divergence *result = &pair_diff->result;
	struct side *a = &pair_diff->sides[0];
	enum divergence_kind kind;

	for (;; result->common_branches++) {
		if (!read_branches(pair_diff))
			return;
		kind = compare_branches(pair_diff);
		if (kind || !a->has_branch)
			break;
		pair_diff->common = a->branch;
	}
	if (!kind || may_be_unseen(pair_diff, kind))
		return;
	if (kind == DIVERGENCE_BRANCH || kind == DIVERGENCE_CALL)
		pair_diff->common = a->branch;
	result->kind = kind;
	result->is_proven = !result->caveats[0] && !result->caveats[1];
	for (size_t i = 0; i < 2; i++)
		result->sides[i] = describe_side(&pair_diff->sides[i], kind);
}

/* ---- All threads */

static void compare_pair(struct pair_diff *pair_diff, const struct ordered_run runs[2],
			 const struct thread_pairs *pairs, const struct thread_pair *pair)
{
	if (pair->is_ambiguous)
		add_caveat_of_both(&pair_diff->result, CAVEAT_THREAD_COUNTS);
	for (size_t i = 0; i < 2; i++) {
		if (pairs->has_unknown_threads[i])
			add_caveat(&pair_diff->result, i, CAVEAT_UNKNOWN_THREADS);
		pair_diff->sides[i].run = &runs[i];
		branch_reader_open(&pair_diff->sides[i].reader, runs[i].stacks, pair_diff->own,
				   pair->threads[i]);
	}
	compare_threads(pair_diff);
	array_for_each(side, pair_diff->sides)
		branch_reader_close(&side->reader);
}

/* A thread is often ended by another one, so an end counts only if no branch differs. */
static bool comes_first(const struct pair_diff *pair_diff, const struct divergence *best,
			const struct own_branch *best_branch)
{
	bool ends = pair_diff->result.kind == DIVERGENCE_END;

	if (!best->kind || ends != (best->kind == DIVERGENCE_END))
		return !best->kind || !ends;
	return pair_diff->common.time < best_branch->time;
}

static void compare_pairs(struct divergence *divergence, const struct ordered_run runs[2],
			  const struct own_code *own, const struct thread_pairs *pairs)
{
	struct divergence best = { 0 };
	struct own_branch branch = { 0 };

	vector_for_each(pair, &pairs->list) {
		struct pair_diff pair_diff = { .own = own };

		compare_pair(&pair_diff, runs, pairs, pair);
		divergence->caveats[0] |= pair_diff.result.caveats[0];
		divergence->caveats[1] |= pair_diff.result.caveats[1];
		divergence->parted_threads += pair_diff.result.kind != DIVERGENCE_NONE;
		if (pair_diff.result.kind && comes_first(&pair_diff, &best, &branch)) {
			best = pair_diff.result;
			branch = pair_diff.common;
		}
	}
	best.compared_threads = pairs->list.count;
	best.parted_threads = divergence->parted_threads;
	memcpy(best.caveats, divergence->caveats, sizeof(best.caveats));
	*divergence = best;
	if (!best.kind)
		return;
	own_branch_backtrace(&divergence->stack, runs[0].stacks, best.sides[0].thread, &branch);
	if (divergence->stack.count)
		divergence->branch = vector_last(&divergence->stack)->at;
	if (pairs->list.count > 1)
		add_caveat_of_both(divergence, CAVEAT_SIBLINGS);
}

bool divergence_find(struct divergence *divergence, const struct ordered_run runs[2],
		     const char *dso)
{
	CLEANUP(own_code_deinit) struct own_code own = { 0 };
	CLEANUP(thread_pairs_deinit) struct thread_pairs pairs = { 0 };

	own_code_find(&own, runs, dso);
	if (dso && !own.files.count)
		return false;
	thread_pairs_find(&pairs, runs, &own);
	for (size_t i = 0; i < 2; i++)
		if (!pairs.counts[i])
			add_caveat(divergence, i, CAVEAT_NO_OWN_CODE);
	if (pairs.list.count && pairs.counts[0] != pairs.counts[1])
		add_caveat_of_both(divergence, CAVEAT_THREAD_COUNTS);
	compare_pairs(divergence, runs, &own, &pairs);
	return true;
}
