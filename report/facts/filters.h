/*
 * Address filters, with the mappings that each one overlaps, and the session in which they are set.
 *
 * A recording's filters are compared with the mappings that it lists. A probe's filters are
 * compared with the mappings that their files will get, as the program headers show. After that,
 * the same code checks both.
 */
#pragma once

#include "decoder/trace/tracer.h"
#include "reader/observations.h"
#include "report/facts/filter_model.h"
#include "report/facts/filter_paths.h"
#include "report/facts/filter_resolve.h"
#include "report/facts/kernel_version.h"
#include "report/sideband/sideband.h"

/*
 * The kernel traces the union of the ranges, so each filter is checked alone. Each gets exactly one
 * state, so that the rules cannot contradict each other.
 */
enum filter_state {
	FILTER_CORRECT,	     /* it overlaps mapped code, or no fault was found */
	FILTER_UNCHECKED,    /* there are no mappings to check it against */
	FILTER_EXCLUDED,     /* the event leaves out the privilege level that it names */
	FILTER_NOT_MAPPED,   /* no mapping has its file's name, or only a deleted file does */
	FILTER_KERNEL_FILE,  /* its file is vmlinux or a module, which no process maps */
	FILTER_LINK_ADDRESS, /* it gives an address in place of a file offset */
	FILTER_OUTSIDE,	     /* it overlaps no executable mapping */
	FILTER_MISPLACED,    /* it names code, but no task's range is on it */
	FILTER_LACKS_FILE,   /* an offset with no @file */
	FILTER_OTHER_BOOT,   /* a kernel address outside this kernel */
};

/* Whether the kernel bound a filter to the mapping that it was meant for. */
struct attachment {
	enum {
		ATTACHMENT_UNKNOWN,
		ATTACHMENT_BOUND,
		ATTACHMENT_FAILED
	} state;
	const char *evidence; /* a clause. Where the state is unknown, it says why */
	uint64_t offset;      /* of that evidence, or NO_OFFSET */
};

struct filter {
	struct filter_spec spec;
	const char *typed;	/* NULL if the command line is missing */
	const char *resolved;	/* NULL while `range` is unknown */
	const char *unresolved; /* if resolving failed, a clause with the reason */
	struct lookup lookup;
	uint64_t offset; /* of its text in the recording, or NO_OFFSET */

	enum filter_action action;
	struct range range; /* of size 0 for a single address */
	bool in_kernel;
	const char *path; /* NULL for addresses in memory */
	enum path_form form;

	/* The mapped name that fits `path` best, with its executable mappings. */
	const char *mapped_path;
	enum path_match match;
	VECTOR(const struct mapping *) mapped;
	range_list code;		    /* their offsets, sorted and joined */
	VECTOR(const struct mapping *) met; /* those that the range overlaps, if it is known */

	/* For a recording, only from a sysroot and only the recorded build. */
	struct elf_file *binary;
	const char *binary_problem;	/* if the search failed, a clause with the reason */
	const struct elf_symbol *ifunc; /* the range holds only its resolver; or NULL */
	bool not_elf;
	bool not_in_task;	/* the running task of a probe does not map the file yet */
	bool in_task_root;	/* the task maps a different file at this path in its own root */
	const char *filesystem; /* as mount prints it; NULL where it is unknown */

	/* What `ptinspect record` saw of it, or NULL. */
	const struct observed_filter *observed;
	bool by_address; /* the kernel is given this code's addresses, and no file */

	/*
	 * Empty where the range is unknown, the kernel too old for it, or the trace contradicts the
	 * model.
	 */
	struct filter_model model;
	bool open_ended; /* a range of size 0 lets all above `model.lowest_edge` through */

	bool must_have_matched; /* the trace has branches, and no other filter lets any through */
	enum filter_state state;
	struct attachment attachment;
	bool attachment_is_proven; /* a trial watched the kernel bind a filter, or fail to */
	bool may_be_cause;	   /* a fault in this filter would explain an empty trace */
};

struct filters {
	VECTOR(struct filter) list;
	bool too_many; /* some are past the limit, and not in the list */
	bool unknown;  /* the recording would not show a filter, and the user gave none */
	bool simpleperf;

