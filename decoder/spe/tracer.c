#include "decoder/spe/tracer.h"

#include <inttypes.h>

#include "decoder/spe/counter.h"
#include "decoder/spe/payload.h"
#include "decoder/trace/trace.h"

#define TS_ENABLE BIT(0)
#define MIN_LATENCY 0xfff /* in config2 */
/* No version of the architecture filters by these events. */
#define RESERVED_EVENTS (BIT(0) | UINT64_C(0xffff) << 32)

struct config_term {
	const char *name;
	uint64_t bit;
	const char *meaning;
};

static const struct config_term options[] = {
	{ "ts_enable", TS_ENABLE, "each sample record has a timestamp" },
	{ "pa_enable", SPE_PA_ENABLE, "loads and stores come with their physical addresses" },
	{ "pct_enable", BIT(2), "timestamps are of the physical counter, not the virtual one" },
	{ "jitter", BIT(16),
	  "the period varies a little, so that it does not stay in step with a loop" },
	{ "discard", SPE_DISCARD,
	  "operations are sampled for PMU events, and no record is written" },
	{ 0 },
};

#define MASK_MEANING(filter, kind) \
	"an operation must be " kind " if " filter " is set, and must not be if it is clear"

static const struct config_term operation_filters[] = {
	{ "branch_filter", BIT(32), "keeps branches, and drops operations that no filter names" },
	{ "load_filter", BIT(33), "keeps loads, and drops operations that no filter names" },
	{ "store_filter", BIT(34), "keeps stores, and drops operations that no filter names" },
	{ "simd_filter", BIT(39), "keeps SIMD operations, and drops those that no filter names" },
	{ "float_filter", BIT(41),
	  "keeps floating-point operations, and drops those that no filter names" },
	{ "branch_filter_mask", BIT(36), MASK_MEANING("branch_filter", "a branch") },
	{ "load_filter_mask", BIT(37), MASK_MEANING("load_filter", "a load") },
	{ "store_filter_mask", BIT(38), MASK_MEANING("store_filter", "a store") },
	{ "simd_filter_mask", BIT(40), MASK_MEANING("simd_filter", "SIMD") },
	{ "float_filter_mask", BIT(42), MASK_MEANING("float_filter", "floating-point") },
	{ 0 },
};

static void describe_bits(const struct config_term *known, uint64_t config, struct text *terms,
			  struct value *words)
{
	for (const struct config_term *term = known; term->name; term++) {
		if (!(config & term->bit))
			continue;
		text_separate(terms, " ");
		text_append(terms, term->name);
		value_add_format(words, NULL, "%s: %s", term->name, term->meaning);
	}
}

static uint64_t bits_of(const struct config_term *known)
{
	uint64_t bits = 0;

	for (const struct config_term *term = known; term->name; term++)
		bits |= term->bit;
	return bits;
}

static void describe_event_filter(const char *name, uint64_t events, const char *how_many,
				  struct text *terms, struct value *words)
{
	CLEANUP(text_deinit) struct text names = { 0 };

	if (!events)
		return;
	spe_name_events(events, &names);
	text_separate(terms, " ");
	text_format(terms, "%s=0x%" PRIx64, name, events);
	value_add_format(words, NULL, "%s=0x%" PRIx64 ": keeps only operations with %s of %s", name,
			 events, how_many, text_string(&names));
}

void spe_describe_filters(const struct attr *attr, struct text *terms, struct value *words)
{
	unsigned int latency = attr->config2 & MIN_LATENCY;

	describe_bits(operation_filters, attr->config, terms, words);
	describe_event_filter("event_filter", attr->config1, "all", terms, words);
	describe_event_filter("inv_event_filter", attr->config3, "none", terms, words);
	if (attr->config4) {
		text_separate(terms, " ");
		text_format(terms, "inv_data_src_filter=0x%" PRIx64, attr->config4);
		value_add_format(words, NULL,
				 "inv_data_src_filter=0x%" PRIx64
				 ": drops loads whose data source has its bit set",
				 attr->config4);
	}
	if (!latency)
		return;
	text_separate(terms, " ");
	text_format(terms, "min_latency=%u", latency);
	value_add_format(
		words, NULL,
		"min_latency=%u: keeps only operations that take at least this many cycles",
		latency);
}

