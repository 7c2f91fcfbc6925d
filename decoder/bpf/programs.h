/*
 * The BPF programs of a recording, and how often each was seen to run.
 *
 * Records tell when a program came and went, and where its functions lay. The feature sections
 * add its type, its BTF and its source lines, but they come last and may lack any program. All is
 * whole only after bpf_programs_finish().
 */
#pragma once

#include "decoder/bpf/btf.h"
#include "decoder/bpf/hits.h"
#include "reader/recording.h"

#define BPF_TAG_BYTES 8

#define MAX_BPF_PROGRAMS (256 * KIB)
#define MAX_BPF_FUNCTIONS (256 * KIB)
#define MAX_BPF_FUNCTIONS_EACH KIB /* the verifier allows 256 */
#define MAX_BPF_METADATA (64 * KIB)

struct bpf_function {
	struct bpf_code code;
	struct bpf_program *program;
	const char *name;	     /* NULL if it has none */
	const char *symbol;	     /* the kernel's, bpf_prog_TAG_NAME, if a record gave it */
	const char *prototype;	     /* NULL without BTF */
	uint64_t offset;	     /* of the record that gave it */
	const uint8_t *instructions; /* `code.size` bytes in the feature section, or NULL */
	struct bpf_function *has_same_name; /* an earlier one whose symbol has the same hash */
};

typedef VECTOR(struct bpf_function *) bpf_function_list;

struct bpf_line {
	uint64_t address; /* 0 if unknown */
	uint32_t instruction;
	uint32_t number;
	uint32_t column;
	const char *file; /* this and `source` are NULL without BTF */
	const char *source;
};

/* A constant that the program's author left for tools, such as a version. */
struct bpf_metadata {
	const char *key;
	const char *value;
	struct bpf_metadata *next;
};

/* One entry of the BPF_BTF section. */
struct bpf_btf {
	uint32_t id;
	uint32_t size;
	uint64_t offset;
	struct type_table *types; /* NULL if they cannot be read at all */
	const char *problem;	  /* why they cannot be written as C, or NULL */
};

struct bpf_program {
	uint32_t id;	  /* 0 if only a KSYMBOL record speaks of it */
	const char *name; /* may be empty */
	char tag[2 * BPF_TAG_BYTES + 1];
	uint64_t offset; /* of its info, or else of its first record */
	bpf_function_list functions;
	const struct bpf_metadata *metadata;
	uint64_t hits[BPF_HIT_KINDS];

	uint64_t loaded;   /* 0 if before the recording, or unknown */
	bool was_unloaded; /* at `unloaded`, if that is not 0 */
	uint64_t unloaded;
	int32_t loader; /* a pid, or NO_TASK */

	/* The rest is known only if the BPF_PROG_INFO section has the program. */
	bool has_info;
	uint32_t type;
	uint32_t uid;
	uint32_t btf_id;
	uint32_t function_info_count;
	uint32_t line_info_count;
	const struct bpf_btf *btf; /* NULL if it was not saved */
	VECTOR(struct bpf_line) lines;
};

struct bpf_programs {
	VECTOR(struct bpf_program *) all; /* by id; those without one come last */
	VECTOR(struct bpf_btf *) btf;	  /* by id */
	struct bpf_hits hits;

	struct arena arena;
	struct map by_id;
	struct map btf_by_id;
	struct map by_address; /* the newest function there */
	struct map by_symbol;  /* by its hash: the newest function, after the finish */
	struct map unclaimed;  /* tid -> the functions that await their BPF_EVENT record */
	struct map metadata;   /* an interned symbol's address -> struct bpf_metadata */
	bpf_function_list functions;
	size_t metadata_count;
	uint64_t over_limit_at;	  /* the offset of the first thing left out, or 0 */
	uint64_t bad_metadata_at; /* or 0 */
};

struct bpf_programs *bpf_programs_create(void);
void bpf_programs_destroy(struct bpf_programs *programs);

/* Takes records of any type. */
void bpf_programs_add_record(struct bpf_programs *programs, const struct record *record);

/* Counts traced branches into a function, which may be NULL. Only after the finish. */
void bpf_function_add_targets(struct bpf_function *function, uint64_t count);

/* Reads the feature sections, and notes in the recording's damage what is wrong with them. */
void bpf_programs_finish(struct bpf_programs *programs, struct recording *recording);

/* The function that lay at an address then, or NULL. Only after the finish. */
struct bpf_function *bpf_programs_function_at(const struct bpf_programs *programs, uint64_t address,
					      uint64_t time);

/*
 * The function of this kernel symbol that holds an address, or NULL. It is for callers that have
 * found the symbol by address and time. Only after the finish.
 */
struct bpf_function *bpf_programs_function_named(const struct bpf_programs *programs,
						 const char *symbol, uint64_t address);

/* The source line that an address of this function was compiled from, or NULL. */
const struct bpf_line *bpf_function_line_at(const struct bpf_function *function, uint64_t address);

static inline bool bpf_program_was_entered(const struct bpf_program *program)
{
	return program->hits[BPF_HIT_SAMPLE] || program->hits[BPF_HIT_TARGET];
}

/* Adds a program's `id`, `name` and `tag` to an object; or such an object for each to a list. */
void bpf_program_identify(const struct bpf_program *program, struct value *object);
void bpf_programs_describe_briefly(const struct bpf_programs *programs, struct value *list);

/* As bpftool spells it, or NULL for a type that we do not know. */
const char *bpf_program_type_name(uint32_t type);
