#include "reader/writer.h"

#include <ctype.h>
#include <inttypes.h>

#include "reader/record_pack.h"

#define FILE_HEADER_SIZE 104
#define PAGE_FORMAT \
	"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n" \
	"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n" \
	"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n" \
	"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n"
#define MAGIC UINT64_C(0x32454c4946524550) /* PERFILE2, on a little-endian machine */

void writer_deinit(struct writer *writer)
{
	vector_for_each(event, &writer->events)
		vector_deinit(&event->ids);
	vector_deinit(&writer->events);
	vector_deinit(&writer->auxtrace_index);
	packer_deinit(&writer->data);
	for (size_t id = 0; id < FEATURE_BITS; id++) {
		if (writer->features[id])
			packer_deinit(writer->features[id]);
		free(writer->features[id]);
	}
}

struct written_event *writer_add_event(struct writer *writer, const struct attr *attr,
				       const char *name)
{
	struct written_event *event = vector_push(&writer->events);

	event->attr = *attr;
	event->name = name;
	return event;
}

bool writer_add_record(struct writer *writer, uint32_t type, uint16_t misc, struct cursor body)
{
	struct section place = { writer->data.bytes.length, RECORD_HEADER_SIZE + body.left };

	if (place.size > UINT16_MAX)
		return false;
	if (type == RECORD_AUXTRACE)
		*vector_push(&writer->auxtrace_index) = place;
	writer->data.big_endian = writer->big_endian;
	record_header_pack(type, misc, body.left, &writer->data);
	pack_rest(&writer->data, body);
	return true;
}

void writer_add_payload(struct writer *writer, struct cursor payload)
{
	pack_rest(&writer->data, payload);
}

struct packer *writer_feature(struct writer *writer, unsigned int id)
{
	if (!writer->features[id]) {
		writer->features[id] = alloc_one(struct packer);
		writer->features[id]->big_endian = writer->big_endian;
	}
	return writer->features[id];
}

static void pack_section(struct packer *packer, uint64_t offset, uint64_t size)
{
	pack_u64(packer, offset);
	pack_u64(packer, size);
}

static void pack_ids(struct packer *packer, const struct written_event *event)
{
	vector_for_each(id, &event->ids)
		pack_u64(packer, *id);
}

/* ---- The writer's own features */

static const char *name_of(const struct written_event *event, struct text *scratch)
{
	text_clear(scratch);
	attr_default_name(&event->attr, scratch);
	return event->name ?: text_string(scratch);
}

static void describe_events(struct writer *writer, uint32_t attr_size)
{
	CLEANUP(text_deinit) struct text scratch = { 0 };
	struct packer *section = writer_feature(writer, FEATURE_EVENT_DESC);

	pack_u32(section, (uint32_t)writer->events.count);
	pack_u32(section, attr_size);
	vector_for_each(event, &writer->events) {
		attr_pack(&event->attr, attr_size, section);
		pack_u32(section, (uint32_t)event->ids.count);
		pack_string(section, name_of(event, &scratch));
		pack_ids(section, event);
	}
}

/*
 * Each tracepoint gets its own system entry. "sched:sched_switch" is a system, a colon and a name.
 */
static void describe_tracepoint(struct packer *section, const struct written_event *event)
{
	CLEANUP(text_deinit) struct text format = { 0 };
	AUTO_FREE char *words = alloc_string(event->name ?: "");
	char *name = words;
	const char *system = strchr(words, ':') ? strsep(&name, ":") : "unknown";

	for (char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c))
			*c = '_';
	text_format(&format,
		    "name: %s\nID: %" PRIu64 "\nformat:\n"
		    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n\n"
		    "print fmt: \"\"\n",
		    *name ? name : "unknown", event->attr.config);
	pack_c_string(section, system);
	pack_u32(section, 1);
	pack_u64(section, format.length);
	pack_bytes(section, format.bytes, format.length);
}

/* trace-cmd's format, with all but the names and IDs of the tracepoints left empty. */
static void describe_tracepoints(struct writer *writer, uint32_t count)
{
	struct packer *section = writer_feature(writer, FEATURE_TRACING_DATA);

	pack_c_string(section, "\027\010Dtracing0.5");
	pack_u8(section, writer->big_endian);
	pack_u8(section, sizeof(uint64_t));
	pack_u32(section, 4 * KIB);
	pack_c_string(section, "header_page");
	pack_u64(section, strlen(PAGE_FORMAT));
	pack_bytes(section, PAGE_FORMAT, strlen(PAGE_FORMAT));
	pack_c_string(section, "header_event");
	pack_u64(section, 0);
	pack_u32(section, 0); /* ftrace's own events */
	pack_u32(section, count);
	vector_for_each(event, &writer->events)
		if (event->attr.type == PMU_TRACEPOINT)
			describe_tracepoint(section, event);
	pack_u32(section, 0); /* kallsyms */
	pack_u32(section, 0); /* printk formats */
}

