#include "report/facts/record_stats.h"

#define KTHREADD_PID 2

static void add_sample(struct record_stats *stats, const struct record *record)
{
	enum cpu_mode mode = misc_cpu_mode(record->misc);

	if (misc_is_guest(record->misc)) {
		occurrences_note(&stats->guest_samples, record->offset);
		return;
	}
	if (mode == MODE_KERNEL)
		occurrences_note(&stats->kernel_samples, record->offset);
	if (record->id.pid != 0)
		return;
	stats->pid_zero_samples++;
	/*
	 * With skid, a sample of the idle task can be marked as user mode, but it has a kernel
	 * address.
	 */
	if (mode == MODE_USER &&
	    !(attr_samples(&record->id.event->attr, SAMPLE_IP) && record->sample.ip & BIT(63)))
		occurrences_note(&stats->foreign_tasks, record->offset);
}

static void add_lost_samples(struct record_stats *stats, const struct record *record)
{
	if (record->misc & MISC_LOST_TO_BPF_FILTER || !record->lost.count)
		return;
	occurrences_note(&stats->lost_samples, record->offset);
	stats->lost_samples_count = add_saturating(stats->lost_samples_count, record->lost.count);
	/* The records that perf adds have no time, unlike those that the kernel writes. */
	if (record->id.event && record->id.event->attr.read_format & READ_LOST && !record->id.time)
		stats->repeated_loss_count =
			add_saturating(stats->repeated_loss_count, record->lost.count);
}

/* Older versions of perf, and simpleperf, make up a name for the idle task. */
static bool is_foreign_comm(const struct record *record)
{
	struct slice name = record->comm.name;
	size_t length = strlen("swapper");

	return record->comm.task.pid == 0 && (record->id.time || record->misc & MISC_COMM_EXEC) &&
	       !(name.length >= length && memcmp(name.chars, "swapper", length) == 0);
}

static bool has_name(const struct record *record, const char *name)
{
	return record->comm.name.length == strlen(name) &&
	       memcmp(record->comm.name.chars, name, strlen(name)) == 0;
}

static bool is_kthreadd(const struct record *record)
{
	return record->comm.task.pid == KTHREADD_PID && !misc_is_guest(record->misc) &&
	       has_name(record, "kthreadd");
}

static void add_thread_map(struct record_stats *stats, struct cursor body)
{
	uint64_t count = cursor_u64(&body);
	uint32_t first = (uint32_t)cursor_u64(&body);

	if (count && cursor_ok(&body)) {
		stats->follows_cpus = first == UINT32_MAX;
		stats->follows_tasks = !stats->follows_cpus;
		stats->first_thread = (int32_t)first;
	}
}

void record_stats_add(struct record_stats *stats, const struct record *record)
{
	switch (record->type) {
	case RECORD_SAMPLE:
		add_sample(stats, record);
		break;
	case RECORD_LOST:
		if (!stats->lost.count)
			stats->first_loss = record->id;
		occurrences_note(&stats->lost, record->offset);
		stats->lost_count = add_saturating(stats->lost_count, record->lost.count);
		break;
	case RECORD_LOST_SAMPLES:
		add_lost_samples(stats, record);
		break;
	case RECORD_THREAD_MAP:
		add_thread_map(stats, record->body);
		break;
	case RECORD_COMM:
		stats->saw_kernel_threads |= is_kthreadd(record);
		if (has_name(record, "perf-exec") || has_name(record, "perf"))
			stats->waiting_child = record->comm.task.tid;
		if (is_foreign_comm(record))
			occurrences_note(&stats->foreign_tasks, record->offset);
		break;
	case RECORD_MMAP:
	case RECORD_MMAP2:
		if (record->misc & MISC_MAPS_TIMED_OUT)
			occurrences_note(&stats->maps_timed_out, record->offset);
		if (record->mmap.task.pid == 0 && misc_cpu_mode(record->misc) == MODE_USER)
			occurrences_note(&stats->foreign_tasks, record->offset);
		break;
	default:
		break;
	}
}
