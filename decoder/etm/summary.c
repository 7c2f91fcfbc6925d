#include "decoder/etm/summary.h"

#include <inttypes.h>

#include "reader/base/schema.h"

const struct buffer *etm_cpu_buffer(const struct trace *trace, int32_t cpu)
{
	vector_for_each(buffer, &trace->buffers)
		if ((*buffer)->cpu == cpu)
			return *buffer;
	return NULL;
}

struct etm_formats etm_trace_formats(const struct trace *trace)
{
	struct etm_formats sum = { 0 };

	vector_for_each(buffer, &trace->buffers) {
		struct etm_formats formats = etm_buffer_formats(*buffer);

		occurrences_add(&sum.raw, &formats.raw);
		occurrences_add(&sum.framed, &formats.framed);
		occurrences_add(&sum.ragged, &formats.ragged);
	}
	return sum;
}

struct etm_contexts etm_asked_contexts(const struct trace *trace)
{
	struct etm_contexts sum = { 0 };

	vector_for_each(each, &trace->streams) {
		const struct stream *stream = *each;
		const struct etm_unit *unit = etm_stream_unit(trace, stream);

		if (stream->decoder && unit && etm_unit_context_source(unit) != ETM_NO_CONTEXT_ID)
			etm_contexts_add(&sum, etm_decoder_contexts(stream->decoder));
	}
	return sum;
}

static void add_threads(struct context_ids *threads, const struct decoder *decoder)
{
	const struct context_ids *ids = &etm_decoder_contexts(decoder)->ids;
	const struct etm_unit *unit = etm_decoder_unit(decoder);

	for (size_t i = 0; i < ids->count; i++)
		context_ids_keep(threads, (uint32_t)etm_unit_thread(unit, ids->items[i]));
	threads->has_more |= ids->has_more;
}

struct context_ids etm_thread_ids(const struct trace *trace)
{
	struct context_ids threads = { 0 };

	vector_for_each(stream, &trace->streams)
		if ((*stream)->decoder)
			add_threads(&threads, (*stream)->decoder);
	return threads;
}

/* What one CPU's streams hold. */
struct cpu_trace {
	bool decoded;
	uint64_t bytes;
	struct etm_contexts contexts;
};

static struct cpu_trace sum_cpu(const struct trace *trace, const struct etm_cpu *cpu)
{
	struct cpu_trace sum = { 0 };

	vector_for_each(each, &trace->streams) {
		const struct stream *stream = *each;

		if (stream->cpu != cpu->unit.cpu)
			continue;
		sum.bytes += stream->bytes;
		sum.decoded |= stream->decoder != NULL;
		if (stream->decoder)
			etm_contexts_add(&sum.contexts, etm_decoder_contexts(stream->decoder));
	}
	return sum;
}

static const char *format_name(const struct buffer *buffer, const struct cpu_trace *sum)
{
	struct etm_formats formats =
		buffer ? etm_buffer_formats(buffer) : (struct etm_formats){ 0 };

	if (formats.raw.count)
		return formats.framed.count ? "mixed" : "raw";
	/* Only frames can bring a CPU's bytes by way of another buffer. */
	return formats.framed.count || (!buffer && sum->bytes) ? "formatted" : NULL;
}

static void describe_context_ids(const struct cpu_trace *sum, struct value *object)
{
	const struct etm_contexts *contexts = &sum->contexts;
	CLEANUP(text_deinit) struct text ids = { 0 };

	for (size_t i = 0; i < contexts->ids.count; i++) {
		text_separate(&ids, " ");
		text_format(&ids, "%" PRIu32, contexts->ids.items[i]);
	}
	if (contexts->ids.has_more)
		text_append(&ids, " ...");
	if (!ids.length && contexts->packets.count)
		text_append(&ids, "none");
	value_add_text(object, KEY(context_ids_seen), ids.bytes);
}

static void describe_cpu(const struct trace *trace, const struct etm_cpu *cpu,
			 const struct cpu_trace *sum, struct value *object)
{
	static const char *const sources[] = { "none", "contextid1", "contextid2" };
	const struct etm_cpus *cpus = etm_trace_cpus(trace);

	value_add_integer(object, KEY(cpu), cpu->unit.cpu);
	value_add_text(object, KEY(kind), cpu->unit.protocol->base.name);
	/* Where the kernel hands out IDs, one with no AUX_OUTPUT_HW_ID is only perf's guess. */
	value_add_if(cpu->hw_ids.count || !cpus->with_hw_id || sum->bytes, object, KEY(trace_id),
		     VALUE_INTEGER, cpu->trace_id);
	value_add_text(object, KEY(format), format_name(etm_cpu_buffer(trace, cpu->unit.cpu), sum));
	value_add_text(object, KEY(context_ids_asked),
		       sources[etm_unit_context_source(&cpu->unit)]);
	describe_context_ids(sum, object);
	value_add_if(sum->decoded, object, KEY(user_flow), VALUE_COUNT,
		     sum->contexts.flow[ETM_LEVEL_USER]);
	value_add_if(sum->decoded, object, KEY(kernel_flow), VALUE_COUNT,
		     sum->contexts.flow[ETM_LEVEL_KERNEL]);
}

static void describe_cpus(const struct trace *trace, struct value *list, bool with_bytes)
{
	vector_for_each(cpu, &etm_trace_cpus(trace)->list) {
		struct cpu_trace sum = sum_cpu(trace, cpu);

		if ((sum.bytes != 0) == with_bytes)
			describe_cpu(trace, cpu, &sum, value_add_object(list, NULL));
	}
}

void etm_describe_cpus(const struct trace *trace, struct value *object)
{
	struct value *list = value_add_list(object, KEY(cpus));

	describe_cpus(trace, list, true);
	describe_cpus(trace, list, false);
}

struct occurrences etm_zero_timestamps(const struct trace *trace)
{
	struct occurrences zeros = { 0 };

	vector_for_each(stream, &trace->streams) {
		if (!(*stream)->decoder)
			continue;

		const struct etm_first_timestamps *first =
			etm_decoder_first_timestamps((*stream)->decoder);

		if (first->nonzero)
			return (struct occurrences){ 0 };
		occurrences_add(&zeros, &first->zeros);
	}
	return zeros;
}