	/* The session. Offsets are of the evidence in a recording, or NO_OFFSET. */
	const struct tracer_ops *tracer;
	const struct sideband *sideband;
	bool inherited;
	/* perf listed the mappings again, so they seem older than the filter. */
	bool relists_mappings;
	const char *kernel_release; /* or NULL */
	struct kernel_version kernel;
	uint64_t kernel_offset;
	bool is_32_bit;
	bool excludes_user;
	bool excludes_kernel;
	/* The kernel is excluded only because the user lacks privileges. */
	bool kernel_not_permitted;
	uint64_t event_offset;
	bool lists_user_mappings;
	bool lists_kernel_mappings;

	struct finder finder;
	struct arena arena;
};

void filters_deinit(struct filters *filters);

/* The steps from a spec to a judged filter, in order. Those in the middle are optional. */
struct filter *filters_add(struct filters *filters, const struct filter_spec *spec);
void filter_add_mapping(struct filter *filter, const struct mapping *mapping);
/* A symbol is looked up in `filter->binary`, which is at `path`, or in the file `kallsyms`. */
void filter_resolve(struct filters *filters, struct filter *filter, const char *path,
		    const char *kallsyms);
void filter_judge(const struct filters *filters, struct filter *filter);

/* Whether the kernel takes a filter on addresses of user code, with this event. */
bool filters_may_use_addresses(const struct filters *filters);

/* For a judged filter of a probe: from now on, treats it as a filter on addresses. */
void filter_give_by_address(struct filter *filter);

static inline bool filter_has_range(const struct filter *filter)
{
	return filter->resolved || filter->spec.whole_file;
}

/* The range that it names: a single address counts as one byte. Needs filter_has_range(). */
struct range filter_extent(const struct filter *filter);

/* Whether it chooses what is traced, as opposed to ending the trace. */
static inline bool filter_selects(const struct filter *filter)
{
	return filter->action != ACTION_STOP;
}

/* The best text that we have for it: resolved, else typed. */
static inline const char *filter_text(const struct filter *filter)
{
	return filter->resolved ?: filter->typed;
}

/* Whether its range holds this code, wherever the kernel put it. */
bool filter_names_code(const struct filter *filter, struct dso_offset location, uint64_t address);

/* Whether the kernel's range, in some task and at some time, held this code. */
bool filter_covers(const struct filter *filter, struct dso_offset location, uint64_t address);

/* Whether only code in known ranges is traced. Only the action `filter` has that effect. */
bool filters_confine_trace(const struct filters *filters);

/* Whether any filter that chooses what is traced names this code. */
bool filters_name_code(const struct filters *filters, struct dso_offset location, uint64_t address);

/* The model's input for a filter on these offsets of the file that is mapped as `path`. */
struct file_filter filters_on_file(const struct filters *filters, const char *path,
				   struct range offsets);

/* Whether its two mappings may be one library that was unloaded and loaded again. */
bool filter_may_be_reloaded(const struct filter *filter);

/*
 * The offset that was meant in FILTER_LINK_ADDRESS. `*mapping` is NULL if the offset came from the
 * binary.
 */
bool filter_meant_offset(const struct filter *filter, uint64_t *offset,
			 const struct mapping **mapping);

/* The size of the file's executable mappings, and of the part that the range covers. */
uint64_t filter_code_size(const struct filter *filter);
uint64_t filter_covered_size(const struct filter *filter);

/* The offsets of the file's largest executable mapping. */
struct range filter_largest_mapping(const struct filter *filter);

/* Mappings are whole pages, so a range over all of a file's code falls a little short of them. */
bool filter_covers_nearly_all(const struct filter *filter);

/* Whether the binary's entry point lies in the range. */
bool filter_covers_entry(const struct filter *filter, uint64_t *offset);

bool filter_is_on_overlayfs(const struct filter *filter);

/*
 * The filter as simpleperf's --addr-filter takes it. A filter on a file needs link addresses, so
 * this returns NULL if the binary is missing.
 */
const char *filter_for_simpleperf(struct arena *arena, enum filter_action action,
				  struct range range, const char *path,
				  const struct elf_file *binary);
