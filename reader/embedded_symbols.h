/*
 * The symbols that simpleperf and hiperf save in a recording, for the files that samples hit.
 *
 * Everything that is returned points into the features. A damaged table is read up to the damage.
 */
#pragma once

#include "reader/features.h"

/* What a symbol's address is relative to. */
enum embedded_kind {
	EMBEDDED_UNKNOWN,
	EMBEDDED_ABSOLUTE, /* nothing: the kernel, and a JIT's map */
	EMBEDDED_FILE,	   /* `address` is the address of file offset `offset` */
	EMBEDDED_OLD_FILE, /* `address` is where the code's mapping starts */
	/* `address` is the address at `offset` bytes into the module's mapping. */
	EMBEDDED_MODULE,
};

struct embedded_file {
	struct slice path;
	enum embedded_kind kind;
	uint64_t address;
	uint64_t offset;

	enum feature_id feature;
	struct cursor symbols;
	bool thumb; /* the lowest bit of a function's address is a flag */
};

struct embedded_symbol {
	struct slice name;
	uint64_t address;
	uint64_t size;
};

typedef VECTOR(struct embedded_file) embedded_file_list;

void embedded_files_read(const struct features *features, embedded_file_list *files);

/* Consumes the file's next symbol. False at the end. */
bool embedded_file_next(struct embedded_file *file, struct embedded_symbol *symbol);
