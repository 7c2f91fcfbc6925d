/*
 * Did the workload run where the events could see it? If not, there are neither samples nor trace.
 */
#include <inttypes.h>

#include "report/facts/facts.h"
#include "report/facts/workload_fault.h"
#include "report/rules/rule.h"

/* What shells, launchers and the dynamic loader exit with when they cannot start a program. */
#define STATUS_NOT_EXECUTABLE 126
#define STATUS_NOT_FOUND 127

static bool says_not_started(const struct observations *observations)
{
	return observations->ending == ENDING_EXITED &&
	       (observations->code == STATUS_NOT_EXECUTABLE ||
		observations->code == STATUS_NOT_FOUND);
}

static void check_exec(const struct facts *facts, struct findings *findings)
{
	const struct workload *workload = &facts->workload;
	const struct command_line *line = &facts->command_line;
	bool unfinished = facts->recording->damage.kinds[DAMAGE_UNFINISHED].count;
	struct finding *finding;

	if (!workload_fault(facts))
		return;
	if (workload->outcome == WORKLOAD_GONE) {
		finding = finding_add(findings, LIKELY,
				      "the task to attach to exited while perf was starting");
		finding_evidence(finding, NO_OFFSET,
				 "there is no record of any task, and no FINISHED_INIT");
		finding_advice(finding, "Attach to a task that lives longer, or give its command "
					"to perf record to start.");
	} else if (workload->outcome == WORKLOAD_NEVER_EXECUTED) {
		finding = finding_add(
			findings, LIKELY, "the workload%s%s could not be started",
			line->workload.count ? " " : "",
			line->workload.count ? quote_path(findings, line->workload.items[0]) : "");
		finding_evidence(finding, workload->offset, "%s",
				 facts_are_cpu_wide(facts)
					 ? "perf's child process exited without calling exec"
					 : "the events start at an exec, but no exec and no "
					   "mapping was recorded");
	} else if (workload->outcome == WORKLOAD_NOT_LAUNCHED) {
		finding = finding_add(findings, LIKELY, "%s ran, but did not start its command",
				      quote_name(findings, workload->name));
		finding_evidence(finding, NO_OFFSET, "no later exec was recorded");
		if (!facts->setup.line)
			finding_lower_certainty(
				finding,
				&(struct blind_spot){
					"the file does not say whether it was given a command",
					NO_OFFSET });
	} else if (workload->outcome == WORKLOAD_BARE_SHELL) {
		finding =
			finding_add(findings, POSSIBLE, "%s started no program, and exited at once",
				    quote_name(findings, workload->name));
		finding_evidence(finding, NO_OFFSET,
				 "no later exec was recorded, so its command was not found, could "
				 "not be run, or is built into the shell");
	} else if (workload->outcome == WORKLOAD_NOT_LOADED) {
		finding = finding_add(
			findings, LIKELY,
			"%s exited in the dynamic loader, which suggests that a library is missing",
			quote_name(findings, workload->name));
		finding_evidence(
			finding, workload->offset,
			"the loader was mapped, but no library was mapped after it, not even libc");
		finding_advice(finding,
			       "Run the command by itself, as the same user and in the same "
			       "container: the loader names the library that it cannot find.");
	} else {
		return;
	}
	finding_lower_certainty(finding, facts_blind_spot(facts, BIT(BLIND_LOST_RECORDS)));
	if (says_not_started(facts_observations(facts))) {
		finding->certainty = PROVEN;
		finding_evidence(finding, facts_observations(facts)->offset,
				 "the command exited with status %" PRIu32
				 ", which says that a program could not be started",
				 facts_observations(facts)->code);
	}
	if (unfinished && workload->outcome == WORKLOAD_NEVER_EXECUTED) {
		finding->certainty = POSSIBLE;
		finding_evidence(finding, NO_OFFSET,
				 "the file is unfinished, which fits a failed exec, but also fits "
				 "a perf that was killed before it saved anything");
	}
	finding_blame(finding);
}

/* These have the same numbers on x86 and on Arm. */
static const char *signal_words(struct findings *findings, uint32_t signal)
{
	static const char *const names[] = {
		[1] = "HUP",   [2] = "INT",   [3] = "QUIT",  [4] = "ILL",
		[5] = "TRAP",  [6] = "ABRT",  [7] = "BUS",   [8] = "FPE",
		[9] = "KILL",  [11] = "SEGV", [13] = "PIPE", [14] = "ALRM",
		[15] = "TERM", [24] = "XCPU", [25] = "XFSZ", [31] = "SYS",
	};

	if (signal < ARRAY_SIZE(names) && names[signal])
		return arena_format(&findings->arena, "SIG%s", names[signal]);
	return arena_format(&findings->arena, "signal %" PRIu32, signal);
}

