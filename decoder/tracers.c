#include "decoder/tracers.h"

#include <ctype.h>

#include "decoder/etm/tracer.h"
#include "decoder/pt/tracer.h"
#include "decoder/pt/x86.h"
#include "decoder/spe/tracer.h"

/* A protocol that is measured, but not decoded. */
#define NAMED(id, words) \
	.name = (words), .protocols = (const struct protocol *const[]) \
	{ \
		&(const struct protocol){ .name = (id), .title = (words) }, NULL \
	}

const struct tracer_ops *const tracers[] = {
	[TRACER_UNKNOWN] = &(const struct tracer_ops){ NAMED("unknown", "Unknown tracer") },
	[TRACER_INTEL_PT] = &pt_tracer,
	[TRACER_INTEL_BTS] = &(const struct tracer_ops){ NAMED("intel_bts", "Intel BTS") },
	[TRACER_CORESIGHT] = &etm_tracer,
	[TRACER_ARM_SPE] = &spe_tracer,
	[TRACER_S390_CPUMSF] =
		&(const struct tracer_ops){ NAMED("s390_cpumsf", "s390 CPU-MF sampling") },
	[TRACER_HISI_PTT] = &(const struct tracer_ops){ NAMED("hisi_ptt", "HiSilicon PTT") },
	[TRACER_VPA_DTL] = &(const struct tracer_ops){ NAMED("vpa_dtl", "PowerPC VPA DTL") },
	NULL,
};

const char tracer_raw_kinds[] = "pt|etm|spe";

static bool spells(const char *word, const char *chars, size_t length)
{
	return word && strlen(word) == length && memcmp(word, chars, length) == 0;
}

/* The length of a PMU's name without its number, as in arm_spe_0. */
static size_t unnumbered_length(const char *name, size_t length)
{
	size_t stem = length;

	while (stem && isdigit((unsigned char)name[stem - 1]))
		stem--;
	return stem && stem < length && name[stem - 1] == '_' ? stem - 1 : length;
}

const struct tracer_ops *tracer_by_pmu(const char *name, size_t length)
{
	tracers_for_each(tracer)
		if (spells(tracer->pmu, name,
			   tracer->pmu_is_numbered ? unnumbered_length(name, length) : length) ||
		    spells(tracer->alias, name, length))
			return tracer;
	return NULL;
}

const char *tracer_suggested_pmu(const struct tracer_ops *tracer)
{
	return tracer->pmu ?: pt_tracer.pmu;
}

const char *tracers_packet_name(size_t index)
{
	tracers_for_each(tracer) {
		for (const struct protocol *const *each = tracer->protocols; *each; each++) {
			if (index < (*each)->kind_count)
				return (*each)->kinds[index].name;
			index -= (*each)->kind_count;
		}
	}
	return NULL;
}

static const struct tracer_ops *find_tracer(uint32_t type, const char *raw_kind)
{
	tracers_for_each(tracer)
		if (raw_kind && string_equals(tracer->raw_kind, raw_kind))
			return tracer;
	return tracers[type < ARRAY_SIZE(tracers) - 1 ? type : TRACER_UNKNOWN];
}

const struct tracer_ops *tracer_by_raw_kind(const char *kind)
{
	return find_tracer(TRACER_UNKNOWN, kind);
}

bool tracers_disassemble(instruction_decoder *decode, const uint8_t *bytes, size_t size,
			 uint64_t address, struct text *text)
{
	return x86_disassemble(decode, bytes, size, address, text);
}

bool tracers_check_raw(struct recording *recording, struct error *error)
{
	const struct raw_options *raw = &recording->raw;
	const struct tracer_ops *tracer = tracer_by_raw_kind(raw->kind);

	if (tracer->check_raw)
		return tracer->check_raw(recording, error);
	if (raw->framing || raw->registers)
		return error_set(error, NO_OFFSET,
				 "--framing and --registers can be used only with --raw %s",
				 etm_tracer.raw_kind);
	return true;
}

struct trace *trace_create(struct recording *recording, struct trace_options options)
{
	return trace_create_with(find_tracer, recording, options);
}
