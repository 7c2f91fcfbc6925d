#include "report/document/stand_ins.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "reader/base/text.h"
#include "report/document/vocabulary.h"
#include "report/facts/container.h"
#include "report/facts/filter_syntax.h"

#define LOWEST_MAPPING 0x10000	      /* a smaller number is a flag or a length */
#define LOWEST_LIKELY_ADDRESS BIT(28) /* a smaller number may be a file offset */
#define DIGITS "0123456789"
#define MAX_VERSION_NUMBERS 3 /* four may be an IP address */
#define MAX_VERSION_DIGITS 2

enum series {
	NAMES,
	HOSTS,
	IDS,
	CONTAINERS,
	COMMANDS,
	SERIES_COUNT
};

void stand_ins_deinit(struct stand_ins *stand_ins)
{
	map_deinit(&stand_ins->by_text);
	map_deinit(&stand_ins->counts);
	map_deinit(&stand_ins->by_address);
}

/* Names are lettered, since digits after a name are its version: nameA, ..., nameZ, nameAA. */
static char *spell(struct arena *arena, enum series series, uint64_t number)
{
	static const char *const prefixes[] = {
		[HOSTS] = "host", [IDS] = "id", [COMMANDS] = "command"
	};
	char letters[16] = "";
	char *first = letters + sizeof(letters) - 1;

	if (series == CONTAINERS)
		return arena_format(arena, "c%0*" PRIx64, SHORT_ID_LENGTH - 1, number);
	if (series != NAMES)
		return arena_format(arena, "%s%" PRIu64, prefixes[series], number);
	for (; number--; number /= 26)
		*--first = (char)('A' + number % 26);
	return arena_format(arena, "name%s", first);
}

static const char *next_in(struct stand_ins *stand_ins, enum series series, const char *text,
			   size_t length)
{
	uint64_t key =
		(uintptr_t)arena_intern(stand_ins->arena, text, length) * SERIES_COUNT + series;

	if (length && !map_get(&stand_ins->by_text, key)) {
		uint64_t *count = map_get(&stand_ins->counts, series)
					  ?: arena_one(stand_ins->arena, uint64_t);

		map_set(&stand_ins->counts, series, count);
		map_set(&stand_ins->by_text, key, spell(stand_ins->arena, series, ++*count));
	}
	return map_get(&stand_ins->by_text, key) ?: "";
}

/* ---- Words */

static bool is_letter(char c)
{
	return isalpha((unsigned char)c) || (unsigned char)c >= 0x80;
}

static bool is_in_word(char c)
{
	return is_letter(c) || isdigit((unsigned char)c);
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (is_in_word(text[length]))
		length++;
	return length;
}

/* Short numbers, and one or two known words among digits: 86, amd64, deb12u1. */
static bool is_public_word(const char *word, size_t length)
{
	size_t runs = 0;

	for (size_t at = 0, letters; at < length; at += letters ?: 1) {
		for (letters = 0; at + letters < length && is_letter(word[at + letters]);)
			letters++;
		if (letters && (++runs > 2 || !vocabulary_has(word + at, letters)))
			return false;
	}
	return runs || length < SHORT_ID_LENGTH;
}

static bool has_only_public_words(const char *text)
{
	for (size_t length; *text; text += length ?: 1)
		if ((length = word_length(text)) && !is_public_word(text, length))
			return false;
	return true;
}

/* ---- Names and paths */

static bool is_container_id(const char *text, size_t length)
{
	return (length == SHORT_ID_LENGTH || length == CONTAINER_ID_LENGTH) &&
	       strspn(text, DIGITS "abcdef") >= length;
}

/* The length of a name without the version at its end: "3.11", "-2.31" or " 0". */
static size_t without_version(const char *name, size_t length)
{
	size_t stem = length;

	for (size_t numbers = 0; stem && !is_letter(name[stem - 1]); numbers++) {
		size_t digits = 0;

		while (digits < stem && isdigit((unsigned char)name[stem - 1 - digits]))
			digits++;
		if (!digits || digits > MAX_VERSION_DIGITS || numbers == MAX_VERSION_NUMBERS)
			return length;
		stem -= digits;
		stem -= stem && strchr(".- ", name[stem - 1]);
	}
	return stem ?: length;
}

