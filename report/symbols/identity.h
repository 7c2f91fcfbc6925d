/*
 * Whether a file can be the one that was mapped, when the recording has no build-id for it.
 *
 * The recording still has the file's executable mappings, its device and its inode, and a time.
 * These can show that it is another file, but never that it is the same one.
 */
#pragma once

#include <time.h>

#include "reader/recording.h"
#include "report/sideband/sideband.h"
#include "report/symbols/elf_file.h"

/* All zeros has no evidence against any file. */
struct file_evidence {
	struct map by_path; /* the executable mappings, by the hash of their path */
	bool is_this_host;
	struct timespec written; /* when the recording was last modified, or zeros */
	struct arena arena;
};

/* It points into the sideband, but not into the recording. */
void file_evidence_init(struct file_evidence *evidence, const struct recording *recording,
			const struct sideband *sideband);
void file_evidence_deinit(struct file_evidence *evidence);

struct found_file {
	const char *path; /* as it was recorded */
	int descriptor;
	const struct elf_file *elf; /* NULL for a dump of memory */
	bool is_under_sysroot;	    /* a file under a sysroot may well be a copy */
};

/*
 * Returns why this cannot be the mapped file, as a clause with nothing private in it. Returns NULL
 * if there is no such evidence.
 */
const char *file_evidence_against(const struct file_evidence *evidence, struct found_file found);
