#include "decoder/pt/tracer.h"

#include <inttypes.h>

#include "decoder/pt/counter.h"
#include "decoder/pt/excerpt.h"

static const struct config_term {
	const char *name;
	uint64_t mask;
	const char *meaning;
} config_terms[] = {
	{ "cyc", PT_CONFIG_CYC, "cycle counts between packets, which make the trace much larger" },
	{ "cyc_thresh", PT_CONFIG_CYC_THRESH, NULL },
	{ "pwr_evt", PT_CONFIG_PWR_EVT, "power events are traced" },
	{ "tsc", PT_CONFIG_TSC, "timestamps, which tie the trace to tasks and to other records" },
	{ "mtc", PT_CONFIG_MTC, "finer timing packets, written even while no code is traced" },
	{ "mtc_period", PT_CONFIG_MTC_PERIOD, NULL },
	{ "noretcomp", PT_CONFIG_NORETCOMP, "every return is a TIP, not a TNT bit" },
	{ "ptw", PT_CONFIG_PTW, "PTWRITE instructions put their operands in the trace" },
	{ "fup_on_ptw", PT_CONFIG_FUP_ON_PTW, "each PTWRITE comes with its address" },
	{ "branch", PT_CONFIG_BRANCH, "control flow is traced" },
	{ "psb_period", PT_CONFIG_PSB_PERIOD, NULL },
	{ "event", PT_CONFIG_EVENT, "interrupts and other asynchronous events are traced" },
	{ "notnt", PT_CONFIG_NOTNT, "conditional branches are left out" },
};

static void describe_period(struct value *words, uint64_t mask, unsigned int n)
{
	if (mask == PT_CONFIG_PSB_PERIOD)
		value_add_format(words, NULL, "psb_period=%u: a sync point about every %u KiB", n,
				 2U << n);
	else if (mask == PT_CONFIG_MTC_PERIOD)
		value_add_format(words, NULL, "mtc_period=%u: an MTC every %u crystal clock ticks",
				 n, 1U << n);
	else
		value_add_format(words, NULL, "cyc_thresh=%u: at least %u cycles between CYCs", n,
				 1U << n >> 1);
}

/* perf leaves its default mtc_period in the config when MTC is turned off. */
static bool has_effect(uint64_t config, uint64_t mask)
{
	if (mask == PT_CONFIG_MTC_PERIOD)
		return config & PT_CONFIG_MTC;
	return mask != PT_CONFIG_CYC_THRESH || config & PT_CONFIG_CYC;
}

static void describe_config(const struct attr *attr, struct text *settings, struct value *words)
{
	uint64_t config = attr->config;
	uint64_t unnamed = config & ~PT_CONFIG_PT;

	array_for_each(term, config_terms) {
		unsigned int n = (unsigned int)config_field(config, term->mask);

		unnamed &= ~term->mask;
		if (!n)
			continue;
		text_separate(settings, " ");
		text_append(settings, term->name);
		if (term->meaning) {
			value_add_format(words, NULL, "%s: %s", term->name, term->meaning);
		} else {
			text_format(settings, "=%u", n);
			if (has_effect(config, term->mask))
				describe_period(words, term->mask, n);
		}
	}
	if (!(config & PT_CONFIG_BRANCH)) {
		bool obeyed = config & PT_CONFIG_PT;

		text_separate(settings, " ");
		text_append(settings, obeyed ? "branch=0" : "pt=0");
		value_add_text(words, NULL,
			       obeyed ? "branch=0: control flow is not traced"
				      : "pt=0: the driver itself turns branch tracing on");
	}
	if (unnamed)
		text_format(settings, " config=0x%" PRIx64, unnamed);
}

static void describe_packet(struct decoder *decoder, const struct packet *packet,
			    struct value *fields)
{
	struct pt_payload payload;

	pt_counter_payload(decoder, packet, &payload, fields);
}

/* Without the pt bit, the driver turns branches on whatever the branch bit says. */
static bool branches_disabled(const struct attr *attr)
{
	return (attr->config & (PT_CONFIG_PT | PT_CONFIG_BRANCH)) == PT_CONFIG_PT;
}

static uint64_t sync_period(const struct attr *attr)
{
	return 2 * KIB << config_field(attr->config, PT_CONFIG_PSB_PERIOD);
}

static const char *why_timeless(const struct trace *trace, const struct attr *attr)
{
	if (!(attr->config & PT_CONFIG_TSC))
		return "the event has tsc=0";
	return trace->info.pt.tsc_usable
		       ? NULL
		       : "the kernel gave no way to convert the TSC to perf's time";
}

static bool is_per_cpu(const struct auxtrace_info *info)
{
	return info->pt.per_cpu;
}

static bool lacks_switches(const struct trace *trace)
{
	return trace->info.pt.per_cpu && trace->info.pt.switches == SWITCHES_NONE;
}

static const char *missing_flow_decoder(UNUSED const struct trace *trace)
{
	return HAVE_ZYDIS ? NULL : "Zydis";
}

const struct tracer_ops pt_tracer = {
	.name = "Intel PT",
	.pmu = "intel_pt",
	.raw_kind = "pt",
	.protocols = (const struct protocol *const[]){ &pt_protocol, NULL },

	.missing_payload_decoder = HAVE_LIBIPT ? NULL : "libipt",
	.missing_flow_decoder = missing_flow_decoder,
	.create_decoder = pt_counter_create,
	.find_sync = pt_find_psb,
	.create_time_reader = pt_time_reader_create,
	.is_per_cpu = is_per_cpu,
	.read_targets = pt_read_targets,
	.follow = HAVE_ZYDIS ? pt_follow : NULL,

	.describe_config = describe_config,
	.describe_packet = describe_packet,
	.pads_bytewise = true,

	.writers = {
		.export_options = ptdump_options,
		.export_command = ptdump_command,
		.export_follow_command = ptxed_command,
		.blank_packet = pt_blank_packet,
		.pack_setup = pt_pack_setup,
	},

	.driver = {
		.always_syncs = true,
		.info_holds_filter = true,
		.watermark_gives_size = true,
		.partial.message = "this CPU cannot trace while virtualisation (VMX) is on",
		.empty_range_is_endless = true,
		.refuses.start_address = "Intel PT cannot start at an address; use a range with filter",
		.refuses.start_range = "Intel PT cannot start at an address; use a range with filter",
		.refuses.stop_address = "Intel PT stops only in a range; use tracestop, or give a size",
		.requires.vendor = "GenuineIntel",
		.requires.vendor_advice = "Record on an Intel CPU, Broadwell or later.",
		.requires.guest_advice =
			"Record on bare metal: few hypervisors pass Intel PT on to a guest.",
		.branches_off_term = "branch=0",
		.branches_disabled = branches_disabled,
		.sync_period = sync_period,
		.why_timeless = why_timeless,
		.lacks_switches = lacks_switches,
	},
};