/* libfoo-1.2.so.3 has a version on each side of its suffix. */
static size_t stem_length(const char *name, size_t length)
{
	for (int side = 0; side < 2; side++) {
		for (size_t suffix; (suffix = vocabulary_suffix(name, length));)
			length -= suffix;
		if (vocabulary_has_name(name, length) || is_container_id(name, length))
			break;
		length = without_version(name, length);
		if (!vocabulary_suffix(name, length))
			break;
	}
	return length;
}

static void append_part(struct stand_ins *stand_ins, struct text *out, const char *part,
			size_t length)
{
	size_t prefix = vocabulary_prefix(part, length);
	const char *stem = part + prefix;
	size_t size = stem_length(stem, length - prefix);

	text_append_bytes(out, part, prefix);
	if (vocabulary_has_name(stem, size) ||
	    (size <= MAX_VERSION_DIGITS && strspn(stem, DIGITS ".") >= size))
		text_append_bytes(out, stem, size);
	else if (is_container_id(stem, size))
		text_format(out, "%s%.*d", next_in(stand_ins, CONTAINERS, stem, SHORT_ID_LENGTH),
			    (int)(size - SHORT_ID_LENGTH), 0);
	else
		text_append(out, next_in(stand_ins, NAMES, stem, size));
	text_append_bytes(out, stem + size, length - prefix - size);
}

/* The length of a leading /proc/PID/root/, which a rule reads, or 0. Pids are not private. */
static size_t proc_root_length(const char *path)
{
	int length = 0;

	(void)sscanf(path, "/proc/%*7[" DIGITS "]/root/%n", &length);
	return (size_t)length;
}

/* A task's or a symbol's name is a path of one part, so a program's name matches its file's. */
static const char *replace_path(struct stand_ins *stand_ins, const char *path)
{
	CLEANUP(text_deinit) struct text out = { 0 };
	bool is_system = string_starts_with(path, "/proc/") || string_starts_with(path, "/sys/");

	if (string_equals(path, "-") || (is_system && has_only_public_words(path)))
		return path;
	text_append_bytes(&out, path, proc_root_length(path));
	path += out.length;
	while (*path) {
		size_t length = strcspn(path, "/");
		size_t slashes = strspn(path + length, "/");

		append_part(stand_ins, &out, path, length);
		text_append_bytes(&out, path + length, slashes);
		path += length + slashes;
	}
	return arena_intern(stand_ins->arena, text_string(&out), out.length);
}

static const char *replace_host(struct stand_ins *stand_ins, const char *host)
{
	return is_container_id(host, strlen(host)) ? replace_path(stand_ins, host)
						   : next_in(stand_ins, HOSTS, host, strlen(host));
}

/* ---- Numbers */

static const char *replace_address(struct stand_ins *stand_ins, const char *text, uint64_t lowest)
{
	uint64_t number = strtoull(text, NULL, 0);

	if (stand_ins->address) {
		uint64_t other = stand_ins->address(stand_ins->context, number);

		return other == number ? text : arena_format(stand_ins->arena, "0x%" PRIx64, other);
	}
	if (number >= lowest && !map_get(&stand_ins->by_address, number))
		map_set(&stand_ins->by_address, number,
			arena_format(stand_ins->arena, "0x%" PRIx64,
				     REDACTED_ADDRESS + stand_ins->by_address.count + 1));
	return map_get(&stand_ins->by_address, number) ?: text;
}

static const char *replace_number(struct stand_ins *stand_ins, const char *text, uint64_t lowest)
{
	return string_is_hex(text) ? replace_address(stand_ins, text, lowest)
				   : replace_path(stand_ins, text);
}

