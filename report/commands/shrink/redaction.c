#include "report/commands/shrink/redaction.h"

#include "reader/packer.h"
#include "report/facts/filters.h"

/* Each kernel mapping moves to a slot, and every address in it becomes that slot's start. */
#define SLOT_SIZE (16 * MIB)
#define MAX_SLOTS 4096
#define SLOTS_64 UINT64_C(0xffffadd000000000)
#define SLOTS_32 UINT64_C(0xe0000000)
#define SLOT_COUNT_32 31
#define LOWEST_KERNEL_32 UINT64_C(0xbf000000)

static const char *const always_shown[] = {
	"the versions of the kernel and of perf, the CPU's model and count, and the PMUs",
	"how the events were set up, perf's own options, and the offsets and sizes in filters",
	"pids, namespace and cgroup numbers, times since boot, and counts of lost records",
	"user-space addresses of mappings and samples, and files' device and inode numbers",
	"how many parts each path has, versions in names, and public names such as usr and sleep",
};

void redaction_list_shown(const struct facts *facts, struct value *list)
{
	array_for_each(phrase, always_shown)
		value_add_marked(list, NULL, *phrase);
	if (facts_observations(facts)->present)
		value_add_marked(list, NULL,
				 "the command's exit status, perf_event_paranoid, the filters' "
				 "filesystems, and threads' CPU times");
	if (facts->trace_bytes)
		value_add_marked(list, NULL,
				 facts->trace->tracer->driver.is_sampler
					 ? "the operations that were kept: their kinds, times, "
					   "latencies, events and data sources"
					 : "the kinds of the packets that were kept, their timing, "
					   "and which branches were taken");
}

static bool is_in_kernel(const struct redaction *redaction, uint64_t address)
{
	return address >= (redaction->facts->filters->is_32_bit ? LOWEST_KERNEL_32 : BIT(63));
}

/* Even the distance between two kernel addresses can tell where the kernel was loaded. */
static uint64_t move_kernel_address(const struct redaction *redaction, uint64_t address)
{
	uint64_t slot = 0;

	for (size_t i = 0; i < redaction->kernel_mappings.count; i++) {
		const struct mapping *mapping = redaction->kernel_mappings.items[i];

		if (address >= mapping->start &&
		    address - mapping->start < mapping->segment->size &&
		    (!slot || mapping->start > redaction->kernel_mappings.items[slot - 1]->start))
			slot = i + 1;
	}
	if (!address)
		return 0;
	return redaction->facts->filters->is_32_bit ? SLOTS_32 + slot % SLOT_COUNT_32 * SLOT_SIZE
						    : SLOTS_64 + slot * SLOT_SIZE;
}

static uint64_t move_address(const void *redaction, uint64_t address)
{
	return is_in_kernel(redaction, address) ? move_kernel_address(redaction, address) : address;
}

void redaction_init(struct redaction *redaction, const struct facts *facts, struct arena *arena)
{
	*redaction = (struct redaction){
		.facts = facts,
		.stand_ins = { .arena = arena, .address = move_address, .context = redaction },
	};
	vector_for_each(mapping, &facts->sideband.mappings)
		if (mapping->segment->kernel && mapping->start &&
		    redaction->kernel_mappings.count < MAX_SLOTS)
			*vector_push(&redaction->kernel_mappings) = mapping;
}

void redaction_deinit(struct redaction *redaction)
{
	stand_ins_deinit(&redaction->stand_ins);
	vector_deinit(&redaction->kernel_mappings);
	map_deinit(&redaction->build_ids);
}

const char *redact_text(struct redaction *redaction, enum private_kind kind, const char *text)
{
	return redaction && text ? stand_in_for(&redaction->stand_ins, kind, text) : text;
}

/* With other PMUs, these fields may be the address of a breakpoint, a probe or a path. */
void redact_attr(const struct redaction *redaction, struct attr *attr)
{
	if (!redaction)
		return;

	const struct trace *trace = redaction->facts->trace;

	attr->sig_data = 0;
	if (attr->type <= PMU_BREAKPOINT || attr->type != trace->info.pmu_type)
		attr->config1 = attr->config2 = attr->config3 = attr->config4 = 0;
}

