/*
 * A draft of a bare buffer. It has no records, so we make up the minimum that a perf.data needs:
 * one event of one thread, with the filter, the mappings and the kernel that the user gave.
 */
#include "reader/record_pack.h"
#include "report/commands/shrink/draft.h"

#define PMU_TYPE 8
#define EVENT_ID 1
#define PID 1000
#define MAPPINGS 16 /* beside those that are cited or filtered, times the quota */

/* Returns the flags of an AUX record. */
static uint64_t add_event(struct draft *draft, const stream_parts *parts)
{
	const struct facts *facts = draft->subset->facts;
	CLEANUP(packer_deinit) struct packer info = { 0 };
	struct attr attr = {
		.type = PMU_TYPE,
		.sample_period = 1,
		.sample_type = BIT(SAMPLE_IP) | BIT(SAMPLE_TID) | BIT(SAMPLE_IDENTIFIER),
		.flags = BIT(ATTR_INHERIT) | BIT(ATTR_SAMPLE_ID_ALL) | BIT(ATTR_EXCLUDE_KERNEL),
	};

	/* Whether mappings were recorded affects the diagnosis only if the trace is empty. */
	if (facts->options.maps || facts->verdict != VERDICT_EMPTY)
		attr.flags |= BIT(ATTR_MMAP);

	uint64_t flags = facts->trace->tracer->writers.pack_setup(facts->trace, parts->items,
								  parts->count, &attr, &info);

	*vector_push(&writer_add_event(&draft->writer, &attr, facts->trace->tracer->pmu)->ids) =
		EVENT_ID;
	writer_add_record(&draft->writer, RECORD_AUXTRACE_INFO, 0, packer_cursor(&info));
	return flags;
}

static void add_mappings(struct draft *draft)
{
	const struct facts *facts = draft->subset->facts;
	struct event event = { .attr = draft->writer.events.items[0].attr };
	CLEANUP(map_deinit) struct map counts = { 0 };

	vector_for_each(mapping, &facts->sideband.mappings) {
		const struct segment *segment = mapping->segment;
		struct record record = {
			.type = RECORD_MMAP,
			.misc = MODE_USER | (segment->executable ? 0 : MISC_MMAP_DATA),
			.id.event = &event,
			.mmap = { .task = { PID, PID },
				  .start = mapping->start,
				  .size = segment->size,
				  .file_offset = segment->file_offset,
				  .path = slice_of(segment->path) },
		};

		if (among_first(&counts,
				KIND(segment->executable,
				     is_filtered_file(draft->subset, record.mmap.path)),
				MAPPINGS * draft->subset->quota)) {
			redact_record(draft->redaction, &record);
			draft_add_packed(draft, &record);
		}
	}
}

static void add_trace(struct draft *draft, const stream_parts *parts, uint64_t flags)
{
	CLEANUP(packer_deinit) struct packer payload = { 0 };
	struct event event = { .attr = draft->writer.events.items[0].attr };
	struct record aux = {
		.type = RECORD_AUX,
		.id = { &event, EVENT_ID, .pid = PID, .tid = PID },
		.aux.flags = flags,
	};

	draft_pack_parts(draft, &aux.aux, parts, &payload);
	aux.aux.size = payload.bytes.length;
	draft_add_packed(draft, &aux);
	pack_repeated(&payload, 0, -payload.bytes.length % sizeof(uint64_t));
	draft_add_packed(draft, &(struct record){ .type = RECORD_AUXTRACE,
						  .auxtrace = { .size = payload.bytes.length,
								.tid = PID,
								.cpu = NO_CPU } });
	writer_add_payload(&draft->writer, packer_cursor(&payload));
}

/* A perf.data holds a filter as it was typed only in its command line. */
static void add_filter(struct draft *draft, const char *filter)
{
	CLEANUP(text_deinit) struct text event = { 0 };
	struct packer *section = writer_feature(&draft->writer, FEATURE_CMDLINE);

	text_format(&event, "--event=%s//u", draft->subset->facts->trace->tracer->pmu);

	const char *words[] = {
		"perf", "record", event.bytes, "--filter", filter, "--", "program"
	};

	pack_u32(section, ARRAY_SIZE(words));
	array_for_each(word, words)
		pack_string(section, *word);
}

void draft_add_bare_buffer(struct draft *draft)
{
	const struct fact_options *given = &draft->subset->facts->options;
	stream_parts parts = draft_parts(draft, NULL);
	uint64_t flags = add_event(draft, &parts);

	add_mappings(draft);
	add_trace(draft, &parts, flags);
	vector_deinit(&parts);
	if (given->filter)
		add_filter(draft, redact_text(draft->redaction, PRIVATE_TERMS, given->filter));
	if (given->kernel)
		pack_string(writer_feature(&draft->writer, FEATURE_OSRELEASE),
			    redact_text(draft->redaction, PRIVATE_VERSION, given->kernel));
}
