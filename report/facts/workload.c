#include "report/facts/workload.h"

#include <fnmatch.h>

#include "report/facts/facts.h"
#include "report/facts/filter_paths.h"
#include "report/facts/shrunk.h"

#define MAX_LAUNCHER_WORDS 32

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

#define comms_for_each(event, sideband) \
	vector_for_each(event, &(sideband)->task_events) \
		if ((event)->type == RECORD_COMM)

/* There can be millions of names, so the first letter is tried first. */
static bool matches(const char *name, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if ((**patterns == *name || **patterns == '*') && fnmatch(*patterns, name, 0) == 0)
			return true;
	return false;
}

static bool has_user_mappings(const struct sideband *sideband)
{
	code_mappings_for_each(mapping, sideband)
		if (!mapping->segment->kernel)
			return true;
	return false;
}

/* Whether the events follow nothing but a command that the recorder itself started. */
static bool follows_a_command(const struct facts *facts)
{
	return facts->setup.target == TARGET_COMMAND &&
	       events_any_flag(&facts->recording->events, ATTR_ENABLE_ON_EXEC);
}

/* Damage other than an unfinished header may hide the records that we look for. */
static bool shows_no_activity(const struct facts *facts)
{
	const struct recording *recording = facts->recording;
	const struct damage_list *kinds = recording->damage.kinds;

	return !kinds[DAMAGE_TRUNCATED].count && !kinds[DAMAGE_RECORD].count &&
	       !kinds[DAMAGE_LIMIT].count && !recording_count(recording, RECORD_SAMPLE) &&
	       !facts_tracer_started(facts);
}

static bool never_executed(const struct facts *facts)
{
	if (!follows_a_command(facts) || !events_any_flag(&facts->recording->events, ATTR_COMM) ||
	    !recording_count(facts->recording, RECORD_COMM) || !shows_no_activity(facts))
		return false;
	/* Until its exec, the child has a name that the recorder gave it. */
	comms_for_each(event, &facts->sideband)
		if (event->exec || !matches(event->comm, NAMES("perf*", "simpleperf")))
			return false;
	return true;
}

/* Events on whole CPUs do not wait for the exec, but they see the child exit without one. */
static bool exited_before_exec(const struct facts *facts)
{
	if (!facts_are_cpu_wide(facts) || !facts->recording->damage.kinds[DAMAGE_UNFINISHED].count)
		return false;
	comms_for_each(event, &facts->sideband) {
		const struct task *child = sideband_task(&facts->sideband, event->task.tid);

		if (string_equals(event->comm, "perf-exec") && child && child->exits.count &&
		    !child->execs.count)
			return true;
	}
	return false;
}

static bool is_gone(const struct facts *facts)
{
	const struct recording *recording = facts->recording;

	return recording->damage.kinds[DAMAGE_UNFINISHED].count && !facts->sideband.tasks.count &&
	       !events_any_flag(&recording->events, ATTR_ENABLE_ON_EXEC) &&
	       recording_count(recording, RECORD_THREAD_MAP) &&
	       !recording_count(recording, RECORD_FINISHED_INIT) && shows_no_activity(facts);
}

/*
 * Whether the process mapped anything at or after `time`. Its last mapping in the file may not be
 * its latest in time, so a search can be needed. `latest` caches the results of such searches.
 */
static bool maps_since(const struct sideband *sideband, const struct task *process, uint64_t time,
		       struct map *latest)
{
	const struct mapping *known = map_get(latest, (uint32_t)process->pid);
	const struct mapping *last = sideband_mapping(sideband, process->last_mapping);

	if (!known && last && last->time < time) {
		known = last;
		process_mappings_for_each(each, sideband, process)
			known = each->time > known->time ? each : known;
		map_set(latest, (uint32_t)process->pid, (void *)known);
	}
	return known ? known->time >= time : last != NULL;
}

