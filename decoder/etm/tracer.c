#include "decoder/etm/tracer.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoder/etm/a64_walker.h"
#include "decoder/etm/bare.h"
#include "decoder/etm/excerpt.h"
#include "decoder/etm/follow.h"
#include "decoder/etm/summary.h"
#include "reader/base/format.h"
#include "reader/base/schema.h"

#define CONFIG2_SINK UINT64_C(0xffffffff)
#define CONFIG2_CONFIGURATION (UINT64_C(0xffffffff) << 32)
#define CONFIG3_CYCLE_THRESHOLD UINT64_C(0xfff)

static const struct term {
	const char *name;
	uint64_t mask;
	const char *meaning;
} terms[] = {
	{ "contextid1", ETM_CONFIG_CONTEXTID1, "thread IDs are asked for, from CONTEXTIDR_EL1" },
	{ "contextid2", ETM_CONFIG_CONTEXTID2,
	  "thread IDs are asked for, from CONTEXTIDR_EL2, where a kernel at EL2 keeps them" },
	{ "timestamp", ETM_CONFIG_TIMESTAMP, "timestamps, which put the CPUs' traces in order" },
	{ "timestamp", ETM_CONFIG_TIMESTAMP_LEVEL,
	  "timestamps; a higher value makes them less frequent" },
	{ "cycacc", ETM_CONFIG_CYCACC, "cycle counts, which make the trace much larger" },
	{ "branch_broadcast", ETM_CONFIG_BRANCH_BROADCAST,
	  "the addresses of direct branches are traced too" },
	{ "retstack", ETM_CONFIG_RETSTACK,
	  "a return to the most recent call is traced without its address" },
	{ "preset", ETM_CONFIG_PRESET, "a set of values for the named configuration" },
};

static void add_hex_setting(struct text *settings, const char *name, uint64_t value)
{
	if (!value)
		return;
	text_separate(settings, " ");
	text_format(settings, "%s=%#" PRIx64, name, value);
}

static void describe_config(const struct attr *attr, struct text *settings, struct value *words)
{
	uint64_t unnamed = attr->config;

	array_for_each(term, terms) {
		uint64_t value = config_field(attr->config, term->mask);

		unnamed &= ~term->mask;
		if (!value)
			continue;
		text_separate(settings, " ");

		size_t start = settings->length;

		text_append(settings, term->name);
		if (term->mask & (term->mask - 1))
			text_format(settings, "=%" PRIu64, value);
		value_add_format(words, NULL, "%s: %s", settings->bytes + start, term->meaning);
	}
	if (attr->config3 & CONFIG3_CYCLE_THRESHOLD) {
		text_separate(settings, " ");
		text_format(settings, "cc_threshold=%" PRIu64,
			    attr->config3 & CONFIG3_CYCLE_THRESHOLD);
	}
	add_hex_setting(settings, "sinkid", config_field(attr->config2, CONFIG2_SINK));
	add_hex_setting(settings, "configid", config_field(attr->config2, CONFIG2_CONFIGURATION));
	add_hex_setting(settings, "config", unnamed);
	if (attr->config2 & CONFIG2_SINK)
		value_add_text(words, NULL,
			       "sinkid: a hash of the name of the sink that was chosen");
}

static void describe_packet(struct decoder *decoder, const struct packet *packet,
			    struct value *fields)
{
	CLEANUP(text_deinit) struct text text = { 0 };
	struct etm_fields read;

	if (!fields)
		return;
	etm_packet_fields(decoder, packet, &read);
	if (read.has_address)
		value_add_hex(fields, KEY(address), read.address);
	etm_packet_text(decoder, packet, &text);
	if (text.length)
		value_add_text(fields, KEY(text), text.bytes);
}

static void read_targets(struct stream *stream, struct target_sink *sink)
{
	etm_decoder_read_targets(stream->decoder, sink, stream->cpu, stream->tid);
}

static bool check_raw(struct recording *recording, struct error *error)
{
	return etm_bare_setup(&(struct etm_bare){ 0 }, recording, error);
}

static bool needs_opencsd(const struct trace *trace, const struct stream *stream)
{
	const struct etm_unit *unit = etm_stream_unit(trace, stream);

	return (unit && !a64_walker_fits(unit)) ||
	       (stream->decoder && etm_decoder_contexts(stream->decoder)->has_aarch32);
}

static const char *missing_flow_decoder(const struct trace *trace)
{
	vector_for_each(stream, &trace->streams)
		if (!HAVE_OPENCSD && needs_opencsd(trace, *stream))
			return "OpenCSD";
	return NULL;
}

static void follow(struct stream *stream, struct flow_sink *sink)
{
	etm_follow(stream->decoder, sink, stream);
}

