#include "report/cli/arguments.h"

#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <sys/stat.h>

#include "decoder/trace/workers.h"
#include "reader/base/text.h"
#include "report/cli/messages.h"
#include "report/cli/suggest.h"
#include "report/facts/command_line.h"
#include "report/facts/kernel_version.h"

#define NAME_STRING(constant, name) [constant] = (name),

static const char *const option_names[] = { OPTION_NAMES(NAME_STRING) };
static const char *const format_names[] = { FORMAT_NAMES(NAME_STRING) };

const char *option_name(enum option_id option)
{
	return option_names[option];
}

const char *format_name(enum output_format format)
{
	return format_names[format];
}

static enum output_format format_named(const char *name)
{
	array_for_each(known, format_names)
		if (string_equals(*known, name))
			return (enum output_format)(known - format_names);
	return FORMAT_TEXT;
}

enum status usage_error(const struct arguments *arguments, const char *format, ...)
{
	CLEANUP(text_deinit) struct text message = { 0 };
	va_list rest;

	va_start(rest, format);
	text_vformat(&message, format, rest);
	va_end(rest);
	complain("%s (see 'ptinspect %s --help')", text_string(&message), arguments->command->name);
	return STATUS_TROUBLE;
}

/* Names are never abbreviated: a later option could make an abbreviation ambiguous. */
static const struct option_spec *find_long(const struct arguments *arguments, const char *name)
{
	struct suggestion suggestion = { .typed = name };

	suggestion_offer(&suggestion, "help");
	option_for_each(option, arguments->command) {
		if (string_equals(option_name(option->id), name))
			return option;
		suggestion_offer(&suggestion, option_name(option->id));
	}
	usage_error(arguments, "there is no option --%s%s", name,
		    suggestion_hint(&suggestion, "--", "").chars);
	return NULL;
}

static const struct option_spec *find_short(const struct arguments *arguments, char letter)
{
	option_for_each(option, arguments->command) {
		if (option->letter == letter)
			return option;
	}
	usage_error(arguments, "there is no option -%c", letter);
	return NULL;
}

static bool is_choice(const char *choices, const char *value)
{
	AUTO_FREE char *copy = alloc_string(choices);

	for (char *rest = copy; rest;)
		if (string_equals(strsep(&rest, "|"), value))
			return true;
	return false;
}

