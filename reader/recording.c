/*
 * Opening and closing a recording. iterator.c reads its records.
 */
#include "reader/recording.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reader/limits.h"
#include "reader/sections.h"

/* Enough to reach the first PSB of a bare PT buffer, which identifies it. */
#define SNIFF_SIZE (128 * KIB)
#define PART_PREFIX "data."

const char *layout_name(enum layout layout)
{
	static const char *const names[] = {
		[LAYOUT_FILE] = "file",
		[LAYOUT_PIPE] = "pipe",
		[LAYOUT_DIRECTORY] = "directory",
		[LAYOUT_RAW] = "raw",
	};

	return names[layout];
}

static bool start_file(struct recording *recording, struct error *error)
{
	const struct header *header = &recording->header;
	struct walker *walker = &recording->walker;

	if (!sections_read_events(recording, error))
		return false;
	if (!source_seek(&recording->source, header->data.offset)) {
		walker->ended = true;
		damage_note(&recording->damage, DAMAGE_TRUNCATED, recording->source.offset,
			    "the file ends before its data starts");
	} else if (header->data.size || sections_feature_table_follows(recording)) {
		walker->end = min_u64(section_end(header->data), UNTIL_END_OF_FILE - 1);
	} else {
		walker->unfinished = true;
		damage_note(&recording->damage, DAMAGE_UNFINISHED, HEADER_DATA_SIZE_OFFSET,
			    "the header's data size is still 0, and no feature table was written");
	}
	return true;
}

/* A pipe header is accepted at once. Other input is read further, to identify its format. */
static bool read_header(struct recording *recording, struct error *error)
{
	struct source *source = &recording->source;
	size_t at_hand = source_peek(source, PIPE_HEADER_SIZE);

	if (header_parse(&recording->header, source_bytes(source), at_hand, error) &&
	    recording->header.size == PIPE_HEADER_SIZE)
		return true;
	at_hand = source_peek(source, SNIFF_SIZE);
	return header_parse(&recording->header, source_bytes(source), at_hand, error);
}

static bool start_raw(struct recording *recording, struct error *error)
{
	struct error not_perf;

	if (read_header(recording, &not_perf))
		return error_set(error, 0,
				 "this is a perf.data file, not a bare buffer; drop --raw");

	const char *archive = header_describe_archive(source_bytes(&recording->source),
						      source_peek(&recording->source, SNIFF_SIZE));

	if (archive)
		return error_set(error, 0, "not a bare buffer: %s", archive);
	recording->header = (struct header){ 0 };
	recording->walker.unfinished = true;
	recording->walker.payload_left = UINT64_MAX;
	return true;
}

static bool start(struct recording *recording, struct error *error)
{
	struct source *source = &recording->source;
	size_t at_hand = source_peek(source, PIPE_HEADER_SIZE);

	/* An empty bare buffer is an empty trace. */
	if (!at_hand && (source->read_errno || recording->layout != LAYOUT_RAW))
		return error_set(error, NO_OFFSET, "%s",
				 source->read_errno ? strerror(source->read_errno)
						    : "it is empty (0 bytes), which is what perf "
						      "leaves when it refuses to record");
	recording->size = source_size(source);
	source->meter = &recording->meter;
	recording->walker = (struct walker){
		.source = source,
		.damage = &recording->damage,
		.end = UNTIL_END_OF_FILE,
	};
	if (recording->layout == LAYOUT_RAW)
		return start_raw(recording, error);
	if (!read_header(recording, error))
		return false;

	recording->walker.big_endian = recording->header.big_endian;
	if (recording->header.size != PIPE_HEADER_SIZE)
		return start_file(recording, error);
	recording->layout = LAYOUT_PIPE;
	source_consume(source, PIPE_HEADER_SIZE);
	if (!source_peek(source, 1))
		return error_set(error, PIPE_HEADER_SIZE,
				 "it ends after its header, with no records");
	return true;
}