/* Every exec maps code. The kernel writes an EXIT record when it closes a task's events. */
static void find_privileged_exec(const struct facts *facts, struct workload *workload)
{
	const struct sideband *sideband = &facts->sideband;
	CLEANUP(map_deinit) struct map latest = { 0 };

	if (facts_are_cpu_wide(facts) || facts_blind_spot(facts, BIT(BLIND_NO_MAPPINGS)) ||
	    damage_hides_records(&facts->recording->damage))
		return;
	comms_for_each(event, sideband) {
		const struct task *process = sideband_task(sideband, event->task.pid);

		if (!event->exec || !process || !process->exits.count ||
		    maps_since(sideband, process, event->time, &latest))
			continue;
		workload->outcome = WORKLOAD_PRIVILEGED;
		workload->name = event->comm;
		workload->offset = process->exits.offset;
		workload->is_child = process->forks.count;
		if (!workload->is_child)
			return;
	}
}

enum program_kind {
	WORKER,
	IDLER,
	LAUNCHER, /* it does nothing but start the command that it is given */
	SHELL,	  /* it may also do work of its own */
};

static const char *const idlers[] = { "sleep", "usleep", "pause", "true", "false", NULL };
static const char *const launchers[] = {
	"env",	 "nice",    "ionice",  "taskset", "time",   "timeout", "chrt",	  "numactl",
	"nohup", "setsid",  "setarch", "stdbuf",  "sudo",   "chroot",  "unshare", "nsenter",
	"flock", "prlimit", "setpriv", "runuser", "cgexec", NULL,
};
static const char *const shells[] = { "sh", "bash", "dash", "ash", "zsh", "ksh", NULL };
static const char *const multicall_programs[] = { "busybox", "toybox", NULL };

bool workload_knows_program(const char *name)
{
	return matches(name, idlers) || matches(name, launchers) || matches(name, shells) ||
	       matches(name, multicall_programs);
}

bool workload_starts_children(const char *name)
{
	return matches(name, shells) ||
	       matches(name, NAMES("time", "timeout", "sudo", "flock", "runuser", "xargs", "make",
				   "ninja", "ctest", "meson", "cargo"));
}

bool workload_is_support_file(const char *path)
{
	const char *name = path_basename(path);

	return workload_knows_program(name) || workload_is_loader(path) ||
	       matches(name, NAMES("libc.so*", "libc-2.*", "ld-musl*", "linker", "linker64",
				   "qemu-*", "valgrind*", "memcheck-*", "vgpreload_*"));
}

static enum program_kind kind_of(const char *name)
{
	if (matches(name, idlers))
		return IDLER;
	if (matches(name, launchers))
		return LAUNCHER;
	return matches(name, shells) || string_ends_with(name, ".sh") ? SHELL : WORKER;
}

/*
 * Multi-call programs such as busybox, and the loader, act as the program that their first argument
 * names.
 */
static const char *applet_of(const struct command_line *line, const char *name)
{
	if (!matches(name, multicall_programs) && !matches(name, NAMES("ld-linux*", "ld-musl*")))
		return name;
	for (size_t i = 1; i < min_u64(line->workload.count, MAX_LAUNCHER_WORDS); i++)
		if (string_starts_with(path_basename(line->workload.items[i - 1]), name))
			return path_basename(line->workload.items[i]);
	return name;
}

/* A task that runs a script has the script's name, and maps its interpreter first. */
static const char *program_of(const struct facts *facts, const struct task_event *exec)
{
	const struct sideband *sideband = &facts->sideband;

	if (kind_of(exec->comm) == WORKER && exec->mappings_before < sideband->mappings.count) {
		const struct mapping *first = &sideband->mappings.items[exec->mappings_before];
		const char *interpreter = path_basename(first->segment->path);

		if (first->pid == exec->task.pid &&
		    (kind_of(interpreter) == SHELL || kind_of(interpreter) == LAUNCHER))
			return interpreter;
	}
	return applet_of(&facts->command_line, exec->comm);
}

