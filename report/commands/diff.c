/*
 * ptinspect diff: two runs side by side, and what explains the difference.
 */
#include "report/document/diff.h"
#include "reader/base/text.h"
#include "report/cli/diagnose.h"
#include "report/cli/expect.h"
#include "report/cli/follow.h"
#include "report/cli/messages.h"
#include "report/cli/output.h"
#include "report/cli/policy.h"
#include "report/document/divergence.h"
#include "report/view/diff_layout.h"
#include "report/view/flame_graph.h"

/* If nothing was followed in either run, they would wrongly seem to have the same functions. */
static bool can_be_compared(const struct report *report, const struct arguments *arguments,
			    const char *path)
{
	const struct run_following *following = &report->run.following;

	if (!was_followed_if_asked(report, arguments, path))
		return false;
	if (!argument(arguments, OPT_FOLLOW) || following->functions.count ||
	    !following->stops.count)
		return true;
	complain("%s: none of its trace could be followed; ptinspect flow says why. If its "
		 "binaries are under another root, give --sysroot-%s",
		 path, report->run.key);
	return false;
}

/* ---- The order in which things ran */

static void add_flame_graph(struct value *diff, const struct ordered_run runs[2])
{
	CLEANUP(tree_comparison_deinit) struct tree_comparison comparison = { 0 };

	for (size_t side = 0; side < 2; side++) {
		CLEANUP(call_tree_deinit) struct call_tree tree = { 0 };

		call_tree_build(&tree, runs[side].stacks, 0);
		tree_comparison_add(&comparison, side, &tree);
	}
	tree_comparison_keep_heaviest(&comparison, FLAME_GRAPH_FRAMES);
	tree_comparison_describe(&comparison, diff);
}

static struct ordered_run ordered_run_of(struct diagnosis *diagnosis)
{
	struct following *following = &diagnosis->following;

	return (struct ordered_run){ &diagnosis->facts, following->profile.flow.code,
				     &following->stacks };
}

/* False, with a complaint, if --dso names no file. */
static bool compare_order(struct value *diff, const struct arguments *arguments,
			  const struct report *a, const struct report *b,
			  const struct ordered_run runs[2])
{
	CLEANUP(divergence_deinit) struct divergence divergence = { 0 };
	const char *dso = argument(arguments, OPT_DSO);
	bool has_both = runs[0].stacks->stream && runs[1].stacks->stream;

	if (!has_both) {
		divergence.caveats[0] = a->is_saved ? BIT(CAVEAT_SAVED_REPORT) : 0;
		divergence.caveats[1] = b->is_saved ? BIT(CAVEAT_SAVED_REPORT) : 0;
	} else if ((a->run.filters.count || b->run.filters.count) &&
		   !runs_share_filters(&a->run, &b->run)) {
		divergence.caveats[0] = divergence.caveats[1] = BIT(CAVEAT_OTHER_FILTERS);
	} else if (!divergence_find(&divergence, runs, dso)) {
		complain("neither run maps a file named %s; ptinspect flow --by dso lists them",
			 dso);
		return false;
	}
	divergence_describe(&divergence, diff);
	if (has_both && format_is(arguments, FORMAT_HTML))
		add_flame_graph(diff, runs);
	return true;
}

/* ---- The command */

