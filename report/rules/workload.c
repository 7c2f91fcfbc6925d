/*
 * Did the workload run where the events could see it? If not, there are neither samples nor trace.
 */
#include "report/facts/facts.h"
#include "report/facts/workload_fault.h"
#include "report/rules/rule.h"

static void check_exec(const struct facts *facts, struct findings *findings)
{
	const struct workload *workload = &facts->workload;
	const struct command_line *line = &facts->command_line;
	bool unfinished = facts->recording->damage.kinds[DAMAGE_UNFINISHED].count;
	struct finding *finding;

	if (!workload_fault(facts))
		return;
	if (workload->fate == WORKLOAD_GONE) {
		finding = finding_add(findings, LIKELY,
				      "the task to attach to exited while perf was starting");
		finding_evidence(finding, NO_OFFSET,
				 "there is no record of any task, and no FINISHED_INIT");
		finding_advice(finding, "Attach to a task that lives longer, or give its command "
					"to perf record to start.");
	} else if (workload->fate == WORKLOAD_NEVER_EXECUTED) {
		finding = finding_add(
			findings, LIKELY, "the workload%s%s could not be started",
			line->workload.count ? " " : "",
			line->workload.count ? quote_path(findings, line->workload.items[0]) : "");
		finding_evidence(finding, workload->offset, "%s",
				 facts_are_cpu_wide(facts) ? "perf's child exited with no exec"
							   : "the events wait for an exec, and "
							     "there is no exec and no mapping");
	} else if (workload->fate == WORKLOAD_NOT_LAUNCHED) {
		finding = finding_add(findings, LIKELY, "%s ran, but did not start its command",
				      quote_name(findings, workload->name));
		finding_evidence(finding, NO_OFFSET, "no exec follows its own");
		if (!facts->setup.line)
			finding_doubt(
				finding,
				&(struct blind_spot){
					"the file does not say whether it was given a command",
					NO_OFFSET });
	} else if (workload->fate == WORKLOAD_BARE_SHELL) {
		finding =
			finding_add(findings, POSSIBLE, "%s started no program, and exited at once",
				    quote_name(findings, workload->name));
		finding_evidence(finding, NO_OFFSET,
				 "no exec follows its own: its command was not found, could not be "
				 "run, or is built in");
	} else if (workload->fate == WORKLOAD_NOT_LOADED) {
		finding = finding_add(findings, LIKELY,
				      "%s exited in the dynamic loader, as if a library is missing",
				      quote_name(findings, workload->name));
		finding_evidence(finding, workload->offset,
				 "the loader was mapped, and no library after it, not even libc");
		finding_advice(finding,
			       "Run the command by itself, as the same user and in the same "
			       "container: the loader names the library that it cannot find.");
	} else {
		return;
	}
	finding_doubt(finding, facts_blind_spot(facts, BIT(BLIND_LOST_RECORDS)));
	if (unfinished && workload->fate == WORKLOAD_NEVER_EXECUTED) {
		finding->certainty = POSSIBLE;
		finding_evidence(finding, NO_OFFSET,
				 "perf then leaves the file unfinished, as it is here; but so does "
				 "a perf that is killed before it has saved anything");
	}
	finding_blame(finding);
}

static void check_privileged(const struct facts *facts, struct findings *findings)
{
	const struct workload *workload = &facts->workload;

	if (workload->fate != WORKLOAD_PRIVILEGED)
		return;

	bool is_wanted = workload_is_wanted(facts);
	const char *name = quote_name(findings, workload->name);

	if (!is_wanted && !facts_lack_samples(facts))
		return;

	struct finding *finding = finding_add(
		findings, is_wanted ? LIKELY : POSSIBLE,
		"the kernel stopped recording at the exec of %s, which gains privileges", name);

	finding_evidence(finding, workload->offset,
			 "its exec is followed by an EXIT record, and by no mapping");
	finding_evidence(finding, NO_OFFSET,
			 "the kernel closes a task's events when it runs a program that is "
			 "set-user-ID or set-group-ID, has file capabilities or is unreadable");
	finding_doubt(finding, facts_blind_spot(facts, HIDES_RECORDS));
	if (facts->verdict == VERDICT_EMPTY || facts_lack_samples(facts)) {
		finding_blame(finding);
		return;
	}
	finding->severity = SEVERITY_NOTE;
	finding->message =
		arena_format(finding->arena, "%s; to follow it, record as root", finding->message);
}