/* ---- Filters and events */

static bool is_number(const char *word)
{
	return string_is_hex(word) || (*word && !word[strspn(word, DIGITS)]);
}

/* What lies between the action and the path: numbers, symbols and punctuation. */
static void append_bounds(struct stand_ins *stand_ins, struct text *out, const char *bounds,
			  const struct filter_spec *spec)
{
	const char *symbols[] = { spec->from.symbol, spec->to.symbol, NULL };
	const char **symbol = symbols + !symbols[0];

	while (*bounds) {
		bool at_symbol = *symbol && string_starts_with(bounds, *symbol);
		size_t length = at_symbol ? strlen(*symbol++) : word_length(bounds) ?: 1;
		const char *word = arena_intern(stand_ins->arena, bounds, length);

		if (!at_symbol && is_number(word))
			word = replace_address(stand_ins, word, LOWEST_LIKELY_ADDRESS);
		else if (at_symbol || length > 1)
			word = replace_path(stand_ins, word);
		text_append(out, word);
		bounds += length;
	}
}

/* NULL unless the text is a list of filters, whose paths may hold any character. */
static const char *replace_filters(struct stand_ins *stand_ins, const char *text,
				   enum filter_dialect dialect)
{
	CLEANUP(filter_specs_deinit) struct filter_specs specs = { 0 };
	CLEANUP(text_deinit) struct text out = { 0 };
	struct error ignored;

	if (!filter_parse(&specs, text, dialect, stand_ins->arena, &ignored))
		return NULL;
	vector_for_each(spec, &specs.list) {
		size_t action = word_length(spec->text);
		size_t bounds = strlen(spec->text) - strlen(spec->path ?: "") - action;

		text_separate(&out, ",");
		text_append_bytes(&out, spec->text, action);
		append_bounds(stand_ins, &out,
			      arena_copy(stand_ins->arena, spec->text + action, bounds), spec);
		text_append(&out, replace_path(stand_ins, spec->path ?: ""));
	}
	return arena_string(stand_ins->arena, text_string(&out));
}

/*
 * A filter's file follows its @. But cs_etm/@SINK/, "CPU @ 2GHz" and "0x10 / 0x20" look similar,
 * and hold no path.
 */
static bool begins_path(const char *start, const char *next)
{
	const char *slash = next + strspn(next, ".");
	const char *before = next;

	if ((next == start || strchr(" =,", next[-1])) && *slash == '/' && !strchr(" 0", slash[1]))
		return true;
	while (before > start && before[-1] == ' ')
		before--;
	return before - start > 1 && before[-1] == '@' && !strchr("/,", before[-2]) &&
	       !strchr(",0123456789", *next);
}

/* For a filter that could not be parsed. A tracepoint's filter is recognised by its operators. */
static bool resembles_address_filter(const char *text)
{
	static const char *const actions[] = { "filter", "start", "stop", "tracestop" };

	array_for_each(action, actions)
		if (string_starts_with(text + strspn(text, SPACES), *action))
			return !strpbrk(text, "=<>~&");
	return false;
}

static bool is_at_event_start(const char *text, const char *word)
{
	return word == text || strchr(",{", word[-1]);
}

/* Whether it is the whole value of a term that we know, as in cpu/event=0x3c,period=1000/. */
static bool is_value_of_term(struct stand_ins *stand_ins, const char *text, const char *word,
			     size_t length)
{
	const char *term = word;

	if (word == text || word[-1] != '=' || !word[length] || !strchr(",/", word[length]))
		return false;
	while (term > text && !strchr(",/", term[-1]))
		term--;

	const char *name = arena_copy(stand_ins->arena, term, (size_t)(word - 1 - term));

	return memchr(text, '/', (size_t)(term - text)) && !strpbrk(text, "\"'") &&
	       !strpbrk(name, " =!<>") && !string_equals(name, "name") &&
	       has_only_public_words(name);
}

