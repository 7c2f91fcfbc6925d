/*
 * ptinspect extract: each stream's raw bytes in a file, and the command that decodes it.
 */
#include "decoder/tracers.h"
#include "reader/base/schema.h"
#include "report/cli/input.h"
#include "report/cli/messages.h"
#include "report/cli/output.h"
#include "report/commands/extract/images.h"
#include "report/commands/extract/stream_files.h"
#include "report/document/report.h"
#include "report/rules/engine.h"
#include "report/view/extract_layout.h"

static bool has_failed(void *folder)
{
	return ((const struct folder *)folder)->failed;
}

static void write_whole_file(void *context, const char *name, const char *text)
{
	folder_append(context, folder_create_file(context, name), text, strlen(text));
}

static struct stream_export export_of(const struct stream *stream, const char *directory)
{
	const struct stream_file *file = stream->user;

	return (struct stream_export){ stream, directory, file->bytes->name,
				       file->list ? file->list->name : NULL };
}

static void write_metadata(const struct trace *trace, struct folder *folder)
{
	VECTOR(struct stream_export) files = { 0 };

	vector_for_each(stream, &trace->streams)
		if ((*stream)->user)
			*vector_push(&files) = export_of(*stream, folder->path);
	if (files.count && trace->tracer->writers.export_metadata)
		trace->tracer->writers.export_metadata(trace, files.items, files.count,
						       write_whole_file, folder);
	vector_deinit(&files);
}

/* A path that begins with a dash would be taken for an option. */
static const char *folder_operand(struct arena *arena, const char *path)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	return arena_format(arena, "%s%.*s", *path == '-' ? "./" : "", (int)length, path);
}

/* If none of the binaries is here, the command is written for the recorded machine. */
static void describe_following(struct image_search *images, const struct stream_export *export,
			       struct value *item)
{
	const struct trace *trace = images->facts->trace;

	if (!trace->tracer->writers.export_follow_command)
		return;
	image_search_run(images, export->stream);

	const image_list *list = images->found.count ? &images->found : &images->missing;

	if (!list->count)
		return;

	struct value *follow = value_add_object(item, KEY(follow));

	value_add_text(follow, KEY(command),
		       trace->tracer->writers.export_follow_command(trace, export, list->items,
								    list->count, item->arena));
	value_add_count(follow, KEY(images_found), images->found.count);
	value_add_bool(follow, KEY(incomplete), images->incomplete);

	struct value *missing = value_add_list(follow, KEY(missing));

	vector_for_each(image, &images->missing)
		value_add_text(missing, NULL, image->path);
}

static void describe_file(struct image_search *images, const struct stream *stream,
			  const struct value *result, struct value *item)
{
	const struct trace *trace = images->facts->trace;
	const struct stream_file *file = stream->user;
	const char *directory = value_text(result, KEY(directory));
	struct stream_export export = export_of(stream, directory);

	value_add_format(item, KEY(path), "%s/%s", directory, file->bytes->name);
	value_add_text(item, KEY(kind), stream->protocol->name);
	value_add_if(stream->cpu != NO_CPU, item, KEY(cpu), VALUE_INTEGER, stream->cpu);
	value_add_if(stream->tid != NO_TASK, item, KEY(tid), VALUE_INTEGER, stream->tid);
	value_add_if(stream->trace_id != NO_TRACE_ID, item, KEY(trace_id), VALUE_INTEGER,
		     stream->trace_id);
	value_add_bytes(item, KEY(bytes), file->size);
	value_add_count(item, KEY(pieces), file->pieces);
	if (file->list)
		value_add_format(item, KEY(pieces_path), "%s/%s", directory, file->list->name);
	else
		value_add_null(item, KEY(pieces_path));
	value_add_text(item, KEY(command),
		       trace->tracer->writers.export_command
			       ? trace->tracer->writers.export_command(trace, &export, item->arena)
			       : NULL);
	describe_following(images, &export, item);
}