static void report_waiting(const struct facts *facts, struct findings *findings)
{
	const struct event *clock = facts_idle_clock(facts);
	const char *name = quote_name(findings, facts->workload.name);
	struct finding *finding =
		finding_add(findings, LIKELY, "%s waited for nearly all of the run", name);

	finding_evidence(finding, clock->offset, "%s takes a sample for each %s on a CPU",
			 quote_terms(findings, clock->name),
			 counted(findings, event_fixed_period(clock), "nanosecond"));
	finding_evidence(finding, NO_OFFSET, "the records span %s",
			 counted(findings, facts_time_span(facts), "nanosecond"));
	if (facts->workload.client)
		finding_advice(finding,
			       "%s only asks a server to do the work. Record where that runs, with "
			       "-p PID or -a.",
			       name);
	else
		finding_advice(finding, "A task is sampled only while it runs. Give it work, or "
					"record the process that it waits for, with -p PID or -a.");
	finding_blame(finding);
}

static void check_idle(const struct facts *facts, struct findings *findings)
{
	const struct workload *workload = &facts->workload;

	if (workload->fate == WORKLOAD_WAITED)
		report_waiting(facts, findings);
	if (workload_fault(facts) != WORKLOAD_IDLE)
		return;

	bool fits_best = facts_lack_samples(facts) ? !facts_prompt_event(facts)
						   : filters_name_other_files(facts);
	struct finding *finding = finding_add(findings, fits_best ? LIKELY : POSSIBLE,
					      "only %s was recorded, which does next to nothing",
					      quote_name(findings, workload->name));

	finding_evidence(finding, workload->offset,
			 "the events follow that command alone, and no other process");
	finding_blame(finding);
}

static const struct rule exec_failed_rule = {
	.id = "exec-failed",
	.stage = STAGE_WORKLOAD,
	.severity = SEVERITY_WARNING,
	.check = check_exec,
	.title = "the workload never started",
	.cause = "The command was not found or could not be run, so the events, which wait for its "
		 "exec, were never enabled. Or the task to attach to exited while perf was "
		 "starting. perf then gives up, and may leave the file unfinished. Or a launcher, "
		 "a shell or the dynamic loader ran, and could not start the program.",
	.recognised = "An event has enable_on_exec, and there is no exec and no user mapping. Or "
		      "the file is unfinished, with no task and no FINISHED_INIT. Or the last "
		      "exec is that of a program such as env, taskset or timeout. Or the program "
		      "exits with the dynamic loader mapped and no other library. A shell that "
		      "exits at once is only a candidate.",
	.perf_messages = MESSAGES("Workload failed"),
	.look_alikes = "A perf that is killed before it has saved anything leaves the same "
		       "unfinished file, so there this is only possible. In privileged-exec there "
		       "is an exec. A program that needs no library maps only the loader.",
	.fix = "Run the command by itself, as the same user and in the same directory: check its "
	       "path, its execute permission and its interpreter.",
};

static const struct rule privileged_exec_rule = {
	.id = "privileged-exec",
	.stage = STAGE_WORKLOAD,
	.severity = SEVERITY_WARNING,
	.check = check_privileged,
	.explains_counts = true,
	.title = "recording stopped at a privileged program",
	.cause = "When an exec changes a task's user, group or capabilities, as that of sudo does, "
		 "the kernel closes the task's events, so that they leak nothing. The program "
		 "runs on unrecorded, and no error is shown.",
	.recognised = "A process has an exec and an EXIT record, and maps nothing after that exec. "
		      "It is a note where the recording holds something else.",
	.look_alikes = "A program that the kernel kills during its exec leaves the same records.",
	.fix = "Run the recorder itself as root, with no sudo in the workload. If the program "
	       "changes to another user or group, attach to it as root once it has started.",
};

static const struct rule workload_idle_rule = {
	.id = "workload-idle",
	.stage = STAGE_WORKLOAD,
	.severity = SEVERITY_WARNING,
	.check = check_idle,
	.title = "only an idle command was recorded",
	.cause = "A command such as sleep sets the length of a recording only where -a, -C, -p or "
		 "-t says what to record. Without them it is itself the one thing recorded.",
	.recognised = "There are no samples or no trace, the events follow a command, and that is "
		      "sleep, true or the like, perhaps behind a shell, timeout or busybox. Or a "
		      "clock took no sample of any command in many of its periods.",
	.look_alikes = "Even sleep gets a few samples of cycles: see pmu-not-sampling. A filter "
		       "that names sleep's own code is taken at its word.",
	.fix = "Say what to record: -p PID for a running process, -a for the whole machine, or "
	       "the real command. Running for longer does not help.",
	.advice = ADVICE({ "Say what to record: -p PID for a running process, or the real command. "
			   "Running for longer does not help.",
			   .when = FILTERED }),
};

const struct rule_group workload_rules = {
	.title = "The workload",
	.rules = RULES(&exec_failed_rule, &privileged_exec_rule, &workload_idle_rule),
};
