#include "report/cli/protection.h"

#include <fcntl.h>
#include <unistd.h>

#include "reader/base/text.h"
#include "reader/features.h"
#include "report/symbols/sysroot.h"

#define ELF_MAGIC "\177ELF"

struct file_start {
	uint8_t bytes[512];
	size_t size;
};

static struct file_start start_of(const char *path)
{
	struct file_start start = { 0 };
	struct stat status;
	int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode)
			 ? open(path, O_RDONLY | O_CLOEXEC)
			 : -1;

	if (fd >= 0) {
		ssize_t size = read(fd, start.bytes, sizeof(start.bytes));

		start.size = size > 0 ? (size_t)size : 0;
		close(fd);
	}
	return start;
}

bool may_hold_a_recording(const char *path)
{
	struct file_start start = start_of(path);

	return start.size && (header_has_magic(start.bytes, start.size) ||
			      header_describe_archive(start.bytes, start.size));
}

static bool is_same_file(const struct stat *output, const char *input)
{
	struct stat status;
	int result =
		string_equals(input, "-") ? fstat(STDIN_FILENO, &status) : stat(input, &status);

	return result == 0 && status.st_dev == output->st_dev && status.st_ino == output->st_ino;
}

static bool is_an_operand(const struct arguments *arguments, const struct stat *status)
{
	vector_for_each(operand, &arguments->operands)
		if (is_same_file(status, *operand))
			return true;
	return false;
}

static bool is_named_by_an_option(const struct arguments *arguments, const struct stat *status)
{
	vector_for_each(given, &arguments->given)
		if (string_equals(given->spec->argument, "FILE") && given->spec->id != OPT_OUTPUT &&
		    is_same_file(status, given->value))
			return true;
	return false;
}

/* What perf keeps beside the file `data`, with --threads or --kcore. */
static bool names_a_part(const char *name)
{
	return string_starts_with(name, "kcore_dir") ||
	       (string_starts_with(name, "data.") && strspn(name + strlen("data."), "0123456789"));
}

/* Goes up through the directories that hold the file, at any depth. */
static const char *protection_by_directory(const struct arguments *arguments, const char *path)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_FREE char *real = realpath(path, NULL);
	struct stat directory;

	for (char *slash; real && (slash = strrchr(real, '/'));) {
		*slash = '\0';
		if (stat(real, &directory) == 0 && is_an_operand(arguments, &directory))
			return "a file in the directory of an input";
		if (names_a_part(slash + 1) &&
		    may_hold_a_recording(arena_format(&arena, "%s/data", real)))
			return "a part of a recording";
	}
	return NULL;
}

const char *protection_of_files_read(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && was_opened_for_reading(&status)
		       ? "a file that this command reads"
		       : NULL;
}

static const char *protection_of_inputs(const struct arguments *arguments, const char *path,
					const struct stat *status)
{
	if (is_an_operand(arguments, status) || is_named_by_an_option(arguments, status))
		return "an input";
	return protection_by_directory(arguments, path) ?: protection_of_files_read(path);
}

const char *protection_from_results(const struct arguments *arguments, const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;

	const char *input = protection_of_inputs(arguments, path, &status);

	if (input)
		return input;
	if (may_hold_a_recording(path))
		return "a recording, or an archive that may hold one";
	/* Some commands open their output before they know which binaries they need. */
	return memcmp(start_of(path).bytes, ELF_MAGIC, strlen(ELF_MAGIC)) == 0 ? "a binary" : NULL;
}

const char *protection_from_shrink(const struct arguments *arguments, const char *path)
{
	struct file_start start = start_of(path);
	struct header header;
	struct error ignored;
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;

	const char *input = protection_of_inputs(arguments, path, &status);

	/* An empty file, such as mktemp makes, has nothing to lose. */
	if (input || !status.st_size)
		return input;
	if (header_parse(&header, start.bytes, start.size, &ignored) && header.mark.format)
		return NULL;
	return "a file that ptinspect shrink did not write";
}
