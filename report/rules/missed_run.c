/*
 * Ways in which the events can miss a workload that ran normally. The file shows that each of them
 * could have happened, but not that it did. So they are only candidates, and are reported only if
 * trace or samples are missing. `ptinspect record` adds evidence for two of them.
 */
#include <inttypes.h>

#include "report/facts/facts.h"
#include "report/rules/rule.h"

/* NULL unless the trace is empty or samples are lacking. */
static struct finding *add_candidate(const struct facts *facts, struct findings *findings,
				     const char *message)
{
	if (facts->verdict != VERDICT_EMPTY && !facts_lack_samples(facts))
		return NULL;

	struct finding *finding = finding_add(findings, POSSIBLE, "%s", message);

	finding_blame(finding);
	return finding;
}

static struct finding *add_blind_spot(const struct facts *facts, struct findings *findings,
				      enum blind_spot_kind kind, const char *message)
{
	const struct blind_spot *spot = facts_blind_spot(facts, BIT(kind));
	struct finding *finding = spot ? add_candidate(facts, findings, message) : NULL;

	if (finding)
		finding_evidence(finding, spot->offset, "%s", spot->clause);
	return finding;
}

static void check_delay(const struct facts *facts, struct findings *findings)
{
	const struct typed_option *delay = command_line_find(&facts->command_line, "delay");

	/* A short delay costs few of a long run's samples, but may cost all of a filtered trace. */
	if (!facts->filters->list.count && !facts_may_have_stayed_off(facts))
		return;

	struct finding *finding = add_blind_spot(facts, findings, BLIND_DELAY,
						 "the events may have been off while the code ran");

	if (finding && delay && delay->value && delay->value[0] == '-')
		finding_advice(finding, "Drop -D -1, which starts with the events off, or send "
					"'enable' through --control.");
}

static void check_cpus(const struct facts *facts, struct findings *findings)
{
	struct finding *finding = add_blind_spot(facts, findings, BLIND_SOME_CPUS,
						 "the workload may have run on other CPUs");

	if (finding && !facts->trace_event && facts_one_core_type(facts))
		finding_advice(finding, "Add the event of each other type of core, or pin the "
					"workload to this type with taskset.");
}

static void check_cgroups(const struct facts *facts, struct findings *findings)
{
	add_blind_spot(facts, findings, BLIND_SOME_CGROUPS,
		       "the workload may have run in another cgroup");
}

/* The observed thread that used the most CPU time, among those that were recorded or were not. */
static const struct observed_thread *busiest_thread(const struct facts *facts, bool recorded)
{
	const struct observed_thread *busiest = NULL;

	vector_for_each(thread, &facts_observations(facts)->threads)
		if (thread->recorded == recorded &&
		    thread->cpu_time > (busiest ? busiest->cpu_time : 0))
			busiest = thread;
	return busiest;
}

static void check_threads(const struct facts *facts, struct findings *findings)
{
	const struct observed_thread *worker =
		busiest_thread(facts, true) ? NULL : busiest_thread(facts, false);
	struct finding *finding =
		add_blind_spot(facts, findings, BLIND_SOME_THREADS,
			       worker ? "the work was done by another thread"
				      : "the work may have been done by another thread");

	if (!finding || !worker)
		return;
	finding->certainty = LIKELY;
	finding_evidence(finding, facts_observations(facts)->offset,
			 "the recorded threads used no CPU time, and thread %" PRId32
			 " of the same process used %s",
			 worker->tid, counted(findings, worker->cpu_time / 1000000, "millisecond"));
	finding_advice(finding,
		       "Record the whole process with -p, or that thread with -t %" PRId32 ".",
		       worker->tid);
}

static void check_other_files(const struct facts *facts, struct findings *findings)
{
	add_blind_spot(facts, findings, BLIND_OTHER_FILES,
		       "this file holds only one part of the run");
}

static void check_asleep(const struct facts *facts, struct findings *findings)
{
	if (!facts_are_attached(facts) || facts->workload.ran)
		return;

	struct finding *finding =
		add_candidate(facts, findings, "the attached task may have slept throughout");

	if (!finding)
		return;
	finding_evidence(finding, facts->command_line.offset,
			 "%s attached to a running task, and no record shows it on a CPU",
			 recorder_name(finding->recorder));
	if (facts_observations(facts)->threads.count && !busiest_thread(facts, true) &&
	    !busiest_thread(facts, false)) {
		finding->certainty = LIKELY;
		finding->message = "the attached task slept throughout";
		finding_evidence(finding, facts_observations(facts)->offset,
				 "no thread of its process used any CPU time");
	}
}

static void check_daemon(const struct facts *facts, struct findings *findings)
{
	const struct task *outliving_child = facts->workload.outliving_child;
	struct finding *finding =
		outliving_child
			? add_candidate(facts, findings,
					"the work may have been done after the recording ended")
			: NULL;

	if (finding)
		finding_evidence(finding, outliving_child->forks.offset,
				 "the recording ended with the command, but its child %" PRId32
				 " kept running",
				 outliving_child->pid);
}

static void check_sample_filter(const struct facts *facts, struct findings *findings)
{
	struct finding *finding =
		facts_lack_samples(facts) && facts_sample_filter(facts)
			? add_candidate(facts, findings,
					"the filter may have discarded every sample")
			: NULL;

	if (finding)
		finding_evidence(finding, facts->command_line.offset,
				 "the command line filters the samples");
}

