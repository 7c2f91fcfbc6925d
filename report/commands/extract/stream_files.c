#include "report/commands/extract/stream_files.h"

#include <inttypes.h>
#include <stdio.h>

#include "decoder/trace/tracer.h"
#include "reader/base/text.h"
#include "reader/sample.h"

static void append_stem(struct text *stem, const struct stream *stream)
{
	if (stream->cpu != NO_CPU)
		text_format(stem, "cpu%" PRId32, stream->cpu);
	else if (stream->tid != NO_TASK)
		text_format(stem, "tid%" PRId32, stream->tid);
	else
		text_append(stem, "trace");
	if (stream->trace_id != NO_TRACE_ID)
		text_format(stem, "-id%" PRId32, stream->trace_id);
}

static const char *pieces_name(struct folder *folder, const struct stream_file *file)
{
	return arena_format(&folder->arena, "%s.pieces", file->bytes->name);
}

static struct stream_file *create_file(struct folder *folder, const struct stream *stream)
{
	struct stream_file *file = arena_one(&folder->arena, struct stream_file);
	const char *suffix = stream->tracer->suffix ?: stream->tracer->raw_kind ?: "bin";
	CLEANUP(text_deinit) struct text stem = { 0 };

	append_stem(&stem, stream);

	const char *name = arena_format(&folder->arena, "%s.%s", stem.bytes, suffix);

	/* CoreSight streams from different sinks can have the same CPU, thread and trace ID. */
	if (folder_has_created(folder, name))
		name = arena_format(&folder->arena, "%s-%zu.%s", stem.bytes, folder->names.count,
				    suffix);
	file->bytes = folder_create_file(folder, name);
	folder_clear(folder, pieces_name(folder, file));
	return file;
}

static void list_piece(struct folder *folder, const struct stream_file *file)
{
	char line[sizeof("0x-0x\n") + 4 * sizeof(uint64_t)];
	int length = snprintf(line, sizeof(line), "0x%" PRIx64 "-0x%" PRIx64 "\n",
			      file->piece_start, file->size);

	folder_append(folder, file->list, line, (size_t)length);
}

static void start_piece(struct folder *folder, struct stream_file *file)
{
	if (file->pieces == 1) {
		file->list = folder_create_file(folder, pieces_name(folder, file));
		list_piece(folder, file);
	}
	file->pieces++;
	file->piece_start = file->size;
	file->in_piece = true;
}

static void write_bytes(void *context, struct stream *stream, const struct chunk *chunk)
{
	struct folder *folder = context;

	if (!stream->user)
		stream->user = create_file(folder, stream);

	struct stream_file *file = stream->user;

	if (!file->in_piece)
		start_piece(folder, file);
	folder_append(folder, file->bytes, chunk->bytes, chunk->size);
	file->size += chunk->size;
}

static void end_piece(void *context, struct stream *stream)
{
	struct stream_file *file = stream->user;

	if (!file || !file->in_piece)
		return;
	if (file->list)
		list_piece(context, file);
	file->in_piece = false;
}

struct stream_observer stream_files_observer(struct folder *folder)
{
	return (struct stream_observer){ .bytes = write_bytes,
					 .gap = end_piece,
					 .context = folder };
}