/*
 * The driver writes a CPU's AUX_OUTPUT_HW_ID once its tracer has started. Records that were
 * compressed together have one offset, so their times order them.
 */
static uint64_t failed_starts(const struct trace *trace, const struct buffer *buffer)
{
	vector_for_each(cpu, &etm_trace_cpus(trace)->list)
		if ((buffer->cpu == NO_CPU || buffer->cpu == cpu->unit.cpu) && cpu->hw_ids.count &&
		    (compare_u64(cpu->hw_ids.offset, buffer->truncated.offset)
			     ?: compare_u64(cpu->first_hw_id_time, buffer->truncated.time)) <= 0)
			return 0;
	return buffer->truncated_before_data;
}

/* Only TRBE writes raw trace. The other sinks have their kinds in their names. */
static enum sink_kind sink_of(const struct buffer *buffer, const struct event *event)
{
	const char *name = event ? strchr(event->name, '@') : NULL;

	if (etm_buffer_formats(buffer).raw.count)
		return SINK_STOPS;
	return name && (strstr(name, "etf") || strstr(name, "etb") || strstr(name, "smb"))
		       ? SINK_WRAPS_ON_CHIP
		       : SINK_WRAPS;
}

static const char *why_timeless(const struct trace *trace, const struct attr *attr)
{
	if (!trace->per_cpu || attr->config & (ETM_CONFIG_TIMESTAMP | ETM_CONFIG_TIMESTAMP_LEVEL))
		return NULL;
	return "buffers are per CPU, and the event does not ask for timestamps";
}

/*
 * The ini files that make a folder of extracted streams an Arm trace snapshot, as OpenCSD's
 * trc_pkt_lister reads it. Each stream's file holds its bytes without frames, and is one buffer.
 */

/* The value in the first version of ETE, for a recording that lacks the register. */
#define ETE_DEVARCH 0x47705a13

struct trace_source {
	const struct etm_unit *unit;
	uint32_t trace_id;
	const char *file;
};

struct snapshot_folder {
	VECTOR(struct trace_source) sources;
	file_writer *write;
	void *context;
};

static void add_register(struct text *text, const char *name, uint32_t value)
{
	text_format(text, "%s=0x%08" PRIx32 "\n", name, value);
}

static void add_registers(struct text *text, const struct trace_source *source)
{
	const struct etm_registers *registers = &source->unit->registers;

	text_append(text, "\n[regs]\n");
	if (!etm_is_v4_or_later(source->unit->protocol)) {
		add_register(text, "ETMCR", registers->config);
		add_register(text, "ETMTRACEIDR", source->trace_id);
		add_register(text, "ETMCCER", registers->ccer);
		add_register(text, "ETMIDR", registers->idr);
		return;
	}
	add_register(text, "TRCCONFIGR", registers->config);
	add_register(text, "TRCTRACEIDR", source->trace_id);
	add_register(text, "TRCIDR0", registers->idr0);
	add_register(text, "TRCIDR1", registers->idr1);
	add_register(text, "TRCIDR2", registers->idr2);
	add_register(text, "TRCIDR8", registers->idr8);
	add_register(text, "TRCAUTHSTATUS", registers->auth_status);
	if (source->unit->protocol == &ete_protocol)
		add_register(text, "TRCDEVARCH", registers->devarch ?: ETE_DEVARCH);
}

static const char *tracer_type(const struct etm_protocol *protocol)
{
	if (etm_is_v4_or_later(protocol))
		return protocol == &ete_protocol ? "ETE" : "ETM4";
	return protocol == &ptm_protocol ? "PTM1" : "ETM3";
}

/* A recording does not name its cores, so give the architecture that the tracer implies. */
static const char *core_type(const struct etm_protocol *protocol)
{
	if (etm_is_v4_or_later(protocol))
		return protocol == &ete_protocol ? "ARM-AA64" : "ARMv8-A";
	return "ARMv7-A";
}

static void write_device(const struct snapshot_folder *snapshot, size_t index, bool is_core)
{
	const struct trace_source *source = &snapshot->sources.items[index];
	const struct etm_protocol *protocol = source->unit->protocol;
	const char *role = is_core ? "core" : "tracer";
	CLEANUP(text_deinit) struct text text = { 0 };
	char name[48];

	text_format(&text, "[device]\nname=%s_%zu\nclass=%s\ntype=%s\n", role, index,
		    is_core ? "core" : "trace_source",
		    is_core ? core_type(protocol) : tracer_type(protocol));
	if (!is_core)
		add_registers(&text, source);
	snprintf(name, sizeof(name), "%s_%zu.ini", role, index);
	snapshot->write(snapshot->context, name, text.bytes);
}

