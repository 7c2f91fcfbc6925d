#include "report/document/divergence.h"

#include "reader/base/schema.h"
#include "report/document/backtrace.h"

/* Each is a sentence with the name of a run, or "both runs", between its two halves. */
static const struct {
	const char *before;
	const char *after; /* NULL if the sentence names no run */
} caveats[CAVEAT_COUNT] = {
	[CAVEAT_SAVED_REPORT] = { "A saved report does not hold the order of branches. To see "
				  "where the runs diverge, give the recording of ",
				  "." },
	[CAVEAT_NO_OWN_CODE] = { "None of the program's own code was followed in ",
				 ", so no branches were compared. Use --dso to compare the "
				 "branches of a library." },
	[CAVEAT_OTHER_FILTERS] = { .before = "The runs have different address filters, so their "
					     "branches "
					     "were not compared." },
	[CAVEAT_LATE_START] = { "In ",
				", the trace lacks the start of a thread, so its branches could "
				"not be lined up with those of the other run." },
	[CAVEAT_OTHER_START] = { .before = "Two paired threads differ from their first branch on. "
					   "They may "
					   "not correspond to each other, so they were not "
					   "compared." },
	[CAVEAT_LOST_TRACE] = { "Trace was lost in ",
				", and the thread was compared only up to there." },
	[CAVEAT_PARTED_AT_GAP] = { "Two threads differ exactly where the trace of ",
				   " may be incomplete. It is not known whether they really "
				   "diverged there." },
	[CAVEAT_TRACE_ENDS] = { "In ", ", the trace of a thread ends although the thread may have "
				       "kept running, so it was compared only up to there." },
	[CAVEAT_UNNAMED_CALLS] = { "The runs have different builds, which can be compared only "
				   "by the names of functions. In ",
				   ", a function that was called has no symbol." },
	[CAVEAT_REBUILT] = { .before = "The runs have different builds, so only their calls were "
				       "compared, "
				       "by name. The branch at which they diverge is not known, "
				       "and inlining "
				       "alone can make their calls differ." },
	[CAVEAT_GAP] = { "Part of the trace of ",
			 " could not be followed. The runs may have diverged there, or the "
			 "comparison may have lost its alignment." },
	[CAVEAT_PARTIAL_RECORDING] = { "The recording of ",
				       " may lack parts of the trace. The runs may have diverged "
				       "there, or the comparison may have lost its alignment." },
	[CAVEAT_RAW_BUFFER] = { .before = "A raw buffer does not say where it starts. The runs are "
					  "assumed "
					  "to start at the same point." },
	[CAVEAT_UNKNOWN_THREADS] = { "In ", ", some code ran in a thread that is not known, so "
					    "threads may be matched wrongly." },
	[CAVEAT_THREAD_COUNTS] = { .before =
					   "The runs created different numbers of threads. Threads "
					   "are "
					   "paired by their order of creation, so the pairs may be "
					   "wrong." },
	[CAVEAT_SIBLINGS] = { .before = "Threads are matched by their order of creation. Threads "
					"that share "
					"work or race for a lock can diverge in any two runs." },
};

static void add_notes(const struct divergence *divergence, struct value *notes)
{
	for (enum caveat caveat = 0; caveat < CAVEAT_COUNT; caveat++) {
		bool of_a = divergence->caveats[0] & BIT(caveat);
		bool of_b = divergence->caveats[1] & BIT(caveat);
		const char *who = !of_b ? "A" : !of_a ? "B" : "both runs";
		const char *before = caveats[caveat].before, *after = caveats[caveat].after;

		if (of_a || of_b)
			value_add_marked(
				notes, NULL,
				after ? arena_format(notes->arena, "%s%s%s", before, who, after)
				      : before);
	}
}

static void describe_side(const struct divergent_thread *side, struct value *object)
{
	const struct ordered_thread *thread = side->thread;

	value_add_if(thread->pid != NO_TASK, object, KEY(pid), VALUE_INTEGER, thread->pid);
	value_add_if(thread->tid != NO_TASK, object, KEY(tid), VALUE_INTEGER, thread->tid);
	place_describe(&side->place, object);
	value_add_bool(object, KEY(ended), side->ended);
	value_add_text(object, KEY(came_from), side->came_from ? side->came_from->name : NULL);
	function_name_describe(side->next_call, KEY(next_call), object);
}

void divergence_describe(const struct divergence *divergence, struct value *diff)
{
	static const char *const kinds[] = {
		[DIVERGENCE_BRANCH] = "branch",
		[DIVERGENCE_OUTSIDE] = "outside",
		[DIVERGENCE_CALL] = "call",
		[DIVERGENCE_END] = "end",
	};
	struct value *object =
		value_add(diff, KEY(divergence), divergence->kind ? VALUE_OBJECT : VALUE_NULL, 0);

	add_notes(divergence, value_add_list(diff, KEY(divergence_notes)));
	if (!divergence->kind)
		return;
	value_add_marked(object, KEY(kind), kinds[divergence->kind]);
	value_add_marked(object, KEY(certainty), divergence->is_proven ? "proven" : "possible");
	place_describe(&divergence->branch, object);
	backtrace_describe(&divergence->stack, object);
	describe_side(&divergence->sides[0], value_add_object(object, KEY(a)));
	describe_side(&divergence->sides[1], value_add_object(object, KEY(b)));
	value_add_count(object, KEY(common_branches), divergence->common_branches);
	value_add_count(object, KEY(compared_threads), divergence->compared_threads);
	value_add_count(object, KEY(parted_threads), divergence->parted_threads);
	schema_classify(object, divergence_shape);
}

void tree_comparison_describe(const struct tree_comparison *comparison, struct value *diff)
{
	struct value *graph = value_add_object(diff, KEY(flame_graph));
	struct value *frames = value_add_list(graph, KEY(frames));

	for (const struct compared_stack *stack = &comparison->root;
	     (stack = compared_stack_next(stack));) {
		struct value *frame = value_add_object(frames, NULL);
		const struct dso *dso = stack->function->dso;

		function_name_describe(stack->function, KEY(function), frame);
		value_add_text(frame, KEY(dso), dso ? dso->name : NULL);
		value_add_count(frame, KEY(depth), stack->depth - 1);
		value_add_count(frame, KEY(a), stack->instructions[0]);
		value_add_count(frame, KEY(b), stack->instructions[1]);
		value_add_count(frame, KEY(calls_a), stack->calls[0]);
		value_add_count(frame, KEY(calls_b), stack->calls[1]);
		schema_classify(frame, compared_frame_shape);
	}
	value_add_count(graph, KEY(left_out), comparison->count - value_length(frames, ""));
}
