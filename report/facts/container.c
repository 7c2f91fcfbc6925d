#include "report/facts/container.h"

#include <inttypes.h>

#include "report/facts/facts.h"

#define HEX_DIGITS "0123456789abcdef"

/* On a host, kernel threads have taken the pids below this before any shell runs. */
#define LOW_PID 64

struct slice container_id_in_cgroup(const char *path)
{
	struct slice id = { "", 0 };

	/*
	 * Containers can nest, so the last ID is used. conmon is Podman's monitor, which stays
	 * outside.
	 */
	for (const char *run = path; *(run += strcspn(run, HEX_DIGITS));) {
		size_t length = strspn(run, HEX_DIGITS);
		bool delimited = run > path && strchr("/-:", run[-1]) && strchr("/.", run[length]);
		bool is_monitor = run - path >= 7 && string_starts_with(run - 7, "conmon-");

		if (length == CONTAINER_ID_LENGTH && delimited && !is_monitor)
			id = (struct slice){ run, length };
		run += length;
	}
	return id;
}

static void add_evidence(struct container *container, enum container_likelihood likelihood,
			 uint64_t offset, const char *text)
{
	*vector_push(&container->signs) = (struct container_sign){ text, offset };
	if (likelihood == CONTAINER_POSSIBLE && container->likelihood == CONTAINER_POSSIBLE)
		likelihood = CONTAINER_LIKELY;
	if (likelihood > container->likelihood)
		container->likelihood = likelihood;
}

/* Returns true if the records show all work in the root PID namespace, which overrides any hint. */
static bool read_namespaces(struct container *container, struct facts *facts)
{
	const struct task *inside = NULL;
	size_t inside_count = 0;
	size_t outside_count = 0;

	vector_for_each(each, &facts->sideband.tasks) {
		const struct task *task = *each;

		if (task->pid_namespace == ROOT_PID_NAMESPACE) {
			outside_count++;
		} else if (task->pid_namespace) {
			inside = inside ?: task;
			inside_count++;
		}
	}
	if (inside)
		add_evidence(
			container, CONTAINER_PROVEN, inside->namespaces_offset,
			arena_format(&facts->arena,
				     "%s ran in a PID namespace other than the root (0x%" PRIx64
				     ")",
				     outside_count ? arena_format(&facts->arena, "%zu of %zu tasks",
								  inside_count,
								  inside_count + outside_count)
						   : "the recorded work",
				     inside->pid_namespace));
	return outside_count && !inside;
}

static void read_pids(struct container *container, struct facts *facts)
{
	const struct task *started = NULL;

	vector_for_each(task, &facts->sideband.tasks)
		if (!started && (*task)->execs.count)
			started = *task;
	if (!started || started->pid <= 0 || facts->setup.target != TARGET_COMMAND)
		return;
	if (started->pid < LOW_PID)
		add_evidence(container, CONTAINER_POSSIBLE, started->execs.offset,
			     arena_format(&facts->arena, "the workload's pid is only %" PRId32,
					  started->pid));
	if (started->parent_pid == 1 && started->exits.count)
		add_evidence(container, CONTAINER_POSSIBLE, started->exits.offset,
			     "the workload's parent has pid 1");
}

void container_init(struct container *container, struct facts *facts)
{
	const struct record_stats *stats = &facts->stats;
	const char *hostname = facts->hostname ?: "";

	*container = (struct container){ 0 };
	if (read_namespaces(container, facts))
		return;
	if (stats->foreign_tasks.count)
		add_evidence(container, CONTAINER_PROVEN, stats->foreign_tasks.offset,
			     "perf ran in a PID namespace: tasks outside it appear as pid 0");
	else if (facts_observations(facts)->privileges.in_pid_namespace)
		add_evidence(container, CONTAINER_PROVEN, facts_observations(facts)->offset,
			     "ptinspect record ran in a PID namespace other than the root");
	if (strlen(hostname) == SHORT_ID_LENGTH && strspn(hostname, HEX_DIGITS) == SHORT_ID_LENGTH)
		add_evidence(container, CONTAINER_LIKELY,
			     facts_feature_offset(facts, FEATURE_HOSTNAME),
			     arena_format(&facts->arena, "the hostname %s looks like a container's",
					  private_mark(&facts->arena, PRIVATE_HOST, QUOTE_ALWAYS,
						       hostname)));
	read_pids(container, facts);
}

void container_deinit(struct container *container)
{
	vector_deinit(&container->signs);
}
