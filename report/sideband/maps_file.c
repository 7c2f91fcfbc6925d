#include "report/sideband/maps_file.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "reader/base/text.h"

/* A number, then one of `ends` or the end of the line. */
static bool take_field(const char **line, int base, const char *ends, uint64_t *number)
{
	char *end;

	*line += strspn(*line, SPACES);
	errno = 0;
	*number = strtoull(*line, &end, base);
	if (!isxdigit((unsigned char)**line) || errno || !strchr(ends, *end))
		return false;
	*line = end + (*end != '\0');
	return true;
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE [PATH] */
static bool parse_line(const char *line, struct mmap_record *mapping)
{
	struct slice *path = &mapping->path;
	uint64_t end, major, minor;

	if (!take_field(&line, 16, "-", &mapping->start) || !take_field(&line, 16, SPACES, &end) ||
	    end <= mapping->start)
		return false;
	line += strspn(line, SPACES);
	if (strspn(line, "rwxps-") != 4)
		return false;
	mapping->executable = line[2] == 'x';
	line += 4;
	if (!take_field(&line, 16, SPACES, &mapping->file_offset) ||
	    !take_field(&line, 16, ":", &major) || !take_field(&line, 16, SPACES, &minor) ||
	    !take_field(&line, 10, SPACES, &mapping->inode))
		return false;
	mapping->size = end - mapping->start;
	mapping->major = (uint32_t)major;
	mapping->minor = (uint32_t)minor;
	line += strspn(line, SPACES);
	*path = (struct slice){ line, strlen(line) };
	while (path->length && strchr(SPACES, line[path->length - 1]))
		path->length--;
	if (!path->length)
		*path = (struct slice){ "//anon", strlen("//anon") };
	/* Lines that end in a lone CR would be read as one long path. */
	return !memchr(path->chars, '\r', path->length);
}

/* A blank line, or one such as "Rss: 4 kB" that smaps has under each mapping. */
static bool is_filler(const char *line)
{
	size_t word = strcspn(line, SPACES);

	return !line[strspn(line, SPACES)] ||
	       (isupper((unsigned char)line[0]) && line[word - 1] == ':');
}

static bool read_lines(struct sideband *sideband, FILE *file, struct error *error)
{
	char buffer[PATH_MAX + 256];
	bool any = false;

	for (size_t number = 1; fgets(buffer, sizeof(buffer), file); number++) {
		struct mmap_record mapping = { .task = { NO_TASK, NO_TASK } };
		const char *line = buffer;

		if (string_starts_with(line, BYTE_ORDER_MARK))
			line += strlen(BYTE_ORDER_MARK);
		if (buffer[0] && is_filler(line))
			continue;
		if (!parse_line(line, &mapping))
			return error_set(error, NO_OFFSET,
					 "line %zu is not a line of /proc/PID/maps", number);
		if (!sideband_add_mmap(sideband, &mapping, MODE_USER, NO_OFFSET, true))
			return error_set(error, NO_OFFSET, "line %zu: too many mappings", number);
		any = true;
	}
	if (ferror(file))
		return error_set(error, NO_OFFSET, "%s", strerror(errno));
	return any || error_set(error, NO_OFFSET,
				"it lists no mapping; copy /proc/PID/maps while the process runs");
}

bool maps_file_read(struct sideband *sideband, const char *path, struct error *error)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return error_set(error, NO_OFFSET, "%s", strerror(errno));

	bool read = read_lines(sideband, file, error);

	fclose(file);
	return read;
}
