#include "report/symbols/sysroot.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <unistd.h>

#include "reader/base/alloc.h"
#include "reader/base/map.h"
#include "reader/base/text.h"

#define MAX_LINKS 40 /* as in the kernel */

struct walk {
	struct text done; /* the sysroot, then the names that are known not to be links */
	size_t root_length;
	struct text pending;
	size_t position; /* in `pending` */
	unsigned links;
};

static void walk_deinit(struct walk *walk)
{
	text_deinit(&walk->done);
	text_deinit(&walk->pending);
}

static void go_back_to(struct walk *walk, size_t length)
{
	walk->done.length = length;
	if (walk->done.bytes)
		walk->done.bytes[length] = '\0';
}

static void go_up(struct walk *walk)
{
	const char *done = text_string(&walk->done);
	const char *slash = strrchr(done + walk->root_length, '/');

	if (slash)
		go_back_to(walk, (size_t)(slash - done));
}

/* Appends one name. If it is a link, its target takes its place among the pending names. */
static bool go_down(struct walk *walk, const char *name, size_t length)
{
	char target[PATH_MAX];
	struct text pending = { 0 };

	text_append(&walk->done, "/");
	text_append_bytes(&walk->done, name, length);

	ssize_t size = readlink(walk->done.bytes, target, sizeof(target));

	if (size < 0)
		return errno == EINVAL;
	if (size == 0 || ++walk->links > MAX_LINKS) {
		errno = ELOOP;
		return false;
	}
	if (target[0] == '/')
		go_back_to(walk, walk->root_length);
	else
		go_up(walk);
	text_append_bytes(&pending, target, (size_t)size);
	text_append(&pending, walk->pending.bytes + walk->position);
	text_deinit(&walk->pending);
	walk->pending = pending;
	walk->position = 0;
	return true;
}

char *sysroot_canonical(const char *sysroot, const char *path)
{
	CLEANUP(walk_deinit) struct walk walk = { 0 };

	text_append(&walk.done, sysroot ?: "");
	walk.root_length = walk.done.length;
	text_append(&walk.pending, path);
	while (walk.position < walk.pending.length) {
		const char *name = walk.pending.bytes + walk.position;
		size_t length = strcspn(name, "/");

		walk.position += length ?: 1;
		if (length == 0 || (length == 1 && name[0] == '.'))
			continue;
		if (length == 2 && string_starts_with(name, ".."))
			go_up(&walk);
		else if (!go_down(&walk, name, length))
			return NULL;
	}
	if (walk.done.length == walk.root_length)
		return alloc_string("/");
	return alloc_string(walk.done.bytes + walk.root_length);
}

char *sysroot_locate(const char *sysroot, const char *path)
{
	AUTO_FREE char *canonical = sysroot_canonical(sysroot, path);
	struct text outside = { 0 };

	if (canonical)
		text_format(&outside, "%s%s", sysroot ?: "", canonical);
	return outside.bytes;
}

static pthread_mutex_t opened_lock = PTHREAD_MUTEX_INITIALIZER;
static struct map opened;

static uint64_t identity_of(const struct stat *file)
{
	return hash_bytes(hash_bytes(0, &file->st_dev, sizeof(file->st_dev)), &file->st_ino,
			  sizeof(file->st_ino));
}

static void note_opened(int descriptor)
{
	struct stat file;

	if (fstat(descriptor, &file) != 0)
		return;
	pthread_mutex_lock(&opened_lock);
	map_set(&opened, identity_of(&file), &opened);
	pthread_mutex_unlock(&opened_lock);
}

bool was_opened_for_reading(const struct stat *file)
{
	pthread_mutex_lock(&opened_lock);

	bool found = map_get(&opened, identity_of(file));

	pthread_mutex_unlock(&opened_lock);
	return found;
}

int open_regular_file(const char *path, struct error *error)
{
	struct stat status;

	/* Check the type first, because merely opening a device can have side effects. */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		error_set(error, NO_OFFSET, "not a regular file");
		return -1;
	}

	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (descriptor < 0)
		error_set(error, NO_OFFSET, "%s", strerror(errno));
	else
		note_opened(descriptor);
	return descriptor;
}
