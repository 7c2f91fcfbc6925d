#include "report/cli/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reader/base/arena.h"
#include "reader/base/text.h"

struct replacement {
	struct replacement *earlier;
	const char *path;
	const char *temporary; /* NULL for a directory */
	atomic_bool ended;
};

/* A signal handler may walk the list at any time and on any thread, so items are never removed. */
static struct replacement *_Atomic latest;
static struct arena arena;

void replacement_abandon(struct replacement *replacement)
{
	if (!replacement || replacement->ended)
		return;
	if (replacement->temporary)
		unlink(replacement->temporary);
	else
		rmdir(replacement->path);
	replacement->ended = true;
}

void replacement_abandon_all(void)
{
	for (struct replacement *each = latest; each; each = each->earlier)
		replacement_abandon(each);
}

static void abandon_and_die(int number)
{
	replacement_abandon_all();
	signal(number, SIG_DFL);
	raise(number);
}

static void catch_signals(void)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGXCPU };
	struct sigaction before;

	/* A signal that is ignored, as under nohup, stays ignored. */
	array_for_each(number, fatal)
		if (sigaction(*number, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			signal(*number, abandon_and_die);
}

static struct replacement *enlist(const char *path, const char *temporary)
{
	struct replacement *replacement = arena_one(&arena, struct replacement);

	if (!latest)
		catch_signals();
	replacement->earlier = latest;
	replacement->path = arena_string(&arena, path);
	replacement->temporary = temporary;
	latest = replacement;
	return replacement;
}

struct replacement *replacement_begin(const char *path, mode_t mode, int *fd)
{
	static unsigned int serial;
	int directory_length = (int)(path_basename(path) - path);

	do {
		const char *temporary = arena_format(&arena, "%.*s.ptinspect-%d-%u",
						     directory_length, path, getpid(), serial++);
		struct replacement *replacement = enlist(path, temporary);

		*fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
		if (*fd >= 0)
			return replacement;
		replacement->ended = true;
	} while (errno == EEXIST);
	return NULL;
}

int replacement_reopen(const struct replacement *replacement)
{
	return open(replacement->temporary, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
}

bool replacement_commit(struct replacement *replacement)
{
	if (replacement->temporary && rename(replacement->temporary, replacement->path) != 0) {
		int problem = errno;

		replacement_abandon(replacement);
		errno = problem;
		return false;
	}
	replacement->ended = true;
	return true;
}

struct replacement *replacement_make_directory(const char *path)
{
	return mkdir(path, ACCESSPERMS) == 0 ? enlist(path, NULL) : NULL;
}
