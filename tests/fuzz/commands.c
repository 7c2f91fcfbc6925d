/*
 * Any bytes as a perf.data file, through whole commands: the facts, rules, histories and views.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "report/cli/dispatch.h"
#include "tests/support/memory_file.h"

#define MOST_WORDS 16

/* It has no binaries, so no run depends on this machine's. */
#define NO_BINARIES "--sysroot=/proc/self/fdinfo --buildid-dir=/proc/self/fdinfo"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct command *const commands[] = {
	&report_command, &diff_command,	  &dump_command, &samples_command, &targets_command,
	&flow_command,	 &shrink_command, &bpf_command,	 &calls_command,   NULL,
};

#define TRACE "fixtures/container.data"
#define SAMPLES "fixtures/recorded/kmalloc-namespaces.data"

static const struct line {
	const char *text;
	const char *fixture; /* a recording that the command must be able to answer */
} lines[] = {
	{ "report -j1 --expect=flow>0", TRACE },
	{ "report -j1 --redact --format=html", TRACE },
	{ "diff -j1 fixtures/host.data", TRACE },
	{ "dump --limit=500", SAMPLES },
	{ "samples -j1 --by=pid,comm,dso,symbol " NO_BINARIES, SAMPLES },
	{ "samples -j1 --by=container,pid-ns --json", SAMPLES },
	{ "targets -j1 --by=pid,dso,filter " NO_BINARIES, TRACE },
	{ "shrink -j1 --redact", TRACE },
#if HAVE_ZYDIS
	{ "flow -j1 --last=3 --sysroot=fixtures/root --buildid-dir=/proc/self/fdinfo",
	  "fixtures/app.data" },
	{ "calls -j1 --ordered --sysroot=fixtures/root --buildid-dir=/proc/self/fdinfo",
	  "fixtures/app.data" },
#endif
	{ "bpf", "fixtures/recorded/bpf-loaded.data" },
};

static enum status run(const char *line, int fd)
{
	char text[256];
	char *words[MOST_WORDS] = { 0 };
	int count = 0;

	snprintf(text, sizeof(text), "ptinspect %s /proc/self/fd/%d -o /dev/null", line, fd);
	for (char *rest = text; rest;)
		words[count++] = strsep(&rest, " ");
	return dispatch(commands, count, words);
}

/* Status 2 is a fair answer to random bytes, so wrong usage is looked for on sound recordings. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc, (void)argv;
	array_for_each(line, lines) {
		int fd = open(line->fixture, O_RDONLY | O_CLOEXEC);

		if (run(line->text, fd) == STATUS_TROUBLE) {
			fprintf(stderr, "'%s' fails on %s\n", line->text, line->fixture);
			abort();
		}
		close(fd);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memory_file_create(data, size);

	/* Complaints about damage, and shrink's summary, would drown the fuzzer's own lines. */
	static FILE *silence;
	FILE *loud = stderr;

	stdout = stderr = silence = silence ?: fopen("/dev/null", "we");
	array_for_each(line, lines)
		run(line->text, fd);
	stderr = loud;
	close(fd);
	return 0;
}
