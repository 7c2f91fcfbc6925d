#include "tests/support/memory_file.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int memory_file_create(const void *bytes, size_t size)
{
	int fd = memfd_create("recording", MFD_CLOEXEC);

	if (fd < 0 || write(fd, bytes, size) != (ssize_t)size)
		abort();
	return fd;
}

struct recording *memory_file_open(int fd)
{
	struct error error;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return recording_open(path, (struct recording_options){ 0 }, &error);
}
