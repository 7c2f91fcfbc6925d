#include "decoder/trace/ledger.h"

#include "decoder/trace/coverage.h"
#include "reader/limits.h"

#define MAX_HELD_ENTRIES 65536

struct owner {
	int32_t cpu;
	int32_t tid;
};

struct account {
	struct buffer buffer;
	bool listed; /* in the trace's buffers: it is more than a start that nothing followed */
	struct coverage coverage;

	uint64_t since; /* when the bytes that the next AUX record announces can have begun */
	bool switched_out;
	bool stopped_by_switch;
};

/* What matters of a sideband record. */
struct entry {
	uint32_t type;
	uint16_t misc;
	struct owner owner;
	uint64_t offset;
	uint64_t time;
	struct aux_record aux;
};

struct ledger {
	struct trace *trace;
	struct map accounts;
	bool settled; /* whether buffers are per CPU */
	VECTOR(struct entry) held;
};

struct ledger *ledger_create(struct trace *trace)
{
	struct ledger *ledger = alloc_one(struct ledger);

	ledger->trace = trace;
	return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
	map_for_each(entry, &ledger->accounts) {
		struct account *account = entry->value;

		coverage_deinit(&account->coverage);
		free(account);
	}
	map_deinit(&ledger->accounts);
	vector_deinit(&ledger->held);
	free(ledger);
}

/* ID_INDEX knows best: the sample_id may lack the CPU, and names no thread that has exited. */
static struct owner owner_of(const struct ledger *ledger, const struct sample_id *id)
{
	const struct event_id *opening = events_find_id(&ledger->trace->recording->events, id->id);

	if (!opening || !opening->indexed)
		return (struct owner){ id->cpu, id->tid };
	return (struct owner){ opening->cpu >= 0 ? opening->cpu : id->cpu,
			       opening->cpu < 0 && opening->tid > 0 ? opening->tid : id->tid };
}

static struct owner narrow(struct owner owner, bool per_cpu)
{
	return (struct owner){ per_cpu && owner.cpu >= 0 ? owner.cpu : NO_CPU,
			       !per_cpu && owner.tid >= 0 ? owner.tid : NO_TASK };
}

static uint64_t key_of(struct owner owner)
{
	return (uint64_t)(uint32_t)owner.cpu << 32 | (uint32_t)owner.tid;
}

static struct account *open_account(struct ledger *ledger, struct owner owner, uint64_t offset)
{
	struct account *account = map_get(&ledger->accounts, key_of(owner));

	if (account)
		return account;
	if (ledger->accounts.count >= MAX_STREAMS) {
		damage_note_limit(&ledger->trace->recording->damage, offset, MAX_STREAMS,
				  "trace streams");
		return NULL;
	}
	account = alloc_one(struct account);
	account->buffer.cpu = owner.cpu;
	account->buffer.tid = owner.tid;
	map_set(&ledger->accounts, key_of(owner), account);
	return account;
}

static struct buffer *list_buffer(struct ledger *ledger, struct account *account)
{
	if (!account->listed)
		*vector_push(&ledger->trace->buffers) = &account->buffer;
	account->listed = true;
	return &account->buffer;
}

static void note_loss(struct loss *loss, const struct entry *entry, uint64_t flag)
{
	if ((entry->aux.flags & flag) && loss->count++ == 0) {
		loss->offset = entry->offset;
		loss->time = entry->time;
	}
}

static void count_aux(struct buffer *buffer, const struct entry *entry)
{
	if (buffer->aux_records++ == 0)
		buffer->aux_offset = entry->offset;
	buffer->announced = add_saturating(buffer->announced, entry->aux.size);
	note_loss(&buffer->truncated, entry, AUX_TRUNCATED);
	note_loss(&buffer->partial, entry, AUX_PARTIAL);
	note_loss(&buffer->collision, entry, AUX_COLLISION);
	if ((entry->aux.flags & AUX_TRUNCATED) && !buffer->announced)
		buffer->truncated_before_data++;
}

static void enter_aux(struct ledger *ledger, struct account *account, const struct entry *entry)
{
	struct assembler *assembler = ledger->trace->assembler;
	struct buffer *buffer = list_buffer(ledger, account);
	struct announcement announcement = {
		.position = entry->aux.position,
		.size = entry->aux.size,
		.flags = entry->aux.flags,
		.offset = entry->offset,
		.mark.start = account->since ? min_u64(account->since, entry->time) : entry->time,
		.mark.end = entry->time,
		.mark.empty = !entry->aux.size,
		.mark.lost = entry->aux.flags & (AUX_TRUNCATED | AUX_PARTIAL | AUX_COLLISION),
	};

	count_aux(buffer, entry);
	account->since = entry->time;
	account->stopped_by_switch = account->switched_out;
	if (announcement.size && !(announcement.flags & AUX_OVERWRITE))
		coverage_announce(&account->coverage, &announcement);
	if (assembler)
		assembler->aux(assembler, buffer, &announcement);
}

