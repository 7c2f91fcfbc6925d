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

/* Takes over both files. */
struct binary *binary_create(struct elf_file *file, struct elf_file *debug);

/* For a vmlinux. Its offsets are recorded addresses, which `shift` turns into link addresses. */
struct binary *binary_create_kernel(struct elf_file *file, uint64_t shift);

/*
 * For symbols that no ELF file holds, which it takes over. Of two at one address, the later wins.
 */
struct binary *binary_create_listed(elf_symbols symbols, uint64_t shift);

void binary_destroy(struct binary *binary);

/* NULL for a list of symbols, and for a vmlinux, whose offsets are not those of the file. */
const struct elf_file *binary_file(const struct binary *binary);

/* Mangled. NULL where no symbol covers the offset: the nearest one is not a good guess. */
const char *binary_symbol(const struct binary *binary, uint64_t offset);

/* Only its dynamic symbols are known. */
bool binary_is_stripped(const struct binary *binary);

/* How far the offset lies into that symbol, or NO_OFFSET. */
uint64_t binary_symbol_offset(const struct binary *binary, uint64_t offset);

struct source_line binary_line(struct binary *binary, uint64_t offset);

/* Visits each symbol of code, aliases and labels too, with its mangled name. */
typedef void function_visitor(void *context, const char *name, uint64_t offset);
void binary_visit_functions(const struct binary *binary, function_visitor *visit, void *context);

/* Visits each row of the line tables. Its size is 0 if another row has the same offset. */
typedef void line_visitor(void *context, struct source_line line, uint64_t offset, uint64_t size);
void binary_visit_lines(struct binary *binary, line_visitor *visit, void *context);
