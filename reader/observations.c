#include "reader/observations.h"

#include "reader/limits.h"

#define MAGIC "PTINSPCT"

enum entry_type {
	ENTRY_ENDING = 1,
	ENTRY_PRIVILEGES = 2,
	ENTRY_PERF_MESSAGES = 3,
	ENTRY_FILTER = 4,
	ENTRY_THREAD = 5,
};

enum {
	FLAG_MAY_TRACE_KERNEL = 1 << 0,
	FLAG_AS_ROOT = 1 << 1,
	FLAG_IN_PID_NAMESPACE = 1 << 2,
};

#define FLAG_RECORDED 1

void observations_deinit(struct observations *observations)
{
	vector_deinit(&observations->filters);
	vector_deinit(&observations->threads);
	*observations = (struct observations){ 0 };
}

/* ---- Reading */

static const char *parse_text(struct cursor *entry, struct arena *arena)
{
	struct slice text = cursor_string(entry);

	return arena_copy(arena, text.chars, text.length);
}

static const char *parse_optional_text(struct cursor *entry, struct arena *arena)
{
	const char *text = parse_text(entry, arena);

	return *text ? text : NULL;
}

static void parse_identity(struct file_identity *identity, struct cursor *entry)
{
	identity->major = cursor_u32(entry);
	identity->minor = cursor_u32(entry);
	identity->inode = cursor_u64(entry);
}

static void parse_ending(struct observations *observations, struct cursor *entry)
{
	uint32_t ending = cursor_u32(entry);

	observations->ending = ending <= ENDING_INTERRUPTED ? (enum ending)ending : ENDING_UNKNOWN;
	observations->code = cursor_u32(entry);
}

static void parse_privileges(struct observed_privileges *privileges, struct cursor *entry)
{
	int32_t paranoid = cursor_s32(entry);
	uint32_t flags = cursor_u32(entry);

	*privileges = (struct observed_privileges){
		.known = true,
		.paranoid = paranoid,
		.may_trace_kernel = flags & FLAG_MAY_TRACE_KERNEL,
		.as_root = flags & FLAG_AS_ROOT,
		.in_pid_namespace = flags & FLAG_IN_PID_NAMESPACE,
	};
}

static void parse_filter(struct observed_filter *filter, struct cursor *entry, struct arena *arena)
{
	filter->offset = entry->offset;
	filter->typed = parse_text(entry, arena);
	filter->resolved = parse_text(entry, arena);
	filter->filesystem = parse_optional_text(entry, arena);
	filter->ifunc = parse_optional_text(entry, arena);
	parse_identity(&filter->before, entry);
	parse_identity(&filter->after, entry);
	filter->address = cursor_u64(entry);

	uint32_t trial = cursor_u32(entry);

	filter->trial =
		trial <= OBSERVED_CANNOT_BIND ? (enum observed_trial)trial : OBSERVED_NO_TRIAL;
}

static void parse_thread(struct observed_thread *thread, struct cursor *entry)
{
	thread->tid = cursor_s32(entry);
	thread->recorded = cursor_u32(entry) & FLAG_RECORDED;
	thread->cpu_time = cursor_u64(entry);
}

static void parse_entry(struct observations *observations, uint32_t type, struct cursor *entry,
			struct arena *arena)
{
	switch (type) {
	case ENTRY_ENDING:
		parse_ending(observations, entry);
		break;
	case ENTRY_PRIVILEGES:
		parse_privileges(&observations->privileges, entry);
		break;
	case ENTRY_PERF_MESSAGES:
		if (!observations->perf_messages)
			observations->perf_messages = parse_text(entry, arena);
		break;
	case ENTRY_FILTER:
		if (observations->filters.count == MAX_FILTERS)
			cursor_fail(entry);
		else
			parse_filter(vector_push(&observations->filters), entry, arena);
		break;
	case ENTRY_THREAD:
		if (observations->threads.count == MAX_OBSERVED_THREADS)
			cursor_fail(entry);
		else
			parse_thread(vector_push(&observations->threads), entry);
		break;
	default:
		break;
	}
}