/* The programs that were executed. Each name is that of the last program of its kind, or NULL. */
struct programs {
	const char *idler;
	const char *worker;
	size_t workers;
	const struct task_event *worker_exec;
	const char *last;
};

static struct programs list_programs(const struct facts *facts)
{
	struct programs programs = { 0 };

	comms_for_each(event, &facts->sideband) {
		if (!event->exec)
			continue;
		programs.last = program_of(facts, event);
		if (kind_of(programs.last) == IDLER) {
			programs.idler = programs.last;
		} else if (kind_of(programs.last) == WORKER) {
			programs.worker = programs.last;
			programs.worker_exec = event;
			programs.workers++;
		}
	}
	return programs;
}

/* Whether the recorder's own child exited. */
static bool command_ended(const struct sideband *sideband)
{
	vector_for_each(task, &sideband->tasks)
		if ((*task)->execs.count && !(*task)->forks.count && (*task)->exits.count)
			return true;
	return false;
}

static const struct task *find_outliving_child(const struct facts *facts)
{
	if (facts_blind_spot(facts, HIDES_RECORDS) || !command_ended(&facts->sideband))
		return NULL;
	vector_for_each(task, &facts->sideband.tasks)
		if ((*task)->pid == (*task)->tid && (*task)->forks.count && !(*task)->exits.count)
			return *task;
	return NULL;
}

static bool ended_at_once(const struct facts *facts)
{
	return command_ended(&facts->sideband) && facts_time_span(facts) < BRIEF_RUN;
}

/* An option, a number, a list of CPUs or a NAME=VALUE cannot be a command. */
static bool may_be_command(const char *word)
{
	return strchr(word, ' ') ||
	       (*word != '-' && !strchr(word, '=') && word[strspn(word, "0123456789,-.")]);
}

bool workload_has_inner_command(const struct command_line *line)
{
	for (size_t i = 1; i < line->workload.count; i++)
		if (may_be_command(line->workload.items[i]))
			return true;
	return false;
}

/*
 * Whether the last program was meant to start another. That is possible for a shell that exits at
 * once.
 */
static bool started_nothing(const struct facts *facts, const char *last, const char *typed)
{
	if (string_equals(last, typed) && !string_ends_with(last, ".sh") &&
	    !workload_has_inner_command(&facts->command_line))
		return false;
	return kind_of(last) == LAUNCHER || (kind_of(last) == SHELL && ended_at_once(facts));
}

bool workload_is_loader(const char *path)
{
	return matches(path_basename(path), NAMES("ld-linux*", "ld-2.*.so"));
}

/* The mapping of glibc's loader, if it is the only library that the process mapped since `exec`. */
static const struct mapping *lone_loader(const struct sideband *sideband,
					 const struct task_event *exec)
{
	const struct task *process = sideband_task(sideband, exec->task.pid);
	const struct mapping *loader = NULL;

	if (!process || !process->exits.count)
		return NULL;
	process_mappings_for_each(each, sideband, process) {
		if (each->time < exec->time || !path_is_library(each->segment->path))
			continue;
		if (!workload_is_loader(each->segment->path))
			return NULL;
		loader = each;
	}
	return loader;
}

/* A shell or a launcher that could not start its command does not exit with status 0. */
static bool ended_well(const struct facts *facts)
{
	const struct observations *observations = facts_observations(facts);

	return observations->ending == ENDING_EXITED && !observations->code;
}

