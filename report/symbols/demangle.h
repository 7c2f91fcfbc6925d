/*
 * Readable names for the symbols of C++ and Rust. This is libiberty's adapter.
 *
 * The caller frees the name. It is NULL if the symbol is not mangled, if the name would be too
 * long to read, or in a build without libiberty. Rust's names come without their hashes.
 */
#pragma once

char *demangle(const char *symbol);

/* Without the parameters and the return type, which is how perf names a function. */
char *demangle_name_only(const char *symbol);
