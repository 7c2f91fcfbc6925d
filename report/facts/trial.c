#include "report/facts/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "report/facts/facts.h"
#include "report/facts/filter_bugs.h"
#include "report/symbols/sysroot.h"

#define NATIVE_BIG_ENDIAN (__BYTE_ORDER == __BIG_ENDIAN)
#define THIS_THREAD 0
#define ANY (-1) /* task or CPU */
#define BUFFER_PAGES 4
/* How often a mapping is watched again, if a context switch has made the result useless. */
#define ATTEMPTS 8

static void close_descriptor(int *descriptor)
{
	if (*descriptor >= 0)
		close(*descriptor);
}

static int open_event(const struct attr *attr, pid_t task, int cpu)
{
	CLEANUP(packer_deinit) struct packer packed = { .big_endian = NATIVE_BIG_ENDIAN };

	attr_pack(attr, attr_packed_size(attr), &packed);
	return (int)syscall(SYS_perf_event_open, packed.bytes.bytes, task, cpu, -1,
			    PERF_FLAG_FD_CLOEXEC);
}

/* ---- The event and its filters, as they were requested */

static void try_on(struct facts *facts, struct attr attr, pid_t task, int cpu)
{
	const char *filter = probe_resolved_filter(facts, &facts->arena);
	CLEANUP(close_descriptor) int event = open_event(&attr, task, cpu);

	/* perf falls back to user code in the same way. */
	if (event < 0 && (errno == EACCES || errno == EPERM) && facts->request->event.user) {
		attr.flags |= BIT(ATTR_EXCLUDE_KERNEL) | BIT(ATTR_EXCLUDE_HV);
		event = open_event(&attr, task, cpu);
	}
	facts->trial = (struct trial){ .made = true, .event_error = event < 0 ? errno : 0 };
	/* Such a file's path means nothing here, and the kernel will not be given it. */
	vector_for_each(each, &facts->filters->list)
		if (each->in_task_root)
			return;
	if (event >= 0 && filter && facts->filters->list.count &&
	    ioctl(event, PERF_EVENT_IOC_SET_FILTER, filter) != 0)
		facts->trial.filter_error = errno;
}

/* The kernel gives these errors for a CPU that is offline, or that the PMU does not cover. */
static bool cpu_has_no_pmu(int error)
{
	return error == ENODEV || error == ENOENT;
}

static void try_event(struct facts *facts)
{
	const struct probe_request *request = facts->request;
	struct attr attr;

	if (!probe_event_attr(&request->event, facts->machine, !probe_traces_itself(request), &attr,
			      &facts->arena))
		return;
	attr.flags |= BIT(ATTR_DISABLED);
	if (!request->cpu_wide) {
		try_on(facts, attr,
		       probe_attaches(request) ? (pid_t)strtol(request->task, NULL, 10)
					       : THIS_THREAD,
		       ANY);
		return;
	}
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		try_on(facts, attr, ANY, cpu);
		if (!cpu_has_no_pmu(facts->trial.event_error))
			break;
	}
}

/* ---- Whether a filter binds */

/* What an event on this thread recorded while the thread mapped a file. */
struct observation {
	bool mapped;	/* there is an MMAP2 record. If not, the rest is unknown */
	bool switched;	/* the thread lost its CPU before that record */
	bool restarted; /* an AUX record came just before it */
	dev_t device;
};

static struct observation read_ring(struct cursor records)
{
	struct observation seen = { 0 };

	while (records.left && !seen.mapped) {
		uint32_t type = cursor_u32(&records);

		cursor_skip(&records, sizeof(uint16_t));

		uint16_t size = cursor_u16(&records);
		struct cursor body = cursor_take(&records, size - sizeof(struct perf_event_header));

		if (type == RECORD_MMAP2) {
			/* The task, address, length and file offset come first. */
			cursor_skip(&body, 4 * sizeof(uint64_t));

			uint32_t major = cursor_u32(&body), minor = cursor_u32(&body);

			seen.device = makedev(major, minor);
			seen.mapped = cursor_ok(&body);
		} else {
			seen.switched |= type == RECORD_SWITCH;
			seen.restarted = type == RECORD_AUX;
		}
	}
	return seen;
}

struct region {
	void *start;
	size_t size;
};

/* Its `start` is NULL if the mapping failed. */
static struct region region_map(int file, size_t offset, size_t size, int protection, int flags)
{
	void *start = mmap(NULL, size, protection, flags, file, (off_t)offset);

	return (struct region){ start == MAP_FAILED ? NULL : start, size };
}

static void region_unmap(struct region *region)
{
	if (region->start)
		munmap(region->start, region->size);
}