/* `DIR/data` of a --threads recording opens all of DIR. */
static int open_own_directory(const char *path)
{
	AUTO_FREE char *directory = alloc_string(path);
	char *name = (char *)path_basename(directory);

	if (strcmp(name, "data") != 0)
		return -1;
	memcpy(name, ".", sizeof("."));
	return open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int is_part(const struct dirent *entry)
{
	if (!string_starts_with(entry->d_name, PART_PREFIX))
		return false;

	const char *number = entry->d_name + strlen(PART_PREFIX);

	return *number && !number[strspn(number, "0123456789")];
}

static void note_missing_part(struct recording *recording, uint64_t number)
{
	damage_note(&recording->damage, DAMAGE_TRUNCATED, NO_OFFSET,
		    "the --threads directory lacks " PART_PREFIX "%" PRIu64
		    ", and the records in it",
		    number);
}

/*
 * perf numbers them from 0. How many it wrote is not recorded, so a missing last one is not seen.
 */
static void check_parts(struct recording *recording)
{
	uint64_t expected = 0;

	if (!header_has_feature(&recording->header, FEATURE_DIR_FORMAT))
		return;
	vector_for_each(name, &recording->parts) {
		uint64_t number = strtoull(*name + strlen(PART_PREFIX), NULL, 10);

		if (number > expected)
			note_missing_part(recording, expected);
		expected = add_saturating(number, 1);
	}
	if (!expected)
		note_missing_part(recording, 0);
}

/*
 * `data` is a file like any other. With --threads, the files `data.N` beside it hold nothing but
 * more records, and with --kcore, `kcore_dir` holds the kernel's code.
 */
static void start_directory(struct recording *recording)
{
	if (recording->directory < 0)
		return;
	recording->layout = LAYOUT_DIRECTORY;

	struct dirent **entries = NULL;
	int count = scandirat(recording->directory, ".", &entries, is_part, versionsort);
	struct stat status;

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (i >= MAX_DIRECTORY_FILES) {
			damage_note_limit(&recording->damage, NO_OFFSET, MAX_DIRECTORY_FILES,
					  "data files");
		} else if (fstatat(recording->directory, name, &status, 0) == 0 &&
			   S_ISREG(status.st_mode)) {
			*vector_push(&recording->parts) = arena_string(&recording->arena, name);
			recording->size += (uint64_t)status.st_size;
		}
		free(entries[i]);
	}
	free(entries);
	check_parts(recording);
	recording->has_kcore = fstatat(recording->directory, "kcore_dir", &status, 0) == 0;
}

static bool open_source(struct recording *recording, const char *path, struct source *opened,
			struct error *error)
{
	if (opened) {
		recording->source = *opened;
		*opened = (struct source){ 0 };
		return true;
	}
	if (recording->layout != LAYOUT_RAW && strcmp(path, "-") != 0)
		recording->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (recording->directory < 0)
		return source_open(&recording->source, AT_FDCWD, path, error);
	if (faccessat(recording->directory, "data", F_OK, 0) != 0)
		return error_set(error, NO_OFFSET,
				 "it is a directory, but lacks the file `data` that perf writes");
	return source_open(&recording->source, recording->directory, "data", error);
}

struct recording *recording_open(const char *path, struct recording_options options,
				 struct error *error)
{
	struct recording *recording = alloc_one(struct recording);

	recording->layout = options.raw.kind ? LAYOUT_RAW : LAYOUT_FILE;
	recording->raw = options.raw;
	recording->directory = -1;
	if (!open_source(recording, path, options.source, error) ||
	    (options.seekable && !source_make_seekable(&recording->source, error)) ||
	    !start(recording, error)) {
		recording_close(recording);
		return NULL;
	}
	if (recording->directory < 0 &&
	    header_has_feature(&recording->header, FEATURE_DIR_FORMAT)) {
		recording->directory = open_own_directory(path);
		if (recording->directory < 0)
			damage_note(&recording->damage, DAMAGE_TRUNCATED, NO_OFFSET,
				    "this is only the `data` file of a --threads directory; the "
				    "records are in its data.N files");
	}
	start_directory(recording);
	return recording;
}

static void deinit_contents(struct recording *recording)
{
	events_deinit(&recording->events);
	features_deinit(&recording->features);
	walker_deinit(&recording->walker);
	source_deinit(&recording->part_source);
	init_map_deinit(&recording->init_map);
	map_deinit(&recording->counts);
	vector_deinit(&recording->parts);
	arena_deinit(&recording->arena);
}

bool recording_rewind(struct recording *recording, struct error *error)
{
	struct source source = recording->source;
	enum layout layout = recording->layout;
	struct raw_options raw = recording->raw;
	int directory = recording->directory;

	if (!source.seekable || !source_seek(&source, 0))
		return error_set(error, NO_OFFSET, "a pipe cannot be read twice");
	deinit_contents(recording);
	*recording = (struct recording){
		.layout = layout, .raw = raw, .source = source, .directory = directory
	};
	if (!start(recording, error))
		return false;
	start_directory(recording);
	return true;
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	deinit_contents(recording);
	source_deinit(&recording->source);
	if (recording->directory >= 0)
		close(recording->directory);
	free(recording);
}
