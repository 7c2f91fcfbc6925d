#include "report/symbols/demangle.h"

#include "reader/base/alloc.h"
#include "reader/base/text.h"

#define RUST_HASH_PREFIX "::h"
#define RUST_HASH_DIGITS 16

/* From the Itanium C++ ABI, whose header is not C. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *size, int *status);

static char *find_rust_hash(char *name)
{
	size_t length = strlen(name);
	size_t hash_length = strlen(RUST_HASH_PREFIX) + RUST_HASH_DIGITS;

	if (length <= hash_length)
		return NULL;

	char *hash = name + length - hash_length;

	if (!string_starts_with(hash, RUST_HASH_PREFIX))
		return NULL;
	return strspn(hash + strlen(RUST_HASH_PREFIX), "0123456789abcdef") == RUST_HASH_DIGITS
		       ? hash
		       : NULL;
}

/* Returns how much of `rest` it took. */
static size_t unescape_rust(struct text *plain, const char *rest)
{
	static const struct {
		const char *escape;
		const char *meaning;
	} escapes[] = {
		{ "_$LT$", "<" },  { "$LT$", "<" },  { "$GT$", ">" },  { "$LP$", "(" },
		{ "$RP$", ")" },   { "$RF$", "&" },  { "$BP$", "*" },  { "$C$", "," },
		{ "$SP$", "@" },   { "$u20$", " " }, { "$u27$", "'" }, { "$u2b$", "+" },
		{ "$u3b$", ";" },  { "$u3d$", "=" }, { "$u5b$", "[" }, { "$u5d$", "]" },
		{ "_$u7b$", "{" }, { "$u7b$", "{" }, { "$u7d$", "}" }, { "..", "::" },
	};
	bool starts_segment = !plain->length || plain->bytes[plain->length - 1] == ':';

	array_for_each(each, escapes) {
		/* An underscore pads a segment that would start with a dollar. */
		if (string_starts_with(rest, each->escape) && (rest[0] != '_' || starts_segment)) {
			text_append(plain, each->meaning);
			return strlen(each->escape);
		}
	}
	text_append_bytes(plain, rest, 1);
	return 1;
}

char *demangle(const char *symbol)
{
	int status;
	/* Without the prefix, a plain name such as `i` would be read as a type. */
	char *name = string_starts_with(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, &status)
						      : NULL;
	char *hash = name ? find_rust_hash(name) : NULL;
	struct text plain = { 0 };

	if (!hash)
		return name;
	*hash = '\0';
	for (const char *rest = name; *rest;)
		rest += unescape_rust(&plain, rest);
	free(name);
	return plain.bytes;
}