/* Maps `file` under an event. With a `filtered` path, the event traces with a filter on that. */
static struct observation observe(struct attr attr, const char *filtered, int file,
				  struct arena *arena)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), size = BUFFER_PAGES * page;

	attr.flags = BIT(ATTR_DISABLED) | BIT(ATTR_EXCLUDE_KERNEL) | BIT(ATTR_EXCLUDE_HV) |
		     BIT(ATTR_MMAP) | BIT(ATTR_MMAP2) | BIT(ATTR_CONTEXT_SWITCH);

	CLEANUP(close_descriptor) int event = open_event(&attr, THIS_THREAD, ANY);
	CLEANUP(region_unmap)
	struct region ring = region_map(event, 0, page + size, PROT_READ | PROT_WRITE, MAP_SHARED);
	CLEANUP(region_unmap) struct region aux = { 0 };
	struct perf_event_mmap_page *control = ring.start;

	if (!control)
		return (struct observation){ 0 };
	if (filtered) {
		control->aux_offset = ring.size;
		control->aux_size = size;
		aux = region_map(event, ring.size, size, PROT_READ | PROT_WRITE, MAP_SHARED);
		if (!aux.start ||
		    ioctl(event, PERF_EVENT_IOC_SET_FILTER,
			  filter_format(arena, ACTION_FILTER, 0, page, filtered)) != 0)
			return (struct observation){ 0 };
	}
	ioctl(event, PERF_EVENT_IOC_ENABLE, 0);

	CLEANUP(region_unmap)
	struct region code UNUSED = region_map(file, 0, page, PROT_READ | PROT_EXEC, MAP_PRIVATE);

	ioctl(event, PERF_EVENT_IOC_DISABLE, 0);
	return read_ring(cursor_over((const char *)ring.start + page,
				     min_u64(control->data_head, size), 0, NATIVE_BIG_ENDIAN));
}

/*
 * The kernel restarts the tracer for a mapping that a filter matches (see restarts.h). That leaves
 * an AUX record only if the tracer has bytes to announce, and just after a context switch it has
 * none.
 */
static enum restart watch_for_restart(struct facts *facts, const char *filtered, int file)
{
	struct attr attr = { .type = (uint32_t)facts->machine->pmu.type.value };

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		struct observation seen = observe(attr, filtered, file, &facts->arena);

		if (!seen.mapped)
			break;
		if (!seen.switched)
			return seen.restarted ? RESTART_SEEN : RESTART_MISSING;
	}
	return RESTART_UNKNOWN;
}

/* Whether this tracer marks the mapping of a file that must match, and of no other. */
static bool restarts_can_be_trusted(struct facts *facts)
{
	CLEANUP(close_descriptor) int matching = memfd_create("matching", MFD_CLOEXEC);
	CLEANUP(close_descriptor) int other = memfd_create("other", MFD_CLOEXEC);
	const char *path = arena_format(&facts->arena, "/proc/self/fd/%d", matching);

	return facts->machine->pmu.ranges.value &&
	       watch_for_restart(facts, path, matching) == RESTART_SEEN &&
	       watch_for_restart(facts, path, other) == RESTART_MISSING;
}

static void conclude(struct facts *facts, struct filter *filter, bool binds, bool is_proof,
		     const char *evidence)
{
	/*
	 * A running task may have another file by this name, and the trial says nothing about that
	 * file.
	 */
	if (binds && probe_attaches(facts->request) &&
	    (filter->not_in_task || !facts->request->lists_mappings))
		return;
	filter->attachment = (struct attachment){ binds ? ATTACHMENT_BOUND : ATTACHMENT_FAILED,
						  evidence, NO_OFFSET };
	filter->attachment_is_proven = is_proof;
}

static bool try_by_restart(struct facts *facts, struct filter *filter, int file)
{
	enum restart restart = watch_for_restart(facts, filter->path, file);

	if (restart == RESTART_SEEN)
		conclude(facts, filter, true, true,
			 "in a trial, the kernel bound a filter to a mapping of this file");
	else if (restart == RESTART_MISSING)
		conclude(facts, filter, false, true,
			 "in a trial, the kernel bound a filter to a file in memory, but not to a "
			 "mapping of this file");
	return restart != RESTART_UNKNOWN;
}

/*
 * This needs no trace PMU. The series that made filters match on overlayfs also made MMAP2 records
 * give the overlay's device. That was a commit of its own, so the device is a strong sign, but not
 * a proof.
 */
static void try_by_device(struct facts *facts, struct filter *filter, int file)
{
	struct attr dummy = { .type = PMU_SOFTWARE, .config = SOFTWARE_DUMMY };
	struct mount mount = machine_mount(facts->machine, filter->path, &facts->arena);

	if (!string_equals(mount.type, FILESYSTEM_OVERLAY))
		return;

	struct observation seen = observe(dummy, NULL, file, &facts->arena);

	if (seen.mapped && seen.device == mount.device)
		conclude(facts, filter, true, false,
			 "in a trial, the kernel reported a mapping of this file as part of the "
			 "overlay, so it can match a filter to the file");
	else if (seen.mapped && overlayfs_bug(facts->kernel) != BUG_ABSENT)
		conclude(facts, filter, false, false,
			 "in a trial, the kernel reported a mapping of this file as part of the "
			 "layer below the overlay");
}

static void try_binding(struct facts *facts, struct filter *filter)
{
	struct error ignored;
	CLEANUP(close_descriptor) int file = open_regular_file(filter->path, &ignored);

	if (file < 0 || (restarts_can_be_trusted(facts) && try_by_restart(facts, filter, file)))
		return;
	if (filter_is_on_overlayfs(filter))
		try_by_device(facts, filter, file);
}

void trial_make(struct facts *facts)
{
	if (facts->machine->pmu.present && facts->request->event.tracer)
		try_event(facts);
	vector_for_each(filter, &facts->filters->list)
		if (filter->path && filter->resolved && !filter->in_kernel && !filter->in_task_root)
			try_binding(facts, filter);
}
