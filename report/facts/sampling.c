#include "report/facts/sampling.h"

#include "reader/base/schema.h"
#include "report/facts/facts.h"

/* An exec alone takes more cycles, instructions and branches than this. */
#define SHORT_PERIOD 10000
/* So do the recorder's own start and end, which events on whole CPUs count. */
#define SHORT_PERIOD_OF_CPUS 10000000
/* A task that is on a CPU for 1% of a run takes about this many nanoseconds for each event. */
#define NANOSECONDS_PER_EVENT 100

/* If kernel code is counted too, even the shortest program takes more than this. */
#define SHORT_PERIOD_WITH_KERNEL 125000

/* The events in a second that Intel's driver expects, until it has seen the true rate. */
#define EXPECTED_CYCLES 500000000
#define EXPECTED_BRANCHES 125000000
#define EXPECTED_OTHERS 256000

/* A run that lasts this many periods for each task and has no sample counts as idle. */
#define IDLE_PERIODS 10
#define NANOSECONDS UINT64_C(1000000000)

bool facts_event_samples(const struct facts *facts, const struct event *event)
{
	const struct attr *attr = &event->attr;

	return attr->sample_period && event != facts->trace_event &&
	       !attr_is_software(attr, SOFTWARE_DUMMY) && !attr_flag(attr, ATTR_AUX_OUTPUT) &&
	       !tracer_by_pmu(event->name, strcspn(event->name, "/:"));
}

static bool has_no_samples(const struct facts *facts)
{
	const struct recording *recording = facts->recording;

	return facts->verdict == VERDICT_NO_TRACE && !recording_count(recording, RECORD_SAMPLE) &&
	       !recording_count(recording, RECORD_STAT_CONFIG) &&
	       !recording_count(recording, RECORD_SCHEDSTAT_CPU) &&
	       !recording->features.by_id[FEATURE_STAT].present &&
	       !damage_hides_records(&recording->damage) &&
	       !command_line_find(&facts->command_line, "no-samples");
}

static bool any_event_samples(const struct facts *facts)
{
	vector_for_each(event, &facts->recording->events.list)
		if (facts_event_samples(facts, *event))
			return true;
	return false;
}

bool facts_lack_samples(const struct facts *facts)
{
	return has_no_samples(facts) &&
	       (facts_trace_was_decoded(facts) ? facts->command_line.decoded_file != NULL
					       : any_event_samples(facts));
}

bool facts_want_no_samples(const struct facts *facts)
{
	return has_no_samples(facts) && !any_event_samples(facts) &&
	       !facts_trace_was_decoded(facts);
}

bool event_excludes_itself(const struct event *event)
{
	/* These tracepoints fire with the user's registers. */
	static const char *const of_users[] = { "syscalls:", "probe_", "sdt_", "uprobes:" };
	const struct attr *attr = &event->attr;

	array_for_each(prefix, of_users)
		if (string_starts_with(event->name, *prefix))
			return false;
	return attr_flag(attr, ATTR_EXCLUDE_KERNEL) &&
	       (attr->type == PMU_TRACEPOINT || attr_is_software(attr, SOFTWARE_CONTEXT_SWITCHES) ||
		attr_is_software(attr, SOFTWARE_CPU_MIGRATIONS));
}

uint64_t event_fixed_period(const struct event *event)
{
	const struct attr *attr = &event->attr;

	if (!attr_flag(attr, ATTR_FREQ) || !attr->sample_period)
		return attr->sample_period;
	return attr_is_clock(attr) ? NANOSECONDS / attr->sample_period : 0;
}

bool facts_events_could_sample(const struct facts *facts)
{
	return facts_lack_samples(facts) && !workload_was_missed(&facts->workload) &&
	       !facts_may_have_stayed_off(facts) && !facts_sample_filter(facts) &&
	       !facts_blind_spot(facts, BIT(BLIND_SOME_CGROUPS)) &&
	       !recording_count(facts->recording, RECORD_LOST_SAMPLES) &&
	       !recording_count(facts->recording, RECORD_THROTTLE);
}

const struct event *facts_idle_clock(const struct facts *facts)
{
	uint64_t share = facts_time_span(facts) / max_u64(facts->sideband.tasks.count, 1);

	if (!facts_events_could_sample(facts) || facts_blind_spot(facts, HIDES_CODE))
		return NULL;
	vector_for_each(event, &facts->recording->events.list) {
		const struct attr *attr = &(*event)->attr;

		if (facts_event_samples(facts, *event) && attr_is_clock(attr) &&
		    !attr_flag(attr, ATTR_EXCLUDE_USER) && !attr_flag(attr, ATTR_EXCLUDE_KERNEL) &&
		    event_fixed_period(*event) < share / IDLE_PERIODS)
			return *event;
	}
	return NULL;
}

