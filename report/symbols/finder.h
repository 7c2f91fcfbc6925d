/*
 * Finding a recorded binary on this machine, and its separate debug file.
 *
 * Where the recording has a build-id, a file with another one is never used. Where it has none, a
 * file is used unless `evidence` shows that it is another file. Only local files are looked at:
 * under the sysroot, in perf's build-id cache, and in /usr/lib/debug.
 */
#pragma once

#include "reader/base/arena.h"
#include "reader/features.h"
#include "report/sideband/dso.h"
#include "report/symbols/identity.h"

struct finder {
	const char *sysroot;
	const char *cache;
	struct map recorded;	       /* by the hash of a path */
	struct file_evidence evidence; /* none, until the caller calls file_evidence_init() */
	struct arena arena;
};

enum binary_status {
	BINARY_VERIFIED,
	BINARY_UNVERIFIED, /* it has the path, and the recording has no build-id to compare */
	BINARY_MISSING,
	BINARY_MISMATCHED,
	BINARY_AMBIGUOUS, /* the recording has several build-ids for the path */
};

/* How the search for one binary went. Its strings live as long as the finder. */
struct search {
	const char *name;
	enum binary_status status;
	const char *path; /* of the file that was found, on this machine */
	struct build_id wanted;
	uint64_t wanted_offset; /* where the recording says so */
	bool wants_32_bits;
	/* The file at its path is another build, even if the right one was found elsewhere. */
	bool rejected;
	struct build_id rejected_id;
	const char *objection; /* why it was rejected, where there is no build-id to compare */
	const char *reason;    /* why the file at its path cannot be read, or NULL */

	/* Where else the resolver found names. */
	bool embedded;
	const char *perf_map;
};

/* Either directory may be NULL. The cache is then where perf keeps it. */
void finder_init(struct finder *finder, const struct features *features, const char *sysroot,
		 const char *cache);
void finder_deinit(struct finder *finder);

/* `own` is the build-id of the mapping's record, at `offset`; its size may be 0. */
struct search finder_begin(const struct finder *finder, const char *name,
			   const struct build_id *own, uint64_t offset);

struct search finder_begin_dso(const struct finder *finder, const struct dso *dso);

/* Completes the search. NULL unless the status is verified or unverified. */
struct elf_file *finder_open(struct finder *finder, struct search *search);

/*
 * After finder_open() found no ELF file: opens any regular file at the path, as a dump of memory. A
 * dump has no build-id, so it is used only if the recording has none either. Returns -1 if there is
 * no such file.
 */
int finder_open_dump(struct finder *finder, struct search *search);

/* The CRC-32 of all of a file, as a debug link gives it. */
uint32_t file_checksum(const struct elf_file *file);

/* NULL if there is none that belongs to `binary`. */
struct elf_file *finder_open_debug(struct finder *finder, const char *name,
				   struct elf_file *binary);

/* The path of a file in the cache's folder for this build, or NULL if there is no cache. */
const char *finder_cached(struct finder *finder, const struct build_id *id, const char *file);
