#include "reader/source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reader/base/alloc.h"

/* A seek is usually a jump over a payload to a few small records and the next jump. */
#define READAHEAD_AFTER_SEEK (4 * KIB)

static void adopt(struct source *source, int fd)
{
	struct stat status;

	*source = (struct source){
		.fd = fd,
		.seekable = fstat(fd, &status) == 0 && S_ISREG(status.st_mode),
		.window = alloc_resize(NULL, SOURCE_WINDOW, 1),
		.readahead = SOURCE_WINDOW,
	};
	if (source->seekable)
		source->base = (uint64_t)lseek(fd, 0, SEEK_CUR);
	else
		/* This only adds speed, so a failure is harmless. */
		fcntl(fd, F_SETPIPE_SZ, (int)MIB);
}

bool source_open(struct source *source, int directory, const char *path, struct error *error)
{
	bool is_stdin = strcmp(path, "-") == 0;
	int fd = is_stdin ? dup(STDIN_FILENO) : openat(directory, path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_set(error, NO_OFFSET, "%s", strerror(errno));
	adopt(source, fd);
	return true;
}

bool source_open_bytes_at(struct source *source, const void *bytes, size_t size, uint64_t offset,
			  struct error *error)
{
	int fd = memfd_create("ptinspect", MFD_CLOEXEC);

	if (fd >= 0 && pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size) {
		adopt(source, fd);
		source->offset = offset;
		return true;
	}
	error_set(error, NO_OFFSET, "cannot make a file in memory: %s", strerror(errno));
	if (fd >= 0)
		close(fd);
	return false;
}

void source_deinit(struct source *source)
{
	if (source->window)
		close(source->fd);
	free(source->window);
	*source = (struct source){ 0 };
}

size_t source_fill(struct source *source, size_t size)
{
	/* The start of a pipe is kept for as long as it fits, for source_make_seekable(). */
	if (source->seekable || size > SOURCE_WINDOW - source->start) {
		source->end -= source->start;
		memmove(source->window, source_bytes(source), source->end);
		source->start = 0;
	}
	while (source->end - source->start < min_u64(size, SOURCE_WINDOW) && !source->read_errno) {
		uint8_t *to = source->window + source->end;
		size_t room =
			min_u64(SOURCE_WINDOW - source->end, max_u64(size, source->readahead));
		off_t position = (off_t)(source->base + source->offset + source->end);
		ssize_t got = source->seekable ? pread(source->fd, to, room, position)
					       : read(source->fd, to, room);

		if (got == 0)
			break;
		if (got > 0) {
			source->end += (size_t)got;
			meter_add(source->meter, (uint64_t)got);
		} else if (errno != EINTR) {
			source->read_errno = errno;
		}
		source->readahead = min_u64(source->readahead * 2, SOURCE_WINDOW);
	}
	return source->end - source->start;
}

uint64_t source_size(const struct source *source)
{
	struct stat status;

	if (!source->seekable || fstat(source->fd, &status) != 0)
		return 0;
	return max_u64((uint64_t)status.st_size, source->base) - source->base;
}

bool source_seek(struct source *source, uint64_t offset)
{
	uint64_t window_offset = source->offset - source->start;

	if (offset >= window_offset && offset - window_offset <= source->end) {
		source->start = offset - window_offset;
		source->offset = offset;
	} else if (source->seekable && offset >= source->first) {
		source->start = source->end = 0;
		source->readahead = READAHEAD_AFTER_SEEK;
		source->offset = min_u64(offset, source_size(source));
	} else {
		size_t buffered;

		while (source->offset < offset && (buffered = source_peek(source, 1)))
			source_consume(source, min_u64(buffered, offset - source->offset));
	}
	return source->offset == offset;
}

uint8_t *source_load(struct source *source, uint64_t *size)
{
	uint8_t *bytes = alloc_resize(NULL, 0, 1);
	uint64_t loaded = 0;
	size_t piece;

	while (loaded < *size && (piece = min_u64(source_peek(source, 1), *size - loaded))) {
		bytes = alloc_resize(bytes, loaded + piece, 1);
		memcpy(bytes + loaded, source_bytes(source), piece);
		source_consume(source, piece);
		loaded += piece;
	}
	*size = loaded;
	return bytes;
}

int create_temporary_file(void)
{
	const char *directory = getenv("TMPDIR");
	int fd = open(directory && *directory ? directory : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC,
		      0600);

	return fd >= 0 ? fd : memfd_create("ptinspect", MFD_CLOEXEC);
}

bool source_spool(struct source *source, uint64_t size, struct span *span)
{
	size_t piece;

	*span = (struct span){ .offset = source->offset, .fd = create_temporary_file() };
	if (span->fd < 0)
		return false;
	while (span->size < size && (piece = min_u64(source_peek(source, 1), size - span->size))) {
		ssize_t written = write(span->fd, source_bytes(source), piece);

		if (written < 0) {
			close(span->fd);
			return false;
		}
		source_consume(source, (size_t)written);
		span->size += (size_t)written;
	}
	return true;
}

/* Copies the window and all that follows it in the pipe, each byte to its own offset in `fd`. */
static bool copy_rest(const struct source *source, int fd)
{
	AUTO_FREE uint8_t *buffer = alloc_resize(NULL, SOURCE_WINDOW, 1);
	off_t position = (off_t)(source->offset - source->start);
	ssize_t size = (ssize_t)source->end;

	memcpy(buffer, source->window, source->end);
	do {
		for (ssize_t done = 0, written; done < size; done += written)
			if ((written = pwrite(fd, buffer + done, (size_t)(size - done),
					      position + done)) < 0)
				return false;
		position += size;
		size = TEMP_FAILURE_RETRY(read(source->fd, buffer, SOURCE_WINDOW));
	} while (size > 0);
	return size == 0;
}

bool source_spool_rest(struct source *source)
{
	int fd = create_temporary_file();

	if (fd >= 0 && copy_rest(source, fd) && dup3(fd, source->fd, O_CLOEXEC) >= 0) {
		source->seekable = true;
		source->first = source->offset - source->start;
	} else {
		source->read_errno = errno; /* what was taken from the pipe is gone */
	}
	if (fd >= 0)
		close(fd);
	return source->seekable;
}

bool source_make_seekable(struct source *source, struct error *error)
{
	if (source->seekable)
		return true;
	if (!source_seek(source, 0))
		return error_set(error, source->offset,
				 "cannot go back in a pipe; save it to a file");
	return source_spool_rest(source) ||
	       error_set(error, NO_OFFSET, "cannot copy the pipe to a temporary file: %s",
			 strerror(source->read_errno));
}