/* The numbers of cycles and of instructions, which are the same on all of a vendor's CPUs. */
static bool is_raw_cycles_or_instructions(const struct facts *facts, const struct attr *attr)
{
	const struct features *features = &facts->recording->features;
	const char *cpuid = features_text(features, FEATURE_CPUID, KEY(cpuid)) ?: "";

	if (attr->type != PMU_RAW)
		return false;
	if (arch_is_arm(features_text(features, FEATURE_ARCH, KEY(arch))))
		return attr->config == 0x11 || attr->config == 0x08;
	if (string_starts_with(cpuid, "AuthenticAMD"))
		return attr->config == 0x76 || attr->config == 0xc0;
	return string_starts_with(cpuid, "GenuineIntel") &&
	       (attr->config == 0x3c || attr->config == 0xc0);
}

static bool occurs_in_all_code(const struct event *event)
{
	static const char *const names[] = { "/cycles",
					     "cpu_cycles",
					     "cpu-cycles",
					     "/instructions",
					     "cpu_clk_unhalted.thread",
					     "inst_retired.any",
					     "br_inst_retired.near_taken",
					     "br_inst_retired.all_branches",
					     "ibs_op/",
					     "ibs_fetch/" };
	/* On a hybrid CPU, the upper half of the config names the PMU. */
	uint32_t kind = (uint32_t)event->attr.config;

	if (event->attr.type == PMU_HARDWARE)
		return kind == HARDWARE_CYCLES || kind == HARDWARE_INSTRUCTIONS ||
		       kind == HARDWARE_BRANCHES || kind == HARDWARE_REF_CYCLES;
	array_for_each(name, names)
		if (attr_is_hardware(&event->attr) && strcasestr(event->name, *name))
			return true;
	return false;
}

/* Whether the event counts all of the host's code, at the privilege levels that it includes. */
static bool counts_all_code(const struct facts *facts, const struct event *event)
{
	const struct attr *attr = &event->attr;

	return facts_event_samples(facts, event) &&
	       (occurs_in_all_code(event) || is_raw_cycles_or_instructions(facts, attr)) &&
	       !attr_flag(attr, ATTR_EXCLUDE_HOST) &&
	       !(attr_flag(attr, ATTR_EXCLUDE_USER) && attr_flag(attr, ATTR_EXCLUDE_KERNEL));
}

uint64_t facts_first_period(const struct facts *facts, const struct event *event)
{
	const struct attr *attr = &event->attr;
	const char *cpuid = features_text(&facts->recording->features, FEATURE_CPUID, KEY(cpuid));
	uint64_t rate = EXPECTED_OTHERS;

	if (event_fixed_period(event) || !attr->sample_period)
		return event_fixed_period(event);
	/* The estimate came with Linux 6.14, and was backported to 6.12.y and 6.13.y. */
	if (!counts_all_code(facts, event) || !string_starts_with(cpuid ?: "", "GenuineIntel") ||
	    !kernel_at_least(facts->kernel, 6, 12, 0))
		return 1;
	if (attr->type == PMU_HARDWARE)
		rate = (uint32_t)attr->config == HARDWARE_BRANCHES ? EXPECTED_BRANCHES
								   : EXPECTED_CYCLES;
	return max_u64(rate / attr->sample_period, 1);
}

bool facts_event_has_short_period(const struct facts *facts, const struct event *event)
{
	const struct attr *attr = &event->attr;
	bool sees_an_exit = !facts_are_attached(facts) && !attr_flag(attr, ATTR_EXCLUDE_KERNEL);
	uint64_t longest = sees_an_exit && attr_flag(attr, ATTR_FREQ) ? SHORT_PERIOD_WITH_KERNEL
								      : SHORT_PERIOD;

	return counts_all_code(facts, event) && facts_first_period(facts, event) <= longest;
}

const struct event *facts_short_period_event(const struct facts *facts)
{
	vector_for_each(event, &facts->recording->events.list)
		if (facts_event_has_short_period(facts, *event))
			return *event;
	return NULL;
}

