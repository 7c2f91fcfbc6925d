#include "report/facts/filter_syntax.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "reader/base/text.h"
#include "reader/limits.h"

#define SEPARATORS SPACES ","

static const struct action_word {
	const char *word;
	enum filter_action action;
	bool ranged;
} action_words[] = {
	{ "filter", ACTION_FILTER, true },
	{ "start", ACTION_START, false },
	{ "stop", ACTION_STOP, false },
	{ "tracestop", ACTION_STOP, true },
};

struct parser {
	enum filter_dialect dialect;
	const char *text;
	const char *next;
	struct arena *arena;
	struct error *error;
};

static bool expected(struct parser *parser, const char *what)
{
	uint64_t place = (uint64_t)(parser->next - parser->text);

	if (!*parser->next)
		return error_set(parser->error, place, "expected %s at the end", what);
	return error_set(parser->error, place, "expected %s at character %" PRIu64, what,
			 place + 1);
}

/* Skips spaces, and takes the character if it comes next. */
static bool take(struct parser *parser, char character)
{
	const char *next = parser->next + strspn(parser->next, SPACES);

	if (*next != character)
		return false;
	parser->next = next + 1;
	return true;
}

static void skip(struct parser *parser, const char *characters)
{
	parser->next += strspn(parser->next, characters);
}

static const char *take_text(struct parser *parser, size_t length)
{
	parser->next += length;
	return arena_copy(parser->arena, parser->next - length, length);
}

static bool parse_integer(struct parser *parser, int base, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(parser->next, &end, base);
	if (!isxdigit((unsigned char)*parser->next) || errno || isalnum((unsigned char)*end))
		return expected(parser, "a number of at most 64 bits (hexadecimal needs 0x)");
	parser->next = end;
	return true;
}

static const struct action_word *action_at(const char *text)
{
	size_t length = strcspn(text, SEPARATORS);

	array_for_each(known, action_words)
		if (length == strlen(known->word) && string_starts_with(text, known->word))
			return known;
	return NULL;
}

static bool parse_action(struct parser *parser, struct filter_spec *spec)
{
	const struct action_word *known = action_at(parser->next);

	if (!known)
		return expected(parser, "filter, start, stop or tracestop");
	spec->action = known->action;
	spec->ranged = known->ranged;
	parser->next += strlen(known->word);
	skip(parser, SPACES);
	return true;
}

static bool parse_occurrence(struct parser *parser, struct filter_bound *bound)
{
	uint64_t number;

	bound->occurrence = SYMBOL_ONLY;
	if (!take(parser, '#'))
		return true;
	if (take(parser, 'g') || take(parser, 'G')) {
		bound->occurrence = SYMBOL_GLOBAL;
		return true;
	}
	if (!parse_integer(parser, 0, &number) || number > INT_MAX)
		return expected(parser, "a number or g after #");
	bound->occurrence = (int)number;
	return true;
}

/* A path may hold spaces and commas, so it runs to the next filter or to the end. */
static size_t path_length(const char *path)
{
	for (size_t length = 0;;) {
		length += strcspn(path + length, SEPARATORS);

		size_t next = length + strspn(path + length, SEPARATORS);

		if (!path[next] || action_at(path + next))
			return length;
		length = next;
	}
}

/*
 * A name ends where the rest of the filter clearly begins. If another @ follows, the first one
 * belongs to a symbol version.
 */
static size_t symbol_length(const char *name)
{
	size_t length = strcspn(name, SEPARATORS "/#");
	const char *at = memchr(name, '@', length);

	if (!at || memchr(at + 1, '@', path_length(at) - 1))
		return length;
	return (size_t)(at - name);
}