/* Works out the outcome of a command that was executed. */
static void judge_programs(const struct facts *facts, struct workload *workload)
{
	const struct command_line *line = &facts->command_line;
	const char *typed =
		line->workload.count ? applet_of(line, path_basename(line->workload.items[0])) : "";
	struct programs programs = list_programs(facts);
	const struct mapping *loader =
		programs.workers == 1 ? lone_loader(&facts->sideband, programs.worker_exec) : NULL;
	bool sees_all = follows_a_command(facts) && !facts_blind_spot(facts, BIT(BLIND_NO_INHERIT));

	if (follows_a_command(facts) && programs.worker &&
	    matches(programs.worker, NAMES("docker", "docker-compose", "nerdctl", "ctr", "crictl",
					   "kubectl", "systemctl", "ssh", "adb")))
		workload->client = programs.worker;
	find_privileged_exec(facts, workload);
	if (workload->outcome == WORKLOAD_PRIVILEGED) {
		workload->is_alone =
			!workload->is_child ||
			(sees_all && programs.workers <= (programs.worker == workload->name));
		return;
	}
	workload->offset = line->offset;
	workload->outliving_child = sees_all ? find_outliving_child(facts) : NULL;
	if (follows_a_command(facts) && kind_of(typed) == IDLER)
		workload->name = typed;
	else if (sees_all && !programs.workers)
		workload->name = programs.idler;
	if (workload->name) {
		workload->outcome = WORKLOAD_IDLE;
	} else if (!sees_all || !programs.last) {
		return;
	} else if (!programs.workers && !workload->outliving_child && !ended_well(facts) &&
		   started_nothing(facts, programs.last, typed)) {
		workload->outcome = kind_of(programs.last) == SHELL ? WORKLOAD_BARE_SHELL
								    : WORKLOAD_NOT_LAUNCHED;
		workload->name = programs.last;
	} else if (loader && !facts_blind_spot(facts, HIDES_MAPPINGS) &&
		   !shrunk_without_chain(facts->recording)) {
		workload->outcome = WORKLOAD_NOT_LOADED;
		workload->name = programs.worker;
		workload->offset = loader->offset;
	} else if (facts_idle_clock(facts)) {
		workload->outcome = WORKLOAD_WAITED;
		workload->name = programs.worker ?: programs.last;
	}
}

/* The names that QEMU, Firecracker, crosvm, Cloud Hypervisor and kvmtool give to threads. */
static const char *find_monitor(const struct sideband *sideband)
{
	const char *program = NULL;

	comms_for_each(event, sideband) {
		if (matches(event->comm, NAMES("CPU */KVM", "fc_vcpu *", "crosvm_vcpu*",
					       "vcpu[0-9]*", "kvm-vcpu-*")))
			return event->comm;
		/*
		 * QEMU names its threads only on request, and uses other names when it emulates the
		 * CPU.
		 */
		if (matches(event->comm, NAMES("*/TCG")))
			return NULL;
		if (matches(event->comm, NAMES("qemu-system*", "qemu-kvm", "kvm")))
			program = event->comm;
	}
	return program;
}

static bool any_task_ran(const struct sideband *sideband)
{
	vector_for_each(task, &sideband->tasks)
		if ((*task)->ran || (*task)->execs.count || (*task)->forks.count)
			return true;
	return false;
}

struct workload workload_find(const struct facts *facts)
{
	struct workload workload = { .offset = NO_OFFSET };

	if ((facts->sideband.needs & (NEED_TASKS | NEED_MAPPINGS)) != (NEED_TASKS | NEED_MAPPINGS))
		return workload;
	workload.has_code = has_user_mappings(&facts->sideband);
	workload.ran = any_task_ran(&facts->sideband);
	workload.monitor = facts_are_cpu_wide(facts) ? NULL : find_monitor(&facts->sideband);
	if ((!workload.has_code && never_executed(facts)) || exited_before_exec(facts)) {
		workload.outcome = WORKLOAD_NEVER_EXECUTED;
		workload.offset = facts_record_offset(facts, RECORD_COMM);
	} else if (is_gone(facts)) {
		workload.outcome = WORKLOAD_GONE;
	} else {
		judge_programs(facts, &workload);
	}
	return workload;
}
