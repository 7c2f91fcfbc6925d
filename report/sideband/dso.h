/*
 * DSOs, in perf's wide sense: whatever holds code, such as a file, the kernel or a BPF program.
 *
 * There is one DSO for each name and build-id, so they can be compared as pointers. A dso_offset is
 * the same in every process that maps the DSO. Anonymous memory has one for each process that
 * mapped it.
 */
#pragma once

#include "reader/base/text.h"
#include "reader/record.h"

enum dso_kind {
	DSO_FILE,
	DSO_SPECIAL,   /* [vdso] and the like */
	DSO_ANONYMOUS, /* memory that has no file on disk: generated code */
	DSO_KERNEL,
	DSO_MODULE,
	DSO_BPF,
	DSO_TRAMPOLINE,	    /* other code that a KSYMBOL record announced */
	DSO_UNKNOWN_KERNEL, /* kernel code that no record describes */
	DSO_GUEST,
};

struct dso {
	enum dso_kind kind;
	const char *name;
	struct build_id build_id; /* if its MMAP2 record had one */
	uint64_t record_offset;	  /* of the first record that named it, or NO_OFFSET */
	int32_t pid;		  /* of the process that mapped a DSO_ANONYMOUS; else 0 */
	bool is_32_bit_vdso;	  /* mapped as [vdso] like the 64-bit one, but other code */
};

struct dso_offset {
	const struct dso *dso; /* NULL if it is not known */
	uint64_t offset;       /* in the file; for kernel code, the address */
};

/* For sorting. It keeps each DSO together, but their order means nothing. */
static inline int dso_offset_compare(struct dso_offset a, struct dso_offset b)
{
	return compare_u64((uintptr_t)a.dso, (uintptr_t)b.dso) ?: compare_u64(a.offset, b.offset);
}

#define KERNEL_DSO_NAME "[kernel.kallsyms]"

extern const struct dso unknown_kernel_dso;
extern const struct dso guest_dso;

enum dso_kind user_dso_kind(const char *name);

/* Whether its dso_offsets are offsets in an image. Those of the other kinds are addresses. */
static inline bool dso_has_offsets(const struct dso *dso)
{
	return dso->kind == DSO_FILE || dso->kind == DSO_SPECIAL;
}

/* An executable stack is mostly an accident of linking, and no sign of a JIT compiler. */
static inline bool dso_is_stack(const struct dso *dso)
{
	return dso->kind == DSO_ANONYMOUS && string_starts_with(dso->name, "[stack");
}

static inline bool dso_is_generated(const struct dso *dso)
{
	return dso->kind == DSO_ANONYMOUS && !dso_is_stack(dso);
}

/* `perf inject --jit` writes a file for each function, and names it after the pid and a number. */
#define JIT_IMAGE_PREFIX "jitted-"

static inline bool path_is_jit_image(const char *path)
{
	return string_starts_with(path_basename(path), JIT_IMAGE_PREFIX);
}

static inline bool dso_in_kernel(const struct dso *dso)
{
	return dso->kind >= DSO_KERNEL && dso->kind <= DSO_UNKNOWN_KERNEL;
}