static const struct rule events_delayed_rule = {
	.id = "events-delayed",
	.stage = STAGE_EVENT,
	.check = check_delay,
	.title = "the events were off for part of the run",
	.cause = "With -D the events start late. With -D -1 or --control they are on only after a "
		 "control command enables them. Code that runs while they are off is not recorded.",
	.recognised = "The trace is empty or there are no samples, and the command line or the "
		      "events show a delay. The file cannot show that this is what happened, so it "
		      "is always a candidate and never the cause.",
	.look_alikes = "Code that did not run at all leaves the same file.",
	.fix = "Drop -D, or make the delay shorter than the run. With --control, send 'enable' "
	       "before the code runs.",
	.advice = ADVICE(
		{ "Drop --delay, or make the delay shorter than the run.", .when = BY_SIMPLEPERF },
		{ "Drop -D, or make the delay shorter than the run.", .when = BY_PERF,
		  .option = "delay" },
		{ "Send 'enable' through --control before the code runs.", .when = BY_PERF,
		  .option = "control" }),
};

static const struct rule cpus_left_out_rule = {
	.id = "cpus-left-out",
	.stage = STAGE_EVENT,
	.check = check_cpus,
	.title = "only some CPUs were recorded",
	.cause = "With -C, or with the event of one type of core, work on other CPUs is not "
		 "recorded.",
	.recognised = "The trace is empty or there are no samples, and the events cover only some "
		      "CPUs. The file cannot show that this is what happened, so it is always a "
		      "candidate and never the cause.",
	.look_alikes = "Code that did not run at all leaves the same file.",
	.fix = "Drop -C, or pin the workload to those CPUs with taskset.",
	.advice = ADVICE({ "Drop --cpu, or pin the workload to those CPUs with taskset.",
			   .when = BY_SIMPLEPERF }),
};

static const struct rule cgroups_left_out_rule = {
	.id = "cgroups-left-out",
	.stage = STAGE_EVENT,
	.check = check_cgroups,
	.title = "only some cgroups were recorded",
	.cause = "With -G, the events are on only while a task of those cgroups runs.",
	.recognised = "The trace is empty or there are no samples, and the command line has -G. "
		      "The file cannot show that this is what happened, so it is always a "
		      "candidate and never the cause.",
	.look_alikes = "A cgroup whose tasks all slept leaves the same file.",
	.fix = "Give -G the cgroup that /proc/PID/cgroup shows for the workload, or drop it.",
};

static const struct rule threads_left_out_rule = {
	.id = "threads-left-out",
	.stage = STAGE_EVENT,
	.check = check_threads,
	.title = "only some threads were recorded",
	.cause = "With -t, the other threads of the process are not recorded. A program's first "
		 "thread often only waits for them.",
	.recognised = "The trace is empty or there are no samples, and the command line has -t. "
		      "This is the likely cause if ptinspect record saw that only other threads "
		      "used CPU time. Otherwise it is a candidate.",
	.look_alikes = "In children-not-traced the missing threads started during the recording.",
	.fix = "Give the process with -p, in place of -t.",
};

static const struct rule other_part_rule = {
	.id = "other-part",
	.stage = STAGE_EVENT,
	.check = check_other_files,
	.title = "the code may be in another file of the same run",
	.cause = "--switch-output spreads one run over several files.",
	.recognised = "The trace is empty or there are no samples, and the file is one of several "
		      "from --switch-output. The file cannot show that this is what happened, so "
		      "it is always a candidate and never the cause.",
	.look_alikes = "If all of the files are empty, the cause is something else.",
	.fix = "Look in the other files that --switch-output wrote.",
};

static const struct rule task_asleep_rule = {
	.id = "task-asleep",
	.stage = STAGE_WORKLOAD,
	.check = check_asleep,
	.title = "the attached task did not run",
	.cause = "A task is traced and sampled only while it is on a CPU.",
	.recognised = "The recorder attached to a running task, nothing was recorded, and no "
		      "record shows that the task ran. This is the likely cause if ptinspect "
		      "record saw that the task used no CPU time. Otherwise it is a candidate.",
	.look_alikes = "In workload-idle the recorder started the idle command itself.",
	.fix = "Make the task do some work while it is recorded. If it only waits for a child that "
	       "was already running, attach to that child.",
};

static const struct rule workload_daemonized_rule = {
	.id = "workload-daemonized",
	.stage = STAGE_CODE,
	.check = check_daemon,
	.title = "the workload went on in the background",
	.cause = "The recorder stops when the command that it started exits. A program that turns "
		 "into a daemon does its work after that.",
	.recognised = "The trace is empty or there are no samples, the command exited, and one of "
		      "its children kept running. The file cannot show that this is what happened, "
		      "so it is always a candidate and never the cause.",
	.look_alikes = "The child that kept running may not be the one that does the work.",
	.fix = "Keep the program in the foreground, or attach to the child with -p.",
};

static const struct rule samples_filtered_out_rule = {
	.id = "samples-filtered-out",
	.stage = STAGE_SAVED,
	.check = check_sample_filter,
	.title = "a filter may have discarded every sample",
	.cause = "A filter on a sampling event drops samples without counting them.",
	.recognised =
		"There are no samples, and the command line filters them. The file cannot show "
		"that this is what happened, so it is always a candidate and never the cause.",
	.look_alikes = "An event that never occurred leaves the same file.",
	.fix = "Try without --filter.",
	.advice = ADVICE({ "Try without the options that include or exclude tasks.",
			   .when = BY_SIMPLEPERF }),
};

const struct rule_group missed_run_rules = {
	.title = "How the events can miss the run",
	.rules = RULES(&task_asleep_rule, &events_delayed_rule, &cpus_left_out_rule,
		       &cgroups_left_out_rule, &threads_left_out_rule, &other_part_rule,
		       &workload_daemonized_rule, &samples_filtered_out_rule),
};