/*
 * A tracer that follows a task stops at a switch, and then writes an AUX record. One that follows
 * a CPU runs on through all of its switches, which then say nothing about when its bytes began.
 */
static void enter_switch(struct account *account, const struct entry *entry)
{
	account->switched_out = entry->misc & MISC_SWITCH_OUT;
	if (!account->switched_out && (entry->type == RECORD_SWITCH || account->stopped_by_switch))
		account->since = entry->time;
}

static bool is_switch(const struct entry *entry)
{
	return entry->type == RECORD_SWITCH || entry->type == RECORD_SWITCH_CPU_WIDE;
}

static void enter(struct ledger *ledger, const struct entry *entry)
{
	struct owner owner = narrow(entry->owner, ledger->trace->per_cpu);
	struct account *account = is_switch(entry) ? map_get(&ledger->accounts, key_of(owner))
						   : open_account(ledger, owner, entry->offset);

	if (!account)
		return;
	if (is_switch(entry))
		enter_switch(account, entry);
	else if (entry->type == RECORD_AUX)
		enter_aux(ledger, account, entry);
	else
		account->since = entry->time;
}

static void settle(struct ledger *ledger, bool per_cpu)
{
	ledger->settled = true;
	ledger->trace->per_cpu = per_cpu;
	vector_for_each(entry, &ledger->held)
		enter(ledger, entry);
	vector_deinit(&ledger->held);
}

static bool guess_per_cpu(const struct ledger *ledger, int32_t cpu_seen)
{
	const struct trace *trace = ledger->trace;

	if (trace->has_info && trace->info.tracer == TRACER_INTEL_PT)
		return trace->info.pt.per_cpu;
	vector_for_each(event, &trace->recording->events.list) {
		const uint64_t *id = vector_last(&(*event)->ids);
		const struct event_id *opening =
			id ? events_find_id(&trace->recording->events, *id) : NULL;

		if (opening && opening->indexed)
			return opening->cpu >= 0;
	}
	return cpu_seen >= 0;
}

void ledger_add_sideband(struct ledger *ledger, const struct record *record)
{
	struct entry entry = {
		.type = record->type,
		.misc = record->misc,
		.owner = { record->id.cpu, record->id.tid },
		.offset = record->offset,
		.time = record->id.time,
	};

	if (!is_switch(&entry))
		entry.owner = owner_of(ledger, &record->id);
	if (record->type == RECORD_AUX)
		entry.aux = record->aux;
	if (ledger->settled) {
		enter(ledger, &entry);
	} else if (ledger->held.count || !is_switch(&entry)) {
		*vector_push(&ledger->held) = entry;
		if (ledger->held.count == MAX_HELD_ENTRIES)
			settle(ledger, guess_per_cpu(ledger, entry.owner.cpu));
	}
}

struct buffer *ledger_add_auxtrace(struct ledger *ledger, const struct record *record)
{
	const struct auxtrace_record *auxtrace = &record->auxtrace;
	struct owner owner = { auxtrace->cpu, auxtrace->tid };

	if (!ledger->settled)
		settle(ledger, owner.cpu >= 0);

	struct account *account =
		open_account(ledger, narrow(owner, owner.cpu >= 0), record->offset);

	if (!account)
		return NULL;
	account->buffer.saved = add_saturating(account->buffer.saved, auxtrace->size);
	coverage_save(&account->coverage, auxtrace->position, auxtrace->size);
	return list_buffer(ledger, account);
}

struct buffer *ledger_sampled_buffer(struct ledger *ledger, const struct record *record)
{
	struct owner owner = owner_of(ledger, &record->id);

	if (!ledger->settled)
		settle(ledger, guess_per_cpu(ledger, owner.cpu));

	struct account *account =
		open_account(ledger, narrow(owner, ledger->trace->per_cpu), record->offset);

	return account ? list_buffer(ledger, account) : NULL;
}

static bool is_anonymous(const struct buffer *buffer)
{
	return buffer->cpu == NO_CPU && buffer->tid == NO_TASK;
}

static void find_unsaved(struct trace *trace)
{
	bool any_saved = false;
	bool any_unannounced = false;

	vector_for_each(buffer, &trace->buffers) {
		any_saved |= (*buffer)->saved > 0;
		any_unannounced |= (*buffer)->saved && !(*buffer)->aux_records;
	}
	vector_for_each(item, &trace->buffers) {
		struct buffer *buffer = *item;

		/* Its AUX records may be about bytes that were saved under another name. */
		if (!buffer->saved && (any_unannounced || (any_saved && is_anonymous(buffer))))
			continue;
		buffer->unsaved =
			coverage_unsaved(&container_of(buffer, struct account, buffer)->coverage);
	}
}

void ledger_finish(struct ledger *ledger)
{
	struct trace *trace = ledger->trace;
	int32_t cpu_seen = ledger->held.count ? ledger->held.items[0].owner.cpu : NO_CPU;

	if (!ledger->settled)
		settle(ledger, guess_per_cpu(ledger, cpu_seen));
	if (!trace->info.snapshot && !trace->sampled)
		find_unsaved(trace);
}
