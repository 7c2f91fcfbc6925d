#include "report/commands/extract/folder.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reader/base/text.h"
#include "report/cli/messages.h"
#include "report/cli/protection.h"
#include "report/cli/replacement.h"

#define MAX_WAITING_EACH (128 * KIB)
#define MAX_WAITING (32 * MIB)

static bool fail(struct folder *folder, const char *name, const char *reason)
{
	if (!folder->failed)
		complain("%s%s%s: cannot write: %s", folder->path, name ? "/" : "", name ?: "",
			 reason);
	folder->failed = true;
	return false;
}

static bool make_folder(struct folder *folder)
{
	if (!folder->exists) {
		folder->made = replacement_make_directory(folder->path);
		folder->exists = folder->made || errno == EEXIST;
	}
	return folder->exists || fail(folder, NULL, strerror(errno));
}

static const char *path_of(struct folder *folder, const char *name)
{
	return arena_format(&folder->arena, "%s/%s", folder->path, name);
}

static bool may_replace(struct folder *folder, const char *name)
{
	const char *path = path_of(folder, name);
	struct stat existing;
	struct stat input;

	if (lstat(path, &existing) != 0)
		return true;
	if (fstat(folder->input_fd, &input) == 0 && input.st_dev == existing.st_dev &&
	    input.st_ino == existing.st_ino)
		return fail(folder, name, "it is the input");
	if (S_ISREG(existing.st_mode) && may_hold_a_recording(path))
		return fail(folder, name, "it is a recording or an archive");
	if (!folder->overwrite)
		return fail(folder, name, "it exists; --force replaces it");
	return !S_ISDIR(existing.st_mode) || fail(folder, name, strerror(EISDIR));
}

struct folder_file *folder_create_file(struct folder *folder, const char *name)
{
	struct folder_file *file = arena_one(&folder->arena, struct folder_file);
	int fd;

	file->name = arena_string(&folder->arena, name);
	map_set(&folder->names, hash_string(name), file);
	*vector_push(&folder->created) = file;
	if (folder->failed || !make_folder(folder) || !may_replace(folder, name))
		return file;
	/* A trace is as private as its recording, which perf makes readable only by its owner. */
	file->replacement = replacement_begin(path_of(folder, name), S_IRUSR | S_IWUSR, &fd);
	if (file->replacement)
		close(fd);
	else
		fail(folder, name, strerror(errno));
	return file;
}

void folder_clear(struct folder *folder, const char *name)
{
	if (!folder->failed && may_replace(folder, name) && folder->overwrite)
		*vector_push(&folder->stale) = path_of(folder, name);
}

bool folder_has_created(const struct folder *folder, const char *name)
{
	return map_get(&folder->names, hash_string(name));
}

static void write_waiting(struct folder *folder, struct folder_file *file)
{
	if (!file->waiting_size || folder->failed)
		return;

	int fd = replacement_reopen(file->replacement);
	FILE *out = fd < 0 ? NULL : alloc_checked(fdopen(fd, "a"));

	if (!out || fwrite(file->waiting, 1, file->waiting_size, out) != file->waiting_size)
		fail(folder, file->name, strerror(errno));
	if (out && fclose(out) != 0)
		fail(folder, file->name, strerror(errno));
	file->waiting_size = 0;
}

static void write_all(struct folder *folder)
{
	vector_for_each(file, &folder->created) {
		write_waiting(folder, *file);
		free((*file)->waiting);
		(*file)->waiting = NULL;
		(*file)->capacity = 0;
	}
	folder->capacity = 0;
}

void folder_append(struct folder *folder, struct folder_file *file, const void *bytes, size_t size)
{
	size_t needed = file->waiting_size + size;

	if (folder->failed || !size)
		return;
	if (needed > file->capacity) {
		folder->capacity += 2 * needed - file->capacity;
		file->capacity = 2 * needed;
		file->waiting = alloc_resize(file->waiting, file->capacity, 1);
	}
	memcpy(file->waiting + file->waiting_size, bytes, size);
	file->waiting_size = needed;
	if (folder->capacity > MAX_WAITING)
		write_all(folder);
	else if (needed >= MAX_WAITING_EACH)
		write_waiting(folder, file);
}

bool folder_finish(struct folder *folder)
{
	write_all(folder);
	vector_for_each(path, &folder->stale)
		if (!folder->failed && unlink(*path) != 0 && errno != ENOENT)
			fail(folder, path_basename(*path), strerror(errno));
	vector_for_each(file, &folder->created)
		if (!folder->failed && !replacement_commit((*file)->replacement))
			fail(folder, (*file)->name, strerror(errno));
	return !folder->failed;
}

void folder_deinit(struct folder *folder)
{
	vector_for_each(file, &folder->created) {
		replacement_abandon((*file)->replacement);
		free((*file)->waiting);
	}
	replacement_abandon(folder->made); /* it stays if it holds anything */
	vector_deinit(&folder->created);
	vector_deinit(&folder->stale);
	map_deinit(&folder->names);
	arena_deinit(&folder->arena);
}
