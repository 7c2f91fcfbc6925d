/*
 * Whether a mapping's name and a filter's path are the same file.
 *
 * The kernel compares inodes, and a recording does not hold the filter's. We can only compare
 * names, so a match can be weaker or stronger.
 */
#pragma once

#include "reader/base/compiler.h"

/* From the weakest to the strongest. */
enum path_match {
	MATCH_NONE,
	MATCH_GUESSED,	 /* a path that may be a symbolic link, and a mapping with a similar name */
	MATCH_NAMELESS,	 /* some file on an overlay, whose name the kernel lost */
	MATCH_SHORTENED, /* the mapping's name is only the last part of the path */
	MATCH_DELETED,	 /* the same name, but the mapped file no longer has it */
	MATCH_ALIAS,	 /* the tail of a relative path, or /bin for /usr/bin */
	MATCH_EXACT,
};

enum path_form {
	PATH_CANONICAL, /* absolute and free of links, as a mapping's name always is */
	PATH_TYPED,
	PATH_TYPED_AND_RUN, /* it is also the workload's path, so the file should be mapped */
};

enum path_match path_match(const char *path, enum path_form form, const char *mapped);

/* How many characters the basenames of two paths share at their start. */
size_t path_likeness(const char *a, const char *b);

bool path_is_library(const char *path);

/* The kernel's own image, or a module. */
bool path_is_kernel(const char *path);
