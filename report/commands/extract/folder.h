/*
 * The folder that extracted files go to. It is made when the first file is.
 *
 * A file is always created anew, never written through a link, and never in place of the recording.
 * No file appears until all are complete. There may be more files than descriptors, so bytes wait
 * in memory, and a file is open only while they are written. The first failure is reported, and
 * later calls do nothing.
 */
#pragma once

#include "reader/base/arena.h"
#include "reader/base/vector.h"

struct folder_file {
	const char *name;
	struct replacement *replacement;
	uint8_t *waiting;
	size_t waiting_size;
	size_t capacity;
};

struct folder {
	const char *path;
	bool overwrite;
	int input_fd;

	bool failed;
	bool exists;
	struct replacement *made; /* the folder itself, if it was not there */
	struct arena arena;
	VECTOR(struct folder_file *) created;
	VECTOR(const char *) stale; /* paths */
	struct map names;	    /* by their hashes */
	size_t capacity;	    /* of all files together */
};

struct folder_file *folder_create_file(struct folder *folder, const char *name);
void folder_append(struct folder *folder, struct folder_file *file, const void *bytes, size_t size);

/* Removes a file that an earlier run left, if replacing it would be allowed. */
void folder_clear(struct folder *folder, const char *name);

/* Whether folder_create_file() was given this name. */
bool folder_has_created(const struct folder *folder, const char *name);

/* Gives the files their names. False if anything failed. */
bool folder_finish(struct folder *folder);
void folder_deinit(struct folder *folder);