void observations_parse(struct observations *observations, struct cursor *bytes,
			struct arena *arena)
{
	uint64_t offset = bytes->offset;

	if (bytes->left < strlen(MAGIC) ||
	    memcmp(cursor_bytes(bytes, strlen(MAGIC)), MAGIC, strlen(MAGIC)) != 0 ||
	    cursor_u32(bytes) != OBSERVATIONS_VERSION)
		return;
	for (uint32_t count = cursor_u32(bytes); count && cursor_ok(bytes); count--) {
		uint32_t type = cursor_u32(bytes);
		struct cursor entry = cursor_take(bytes, cursor_u32(bytes));

		parse_entry(observations, type, &entry, arena);
		if (!cursor_ok(&entry))
			*bytes = entry;
	}
	if (!cursor_ok(bytes)) {
		observations_deinit(observations);
		return;
	}
	observations->present = true;
	observations->offset = offset;
}

/* ---- Writing */

/* The entries so far, and the body of the one that is being written. */
struct entries {
	struct packer packed;
	struct packer body;
	uint32_t count;
};

static void end_entry(struct entries *entries, enum entry_type type)
{
	pack_u32(&entries->packed, type);
	pack_u32(&entries->packed, (uint32_t)entries->body.bytes.length);
	pack_rest(&entries->packed, packer_cursor(&entries->body));
	text_clear(&entries->body.bytes);
	entries->count++;
}

static void pack_identity(struct packer *body, struct file_identity identity)
{
	pack_u32(body, identity.major);
	pack_u32(body, identity.minor);
	pack_u64(body, identity.inode);
}

static void pack_filter(struct packer *body, const struct observed_filter *filter)
{
	pack_string(body, filter->typed);
	pack_string(body, filter->resolved);
	pack_string(body, filter->filesystem ?: "");
	pack_string(body, filter->ifunc ?: "");
	pack_identity(body, filter->before);
	pack_identity(body, filter->after);
	pack_u64(body, filter->address);
	pack_u32(body, filter->trial);
}

static void pack_entries(const struct observations *observations, struct entries *entries)
{
	const struct observed_privileges *privileges = &observations->privileges;
	struct packer *body = &entries->body;

	if (observations->ending) {
		pack_u32(body, observations->ending);
		pack_u32(body, observations->code);
		end_entry(entries, ENTRY_ENDING);
	}
	if (privileges->known) {
		pack_s32(body, privileges->paranoid);
		pack_u32(body, (privileges->may_trace_kernel ? FLAG_MAY_TRACE_KERNEL : 0) |
				       (privileges->as_root ? FLAG_AS_ROOT : 0) |
				       (privileges->in_pid_namespace ? FLAG_IN_PID_NAMESPACE : 0));
		end_entry(entries, ENTRY_PRIVILEGES);
	}
	if (observations->perf_messages) {
		pack_string(body, observations->perf_messages);
		end_entry(entries, ENTRY_PERF_MESSAGES);
	}
	vector_for_each(filter, &observations->filters) {
		pack_filter(body, filter);
		end_entry(entries, ENTRY_FILTER);
	}
	vector_for_each(thread, &observations->threads) {
		pack_s32(body, thread->tid);
		pack_u32(body, thread->recorded ? FLAG_RECORDED : 0);
		pack_u64(body, thread->cpu_time);
		end_entry(entries, ENTRY_THREAD);
	}
}

void observations_pack(const struct observations *observations, struct packer *section)
{
	struct entries entries = { .packed.big_endian = section->big_endian,
				   .body.big_endian = section->big_endian };

	pack_entries(observations, &entries);
	pack_bytes(section, MAGIC, strlen(MAGIC));
	pack_u32(section, OBSERVATIONS_VERSION);
	pack_u32(section, entries.count);
	pack_rest(section, packer_cursor(&entries.packed));
	packer_deinit(&entries.packed);
	packer_deinit(&entries.body);
}