static struct value *describe(struct arena *arena, struct image_search *images,
			      const char *directory)
{
	const struct facts *facts = images->facts;
	const struct trace *trace = facts->trace;
	CLEANUP(findings_deinit) struct findings findings = { 0 };
	struct value *result = value_create(arena, VALUE_OBJECT);

	value_add_integer(result, KEY(schema), REPORT_SCHEMA);
	value_add_text(result, KEY(directory), folder_operand(arena, directory));
	if (trace->tracer->writers.export_options)
		trace->tracer->writers.export_options(trace,
						      value_add_list(result, KEY(ptdump_options)));
	else
		value_add_null(result, KEY(ptdump_options));

	struct value *files = value_add_list(result, KEY(files));

	vector_for_each(stream, &trace->streams)
		if ((*stream)->user)
			describe_file(images, *stream, result, value_add_object(files, NULL));
	rules_check(&findings, &(struct rule_input){ .facts = facts, .file = true });
	findings_describe(&findings, value_add_list(result, KEY(findings)));
	return result;
}

static enum status run(const struct arguments *arguments)
{
	const char *path = arguments->operands.items[0];
	const char *directory = argument(arguments, OPT_OUTPUT);
	uint64_t pid = (uint64_t)NO_TASK;

	if (!input_options_agree(arguments) || !argument_number(arguments, OPT_PID, &pid))
		return STATUS_TROUBLE;
	if (!directory || string_equals(directory, "-"))
		return usage_error(arguments, "name a directory for the streams with -o DIR");

	AUTO_CLOSE struct recording *recording = input_open(arguments, path);

	if (!recording)
		return STATUS_TROUBLE;

	CLEANUP(arena_deinit) struct arena arena = { 0 };
	CLEANUP(folder_deinit)
	struct folder folder = {
		.path = directory,
		.overwrite = argument(arguments, OPT_FORCE),
		.input_fd = recording->source.fd,
	};
	struct stream_observer observer = stream_files_observer(&folder);
	CLEANUP(facts_deinit) struct facts facts = { .path = path, .recording = recording };
	struct read_plan plan = {
		.needs = NEED_TRACE | NEED_TASKS | NEED_MAPPINGS | NEED_HISTORY,
		.trace.observer = &observer,
		.stop = has_failed,
		.context = &folder,
	};

	if (!input_read(arguments, &facts, plan))
		return STATUS_TROUBLE;
	write_metadata(facts.trace, &folder);
	if (!folder_finish(&folder))
		return STATUS_TROUBLE;

	bool damaged = complain_about_damage(path, &recording->damage);

	if (!folder.created.count) {
		complain("%s: it holds no trace to extract; 'ptinspect report' says why", path);
		return STATUS_TROUBLE;
	}

	CLEANUP(image_search_deinit) struct image_search images = { &facts, .pid = (int32_t)pid };

	finder_init(&images.finder, &recording->features, facts.options.sysroot,
		    argument(arguments, OPT_BUILDID_DIR));
	file_evidence_init(&images.finder.evidence, recording, &facts.sideband);
	/* Without the options, since -o names the folder here. */
	return output_result(&(struct arguments){ .format = arguments->format },
			     describe(&arena, &images, folder.path), extract_layout,
			     damaged ? STATUS_FOUND : STATUS_OK);
}

static const struct option_spec options[] = {
	{ OPT_OUTPUT, 'o', "DIR", "write the files to DIR, and create it if needed", NULL },
	{ OPT_FORCE, 'f', NULL, "replace files that are already there", NULL },
	{ OPT_PID, 0, "PID", "give ptxed only the binaries of this process", NULL },
	OPTION_SYSROOT,
	OPTION_BUILDID_DIR,
	OPTION_MAPS,
	OPTION_INPUT,
	OPTION_FORMAT("text|json"),
	OPTION_RAW,
	{ 0 },
};

const struct command extract_command = {
	.name = "extract",
	.operands = "[FILE] -o DIR",
	.question = "How do I give the trace to ptdump, ptxed or trc_pkt_lister?",
	.max_operands = 1,
	.options = options,
	.run = run,
};