static enum status run_diff(const struct arguments *arguments)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	CLEANUP(report_deinit) struct report a = { .run = { .key = "a", .name = "A" } };
	CLEANUP(report_deinit) struct report b = { .run = { .key = "b", .name = "B" } };
	CLEANUP(diagnosis_deinit) struct diagnosis of_a = { 0 };
	CLEANUP(diagnosis_deinit) struct diagnosis of_b = { 0 };
	bool follows = argument(arguments, OPT_FOLLOW);
	const char *const *paths = arguments->operands.items;
	struct policy policy;

	if (!input_options_agree(arguments) || !expectations_are_valid(arguments) ||
	    !policy_parse(&policy, arguments, &arena))
		return STATUS_TROUBLE;
	if (string_equals(paths[0], "-") && string_equals(paths[1], "-"))
		return usage_error(arguments, "only one of the two runs can be standard input");
	if (argument(arguments, OPT_DSO) && !follows)
		return usage_error(arguments, "--dso needs --follow");
	of_a.following.profile.flow.keeps_order = follows;
	if (!diagnose_or_load(&a, &of_a, arguments, paths[0], &arena) ||
	    !can_be_compared(&a, arguments, paths[0]))
		return STATUS_TROUBLE;
	of_b.following.profile.flow.keeps_order = follows && !a.is_saved;
	if (!diagnose_or_load(&b, &of_b, arguments, paths[1], &arena) ||
	    !can_be_compared(&b, arguments, paths[1]))
		return STATUS_TROUBLE;

	CLEANUP(comparison_deinit) struct comparison comparison;

	comparison_init(&comparison, &a.run, &b.run, &policy);

	struct value *diff = diff_describe(&comparison, &a, &b, &policy);
	enum status status = comparison.reasons.count ? STATUS_FOUND : STATUS_OK;
	struct ordered_run runs[] = { ordered_run_of(&of_a), ordered_run_of(&of_b) };

	if (follows && !compare_order(diff, arguments, &a, &b, runs))
		return STATUS_TROUBLE;
	if ((argument(arguments, OPT_EXPECT) || argument(arguments, OPT_FAIL_ON)) &&
	    !diff_gate(diff, &b, &policy, argument(arguments, OPT_FAIL_ON),
		       expectations_check(arguments, &b)))
		status = STATUS_FOUND;
	if (comparison.undecided && status == STATUS_OK) {
		complain("cannot tell: %s", comparison.undecided);
		status = STATUS_TROUBLE;
	}
	return output_result(arguments, diff, diff_layout, status);
}

static const struct option_spec diff_options[] = {
	{ OPT_TOLERANCE, 0, "PERCENT", "how much B's counts may differ from A's (default: 10)",
	  NULL },
	{ OPT_EXPECT, 0, "TEST", "also fail unless TEST is true for B; may be repeated", NULL },
	{ OPT_FAIL_ON, 0, "LEVEL", "also fail if B has a finding of this severity or higher",
	  "note|warning|error|never" },
	OPTION_ALLOW,
	OPTION_REDACT,
	OPTION_FORMAT("text|json|html|junit"),
	OPTION_INPUT,
	OPTION_OUTPUT,
	OPTION_RAW,
	OPTION_MAPS,
	{ OPT_MAPS_A, 0, "FILE", "the same, for A alone", NULL },
	{ OPT_MAPS_B, 0, "FILE", "the same, for B alone", NULL },
	OPTION_FILTER,
	{ OPT_FILTER_A, 0, "FILTER", "the same, for A alone", NULL },
	{ OPT_FILTER_B, 0, "FILTER", "the same, for B alone", NULL },
	OPTION_KERNEL,
	{ OPT_KERNEL_A, 0, "RELEASE", "the same, for A alone", NULL },
	{ OPT_KERNEL_B, 0, "RELEASE", "the same, for B alone", NULL },
	{ OPT_FOLLOW, 0, NULL, "also compare which functions ran, and find where the runs diverge",
	  NULL },
	{ OPT_DSO, 0, "NAME", "look for the divergence in this file, not in the main programs",
	  NULL },
	OPTION_SYSROOT,
	{ OPT_SYSROOT_A, 0, "DIR", "the same, for A alone", NULL },
	{ OPT_SYSROOT_B, 0, "DIR", "the same, for B alone", NULL },
	OPTION_BUILDID_DIR,
	OPTION_VMLINUX,
	OPTION_KALLSYMS,
	OPTION_JOBS,
	{ 0 },
};

const struct command diff_command = {
	.name = "diff",
	.operands = "A B",
	.question = "What differs between two runs, and what explains it?",
	.min_operands = 2,
	.max_operands = 2,
	.options = diff_options,
	.run = run_diff,
};