static void write_buffers(const struct snapshot_folder *snapshot)
{
	const struct trace_source *sources = snapshot->sources.items;
	size_t count = snapshot->sources.count;
	CLEANUP(text_deinit) struct text text = { 0 };

	text_append(&text, "[trace_buffers]\nbuffers=");
	for (size_t i = 0; i < count; i++)
		text_format(&text, "buffer%zu%c", i, i + 1 < count ? ',' : '\n');
	for (size_t i = 0; i < count; i++)
		text_format(&text, "\n[buffer%zu]\nname=%s\nfile=%s\nformat=source_data\n", i,
			    sources[i].file, sources[i].file);
	text_append(&text, "\n[source_buffers]\n");
	for (size_t i = 0; i < count; i++)
		text_format(&text, "tracer_%zu=%s\n", i, sources[i].file);
	text_append(&text, "\n[core_trace_sources]\n");
	for (size_t i = 0; i < count; i++)
		text_format(&text, "core_%zu=tracer_%zu\n", i, i);
	snapshot->write(snapshot->context, "trace.ini", text.bytes);
}

static void write_all(const struct snapshot_folder *snapshot)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	text_append(&text, "[snapshot]\nversion=1.0\n\n[device_list]\n");
	for (size_t i = 0; i < snapshot->sources.count; i++) {
		write_device(snapshot, i, true);
		write_device(snapshot, i, false);
		text_format(&text, "device%zu=core_%zu.ini\ndevice%zu=tracer_%zu.ini\n", 2 * i, i,
			    2 * i + 1, i);
	}
	text_append(&text, "\n[trace]\nmetadata=trace.ini\n");
	write_buffers(snapshot);
	snapshot->write(snapshot->context, "snapshot.ini", text.bytes);
}

/* Leaves out the streams whose tracers' registers we lack. If none is left, writes nothing. */
static void export_metadata(const struct trace *trace, const struct stream_export *files,
			    size_t count, file_writer *write, void *context)
{
	struct snapshot_folder snapshot = { .write = write, .context = context };

	for (const struct stream_export *file = files; file < files + count; file++) {
		const struct etm_unit *unit = etm_stream_unit(trace, file->stream);
		uint32_t id = (uint32_t)file->stream->trace_id;

		/* Without frames any ID will do, but the lister insists on a valid one. */
		if (unit)
			*vector_push(&snapshot.sources) =
				(struct trace_source){ unit, etm_trace_id_is_valid(id) ? id : 1,
						       file->name };
	}
	if (snapshot.sources.count)
		write_all(&snapshot);
	vector_deinit(&snapshot.sources);
}

static const char *export_command(const struct trace *trace, const struct stream_export *file,
				  struct arena *arena)
{
	if (!etm_stream_unit(trace, file->stream))
		return NULL;
	return arena_format(arena, "trc_pkt_lister -ss_dir %s -src_name %s -logstdout",
			    format_shell_word(arena, file->directory), file->name);
}

const struct tracer_ops etm_tracer = {
	.name = "CoreSight",
	.pmu = "cs_etm",
	.alias = "cs-etm",
	.raw_kind = "etm",
	.suffix = "bin",
	.protocols =
		(const struct protocol *const[]){ &etmv4_protocol.base, &ete_protocol.base,
						  &etmv3_protocol.base, &ptm_protocol.base, NULL },

	.create_assembler = etm_assembler_create,
	.check_raw = check_raw,
	.read_targets = read_targets,
	.missing_flow_decoder = missing_flow_decoder,
	.follow = follow,

	.describe_config = describe_config,
	.describe_trace = etm_describe_cpus,
	.describe_packet = describe_packet,

	.writers = {
		.export_metadata = export_metadata,
		.export_command = export_command,
		.blank_packet = etm_blank_packet,
		.pack_frames = etm_pack_frames,
		.pack_setup = etm_pack_setup,
	},

	.driver = {
		.silent_when_filtered = true,
		.exclude_host_perhaps = { 6, 13 },
		.exclude_host_surely = { 7, 2 },
		.refuses.start_range = "CoreSight starts and stops at single addresses; drop the size",
		.refuses.stop_range = "CoreSight starts and stops at single addresses; drop the size",
		.refuses.mixed = "CoreSight cannot mix ranges with start and stop",
		.requires.cpuinfo_key = "CPU implementer",
		.requires.advice = "Load the coresight-etm4x driver and that of a sink. The firmware "
				   "must describe them, which it rarely does in a virtual machine.",
		.failed_starts = failed_starts,
		.sink_of = sink_of,
		.thread_ids = etm_thread_ids,
		.withholds_foreign_ids = { 5, 18 },
		.why_timeless = why_timeless,
	},
};