static void index_auxtrace(struct writer *writer, uint64_t data_offset)
{
	struct packer *section = writer_feature(writer, FEATURE_AUXTRACE);

	pack_u64(section, writer->auxtrace_index.count);
	vector_for_each(place, &writer->auxtrace_index)
		pack_section(section, data_offset + place->offset, place->size);
}

static void add_own_features(struct writer *writer, uint32_t attr_size, uint64_t data_offset)
{
	uint32_t tracepoints = 0;
	bool any_named = false;

	vector_for_each(event, &writer->events) {
		tracepoints += event->attr.type == PMU_TRACEPOINT;
		any_named |= event->name != NULL;
	}
	if (any_named)
		describe_events(writer, attr_size);
	if (tracepoints)
		describe_tracepoints(writer, tracepoints);
	if (writer->auxtrace_index.count)
		index_auxtrace(writer, data_offset);
	/* perf tells by this bit how a big-endian machine laid the bitmap out. */
	if (writer->big_endian && !writer->features[FEATURE_HOSTNAME])
		pack_string(writer_feature(writer, FEATURE_HOSTNAME), "");
}

/* ---- The file */

static void pack_feature_bits(const struct writer *writer, struct packer *file)
{
	for (size_t first = 0; first < FEATURE_BITS; first += 64) {
		uint64_t word = 0;

		for (size_t bit = 0; bit < 64; bit++)
			word |= writer->features[first + bit] ? BIT(bit) : 0;
		pack_u64(file, word);
	}
}

static void pack_events(const struct writer *writer, uint32_t attr_size, struct packer *file)
{
	uint64_t offset = file->bytes.length;

	vector_for_each(event, &writer->events)
		pack_ids(file, event);
	vector_for_each(event, &writer->events) {
		attr_pack(&event->attr, attr_size, file);
		pack_section(file, offset, event->ids.count * sizeof(uint64_t));
		offset += event->ids.count * sizeof(uint64_t);
	}
}

static void pack_features(const struct writer *writer, struct packer *file)
{
	uint64_t offset = file->bytes.length;

	for (size_t id = 0; id < FEATURE_BITS; id++)
		offset += writer->features[id] ? SECTION_ENTRY_SIZE : 0;
	for (size_t id = 0; id < FEATURE_BITS; id++) {
		if (writer->features[id]) {
			pack_section(file, offset, writer->features[id]->bytes.length);
			offset += writer->features[id]->bytes.length;
		}
	}
	for (size_t id = 0; id < FEATURE_BITS; id++)
		if (writer->features[id])
			pack_rest(file, packer_cursor(writer->features[id]));
}

void writer_finish(struct writer *writer, struct packer *file)
{
	uint32_t attr_size = FIRST_ATTR_SIZE;
	struct section attrs = { .offset = FILE_HEADER_SIZE + SHRINK_MARK_SIZE };

	vector_for_each(event, &writer->events) {
		attr_size = (uint32_t)max_u64(attr_size, attr_packed_size(&event->attr));
		attrs.offset += event->ids.count * sizeof(uint64_t);
	}
	attrs.size = writer->events.count * (attr_size + SECTION_ENTRY_SIZE);
	add_own_features(writer, attr_size, section_end(attrs));

	file->big_endian = writer->big_endian;
	pack_u64(file, MAGIC);
	pack_u64(file, FILE_HEADER_SIZE);
	pack_u64(file, attr_size + SECTION_ENTRY_SIZE);
	pack_section(file, attrs.offset, attrs.size);
	pack_section(file, section_end(attrs), writer->unfinished ? 0 : writer->data.bytes.length);
	pack_section(file, 0, 0); /* event types, which perf no longer writes */
	pack_feature_bits(writer, file);
	pack_bytes(file, SHRINK_MAGIC, strlen(SHRINK_MAGIC));
	pack_u32(file, writer->mark.format);
	pack_u32(file, writer->mark.flags);
	pack_events(writer, attr_size, file);
	pack_rest(file, packer_cursor(&writer->data));
	if (!writer->unfinished)
		pack_features(writer, file);
}
