#include "decoder/pt/tracer.h"

#include <inttypes.h>

#include "decoder/pt/cpu.h"
#include "reader/base/format.h"
#include "reader/base/schema.h"

static void add_cpu(const char *cpuid, struct value *words)
{
	struct pt_cpu_id cpu = pt_cpu_id_parse(cpuid);

	if (!cpu.family)
		return;
	value_add_text(words, NULL, "--cpu");
	value_add_format(words, NULL, "%lu/%lu/%lu", cpu.family, cpu.model, cpu.stepping);
}

static void add_number(struct value *words, const char *option, uint64_t number)
{
	value_add_text(words, NULL, option);
	value_add_format(words, NULL, "%" PRIu64, number);
}

static uint64_t trace_config(const struct trace *trace)
{
	vector_for_each(event, &trace->recording->events.list)
		if ((*event)->attr.type == trace->info.pmu_type)
			return (*event)->attr.config;
	return 0;
}

void ptdump_options(const struct trace *trace, struct value *words)
{
	const struct pt_info *pt = &trace->info.pt;
	uint64_t config = trace_config(trace);

	add_cpu(features_text(&trace->recording->features, FEATURE_CPUID, KEY(cpuid)), words);
	if (config & PT_CONFIG_MTC)
		add_number(words, "--mtc-freq", config_field(config, PT_CONFIG_MTC_PERIOD));
	if (pt->max_nonturbo_ratio)
		add_number(words, "--nom-freq", pt->max_nonturbo_ratio);
	if (pt->tsc_ctc_numerator && pt->tsc_ctc_denominator) {
		add_number(words, "--cpuid-0x15.eax", pt->tsc_ctc_denominator);
		add_number(words, "--cpuid-0x15.ebx", pt->tsc_ctc_numerator);
	}
}

static const char *path_word(struct arena *arena, const char *directory, const char *name)
{
	return format_shell_word(arena, arena_format(arena, "%s/%s", directory, name));
}

/* The command is `words` and then the file. Each piece between gaps is decoded separately. */
static const char *command_for(const struct stream_export *file, const struct value *words,
			       struct arena *arena)
{
	const char *command = arena_format(arena, "%s %s", format_command(arena, words),
					   path_word(arena, file->directory, file->name));

	if (!file->pieces_name)
		return command;
	return arena_format(arena, "while read piece; do %s:$piece; done < %s", command,
			    path_word(arena, file->directory, file->pieces_name));
}

const char *ptdump_command(const struct trace *trace, const struct stream_export *file,
			   struct arena *arena)
{
	struct value *words = value_create(arena, VALUE_LIST);

	value_add_text(words, NULL, "ptdump");
	ptdump_options(trace, words);
	return command_for(file, words, arena);
}

const char *ptxed_command(const struct trace *trace, const struct stream_export *file,
			  const struct code_image *images, size_t count, struct arena *arena)
{
	struct value *words = value_create(arena, VALUE_LIST);

	value_add_text(words, NULL, "ptxed");
	ptdump_options(trace, words);
	for (const struct code_image *image = images; image < images + count; image++) {
		value_add_text(words, NULL, "--raw");
		value_add_format(words, NULL, "%s:0x%" PRIx64 "-0x%" PRIx64 ":0x%" PRIx64,
				 image->path, image->offset,
				 add_saturating(image->offset, image->size), image->address);
	}
	value_add_text(words, NULL, "--pt");
	return command_for(file, words, arena);
}
