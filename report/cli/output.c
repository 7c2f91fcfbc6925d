#include "report/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/cli/messages.h"
#include "report/cli/protection.h"
#include "report/cli/replacement.h"
#include "report/document/json.h"
#include "report/document/redact.h"
#include "report/view/findings_manual.h"
#include "report/view/junit.h"
#include "report/view/page.h"

#define MAX_LINKS 40 /* as in the kernel */

static struct replacement *replacement; /* of the file of -o, unless that is written in place */

static const char *output_path(const struct arguments *arguments)
{
	const char *path = argument(arguments, OPT_OUTPUT);

	return string_equals(path, "-") ? NULL : path;
}

/* Unlike realpath(), it also follows a link to a file that is not there yet. */
static const char *follow_links(const char *path, struct arena *arena)
{
	char target[PATH_MAX];
	ssize_t length;

	/* Links in /proc, where /dev/stdout leads, refer to a file that is already open. */
	for (int links = 0; links < MAX_LINKS; links++) {
		if (string_starts_with(path, "/proc/") || string_starts_with(path, "/dev/fd/"))
			return NULL;
		if ((length = readlink(path, target, sizeof(target))) <= 0)
			return path;
		path = arena_format(arena, "%.*s%.*s",
				    *target == '/' ? 0 : (int)(path_basename(path) - path), path,
				    (int)length, target);
	}
	return NULL;
}

/* A file that is a mount point, as in a container, cannot be replaced by a rename. */
static bool is_mounted(const char *path)
{
	struct statx status;

	return statx(AT_FDCWD, path, 0, 0, &status) == 0 &&
	       status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* `old` is NULL if nothing is at the path. What cannot be replaced is written in place. */
static int open_for_writing(const char *path, const struct stat *old, mode_t mode)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	const char *target = follow_links(path, &arena);
	int fd = -1;

	if (target && !old) {
		replacement = replacement_begin(target, mode, &fd);
		return fd;
	}
	if (target && S_ISREG(old->st_mode) && !is_mounted(target) && access(target, W_OK) == 0) {
		replacement = replacement_begin(target, S_IRUSR | S_IWUSR, &fd);
		if (replacement) {
			/* Only root can give a file away, but the group may still be ours. */
			bool same_group = fchown(fd, old->st_uid, old->st_gid) == 0 ||
					  fchown(fd, (uid_t)-1, old->st_gid) == 0;

			fchmod(fd, old->st_mode & (same_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
		}
		if (replacement || (errno != EACCES && errno != EPERM))
			return fd;
	}
	return open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
}

static bool may_overwrite(const char *path, const char *protection)
{
	if (protection)
		complain("%s: -o would overwrite %s; choose another name", path, protection);
	return !protection;
}

static FILE *create(const struct arguments *arguments, mode_t mode,
		    const char *(*protection)(const struct arguments *arguments, const char *path))
{
	const char *path = output_path(arguments);
	struct stat status;

	replacement = NULL;
	if (!path)
		return stdout;
	if (!may_overwrite(path, protection(arguments, path)))
		return NULL;

	bool exists = stat(path, &status) == 0;
	int fd = open_for_writing(path, exists ? &status : NULL, mode);

	if (fd >= 0)
		return alloc_checked(fdopen(fd, "w"));
	complain("%s: cannot write: %s", path, strerror(errno));
	return NULL;
}

FILE *output_create(const struct arguments *arguments, mode_t mode)
{
	return create(arguments, mode, protection_from_results);
}

FILE *output_create_recording(const struct arguments *arguments, mode_t mode)
{
	return create(arguments, mode, protection_from_shrink);
}

FILE *output_open(const struct arguments *arguments)
{
	return output_create(arguments, DEFFILEMODE);
}

enum status output_abandon(FILE *file)
{
	if (file != stdout)
		fclose(file);
	replacement_abandon(replacement);
	replacement = NULL;
	return STATUS_TROUBLE;
}

enum status output_close(const struct arguments *arguments, FILE *file, enum status status)
{
	if (status == STATUS_TROUBLE && replacement && ftell(file) == 0)
		return output_abandon(file);
	if (replacement && !may_overwrite(output_path(arguments),
					  protection_of_files_read(output_path(arguments))))
		return output_abandon(file);
	/* After an earlier failure there may be nothing left to flush, and errno is stale. */
	if (ferror(file))
		fputc('\n', file);

	int problem = fflush(file) != 0 ? errno : 0;

	if (!problem && ferror(file))
		problem = EIO;
	if (file != stdout && fclose(file) != 0)
		problem = problem ?: errno;
	if (!problem && replacement && !replacement_commit(replacement))
		problem = errno;
	replacement_abandon(replacement);
	replacement = NULL;
	if (!problem || problem == EPIPE) /* a reader such as head(1) closed the pipe */
		return status;
	complain("%s: cannot write: %s", output_path(arguments) ?: "standard output",
		 strerror(problem));
	return STATUS_TROUBLE;
}

static const char *environment(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

struct text_style output_text_style(FILE *file)
{
	const char *locale = environment("LC_ALL") ?: environment("LC_CTYPE") ?: environment("LANG") ?: "";
	struct text_style style = { .unicode = strcasestr(locale, "utf-8") ||
					       strcasestr(locale, "utf8") };
	struct winsize size;

	if (!isatty(fileno(file)))
		return style;
	style.colour = !environment("NO_COLOR") && !string_equals(getenv("TERM"), "dumb");
	if (ioctl(fileno(file), TIOCGWINSZ, &size) == 0)
		style.width = size.ws_col;
	return style;
}

enum status output_results(const struct arguments *arguments, struct value *results,
			   page_layout *layout, enum status status)
{
	FILE *file = output_open(arguments);
	struct page page = { .arena = results->arena,
			     .unabridged = format_is(arguments, FORMAT_HTML) };

	if (!file)
		return STATUS_TROUBLE;
	if (argument(arguments, OPT_REDACT))
		redact(results);
	if (format_is(arguments, FORMAT_JSON)) {
		value_for_each(result, results)
			json_write(file, result);
	} else if (format_is(arguments, FORMAT_JUNIT)) {
		junit_write(file, results);
	} else if (format_is(arguments, FORMAT_MAN)) {
		findings_manual_write(file, value_at(results->first, KEY(rules)));
	} else {
		value_for_each(result, results)
			layout(&page, result);
		if (format_is(arguments, FORMAT_HTML))
			page_write_html(file, &page);
		else
			page_write_text(file, &page, output_text_style(file));
	}
	return output_close(arguments, file, status);
}

enum status output_result(const struct arguments *arguments, struct value *result,
			  page_layout *layout, enum status status)
{
	struct value *results = value_create(result->arena, VALUE_LIST);

	value_append(results, NULL, result);
	return output_results(arguments, results, layout, status);
}