static void check_failed(const struct facts *facts, struct findings *findings)
{
	const struct observations *observations = facts_observations(facts);
	const struct command_line *line = &facts->command_line;
	bool was_killed = observations->ending == ENDING_KILLED;

	if (!was_killed && !(observations->ending == ENDING_EXITED && observations->code))
		return;

	const char *name = line->workload.count ? quote_path(findings, line->workload.items[0])
						: "the command";
	const char *ending = was_killed
				     ? arena_format(&findings->arena, "was killed by %s",
						    signal_words(findings, observations->code))
				     : arena_format(&findings->arena, "exited with status %" PRIu32,
						    observations->code);
	enum stage_state code = facts->chain.stages[STAGE_CODE].state;
	bool may_be_cause =
		facts->verdict == VERDICT_EMPTY && (code == STAGE_FAILED || code == STAGE_UNKNOWN);
	/* Many programs exit with 1 after all their work, so a status alone is no evidence. */
	bool is_cause = code == STAGE_FAILED && (was_killed || says_not_started(observations));
	struct finding *finding =
		may_be_cause ? finding_add(findings, is_cause ? LIKELY : POSSIBLE,
					   "%s %s, %sbefore it reached the filter's range", name,
					   ending, is_cause ? "" : "perhaps ")
			     : finding_add(findings, PROVEN, "%s %s", name, ending);

	finding_evidence(finding, observations->offset, "ptinspect record saved its wait status");
	if (code == STAGE_FAILED)
		finding_evidence(finding, NO_OFFSET, "%s", facts->chain.stages[STAGE_CODE].text);
	if (may_be_cause) {
		finding_advice(finding, "Fix the command first. To see where it failed, record it "
					"with no filter, and list its last calls:");
		finding_command(finding, "ptinspect record --for crash -- COMMAND");
		finding_command(finding, "ptinspect flow --last 10");
		finding_blame(finding);
	} else if (facts->classes[CLASS_FLOW]) {
		finding_advice(finding, "To see what it did last:");
		finding_command(finding, "ptinspect flow --last 10 %s",
				quote_path(findings, facts->path));
	}
}

static void check_privileged(const struct facts *facts, struct findings *findings)
{
	const struct workload *workload = &facts->workload;

	if (workload->outcome != WORKLOAD_PRIVILEGED)
		return;

	bool is_wanted = workload_is_wanted(facts);
	const char *name = quote_name(findings, workload->name);

	if (!is_wanted && !facts_lack_samples(facts))
		return;

	bool is_lacking = facts->verdict == VERDICT_EMPTY || facts_lack_samples(facts);
	/* Text output shows only the message of a note, so the message must say what to do. */
	const char *hint = findings->recorder.traits & AS_ROOT
				   ? "; to follow it, attach to it once it has started"
				   : "; to follow it, record as root";
	struct finding *finding = finding_add(
		findings, is_wanted ? LIKELY : POSSIBLE,
		"the kernel stopped recording at the exec of %s, which gains privileges%s", name,
		is_lacking ? "" : hint);

	finding_evidence(finding, workload->offset,
			 "its exec is followed by an EXIT record, and by no mapping");
	finding_evidence(finding, NO_OFFSET,
			 "the kernel closes a task's events when it runs a program that is "
			 "set-user-ID or set-group-ID, has file capabilities or is unreadable");
	finding_lower_certainty(finding, facts_blind_spot(facts, HIDES_RECORDS));
	if (is_lacking)
		finding_blame(finding);
	else
		finding->severity = SEVERITY_NOTE;
}

static void report_waiting(const struct facts *facts, struct findings *findings)
{
	const struct event *clock = facts_idle_clock(facts);
	const char *name = quote_name(findings, facts->workload.name);
	struct finding *finding =
		finding_add(findings, LIKELY, "%s waited for nearly all of the run", name);

	finding_evidence(finding, clock->offset, "%s takes a sample after every %s of CPU time",
			 quote_terms(findings, clock->name),
			 counted(findings, event_fixed_period(clock), "nanosecond"));
	finding_evidence(finding, NO_OFFSET, "the records span %s",
			 counted(findings, facts_time_span(facts), "nanosecond"));
	if (facts->workload.client)
		finding_advice(finding,
			       "%s only asks a server to do the work. Record the server, with -p "
			       "PID or -a.",
			       name);
	else
		finding_advice(finding,
			       "A task is sampled only while it runs. Give it some work, or record "
			       "the process that it waits for, with -p PID or -a.");
	finding_blame(finding);
}