static bool is_directory(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool accept_option(struct arguments *arguments, const struct option_spec *spec,
			  const char *value)
{
	if (spec->choices && !is_choice(spec->choices, value))
		return refuse(arguments, "--%s takes %s, not '%s'", option_name(spec->id),
			      spec->choices, value);
	if (string_equals(spec->argument, "DIR") && spec->id != OPT_OUTPUT && !is_directory(value))
		return refuse(arguments, "--%s: '%s' is not a directory", option_name(spec->id),
			      value);
	if (string_equals(spec->argument, "RELEASE") && !kernel_version_parse(value).major)
		return refuse(arguments,
			      "--%s takes a kernel release, as uname -r prints it, not '%s'",
			      option_name(spec->id), value);
	*vector_push(&arguments->given) = (struct given_option){ spec, value };
	if (spec->id == OPT_INPUT)
		*vector_push(&arguments->operands) = value;
	else if (spec->id == OPT_FORMAT)
		arguments->format = format_named(value);
	else if (spec->id == OPT_JSON)
		arguments->format = FORMAT_JSON;
	return true;
}

/* `*words` points at the option, and is left at the last word that belongs to it. */
static bool parse_option(struct arguments *arguments, char ***words)
{
	const char *word = **words;
	const struct option_spec *spec;
	const char *value;

	if (word[1] == '-') {
		AUTO_FREE char *name = alloc_string(word + 2);

		name[strcspn(name, "=")] = '\0';
		spec = find_long(arguments, name);
		value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
	} else {
		const char *letter = word + 1;

		/* Letters may share a dash, as in -fo DIR. */
		while ((spec = find_short(arguments, *letter++)) && !spec->argument && *letter)
			accept_option(arguments, spec, "");
		value = *letter ? letter : NULL;
	}
	if (!spec)
		return false;
	if (!spec->argument)
		return value ? refuse(arguments, "--%s takes no value", option_name(spec->id))
			     : accept_option(arguments, spec, "");
	if (!value && !(*words)[1])
		return refuse(arguments, "%s needs %s", word, spec->choices ?: spec->argument);
	return accept_option(arguments, spec, value ?: *++*words);
}

static bool is_for_perf(const struct arguments *arguments, const char *word)
{
	size_t length = strcspn(word + 2, "=");

	option_for_each(option, arguments->command)
		if (word[1] == '-' ? strncmp(option_name(option->id), word + 2, length) == 0 &&
					     !option_name(option->id)[length]
				   : option->letter == word[1])
			return false;
	return arguments->command->wraps_perf;
}

/* Moves `*words` as parse_option() does. */
static bool pass_on(struct arguments *arguments, char ***words)
{
	const char *word = **words;

	*vector_push(&arguments->passed_on) = word;
	if (!perf_option_takes_next_word(word))
		return true;
	if (!(*words)[1] || string_equals((*words)[1], "--"))
		return refuse(arguments, "%s needs a value", word);
	*vector_push(&arguments->passed_on) = *++*words;
	return true;
}

static bool check_operands(struct arguments *arguments)
{
	const struct command *command = arguments->command;

	option_for_each(option, command) {
		if (option->id == OPT_INPUT && !arguments->operands.count &&
		    command->min_operands <= 1)
			*vector_push(&arguments->operands) = "perf.data";
	}
	if (arguments->operands.count < command->min_operands)
		return refuse(arguments, "%s needs %s", command->name, command->operands);
	if (arguments->operands.count > command->max_operands)
		return refuse(arguments, "too many operands: '%s' is not expected",
			      arguments->operands.items[command->max_operands]);
	return true;
}

static bool choose_threads(struct arguments *arguments)
{
	cpu_set_t allowed;
	uint64_t threads = 1;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		threads = (uint64_t)CPU_COUNT(&allowed);
	if (!argument_number(arguments, OPT_JOBS, &threads))
		return false;
	arguments->threads = (unsigned int)min_u64(threads, MAX_THREADS);
	return threads || refuse(arguments, "-j needs at least 1");
}

static bool choose_simd(struct arguments *arguments)
{
	const char *cap = getenv("PTINSPECT_SIMD");

	if (!cap || !*cap || string_equals(cap, "avx2") || string_equals(cap, "avx512"))
		arguments->simd = SIMD_AVX2;
	else if (string_equals(cap, "none"))
		arguments->simd = SIMD_NONE;
	else
		return refuse(arguments, "PTINSPECT_SIMD takes none|avx2|avx512, not '%s'", cap);
	return true;
}

bool arguments_parse(struct arguments *arguments, int argc, char **argv)
{
	bool options_ended = false;

	for (char **word = argv + 1; word < argv + argc; word++) {
		if (options_ended || (*word)[0] != '-' || !(*word)[1])
			*vector_push(&arguments->operands) = *word;
		else if (string_equals(*word, "--"))
			options_ended = true;
		else if (string_equals(*word, "--help") || string_equals(*word, "-h"))
			arguments->wants_help = true;
		else if (!(is_for_perf(arguments, *word) ? pass_on : parse_option)(arguments,
										   &word))
			return false;
		options_ended |= arguments->command->wraps_perf && arguments->operands.count;
	}
	return arguments->wants_help ||
	       (check_operands(arguments) && choose_threads(arguments) && choose_simd(arguments));
}

void arguments_deinit(struct arguments *arguments)
{
	vector_deinit(&arguments->operands);
	vector_deinit(&arguments->given);
	vector_deinit(&arguments->passed_on);
}

const char *argument(const struct arguments *arguments, enum option_id option)
{
	const char *value = NULL;

	vector_for_each(given, &arguments->given)
		if (given->spec->id == option)
			value = given->value;
	return value;
}

const char *argument_nth(const struct arguments *arguments, enum option_id option, size_t n)
{
	vector_for_each(given, &arguments->given)
		if (given->spec->id == option && n-- == 0)
			return given->value;
	return NULL;
}

bool parse_number(const char *text, uint64_t *number)
{
	bool is_hex = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
	char *end;

	errno = 0;
	*number = strtoull(text, &end, is_hex ? 16 : 10);
	return isdigit((unsigned char)text[0]) && !*end && !errno;
}

bool argument_number(const struct arguments *arguments, enum option_id option, uint64_t *number)
{
	const char *text = argument(arguments, option);

	return !text || parse_number(text, number) ||
	       refuse(arguments, "--%s takes a number, not '%s'", option_name(option), text);
}

bool format_is(const struct arguments *arguments, enum output_format format)
{
	return arguments->format == format;
}
