/*
 * Readable names for C++ symbols, and for Rust's in its legacy scheme. The C++ runtime's adapter.
 */
#pragma once

/* The caller frees the name. NULL if it is not mangled, or in a build without the runtime. */
char *demangle(const char *symbol);
