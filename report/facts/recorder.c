#include "report/facts/recorder.h"

#include "decoder/pt/cpu.h"
#include "reader/base/schema.h"
#include "report/facts/facts.h"
#include "report/facts/filters.h"

#define TERM_SEPARATORS " ,/"

#define LOW_FREQUENCY 100 /* Hz: a frequency this low cannot cause lost records */

/* perf sets the watermark to a quarter of the buffer, and has these two default buffer sizes. */
#define PRIVILEGED_WATERMARK MIB
#define UNPRIVILEGED_WATERMARK (32 * KIB)

#define SMALL_STACK_COPY (4 * KIB)

/* The examples in advice to enlarge a buffer. */
#define SUGGESTED_RING (16 * MIB)
#define SUGGESTED_TRACE_BUFFER (64 * MIB)

static unsigned int program_of(const struct facts *facts)
{
	const struct recording *recording = facts->recording;

	if (recording ? recording->layout == LAYOUT_RAW : probe_traces_itself(facts->request))
		return BY_RAW;
	if (recording ? features_from_simpleperf(&recording->features)
		      : facts->request->event.by_alias)
		return BY_SIMPLEPERF;
	return BY_PERF;
}

static unsigned int privilege_of(const struct facts *facts)
{
	const struct command_line *line = &facts->command_line;

	if (!facts->trace_event || !facts->trace->tracer->driver.watermark_gives_size ||
	    !line->is_record || command_line_find(line, "mmap-pages"))
		return 0;

	uint32_t watermark = facts->trace_event->attr.aux_watermark;

	return (watermark == PRIVILEGED_WATERMARK ? PRIVILEGED : 0) |
	       (watermark == UNPRIVILEGED_WATERMARK ? UNPRIVILEGED : 0);
}

/* One value of -m: a number of pages, or of bytes with a unit. */
static bool is_at_least(const char *value, uint64_t size)
{
	static const char units[] = "BKMG";
	char *end;
	uint64_t count = strtoull(value, &end, 10);
	const char *unit = *end ? strchr(units, *end) : NULL;

	return count && count >= size / (unit ? BIT(10 * (unit - units)) : SMALLEST_PAGE);
}

static unsigned int buffers_of(const struct command_line *line)
{
	const struct typed_option *pages = command_line_find(line, "mmap-pages");

	if (!pages || !pages->value)
		return 0;

	const char *comma = strchr(pages->value, ',');

	return (is_at_least(pages->value, SUGGESTED_RING) ? LARGE_RING : 0) |
	       (comma && is_at_least(comma + 1, SUGGESTED_TRACE_BUFFER) ? LARGE_TRACE_BUFFER : 0);
}

static unsigned int sampling_of(const struct facts *facts)
{
	unsigned int traits = 0;

	vector_for_each(event, &facts->recording->events.list) {
		const struct attr *attr = &(*event)->attr;

		if (!facts_event_samples(facts, *event))
			continue;
		if (attr_flag(attr, ATTR_FREQ))
			traits |= attr->sample_period > LOW_FREQUENCY ? HIGH_FREQUENCY : 0;
		else if (attr->type != PMU_TRACEPOINT)
			traits |= FIXED_PERIOD;
		traits |= attr->precise_ip ? PRECISE : 0;
		traits |= attr->sample_stack_user > SMALL_STACK_COPY ? COPIES_STACKS : 0;
	}
	return traits;
}

static unsigned int machine_of(const struct features *features)
{
	if (arch_is_arm(features_text(features, FEATURE_ARCH, KEY(arch))))
		return ON_ARM;
	return pt_cpu_id_parse(features_text(features, FEATURE_CPUID, KEY(cpuid))).family ? ON_INTEL
											  : 0;
}

static const char *terms_of(const struct facts *facts, struct arena *arena)
{
	CLEANUP(text_deinit) struct text terms = { 0 };

	if (!facts->recording)
		return facts->request->event.text;
	if (!facts->trace_event || !facts->trace->tracer->describe_config)
		return NULL;
	facts->trace->tracer->describe_config(&facts->trace_event->attr, &terms,
					      value_create(arena, VALUE_LIST));
	return arena_format(arena, "%s", text_string(&terms));
}

/* The kernel opens either kind of event only for a user who may trace it. */
static bool opened_privileged_event(const struct facts *facts)
{
	vector_for_each(each, &facts->recording->events.list) {
		const struct attr *attr = &(*each)->attr;

		if (!attr_flag(attr, ATTR_EXCLUDE_KERNEL) ||
		    (attr->type == PMU_TRACEPOINT && attr_samples(attr, SAMPLE_RAW) &&
		     event_excludes_itself(*each)))
			return true;
	}
	return false;
}

static unsigned int user_of(const struct facts *facts)
{
	const struct machine *machine = facts->machine;
	const struct observed_privileges *observed = &facts_observations(facts)->privileges;

	if (observed->known)
		return (observed->may_trace_kernel ? MAY_TRACE_KERNEL : 0) |
		       (observed->as_root ? AS_ROOT : 0);
	if (machine)
		return (machine_may_trace_kernel(machine) ? MAY_TRACE_KERNEL : 0) |
		       (machine_runs_as_root(machine) ? AS_ROOT : 0);
	if (facts_are_cpu_wide(facts) || privilege_of(facts) & PRIVILEGED ||
	    opened_privileged_event(facts))
		return MAY_TRACE_KERNEL;
	return 0;
}

/* The traits that only a recording shows. */
static unsigned int recorded_traits(const struct facts *facts)
{
	const struct trace *trace = facts->trace;

	return privilege_of(facts) | sampling_of(facts) | machine_of(&facts->recording->features) |
	       (trace->buffers.count && !trace->per_cpu ? PER_THREAD : 0) |
	       (trace->protocol ? TRACING : 0) | (trace->info.snapshot ? SNAPSHOTS : 0) |
	       (trace->sampled ? AUX_SAMPLES : 0);
}

struct recorder recorder_of_facts(const struct facts *facts, struct arena *arena)
{
	return (struct recorder){
		.traits = program_of(facts) | buffers_of(&facts->command_line) | user_of(facts) |
			  (command_line_names_privilege(&facts->command_line, "") ? NAMES_PRIVILEGE
										  : 0) |
			  (facts->setup.line ? 0 : ARGUMENTS_LOST) |
			  (facts->recording ? recorded_traits(facts) : TRACING) |
			  (facts_are_cpu_wide(facts) ? CPU_WIDE : 0) |
			  (facts_are_attached(facts) ? ATTACHED : 0) |
			  (setup_has(&facts->setup, "per-thread") ? PER_THREAD : 0) |
			  (facts_tracer(facts)->driver.is_sampler ? SAMPLER : 0) |
			  (facts->filters->list.count ? FILTERED : 0),
		.tracer = facts_tracer(facts),
		.setup = &facts->setup,
		.terms = terms_of(facts, arena),
	};
}

bool recorder_has_term(const struct recorder *recorder, const char *term)
{
	size_t length = strlen(term);

	for (const char *word = recorder->terms; word && *word;) {
		size_t size = strcspn(word, TERM_SEPARATORS);

		if (string_starts_with(word, term) &&
		    (size == length ||
		     (word[length] == '=' && strtoull(word + length + 1, NULL, 0))))
			return true;
		word += size + strspn(word + size, TERM_SEPARATORS);
	}
	return false;
}

const char *recorder_name(const struct recorder *recorder)
{
	if (recorder->traits & BY_RAW)
		return "the recording program";
	return recorder->traits & BY_SIMPLEPERF ? "simpleperf" : "perf";
}
