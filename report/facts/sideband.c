#include "report/facts/sideband.h"

static void add_sample(struct sideband *sideband, const struct record *record)
{
	enum cpu_mode mode = misc_cpu_mode(record->misc);

	if (misc_is_guest(record->misc)) {
		sighting_note(&sideband->guest_samples, record->offset);
		return;
	}
	if (mode == MODE_KERNEL)
		sighting_note(&sideband->kernel_samples, record->offset);
	if (record->id.pid != 0)
		return;
	sideband->pid_zero_samples++;
	/* With skid, a sample of the idle task can be marked as user mode; its address cannot. */
	if (mode == MODE_USER &&
	    !(attr_samples(&record->id.event->attr, SAMPLE_IP) && record->sample.ip & BIT(63)))
		sighting_note(&sideband->foreign_tasks, record->offset);
}

static void add_lost_samples(struct sideband *sideband, const struct record *record)
{
	if (record->misc & MISC_LOST_TO_BPF_FILTER || !record->lost.count)
		return;
	sighting_note(&sideband->lost_samples, record->offset);
	sideband->lost_samples_count =
		add_saturating(sideband->lost_samples_count, record->lost.count);
	/* The kernel's own have a time. */
	if (record->id.event && record->id.event->attr.read_format & READ_LOST && !record->id.time)
		sideband->repeated_loss_count =
			add_saturating(sideband->repeated_loss_count, record->lost.count);
}

/* Older versions of perf, and simpleperf, make up a name for the idle task. */
static bool is_foreign_comm(const struct record *record)
{
	struct slice name = record->comm.name;
	size_t length = strlen("swapper");

	return record->comm.task.pid == 0 && (record->id.time || record->misc & MISC_COMM_EXEC) &&
	       !(name.length >= length && memcmp(name.chars, "swapper", length) == 0);
}

void sideband_add_record(struct sideband *sideband, const struct record *record)
{
	switch (record->type) {
	case RECORD_SAMPLE:
		add_sample(sideband, record);
		break;
	case RECORD_LOST:
		if (!sideband->lost.count)
			sideband->first_loss = record->id;
		sighting_note(&sideband->lost, record->offset);
		sideband->lost_count = add_saturating(sideband->lost_count, record->lost.count);
		break;
	case RECORD_LOST_SAMPLES:
		add_lost_samples(sideband, record);
		break;
	case RECORD_COMM:
		if (is_foreign_comm(record))
			sighting_note(&sideband->foreign_tasks, record->offset);
		break;
	case RECORD_MMAP:
	case RECORD_MMAP2:
		if (record->misc & MISC_MAPS_TIMED_OUT)
			sighting_note(&sideband->maps_timed_out, record->offset);
		if (record->mmap.task.pid == 0 && misc_cpu_mode(record->misc) == MODE_USER)
			sighting_note(&sideband->foreign_tasks, record->offset);
		break;
	default:
		break;
	}
}