static bool parse_bound(struct parser *parser, struct filter_spec *spec, struct filter_bound *bound)
{
	skip(parser, SPACES);
	if (isdigit((unsigned char)*parser->next))
		return parse_integer(parser, 0, &bound->number);

	size_t length = symbol_length(parser->next);

	if (length == 0)
		return expected(parser, "a number or a symbol");
	bound->symbol = take_text(parser, length);
	if (*parser->next && !isspace((unsigned char)*parser->next))
		spec->lacks_space = true;
	return parse_occurrence(parser, bound);
}

static bool parse_path(struct parser *parser, struct filter_spec *spec)
{
	skip(parser, SPACES);

	size_t length = parser->dialect == DIALECT_PERF ? path_length(parser->next)
							: strcspn(parser->next, ",");

	if (length == 0)
		return expected(parser, "a file's path");
	spec->path = take_text(parser, length);
	return true;
}

static bool parse_perf(struct parser *parser, struct filter_spec *spec)
{
	if (!parse_action(parser, spec) || !parse_bound(parser, spec, &spec->from))
		return false;
	if (take(parser, '/')) {
		spec->ranged = true;
		if (!parse_bound(parser, spec, &spec->to))
			return false;
	}
	if (take(parser, '@') && !parse_path(parser, spec))
		return false;
	if (!string_equals(spec->from.symbol, "*"))
		return true;
	spec->from.symbol = NULL;
	spec->whole_file = true;
	if (spec->to.symbol || !spec->ranged)
		return expected(parser, "filter or tracestop, and no symbol, with *");
	return true;
}

static bool parse_whole_file(struct parser *parser, struct filter_spec *spec)
{
	spec->whole_file = spec->ranged = true;
	return parse_path(parser, spec);
}

static bool parse_simpleperf(struct parser *parser, struct filter_spec *spec)
{
	uint64_t end;

	if (!parse_action(parser, spec))
		return false;
	if (spec->action == ACTION_FILTER && !string_starts_with(parser->next, "0x"))
		return parse_whole_file(parser, spec);
	if (!parse_integer(parser, 16, &spec->from.number))
		return false;
	if (take(parser, '-')) {
		if (!parse_integer(parser, 16, &end) || end <= spec->from.number)
			return expected(parser, "an end above the start");
		spec->to.number = end - spec->from.number;
	}
	spec->link_addresses = take(parser, '@');
	return !spec->link_addresses || parse_path(parser, spec);
}

bool filter_parse(struct filter_specs *specs, const char *text, enum filter_dialect dialect,
		  struct arena *arena, struct error *error)
{
	static bool (*const parse_one[])(struct parser *, struct filter_spec *) = {
		[DIALECT_PERF] = parse_perf,
		[DIALECT_SIMPLEPERF] = parse_simpleperf,
		[DIALECT_SIMPLEPERF_FILES] = parse_whole_file,
	};
	struct parser parser = { dialect, text, text, arena, error };

	skip(&parser, SEPARATORS);
	do {
		const char *start = parser.next;
		struct filter_spec spec = { 0 };

		specs->too_many = specs->list.count == MAX_FILTERS;
		if (specs->too_many)
			return expected(&parser, "no more filters");
		if (!parse_one[dialect](&parser, &spec))
			return false;
		spec.text = arena_copy(arena, start, (size_t)(parser.next - start));
		*vector_push(&specs->list) = spec;
		skip(&parser, SEPARATORS);
	} while (*parser.next);
	return true;
}

const char *filter_action_name(enum filter_action action)
{
	static const char *const names[] = {
		[ACTION_FILTER] = "filter",
		[ACTION_START] = "start",
		[ACTION_STOP] = "stop",
	};

	return names[action];
}

const char *filter_format(struct arena *arena, enum filter_action action, uint64_t start,
			  uint64_t size, const char *path)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	text_format(&text, "%s 0x%" PRIx64, filter_action_name(action), start);
	if (size)
		text_format(&text, "/0x%" PRIx64, size);
	if (path)
		text_format(&text, "@%s", path);
	return arena_string(arena, text.bytes);
}