static void redact_slice(struct redaction *redaction, struct slice *text)
{
	*text = slice_of(
		redact_text(redaction, PRIVATE_PATH,
			    arena_copy(redaction->stand_ins.arena, text->chars, text->length)));
}

static void redact_build_id(struct redaction *redaction, struct build_id *id)
{
	uint64_t key = hash_bytes(0, id->bytes, sizeof(id->bytes));
	uint32_t *number = map_get(&redaction->build_ids, key);

	if (!number) {
		number = arena_one(redaction->stand_ins.arena, uint32_t);
		*number = htobe32((uint32_t)redaction->build_ids.count + 1);
		map_set(&redaction->build_ids, key, number);
	}
	memset(id->bytes, 0, sizeof(id->bytes));
	memcpy(id->bytes, number, min_u64(id->size, sizeof(*number)));
}

static bool is_user_mode(uint16_t misc)
{
	return misc_cpu_mode(misc) == MODE_USER || misc_cpu_mode(misc) == MODE_GUEST_USER;
}

/* The kernel's own mapping has a symbol's address in place of a file offset. */
static void redact_mmap(struct redaction *redaction, struct mmap_record *mmap, uint16_t misc)
{
	redact_slice(redaction, &mmap->path);
	redact_build_id(redaction, &mmap->build_id);
	if (is_user_mode(misc) && !is_in_kernel(redaction, mmap->start))
		return;
	mmap->file_offset = move_kernel_address(redaction, mmap->file_offset);
	mmap->start = move_kernel_address(redaction, mmap->start);
	mmap->size = mmap->size ? SLOT_SIZE : 0;
}

static void redact_sample(const struct redaction *redaction, struct sample *sample, uint16_t misc)
{
	*sample = (struct sample){
		.ip = is_user_mode(misc) ? move_address(redaction, sample->ip)
					 : move_kernel_address(redaction, sample->ip),
		.period = sample->period,
		.cgroup = sample->cgroup,
	};
}

void redact_record(struct redaction *redaction, struct record *record)
{
	if (!redaction)
		return;
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		redact_mmap(redaction, &record->mmap, record->misc);
		break;
	case RECORD_SAMPLE:
		redact_sample(redaction, &record->sample, record->misc);
		break;
	case RECORD_COMM:
		redact_slice(redaction, &record->comm.name);
		break;
	case RECORD_CGROUP:
		redact_slice(redaction, &record->cgroup.path);
		break;
	case RECORD_KSYMBOL:
		redact_slice(redaction, &record->ksymbol.name);
		record->ksymbol.address = move_kernel_address(redaction, record->ksymbol.address);
		break;
	case RECORD_BUILD_ID:
		redact_slice(redaction, &record->build_id.path);
		redact_build_id(redaction, &record->build_id.id);
		break;
	default:
		break;
	}
}

void redact_observations(struct redaction *redaction, const struct observations *original,
			 struct observations *copy)
{
	copy->ending = original->ending;
	copy->code = original->code;
	copy->privileges = original->privileges;
	copy->perf_messages = redaction ? NULL : original->perf_messages;
	vector_for_each(thread, &original->threads)
		*vector_push(&copy->threads) = *thread;
	vector_for_each(filter, &original->filters)
		*vector_push(&copy->filters) = (struct observed_filter){
			.typed = redact_text(redaction, PRIVATE_TERMS, filter->typed),
			.resolved = redact_text(redaction, PRIVATE_TERMS, filter->resolved),
			.filesystem = redact_text(redaction, PRIVATE_TERMS, filter->filesystem),
			.ifunc = redact_text(redaction, PRIVATE_NAME, filter->ifunc),
			.before = filter->before,
			.after = filter->after,
			.address = redaction ? move_address(redaction, filter->address)
					     : filter->address,
			.trial = filter->trial,
		};
}
