/*
 * Any bytes as a perf.data file, through whole commands: the facts, rules, histories and views.
 */
#include <stdio.h>
#include <unistd.h>

#include "report/cli/dispatch.h"
#include "tests/support/memory_file.h"

#define MOST_WORDS 16

/* It has no binaries, so no run depends on this machine's. */
#define NO_BINARIES "--sysroot=/proc/self/fdinfo --buildid-dir=/proc/self/fdinfo"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct command *const commands[] = {
	&report_command,  &diff_command, &dump_command, &samples_command,
	&targets_command, &bpf_command,	 NULL,
};

static const char *const lines[] = {
	"report -j1 --expect=flow>0",
	"report -j1 --redact --format=html",
	"diff -j1 fixtures/host.data",
	"dump --limit=500",
	"samples -j1 --by=pid,comm,dso,symbol " NO_BINARIES,
	"samples -j1 --by=container,pid-ns --json",
	"targets -j1 --by=pid,dso,filter " NO_BINARIES,
	"bpf",
};

static void run(const char *line, int fd)
{
	char text[256];
	char *words[MOST_WORDS] = { 0 };
	int count = 0;

	snprintf(text, sizeof(text), "ptinspect %s /proc/self/fd/%d -o /dev/null", line, fd);
	for (char *rest = text; rest;)
		words[count++] = strsep(&rest, " ");
	dispatch(commands, count, words);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memory_file_create(data, size);

	/* Complaints about damage would drown the fuzzer's own lines. */
	static FILE *silence;
	FILE *loud = stderr;

	stderr = silence = silence ?: fopen("/dev/null", "we");
	array_for_each(line, lines)
		run(*line, fd);
	stderr = loud;
	close(fd);
	return 0;
}
