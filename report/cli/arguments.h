/*
 * A command line, parsed against a command's options. Options may follow operands.
 */
#pragma once

#include "decoder/trace/decoder.h"
#include "reader/base/vector.h"
#include "report/cli/command.h"

struct given_option {
	const struct option_spec *spec;
	const char *value; /* "" for an option that takes none */
};

struct arguments {
	const struct command *command;
	const struct command *const *all_commands; /* ends with NULL */
	/*
	 * The operands, including those given with -i. If a command takes -i and got no operand,
	 * this holds "perf.data".
	 */
	VECTOR(const char *) operands;
	VECTOR(struct given_option) given;
	VECTOR(const char *) passed_on; /* perf's options with their values, if it wraps perf */

	enum output_format format;
	unsigned int threads;
	enum simd_level simd;
	bool wants_help;
};

/* argv[0] is the command's name. Complains and returns false on wrong usage. */
bool arguments_parse(struct arguments *arguments, int argc, char **argv);
void arguments_deinit(struct arguments *arguments);

/* The last value given for the option, or NULL. */
const char *argument(const struct arguments *arguments, enum option_id option);

/* The nth value of an option that may be repeated, or NULL. */
const char *argument_nth(const struct arguments *arguments, enum option_id option, size_t n);

/*
 * Parses a decimal number, or hex after 0x. Leaves `*number` unchanged if the option was not given.
 * Complains if the value is not a number.
 */
bool argument_number(const struct arguments *arguments, enum option_id option, uint64_t *number);
bool parse_number(const char *text, uint64_t *number);

bool format_is(const struct arguments *arguments, enum output_format format);

/* Says what is wrong and where the help is. Returns STATUS_TROUBLE. */
PRINTF(2, 3) enum status usage_error(const struct arguments *arguments, const char *format, ...);

/* The same, but yields false. */
#define refuse(...) (usage_error(__VA_ARGS__), false)
