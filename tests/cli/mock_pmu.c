/*
 * For LD_PRELOAD: makes the running machine seem to have the PMUs of the tree in $MOCK_SYSTEM.
 *
 * Opening an event of type 8 fails with the errno $MOCK_ERRNO, or else yields a descriptor whose
 * ioctl fails with $MOCK_FILTER_ERRNO. Each such call and each filter is logged to standard error.
 */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#define MOCK_TYPE 8

int open64(const char *path, int flags, int mode);
long syscall(long number, void *first, long second, long third, long fourth, long fifth);
int ioctl(int descriptor, unsigned long request, const char *argument);

static int failure(const char *variable)
{
	const char *value = getenv(variable);

	errno = value ? (int)strtol(value, NULL, 10) : 0;
	return errno;
}

int open64(const char *path, int flags, int mode)
{
	int (*real)(const char *, int, ...) = dlsym(RTLD_NEXT, "open64");
	char moved[4096];

	if (!strstr(path, "/event_source/") && !strstr(path, "paranoid") &&
	    !strstr(path, "/status"))
		return real(path, flags, mode);
	snprintf(moved, sizeof(moved), "%s%s", getenv("MOCK_SYSTEM"), path);
	return real(moved, flags, mode);
}

long syscall(long number, void *first, long second, long third, long fourth, long fifth)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	const struct perf_event_attr *attr = first;

	if (number != SYS_perf_event_open || attr->type != MOCK_TYPE)
		return real(number, first, second, third, fourth, fifth);
	fprintf(stderr, "config=%#llx config1=%#llx disabled=%d pid=%d\n",
		(unsigned long long)attr->config, (unsigned long long)attr->config1,
		(int)attr->disabled, (int)second);
	return failure("MOCK_ERRNO") ? -1 : open64("/dev/null", 0, 0);
}

int ioctl(int descriptor, unsigned long request, const char *argument)
{
	int (*real)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");

	if (request != PERF_EVENT_IOC_SET_FILTER)
		return real(descriptor, request, argument);
	fprintf(stderr, "%s\n", argument);
	return failure("MOCK_FILTER_ERRNO") ? -1 : 0;
}