static void describe_config(const struct attr *attr, struct text *terms, struct value *words)
{
	uint64_t unnamed = attr->config & ~(bits_of(options) | bits_of(operation_filters));

	text_format(terms, "period=%" PRIu64, attr->sample_period);
	value_add_format(words, NULL,
			 "period=%" PRIu64
			 ": one operation in this many is sampled; the driver raises that to at "
			 "least 256, or before Linux 6.17 to the PMU's min_interval",
			 attr->sample_period);
	describe_bits(options, attr->config, terms, words);
	spe_describe_filters(attr, terms, words);
	if (unnamed)
		text_format(terms, " config=0x%" PRIx64, unnamed);
}

/* With CONTEXT packets, no time is needed to tell threads apart. */
static const char *why_timeless(const struct trace *trace, const struct attr *attr)
{
	bool has_timestamps = attr->config & TS_ENABLE;

	vector_for_each(stream, &trace->streams) {
		if ((*stream)->tally.packets[SPE_CONTEXT])
			return NULL;
		has_timestamps |= (*stream)->tally.packets[SPE_TS] != 0;
	}
	if (!trace->per_cpu)
		return NULL;
	if (attr_flag(attr, ATTR_USE_CLOCKID))
		return "the trace's time cannot be converted to the clock of the records "
		       "(use_clockid), and no sample record has a CONTEXT packet";
	return has_timestamps
		       ? NULL
		       : "the event lacks ts_enable, and no sample record has a CONTEXT packet";
}

static struct context_ids thread_ids(const struct trace *trace)
{
	struct context_ids sum = { 0 };

	vector_for_each(stream, &trace->streams)
		if ((*stream)->decoder)
			context_ids_add(&sum, spe_counter_context_ids((*stream)->decoder));
	return sum;
}

static const char *term_refusal(const char *name, uint64_t value)
{
	if (string_equals(name, "freq") && value)
		return "is refused by Arm SPE, which samples only by a period";
	if ((string_equals(name, "event_filter") || string_equals(name, "inv_event_filter")) &&
	    value & RESERVED_EVENTS)
		return "has a reserved bit: no CPU filters by bit 0, or by bits 32 to 47";
	return NULL;
}

/* The first version of its AUXTRACE_INFO: the PMU's type, and whether buffers are per CPU. */
static uint64_t pack_setup(UNUSED const struct trace *trace,
			   UNUSED const struct stream_bytes *parts, UNUSED size_t count,
			   struct attr *attr, struct packer *info)
{
	pack_u32(info, TRACER_ARM_SPE);
	pack_u32(info, 0);
	pack_u64(info, attr->type);
	pack_u64(info, false);
	return 0;
}

const struct tracer_ops spe_tracer = {
	.name = "Arm SPE",
	.pmu = "arm_spe",
	.pmu_is_numbered = true,
	.raw_kind = "spe",
	.protocols = (const struct protocol *const[]){ &spe_protocol, NULL },

	.create_decoder = spe_counter_create,
	.info_omits_snapshot = true,
	.read_targets = spe_read_targets,

	.describe_config = describe_config,
	.describe_packet = spe_describe_packet,
	.pads_bytewise = true,

	.writers = {
		.blank_packet = spe_blank_packet,
		.pack_setup = pack_setup,
	},

	.driver = {
		.is_sampler = true,
		.silent_when_filtered = true,
		.partial = {
			.message = "the hardware lost data, and left a sample record incomplete",
			.advice = "Look in the kernel's log for a buffer fault from arm_spe_pmu. "
				  "If there is none, the buffer was full: lengthen the sampling "
				  "period.",
		},
		.collision = {
			.message = "some samples were not taken, because the previous sampled "
				   "operation was still in flight",
			.advice = "Lengthen the sampling period (-c, or the event's period term). "
				  "Collisions leave no hole in the trace, but operations that "
				  "follow a slow one are counted too seldom.",
			.leaves_no_hole = true,
		},
		.term_refusal = term_refusal,
		.refuses_exclude_idle = true,
		.privileged_terms = (const char *const[]){ "pa_enable", "pct_enable", NULL },
		.requires.advice =
			"Record on an Arm CPU that has SPE, outside any virtual machine, with the module "
			"arm_spe_pmu loaded. The firmware must describe its interrupt, and a kernel that "
			"isolates its page tables needs kpti=off.",
		.thread_ids = thread_ids,
		.why_timeless = why_timeless,
	},
};
