/*
 * Observations: what `ptinspect record` saw on the live machine, and perf does not save.
 *
 * They follow the last word in the CMDLINE feature section, where perf stops reading. A feature bit
 * of their own would not do: `perf inject` crashes on a bit that it does not know.
 *
 * This is a stored format, which ptinspect-formats(5) describes. A later release may add types of
 * entries, and fields at the end of an entry. It changes the version only if an old reader would be
 * misled.
 */
#pragma once

#include "reader/base/arena.h"
#include "reader/base/vector.h"
#include "reader/packer.h"

#define OBSERVATIONS_VERSION 1
#define MAX_OBSERVED_THREADS 1024

/* What stat() said of a path. All zeros if there was no such file. */
struct file_identity {
	uint32_t major;
	uint32_t minor;
	uint64_t inode;
};

static inline bool file_identity_equals(struct file_identity a, struct file_identity b)
{
	return a.major == b.major && a.minor == b.minor && a.inode == b.inode;
}

/* The numbers of these two enums are stored. */
enum observed_trial {
	OBSERVED_NO_TRIAL = 0,
	OBSERVED_BINDS = 1,
	OBSERVED_CANNOT_BIND = 2,
};

enum ending {
	ENDING_UNKNOWN = 0,
	ENDING_EXITED = 1,
	ENDING_KILLED = 2,
	ENDING_INTERRUPTED = 3, /* the user ended the recording, and the command with it */
};

struct observed_filter {
	const char *typed;
	const char *resolved;	/* in the kernel's grammar, with offsets in the file */
	const char *filesystem; /* these two may be NULL */
	const char *ifunc;	/* the symbol whose resolver is all that the range holds */
	struct file_identity before;
	struct file_identity after;
	uint64_t address; /* what the kernel was given in place of the file and offset, or 0 */
	enum observed_trial trial;
	uint64_t offset; /* of its entry in the recording */
};

/* A thread of the process that was attached to. */
struct observed_thread {
	int32_t tid;
	bool recorded;
	uint64_t cpu_time; /* nanoseconds while perf ran, counted in clock ticks */
};

struct observed_privileges {
	bool known;
	int32_t paranoid;
	bool may_trace_kernel;
	bool as_root;
	bool in_pid_namespace; /* other than the root one */
};

/* All zeros means that nothing was observed. The strings are borrowed. */
struct observations {
	bool present;
	uint64_t offset;
	enum ending ending;
	uint32_t code; /* the exit status or the signal */
	struct observed_privileges privileges;
	/* NULL if perf's messages could not be separated from the command's. */
	const char *perf_messages;
	VECTOR(struct observed_filter) filters;
	VECTOR(struct observed_thread) threads;
};

void observations_deinit(struct observations *observations);

/*
 * Reads what follows the command line. The observations stay empty if the bytes are not ours, have
 * an unknown version, or are malformed. Malformed bytes also overrun the cursor.
 */
void observations_parse(struct observations *observations, struct cursor *bytes,
			struct arena *arena);

void observations_pack(const struct observations *observations, struct packer *section);
