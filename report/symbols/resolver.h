/*
 * The resolver: from an offset in any kind of DSO to a symbol and a source line.
 *
 * Use it once the recording has been read, since build-ids come last. One binary is open at a
 * time, so ask about one DSO after another.
 */
#pragma once

#include "reader/embedded_symbols.h"
#include "report/symbols/binary.h"
#include "report/symbols/finder.h"
#include "report/symbols/kallsyms.h"

struct bpf_programs;

/* Each may be NULL. */
struct resolver_options {
	const char *sysroot;
	const char *cache;
	const char *kallsyms;
	const char *vmlinux;
	const char *directory;		/* of a recording made with --kcore */
	const struct bpf_programs *bpf; /* for their source lines and code */
};

struct resolver {
	struct finder finder;
	const struct sideband *sideband;
	const struct bpf_programs *bpf;
	struct kernel_anchor anchor;
	struct kallsyms kallsyms;
	bool kallsyms_sought;
	bool kallsyms_unchecked; /* the user gave it, and nothing shows that it is of this kernel */
	const char *vmlinux;
	bool found_vmlinux;
	struct map ksymbols; /* the mappings of KSYMBOL records, by DSO and start */
	embedded_file_list embedded;
	struct map embedded_by_path; /* by its hash */
	struct map first_mappings;   /* by DSO, if anything is embedded */

	struct map kept; /* by DSO; unless it is empty, it owns the two binaries below */
	const struct dso *dso;
	struct binary *binary; /* of `dso`, or NULL */
	struct binary *listed; /* its symbols in the recording or in a JIT's map, or NULL */
	struct map readable;   /* names as they are shown, by the address of the mangled one */
	struct arena arena;
};

/* Fails only if the given kallsyms cannot be used. Deinit it either way. */
bool resolver_init(struct resolver *resolver, const struct recording *recording,
		   const struct sideband *sideband, struct resolver_options options,
		   struct error *error);
void resolver_deinit(struct resolver *resolver);

/* Selects a DSO. Returns the search for its file; if it has none, `name` is NULL. */
struct search resolver_select(struct resolver *resolver, const struct dso *dso);

/* The same, for a caller that goes back and forth: from now on, earlier binaries stay open. */
struct search resolver_select_and_keep(struct resolver *resolver, const struct dso *dso);

/* For an offset in that DSO. NULL if it is not known. Names live as long as the resolver. */
const char *resolver_symbol(struct resolver *resolver, uint64_t offset);
const char *resolver_line(struct resolver *resolver, uint64_t offset); /* PATH:NUMBER */

/* How far it lies into its symbol, or NO_OFFSET if that is not known. */
uint64_t resolver_symbol_offset(const struct resolver *resolver, uint64_t offset);

/* At least this many bytes from the offset on have its symbol. */
uint64_t resolver_rest_of_symbol(const struct resolver *resolver, uint64_t offset);

/* Whether it is the first offset of its symbol. */
static inline bool resolver_symbol_starts(const struct resolver *resolver, uint64_t offset)
{
	return resolver_symbol_offset(resolver, offset) == 0;
}

/* Visits each function of that DSO. */
void resolver_visit_functions(const struct resolver *resolver, function_visitor *visit,
			      void *context);
