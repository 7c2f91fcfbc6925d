#include "report/symbols/function_name.h"

#include "reader/base/text.h"
#include "report/symbols/demangle.h"
#include "report/symbols/elf_file.h"

#define CLONE_MARK " [clone "

/*
 * The suffixes of GCC and LLVM. A Go function such as main.part has no number, so it does not
 * match.
 */
static const struct suffix {
	const char *text;
	enum function_piece piece;
	bool needs_number;
} suffixes[] = {
	{ ".part", PIECE_PART, true },	       { ".cold", PIECE_COLD, false },
	{ ".constprop", PIECE_WHOLE, true },   { ".isra", PIECE_WHOLE, true },
	{ ".lto_priv", PIECE_WHOLE, true },    { ".localalias", PIECE_WHOLE, false },
	{ ".llvm", PIECE_WHOLE, true },	       { ".__uniq", PIECE_WHOLE, true },
	{ ".specialized", PIECE_WHOLE, true },
};

/* Moves `*text` past one suffix, or returns NULL. */
static const struct suffix *take_suffix(const char **text)
{
	bool is_demangled = string_starts_with(*text, CLONE_MARK);
	const char *start = *text + (is_demangled ? strlen(CLONE_MARK) : 0);

	array_for_each(suffix, suffixes) {
		if (!string_starts_with(start, suffix->text))
			continue;

		const char *rest = start + strlen(suffix->text);
		size_t digits = *rest == '.' ? strspn(rest + 1, "0123456789") : 0;

		if (!digits && suffix->needs_number)
			return NULL;
		rest += digits ? digits + 1 : 0;
		*text = rest + (is_demangled && *rest == ']');
		return suffix;
	}
	return NULL;
}

enum function_piece function_piece(const char *symbol, size_t *length)
{
	for (*length = strcspn(symbol, ". "); symbol[*length];
	     *length += 1 + strcspn(symbol + *length + 1, ". ")) {
		const char *rest = symbol + *length;
		enum function_piece piece = PIECE_WHOLE;

		for (const struct suffix *suffix; (suffix = take_suffix(&rest));)
			piece = suffix->piece > piece ? suffix->piece : piece;
		if (!*rest)
			return piece;
	}
	return PIECE_WHOLE;
}

/* A version, parameters or an ABI tag may follow the name. A lambda is another function. */
static bool spells(const char *symbol, const char *name)
{
	if (!symbol || !string_starts_with(symbol, name))
		return false;

	const char *rest = symbol + strlen(name);
	size_t length;

	function_piece(symbol, &length);
	return rest == symbol + length ||
	       (strchr("@([", *rest) && !string_ends_with(rest, PLT_SUFFIX) &&
		!strstr(rest, ")::"));
}

bool symbol_is_named(const char *symbol, const char *name)
{
	AUTO_FREE char *readable = symbol ? demangle(symbol) : NULL;

	return spells(symbol, name) || spells(readable, name);
}

enum function_piece piece_of_named(const char *symbol, const char *name)
{
	size_t length;

	function_piece(name, &length);
	return name[length] ? PIECE_WHOLE : function_piece(symbol, &length);
}
