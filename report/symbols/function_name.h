/*
 * Which symbols stand for the function that a user names.
 *
 * A compiler makes copies of a function f, and adds a suffix to the name of each: f.constprop.0,
 * or "f(int) [clone .constprop.0]" once demangled.
 */
#pragma once

#include "reader/base/compiler.h"

enum function_piece {
	PIECE_WHOLE, /* the function, or a copy that takes some of its calls */
	PIECE_PART,  /* its body, called by the function or by an inlined copy of its start */
	PIECE_COLD,  /* rare paths, which the function jumps to */
};

/* Also gives the length of the symbol without the compiler's suffixes. */
enum function_piece function_piece(const char *symbol, size_t *length);

/*
 * Whether it is that function or one of its pieces. The name may be mangled, demangled or without
 * its parameters. A PLT stub is another function. `symbol` may be NULL.
 */
bool symbol_is_named(const char *symbol, const char *name);

/* Like function_piece(), but a piece that the user named in full counts as a whole function. */
enum function_piece piece_of_named(const char *symbol, const char *name);
