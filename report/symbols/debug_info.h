/*
 * Source lines from a file's DWARF. The libdw adapter.
 *
 * Only libdw's lower layer is used, on a file that we have opened. It has no callbacks that search
 * for files, and so never asks a debuginfod server.
 */
#pragma once

#include "report/symbols/elf_file.h"

struct debug_info;

/* NULL if the file describes no code. The file must outlive the result. */
struct debug_info *debug_info_open(struct elf_file *file);
void debug_info_close(struct debug_info *info);

struct source_line {
	const char *path; /* NULL if it is not known; lives as long as the debug_info */
	unsigned int number;
};

struct source_line debug_info_line(struct debug_info *info, uint64_t address);

/* The name of the file's separate debug file, and its CRC-32. NULL if it names none. */
const char *debug_link_of(struct elf_file *file, uint32_t *checksum);