static void check_idle(const struct facts *facts, struct findings *findings)
{
	const struct workload *workload = &facts->workload;

	if (workload->outcome == WORKLOAD_WAITED)
		report_waiting(facts, findings);
	if (workload_fault(facts) != WORKLOAD_IDLE)
		return;

	bool fits_best = facts_lack_samples(facts) ? !facts_short_period_event(facts)
						   : filters_name_other_files(facts);
	struct finding *finding = finding_add(findings, fits_best ? LIKELY : POSSIBLE,
					      "only %s was recorded, and it does almost no work",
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
	.cause = "The command was not found or could not be run. The events are enabled at its "
		 "exec, so they never started. Or the task to attach to exited while perf was "
		 "starting. In these cases perf gives up, and may leave the file unfinished. It is "
		 "also possible that a launcher, a shell or the dynamic loader ran, but could not "
		 "start the program.",
	.recognised = "There are four signs. An event has enable_on_exec, but no exec and no user "
		      "mapping was recorded. The file is unfinished, and has no task and no "
		      "FINISHED_INIT record. The last exec is that of a launcher such as env, "
		      "taskset or timeout. Or the program exits after mapping the dynamic loader "
		      "and no other library. A shell that exits at once is only a candidate. The "
		      "finding is proven if ptinspect record saw the exit status 126 or 127.",
	.perf_messages = MESSAGES("Workload failed"),
	.look_alikes = "A perf that is killed before it has saved anything leaves the same "
		       "unfinished file, so in an unfinished file a missing exec is only a "
		       "candidate. In privileged-exec the exec is recorded. A program that needs "
		       "no library also maps only the loader.",
	.fix = "Run the command by itself, as the same user and in the same directory: check its "
	       "path, its execute permission and its interpreter.",
};

static const struct rule workload_failed_rule = {
	.id = "workload-failed",
	.stage = STAGE_CODE,
	.severity = SEVERITY_NOTE,
	.check = check_failed,
	.explains_counts = true,
	.title = "the workload crashed or exited with an error",
	.cause = "The recorded command was killed by a signal, or exited with a status other than "
		 "0. Its trace can still be good, but it may have ended before the code of "
		 "interest.",
	.recognised = "Only a file from ptinspect record says how the command ended. The finding "
		      "is a note, unless a filtered trace is empty. In that case it is a "
		      "candidate. It becomes the likely cause if every other stage passed, and the "
		      "command was killed by a signal or exited with status 126 or 127. A "
		      "recording that the user interrupted does not get this finding.",
	.look_alikes = "Programs such as grep and diff can exit with 1 even when nothing went "
		       "wrong. In exec-failed the program never started.",
	.fix = "If the command was meant to succeed, run it by itself and fix it first.",
};

static const struct rule privileged_exec_rule = {
	.id = "privileged-exec",
	.stage = STAGE_WORKLOAD,
	.severity = SEVERITY_WARNING,
	.check = check_privileged,
	.explains_counts = true,
	.title = "recording stopped at a privileged program",
	.cause = "An exec can change a task's user, group or capabilities, as the exec of sudo "
		 "does. The kernel then closes the task's events, so that they cannot leak "
		 "privileged data. The program keeps running without being recorded, and no error "
		 "is shown.",
	.recognised = "A process has an exec and an EXIT record, and maps nothing after that exec. "
		      "The finding is only a note if the recording has other samples or trace.",
	.look_alikes = "A program that the kernel kills during its exec leaves the same records.",
	.fix = "Run the recorder itself as root, with no sudo in the workload. If the program "
	       "changes to another user or group, attach to it as root once it has started.",
	.advice = ADVICE({ "The kernel does this even for root if the program changes to another "
			   "user or group. Start the program first, and attach to it with -p.",
			   .when = AS_ROOT }),
};

static const struct rule workload_idle_rule = {
	.id = "workload-idle",
	.stage = STAGE_WORKLOAD,
	.severity = SEVERITY_WARNING,
	.check = check_idle,
	.title = "only an idle command was recorded",
	.cause = "People often give a command such as sleep to set the length of a recording. That "
		 "works only if -a, -C, -p or -t says what to record. Without one of these "
		 "options, perf records only sleep itself.",
	.recognised = "There are no samples or no trace, and the events follow a command such as "
		      "sleep or true, which may have been started through a shell, timeout or "
		      "busybox. For any other command, the sign is that a clock event took no "
		      "sample, although the run lasted for many of its periods.",
	.look_alikes = "Even sleep gets a few samples of the cycles event, so if there are none, "
		       "see pmu-not-sampling. If a filter names the code of sleep itself, "
		       "ptinspect assumes that this was intended.",
	.fix = "Say what to record: -p PID for a running process, -a for the whole machine, or "
	       "the real command. Running for longer does not help.",
	.advice = ADVICE({ "Say what to record: -p PID for a running process, or the real command. "
			   "Running for longer does not help.",
			   .when = FILTERED }),
};

const struct rule_group workload_rules = {
	.title = "The workload",
	.rules = RULES(&exec_failed_rule, &workload_failed_rule, &privileged_exec_rule,
		       &workload_idle_rule),
};
