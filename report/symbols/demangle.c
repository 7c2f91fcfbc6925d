#include "report/symbols/demangle.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares it again, with another type */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#undef ARRAY_SIZE /* we have our own */
#include <setjmp.h>

#include "reader/base/text.h"

/* A symbol can refer to its own earlier parts, so a short one can stand for gigabytes of text. */
#define MAX_NAME_LENGTH (64 * KIB)

typedef int demangler(const char *symbol, int options, demangle_callbackref append, void *output);

struct output {
	struct text name;
	jmp_buf too_long;
};

/* A callback has no other way to stop libiberty, which keeps its state on the stack. */
static void append(const char *piece, size_t length, void *context)
{
	struct output *output = context;

	if (output->name.length + length > MAX_NAME_LENGTH)
		longjmp(output->too_long, 1);
	text_append_bytes(&output->name, piece, length);
}

static bool try_demangler(demangler *run, const char *symbol, int options, struct output *output)
{
	text_clear(&output->name);
	if (setjmp(output->too_long))
		return false;
	return run(symbol, options, append, output);
}

static char *demangle_with(const char *symbol, int options)
{
	struct output output;

	output.name = (struct text){ 0 };
	/* Rust comes first, since a symbol in its legacy scheme is also a valid one of C++. */
	if (try_demangler(rust_demangle_callback, symbol, options, &output) ||
	    try_demangler(cplus_demangle_v3_callback, symbol, options, &output))
		return output.name.bytes;
	text_deinit(&output.name);
	return NULL;
}

char *demangle(const char *symbol)
{
	return demangle_with(symbol, DMGL_PARAMS | DMGL_ANSI);
}

char *demangle_name_only(const char *symbol)
{
	return demangle_with(symbol, DMGL_NO_OPTS);
}
