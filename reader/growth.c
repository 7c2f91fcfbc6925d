#include "reader/growth.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROC "/proc/"

static bool read_link(const char *link, char target[PATH_MAX])
{
	ssize_t length = readlink(link, target, PATH_MAX - 1);

	if (length >= 0)
		target[length] = '\0';
	return length >= 0;
}

/* The name is compared first, since stat() of some other file could hang on a dead mount. */
static bool writes_to(const char *link, const char *path, const struct stat *file)
{
	char target[PATH_MAX];
	struct stat status;

	/* The mode of such a link is the one in which the file was opened. */
	return read_link(link, target) && strcmp(target, path) == 0 && lstat(link, &status) == 0 &&
	       status.st_mode & S_IWUSR && stat(link, &status) == 0 &&
	       status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

static int32_t find_writer(int fd, const struct stat *file)
{
	char own_link[32], path[PATH_MAX];
	int32_t writer = 0;
	glob_t links;

	snprintf(own_link, sizeof(own_link), PROC "self/fd/%d", fd);
	if (!read_link(own_link, path) || glob(PROC "[0-9]*/fd/*", GLOB_NOSORT, NULL, &links) != 0)
		return 0;
	for (size_t i = 0; !writer && i < links.gl_pathc; i++)
		if (writes_to(links.gl_pathv[i], path, file))
			writer = (int32_t)strtol(links.gl_pathv[i] + strlen(PROC), NULL, 10);
	globfree(&links);
	return writer;
}

struct growth growth_find(const struct source *source, uint64_t size)
{
	struct stat file;

	/* A file with no name is our own copy of a pipe, or has been deleted. */
	if (!source->seekable || fstat(source->fd, &file) != 0 || !file.st_nlink)
		return (struct growth){ 0 };
	return (struct growth){ max_u64(source_size(source), size) - size,
				find_writer(source->fd, &file) };
}
