/*
 * The function table: which function a place in the code belongs to, for building stacks.
 *
 * Symbols give the bounds of a function. Where they are stripped, the unwind tables do, and the
 * function is named after its file and offset, as in libc.so.6+0x8d3a0. A function's cold part is
 * that function. There is one `struct function` for each DSO and name, so they compare by address.
 */
#pragma once

#include "report/symbols/resolver.h"

enum function_kind {
	FUNCTION_ORDINARY,
	FUNCTION_THUNK,	    /* a retpoline or a return thunk, which is only a way to branch */
	FUNCTION_SETJMP,    /* longjmp() may come back to where this returns */
	FUNCTION_SWITCH,    /* it returns on another stack, as swapcontext() does */
	FUNCTION_FRAGMENT,  /* the cold part of an unknown, stripped function */
	FUNCTION_UNBOUNDED, /* neither symbols nor unwind tables say where its code ends */
	FUNCTION_MARK,	    /* not code, but a mark in a stack, such as [unknown] */
};

struct function {
	const char *name;      /* demangled, and never NULL */
	const struct dso *dso; /* or NULL */
	enum function_kind kind;
	bool has_symbol;
	uint32_t number; /* counts from 0, in the order in which they were first asked for */
};

/* What the table knows of one place. */
struct code_place {
	const struct function *function;
	bool is_start;	     /* of the function, not of its cold part */
	bool is_entry_point; /* of its file: where the kernel starts a new program */
	bool is_in_stripped_file;
};

/* Whether a call or a tail call to there enters a frame, and needs no other rule. */
static inline bool code_place_is_plain_start(struct code_place place)
{
	return place.is_start && place.function->kind == FUNCTION_ORDINARY;
}

/* Set it up with function_table_init(). It is for one thread at a time. */
struct function_table {
	struct resolver *resolver;
	const struct function *unknown;	     /* stands for callers that were not seen */
	const struct function *unknown_code; /* code that is in no known DSO */
	const struct function *untraced;     /* code outside the range of the address filters */
	const struct function *sigreturn;    /* the code that a signal handler returns to */
	const struct function *switched_out; /* the time that a thread spent off its CPU */
	uint32_t count;

	struct map dsos;
	struct arena arena;
};

/* It borrows the resolver. Functions live as long as the table. */
void function_table_init(struct function_table *table, struct resolver *resolver);
void function_table_deinit(struct function_table *table);

/* All code with no known bounds is one function for each DSO. This is slow: keep the answer. */
struct code_place function_table_find(struct function_table *table, struct dso_offset location);

/*
 * For code with no known bounds: returns a function that starts at this place, because a call went
 * there.
 */
const struct function *function_table_starting_at(struct function_table *table,
						  struct dso_offset location);

/* Whether an exception that reaches the instruction at `from` is sent to `to`. */
bool function_table_is_landing_pad(struct function_table *table, struct dso_offset from,
				   struct dso_offset to);

/* PATH:NUMBER, or NULL. */
const char *function_table_line(struct function_table *table, struct dso_offset location);

/* As symbol_is_named(), which also matches the copies that a compiler makes of a function. */
bool function_is_named(const struct function *function, const char *name);