const struct event *facts_long_period_event(const struct facts *facts)
{
	uint64_t due = facts_are_cpu_wide(facts) ? SHORT_PERIOD_OF_CPUS : 0;

	if (facts->workload.outcome == WORKLOAD_NORMAL)
		due = max_u64(due, facts_time_span(facts) / NANOSECONDS_PER_EVENT);
	vector_for_each(event, &facts->recording->events.list)
		if (counts_all_code(facts, *event) && facts_first_period(facts, *event) <= due)
			return *event;
	return NULL;
}

static bool is_core_pmu(const char *name)
{
	return string_starts_with(name, "cpu_") || string_starts_with(name, "armv") ||
	       string_starts_with(name, "apple_");
}

/* Intel names a PMU after its type of core only where there are several. */
static bool has_several_core_types(const struct facts *facts, const char *pmu)
{
	size_t count = 0;

	value_for_each(each,
		       features_value(&facts->recording->features, FEATURE_PMU_MAPPINGS, KEY(pmus)))
		count += is_core_pmu(value_text(each, KEY(name)) ?: "");
	return count > 1 || string_starts_with(pmu, "cpu_");
}

/* The name of the PMU with this type, or "". */
static const char *pmu_name(const struct facts *facts, uint32_t type)
{
	value_for_each(each,
		       features_value(&facts->recording->features, FEATURE_PMU_MAPPINGS, KEY(pmus)))
		if (value_at(each, KEY(type))->number == type)
			return value_text(each, KEY(name)) ?: "";
	return "";
}

/*
 * Text that starts with the name of the PMU that counts the event. A generic event names its PMU in
 * the upper half of its config. If it names none, Intel's hybrid CPUs count it on the P-cores,
 * whose PMU has the raw type.
 */
static const char *counting_pmu(const struct facts *facts, const struct event *event)
{
	const struct attr *attr = &event->attr;
	bool is_generic = attr->type == PMU_HARDWARE || attr->type == PMU_HW_CACHE;

	if (strchr(event->name, '/'))
		return event->name;
	if (is_generic && attr->config >> 32)
		return pmu_name(facts, (uint32_t)(attr->config >> 32));
	if ((is_generic || attr->type == PMU_RAW) &&
	    string_equals(pmu_name(facts, PMU_RAW), "cpu_core"))
		return "cpu_core";
	return "";
}

const struct event *facts_one_core_type(const struct facts *facts)
{
	const struct event *first = NULL;
	const char *first_pmu = "";

	vector_for_each(event, &facts->recording->events.list) {
		if (!facts_event_samples(facts, *event))
			continue;

		const char *pmu = counting_pmu(facts, *event);
		size_t length = strcspn(pmu, "/");

		if (!first) {
			first = *event;
			first_pmu = pmu;
		}
		if (!is_core_pmu(pmu) || length != strcspn(first_pmu, "/") ||
		    strncmp(pmu, first_pmu, length) != 0)
			return NULL;
	}
	return first && has_several_core_types(facts, first_pmu) ? first : NULL;
}

const struct typed_option *facts_sample_filter(const struct facts *facts)
{
	vector_for_each(option, &facts->command_line.options)
		if (option->value && (string_equals(option->name, "filter") ||
				      string_starts_with(option->name, "include-") ||
				      string_starts_with(option->name, "exclude-")))
			return option;
	return NULL;
}

const struct event *facts_guest_excluded(const struct facts *facts)
{
	vector_for_each(event, &facts->recording->events.list)
		if (facts->workload.monitor && facts_event_samples(facts, *event) &&
		    attr_is_hardware(&(*event)->attr) &&
		    attr_flag(&(*event)->attr, ATTR_EXCLUDE_GUEST))
			return *event;
	return NULL;
}

/* perf inject keeps the trace event, or puts hardware events in its place. */
static bool may_have_had_trace(const struct facts *facts)
{
	vector_for_each(event, &facts->recording->events.list)
		if (attr_is_hardware(&(*event)->attr) ||
		    attr_is_software(&(*event)->attr, SOFTWARE_DUMMY))
			return true;
	return false;
}

bool facts_trace_was_decoded(const struct facts *facts)
{
	return facts->verdict == VERDICT_NO_TRACE &&
	       ((facts->command_line.decoded_file && may_have_had_trace(facts)) ||
		command_line_find(&facts->command_line, "decode-etm") ||
		facts->recording->features.by_id[FEATURE_SIMPLEPERF_ETM_BRANCH_LIST].present);
}
