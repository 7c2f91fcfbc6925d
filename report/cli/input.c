#include "report/cli/input.h"

#include <unistd.h>

#include "decoder/tracers.h"
#include "reader/base/format.h"
#include "report/cli/messages.h"
#include "report/cli/progress.h"
#include "report/facts/filter_syntax.h"

struct recording *input_open_with(const struct arguments *arguments, const char *path,
				  struct recording_options options)
{
	struct error error;
	struct recording *recording = NULL;

	options.raw = (struct raw_options){ argument(arguments, OPT_RAW),
					    argument(arguments, OPT_FRAMING),
					    argument(arguments, OPT_REGISTERS) };
	if (string_equals(path, "-") && isatty(STDIN_FILENO))
		error_set(&error, NO_OFFSET, "standard input is a terminal; pipe a recording in");
	else
		recording = recording_open(path, options, &error);
	if (recording && tracers_check_raw(recording, &error))
		return recording;
	complain_about_file(path, &error);
	if (string_equals(path, "perf.data") && access(path, F_OK) != 0)
		complain("name a recording, or make one with 'ptinspect record -- COMMAND'");
	recording_close(recording);
	return NULL;
}

static bool filter_is_valid(const struct arguments *arguments, enum option_id option)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	struct filter_specs specs = { 0 };
	const char *text = argument(arguments, option);
	struct error error;

	if (!text)
		return true;

	const char *raw = argument(arguments, OPT_RAW);

	if (raw && tracer_by_raw_kind(raw)->driver.is_sampler)
		return refuse(arguments, "--%s: %s takes no address filter", option_name(option),
			      tracer_by_raw_kind(raw)->name);

	bool valid = filter_parse(&specs, text, DIALECT_PERF, &arena, &error) ||
		     refuse(arguments, "--%s: %s", option_name(option), error.message);

	filter_specs_deinit(&specs);
	return valid;
}

bool input_options_agree(const struct arguments *arguments)
{
	static const enum option_id raw_only[] = { OPT_MAPS,   OPT_MAPS_A,   OPT_MAPS_B,
						   OPT_KERNEL, OPT_KERNEL_A, OPT_KERNEL_B };

	array_for_each(option, raw_only)
		if (argument(arguments, *option) && !argument(arguments, OPT_RAW))
			return refuse(arguments,
				      "--%s can be used only with --raw; a perf.data holds this "
				      "information itself",
				      option_name(*option));
	return filter_is_valid(arguments, OPT_FILTER) && filter_is_valid(arguments, OPT_FILTER_A) &&
	       filter_is_valid(arguments, OPT_FILTER_B);
}

bool input_rewind(const char *path, struct recording *recording)
{
	struct error error;
	bool is_raw_pipe = recording->layout == LAYOUT_RAW && !recording->source.seekable;
	bool rewound = is_raw_pipe || recording_rewind(recording, &error);

	if (!rewound)
		complain_about_file(path, &error);
	return rewound;
}

bool input_read(const struct arguments *arguments, struct facts *facts, struct read_plan plan)
{
	struct progress progress = { 0 };
	struct error error;

	facts->options.sysroot = facts->options.sysroot ?: argument(arguments, OPT_SYSROOT);
	facts->options.filter = facts->options.filter ?: argument(arguments, OPT_FILTER);
	facts->options.maps = facts->options.maps ?: argument(arguments, OPT_MAPS);
	facts->options.kernel = facts->options.kernel ?: argument(arguments, OPT_KERNEL);
	plan.trace.threads = arguments->threads;
	plan.trace.simd = arguments->simd;
	if (!plan.prints)
		progress_start(&progress, facts->recording);

	bool read = facts_read(facts, &plan, &error);

	progress_stop(&progress);
	if (!read)
		complain_about_file(facts->options.maps, &error);
	return read;
}

static void observe_sideband(void *sideband, const struct record *record)
{
	trace_sideband_add_record(sideband, record);
}

bool input_read_sideband(const struct arguments *arguments, struct facts *facts,
			 struct trace_sideband *sideband, struct read_plan plan)
{
	plan.needs |= NEED_SIDEBAND;
	plan.sideband_pass = true;
	plan.observe = observe_sideband;
	plan.context = sideband;
	sideband->model = &facts->sideband;
	if (!input_read(arguments, facts, plan))
		return false;
	trace_sideband_finish(sideband, facts->recording);
	return true;
}

struct resolver_options input_code_sources(const struct arguments *arguments,
					   const struct facts *facts)
{
	return (struct resolver_options){
		.sysroot = facts->options.sysroot,
		.cache = argument(arguments, OPT_BUILDID_DIR),
		.kallsyms = argument(arguments, OPT_KALLSYMS),
		.vmlinux = argument(arguments, OPT_VMLINUX),
		.directory = facts->recording->has_kcore ? facts->path : NULL,
		.bpf = facts->bpf,
	};
}

bool input_prepare_resolver(const struct arguments *arguments, struct breakdown *breakdown)
{
	const struct facts *facts = breakdown->facts;
	struct resolver_options sources = input_code_sources(arguments, facts);
	struct error error;

	if (breakdown->resolver.sideband || resolver_init(&breakdown->resolver, facts->recording,
							  &facts->sideband, sources, &error))
		return true;
	complain_about_file(sources.kallsyms, &error);
	return false;
}

bool input_fill_breakdown(const struct arguments *arguments, struct breakdown *breakdown,
			  struct groups *groups)
{
	if (groups->overflowed) {
		complain("there are more than %s distinct groups; give fewer keys to --by",
			 format_count(&breakdown->arena, MAX_GROUPS));
		return false;
	}
	if (!input_prepare_resolver(arguments, breakdown))
		return false;
	breakdown_fill(breakdown, groups);
	return true;
}