/*
 * An event's name and a tracepoint's filter are the user's own, so a number in them may be a port,
 * an account or part of an IP address. It is public only where perf gives it its meaning.
 */
static bool has_public_digits(struct stand_ins *stand_ins, const char *text, const char *word,
			      size_t length)
{
	size_t digits = 0;

	for (size_t i = 0; i < length; i++)
		digits += isdigit((unsigned char)word[i]) != 0;
	if (!digits || is_value_of_term(stand_ins, text, word, length))
		return true;
	/* A raw event, r01c2, or a breakpoint, mem:0x1000. */
	if (*word == 'r' && is_at_event_start(text, word))
		return strspn(word + 1, DIGITS "abcdef") == length - 1;
	if (word - text >= 4 && string_starts_with(word - 4, "mem:0x"))
		return is_at_event_start(text, word - 4);
	if (digits > MAX_VERSION_DIGITS)
		return false;
	if (is_letter(*word)) /* L1, armv8 */
		return true;
	if (word == text || word[-1] != '_' || !strchr("/,", word[length]))
		return false;

	/* The number of a PMU, as in arm_spe_0, follows a word that is not a number too. */
	const char *before = word - 1;

	while (before > text && isdigit((unsigned char)before[-1]))
		before--;
	return before > text && is_letter(before[-1]);
}

/* Punctuation and the vocabulary's words stay. So do offsets and versions, if `keeps_numbers`. */
static const char *replace_words(struct stand_ins *stand_ins, const char *text, bool keeps_numbers)
{
	CLEANUP(text_deinit) struct text out = { 0 };

	for (const char *next = text; *next;) {
		bool is_path = *next != ' ' && begins_path(text, next);
		size_t length = is_path ? strcspn(next, ",") : word_length(next) ?: 1;
		const char *word = arena_intern(stand_ins->arena, next, length);
		bool may_stay = keeps_numbers || has_public_digits(stand_ins, text, next, length);

		if (is_path)
			word = replace_path(stand_ins, word);
		else if (may_stay && string_is_hex(word))
			word = replace_address(stand_ins, word, LOWEST_LIKELY_ADDRESS);
		else if (is_in_word(*word) && !(may_stay && is_public_word(word, length)))
			word = next_in(stand_ins, NAMES, word, length);
		text_append(&out, word);
		next += length;
	}
	return arena_string(stand_ins->arena, text_string(&out));
}

static const char *replace_terms(struct stand_ins *stand_ins, const char *text)
{
	return replace_filters(stand_ins, text, DIALECT_PERF)
		?: replace_filters(stand_ins, text, DIALECT_SIMPLEPERF)
		?: replace_words(stand_ins, text, resembles_address_filter(text));
}

const char *stand_in_for(struct stand_ins *stand_ins, enum private_kind kind, const char *text)
{
	switch (kind) {
	case PRIVATE_HOST:
		return replace_host(stand_ins, text);
	case PRIVATE_ID:
		return next_in(stand_ins, IDS, text, strlen(text));
	case PRIVATE_COMMAND:
		return next_in(stand_ins, COMMANDS, text, strlen(text));
	case PRIVATE_POINTER:
		return replace_number(stand_ins, text, LOWEST_MAPPING);
	case PRIVATE_ADDRESS:
		return replace_number(stand_ins, text, LOWEST_LIKELY_ADDRESS);
	case PRIVATE_VERSION:
		return replace_words(stand_ins, text, true);
	case PRIVATE_TERMS:
		return replace_terms(stand_ins, text);
	case PRIVATE_SENTENCE:
		return "(saved text, redacted)";
	default:
		return replace_path(stand_ins, text);
	}
}

static const char *replace_span(void *stand_ins, enum private_kind kind, const char *text)
{
	return stand_in_for(stand_ins, kind, text);
}

const char *stand_ins_render(struct stand_ins *stand_ins, const char *marked)
{
	return private_render(stand_ins->arena, marked, replace_span, stand_ins);
}
