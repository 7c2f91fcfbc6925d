/*
 * A binary together with its debug file: from a file offset to a symbol and a source line.
 *
 * Only libdw's lower layer is used, on a file that we have opened. It has no callbacks that search
 * for files, and so never asks a debuginfod server.
 */
#pragma once

#include "report/symbols/elf_file.h"

struct source_line {
	const char *path; /* NULL if it is not known; lives as long as the binary */
	unsigned int number;
	const char *directory; /* of the compilation, where a relative path starts; or NULL */
};

/* Takes ownership of both files. */
struct binary *binary_create(struct elf_file *file, struct elf_file *debug);

/* For a vmlinux. Its offsets are recorded addresses, which `shift` turns into link addresses. */
struct binary *binary_create_kernel(struct elf_file *file, uint64_t shift);

/*
 * For symbols that are not from an ELF file. It takes ownership of them. If two have the same
 * address, the later one is used.
 */
struct binary *binary_create_listed(elf_symbols symbols, uint64_t shift);

void binary_destroy(struct binary *binary);

/* NULL for a list of symbols, and for a vmlinux, whose offsets are not those of the file. */
const struct elf_file *binary_file(const struct binary *binary);

/* Mangled. NULL where no symbol covers the offset: the nearest one is not a good guess. */
const char *binary_symbol(const struct binary *binary, uint64_t offset);

/* Whether only its dynamic symbols are known. */
bool binary_is_stripped(const struct binary *binary);

/* How far the offset lies into that symbol, or NO_OFFSET. */
uint64_t binary_symbol_offset(const struct binary *binary, uint64_t offset);

/* The bytes from the offset on that are in its symbol, and in no other that starts later. */
uint64_t binary_rest_of_symbol(const struct binary *binary, uint64_t offset);

struct source_line binary_line(struct binary *binary, uint64_t offset);

struct function_symbol {
	const char *name; /* mangled */
	uint64_t offset;
	uint64_t size; /* 0 if it is not known */
	bool is_ifunc;
	bool is_exported;
};

/* Visits each symbol of code, aliases and labels too. */
typedef void function_visitor(void *context, const struct function_symbol *function);
void binary_visit_functions(const struct binary *binary, function_visitor *visit, void *context);

/* One range of the code that a compiler copied into a caller. Its names may be NULL. */
struct inlined_code {
	const char *name;
	const char *mangled;
	struct source_line declared;
	uint64_t entry; /* the offset at which the copy is entered, or NO_OFFSET */
	uint64_t offset;
	uint64_t size;
};

struct inlined_visitor {
	/*
	 * Whether the visitor wants a range. Compilation units with no wanted range are not read.
	 */
	bool (*wants)(void *context, uint64_t offset, uint64_t size);
	/* Gets the ranges that it wants. */
	void (*visit)(void *context, const struct inlined_code *code);
	void *context;
};

void binary_visit_inlined(struct binary *binary, const struct inlined_visitor *visitor);

/* Visits each row of the line tables. Its size is 0 if another row has the same offset. */
typedef void line_visitor(void *context, struct source_line line, uint64_t offset, uint64_t size);
void binary_visit_lines(struct binary *binary, line_visitor *visit, void *context);
