/*
 * The code store: the bytes that ran at an offset of any kind of DSO, or why there are none.
 *
 * It never gives the bytes of a file whose build-id differs from the recorded one. Files are read
 * and not mapped, so one that shrinks merely ends early. Any thread may read; each read takes a
 * lock and a system call, so ask for many instructions at once.
 */
#pragma once

#include "report/symbols/resolver.h"

enum code_absence {
	CODE_PRESENT,
	CODE_NO_FILE, /* the DSO's search says more */
	/* The only file found has another build-id, or the recording has several. */
	CODE_OTHER_BUILD,
	CODE_OTHER_ARCH,   /* the only file found is for another architecture */
	CODE_OUTSIDE_FILE, /* the file that was found ends before the offset */
	CODE_NO_VDSO,
	CODE_GENERATED, /* in anonymous memory, or BPF code or a trampoline that was not saved */
	CODE_NO_KERNEL, /* neither a kcore nor a vmlinux holds it */
	CODE_OF_GUEST,
};

struct code_read {
	size_t size;		   /* of what was read; 0 exactly when there is an absence */
	enum code_absence absence; /* for this offset, not for all of the DSO */
	/* When the code had these bytes; all time, unless there is a TEXT_POKE. */
	struct time_range valid;
};

/*
 * Call it once the sideband is finished, with `options.bpf` finished too. It keeps nothing of the
 * recording or of `options.bpf`, so a rewind may follow. NULL only if `options.vmlinux` cannot be
 * used; the error does not repeat the path.
 */
struct code_store *code_store_create(const struct recording *recording,
				     const struct sideband *sideband,
				     struct resolver_options options, struct error *error);
void code_store_destroy(struct code_store *store);

/* Reads up to `size` bytes as they were at `time`. Fewer means only that the code ends there. */
struct code_read code_store_read(struct code_store *store, struct dso_offset location,
				 uint64_t time, uint8_t *bytes, size_t size);

/*
 * Returns the result of the search for a DSO's file. Its `name` is NULL if the DSO has no file, or
 * was not read.
 */
struct search code_store_search(struct code_store *store, const struct dso *dso);
