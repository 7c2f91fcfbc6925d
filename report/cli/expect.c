#include "report/cli/expect.h"

#include <ctype.h>

#include "decoder/tracers.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/cli/suggest.h"
#include "report/rules/measure.h"

#define MAX_LENGTH 4096 /* C++ names are long */
#define UNKNOWN_RECORD "UNKNOWN_"

enum subject {
	SUBJECT_NONE,
	SUBJECT_VERDICT,
	SUBJECT_BYTES,
	SUBJECT_EXIT_STATUS,
	SUBJECT_CLASS,
	SUBJECT_PACKET,
	SUBJECT_RECORD,
	SUBJECT_FOLLOWED, /* from here on, they need the trace to be followed */
	SUBJECT_SYMBOL,
	SUBJECT_DSO,
};

/* The outcomes of a comparison that satisfy an operator. */
enum {
	LESS = 1,
	EQUAL = 2,
	GREATER = 4,
};

static const struct relation {
	const char *symbol;
	unsigned int outcomes;
} relations[] = {
	{ "==", EQUAL },	   { "!=", LESS | GREATER }, { "<=", LESS | EQUAL },
	{ ">=", GREATER | EQUAL }, { "=", EQUAL },	     { "<", LESS },
	{ ">", GREATER },
};

struct expectation {
	char name[MAX_LENGTH];
	char operand[MAX_LENGTH];
	enum subject subject;
	unsigned int outcomes;
	uint64_t number; /* a count, or an enum verdict */
	double share;	 /* for SUBJECT_FOLLOWED */
};

/* `pad` is both a class and a packet, with the same count; the first offer wins. */
static enum subject find_subject(struct suggestion *suggestion)
{

	suggestion_offer_as(suggestion, SUBJECT_VERDICT, "verdict");
	suggestion_offer_as(suggestion, SUBJECT_BYTES, "bytes");
	suggestion_offer_as(suggestion, SUBJECT_EXIT_STATUS, "exit_status");
	suggestion_offer_as(suggestion, SUBJECT_FOLLOWED, "followed");
	for (enum packet_class class = 0; class < CLASS_COUNT; class ++)
		suggestion_offer_as(suggestion, SUBJECT_CLASS, packet_class_name(class));
	for (size_t i = 0; tracers_packet_name(i); i++)
		suggestion_offer_as(suggestion, SUBJECT_PACKET, tracers_packet_name(i));
#define X(symbol, number) suggestion_offer_as(suggestion, SUBJECT_RECORD, #symbol);
	RECORD_TYPES(X)
#undef X
	return suggestion->distance ? SUBJECT_NONE : suggestion->kind;
}

static void copy_trimmed(char *to, const char *from, const char *end)
{
	from += strspn(from, SPACES);
	while (end > from && isspace((unsigned char)end[-1]))
		end--;
	if (end > from)
		memcpy(to, from, (size_t)(end - from));
}

/* Searches from the right, because a C++ name can contain comparison operators. */
static bool split(struct expectation *expectation, const char *text)
{
	const char *operand = text + strlen(text);
	size_t length = 0;

	while (operand > text && !strchr("=<>", operand[-1]))
		operand--;
	if (strlen(text) >= MAX_LENGTH)
		return false;
	for (const char *next = operand; *next; next++)
		if (!isspace((unsigned char)*next))
			expectation->operand[length++] = *next;
	array_for_each(relation, relations) {
		size_t size = strlen(relation->symbol);

		if ((size_t)(operand - text) >= size &&
		    string_starts_with(operand - size, relation->symbol)) {
			copy_trimmed(expectation->name, text, operand - size);
			expectation->outcomes = relation->outcomes;
			return length && *expectation->name;
		}
	}
	return false;
}

/* Takes `symbol:` or `dso:` off the name. */
static enum subject take_prefix(struct expectation *expectation)
{
	char whole[MAX_LENGTH];
	size_t length = strcspn(expectation->name, ":");
	enum subject subject =
		strncasecmp(expectation->name, "symbol:", length + 1) == 0 ? SUBJECT_SYMBOL
		: strncasecmp(expectation->name, "dso:", length + 1) == 0  ? SUBJECT_DSO
									   : SUBJECT_NONE;

	if (subject) {
		memcpy(whole, expectation->name, MAX_LENGTH);
		memset(expectation->name, 0, MAX_LENGTH);
		copy_trimmed(expectation->name, whole + length + 1, whole + strlen(whole));
	}
	return subject;
}

/*
 * JSON gives a share from 0 to 1. If `followed>0.9` were read as 0.9%, it would nearly always pass.
 */
static bool parse_percentage(const struct arguments *arguments, struct expectation *expectation)
{
	const char *text = expectation->operand;
	char *end;
	double percent = strtod(text, &end);

	expectation->share = percent / 100;
	if (end == text || end != text + strspn(text, "0123456789.") ||
	    (*end && !string_equals(end, "%")) || percent > 100)
		return refuse(arguments,
			      "followed is compared with a percentage, such as 95%%, not '%s'",
			      text);
	return *end || percent == 0 || percent > 1 ||
	       refuse(arguments, "followed is a percentage; write %g%% or %g%%, not %s",
		      percent * 100, percent, text);
}

static bool parse_verdict(const struct arguments *arguments, struct expectation *expectation)
{
	struct suggestion suggestion = { .typed = expectation->operand };

	for (enum verdict verdict = 0; verdict <= VERDICT_UNKNOWN; verdict++) {
		suggestion_offer(&suggestion, verdict_name(verdict));
		if (strcasecmp(expectation->operand, verdict_name(verdict)) == 0)
			expectation->number = verdict;
	}
	if (suggestion.distance)
		return refuse(
			arguments, "there is no verdict '%s'%s", expectation->operand,
			suggestion_near(&suggestion)
				? suggestion_hint(&suggestion, "'", "'").chars
				: "; there are 'ok', 'lossy', 'empty', 'no-trace' and 'unknown'");
	return expectation->outcomes == EQUAL || expectation->outcomes == (LESS | GREATER) ||
	       refuse(arguments, "a verdict can be compared only with == or !=");
}

/* Reports print counts as 69,516, and people paste them. */
static bool parse_count(const char *text, uint64_t *count)
{
	char digits[MAX_LENGTH] = "";

	for (size_t length = 0; *text; text++)
		if (*text != ',' || !length || strspn(text + 1, "0123456789") != 3)
			digits[length++] = *text;
	return parse_number(digits, count);
}

static bool parse(const struct arguments *arguments, const char *text,
		  struct expectation *expectation)
{
	*expectation = (struct expectation){ 0 };
	if (!split(expectation, text))
		return refuse(arguments,
			      "--expect takes a comparison in quotes, such as 'flow>0', not '%s'",
			      text);

	struct suggestion suggestion = { .typed = expectation->name };
	uint64_t type;

	expectation->subject = take_prefix(expectation) ?: find_subject(&suggestion);
	if (!expectation->subject &&
	    strncasecmp(expectation->name, UNKNOWN_RECORD, strlen(UNKNOWN_RECORD)) == 0 &&
	    parse_number(expectation->name + strlen(UNKNOWN_RECORD), &type))
		expectation->subject = SUBJECT_RECORD;

	if (expectation->subject == SUBJECT_VERDICT)
		return parse_verdict(arguments, expectation);
	if (expectation->subject == SUBJECT_FOLLOWED)
		return parse_percentage(arguments, expectation);
	if (!*expectation->name || (!expectation->subject && strchr(expectation->name, ':')))
		return refuse(arguments, "in --expect '%s', name code as symbol:NAME or dso:NAME",
			      text);
	if (expectation->subject == SUBJECT_NONE)
		return refuse(arguments, "--expect does not know '%s'%s", expectation->name,
			      suggestion_hint(&suggestion, "'", "'").chars);
	return parse_count(expectation->operand, &expectation->number) ||
	       refuse(arguments, "in --expect '%s', '%s' is not a count", text,
		      expectation->operand);
}

bool expectations_are_valid(const struct arguments *arguments)
{
	struct expectation expectation;
	const char *text;

	for (size_t n = 0; (text = argument_nth(arguments, OPT_EXPECT, n)); n++)
		if (!parse(arguments, text, &expectation))
			return false;
	return true;
}

bool expectations_need_following(const struct arguments *arguments)
{
	struct expectation expectation;
	const char *text;

	for (size_t n = 0; (text = argument_nth(arguments, OPT_EXPECT, n)); n++)
		if (parse(arguments, text, &expectation) && expectation.subject >= SUBJECT_FOLLOWED)
			return true;
	return false;
}

void expectations_look_up(const struct arguments *arguments, struct profile *profile,
			  struct run *run)
{
	struct expectation expectation;
	const char *text;

	for (size_t n = 0; (text = argument_nth(arguments, OPT_EXPECT, n)); n++)
		if (parse(arguments, text, &expectation) && expectation.subject > SUBJECT_FOLLOWED)
			run_look_up(run, profile, expectation.subject == SUBJECT_SYMBOL,
				    expectation.name);
}

/* False if the run cannot say. */
static bool measure(const struct expectation *expectation, const struct run *run, uint64_t *actual)
{
	const struct named_count *count;

	switch (expectation->subject) {
	case SUBJECT_VERDICT:
		*actual = run->verdict;
		return true;
	case SUBJECT_BYTES:
		*actual = run->trace_bytes;
		return run->trace_kind;
	case SUBJECT_EXIT_STATUS:
		*actual = run->exit_status;
		return run->has_exited;
	case SUBJECT_RECORD:
		*actual = run_records(run, expectation->name);
		return !run->is_raw;
	default:
		count = counts_find(expectation->subject == SUBJECT_CLASS ? &run->classes
									  : &run->packets,
				    expectation->name);
		*actual = count ? count->count : 0;
		return count && run->verdict != VERDICT_UNKNOWN;
	}
}

static bool admits(const struct expectation *expectation, int order)
{
	return expectation->outcomes & (order < 0 ? LESS : order ? GREATER : EQUAL);
}

static bool check_count(const struct expectation *expectation, const struct run *run,
			struct value *result)
{
	uint64_t actual = 0;
	bool known = measure(expectation, run, &actual);

	if (expectation->subject == SUBJECT_VERDICT)
		value_add_marked(result, KEY(actual), verdict_name(run->verdict));
	else
		value_add_if(known, result, KEY(actual),
			     expectation->subject == SUBJECT_BYTES ? VALUE_BYTES : VALUE_COUNT,
			     actual);
	return known && admits(expectation, compare_u64(actual, expectation->number));
}

static bool check_share(const struct expectation *expectation, const struct run *run,
			struct value *result)
{
	const char *obstacle =
		run_why_unfollowed(run)
			?: (run->following.branches ? NULL : "the trace has no branches");
	double share = run->following.share;

	if (!obstacle && share == 1 && expectation->share == 1 && run->following.stops.count)
		obstacle = "all that the trace holds was followed, but some branches never got "
			   "into it";
	if (obstacle) {
		value_add_null(result, KEY(actual));
		value_add_marked(result, KEY(undecided), obstacle);
		return false;
	}
	value_add_share(result, KEY(actual), share);
	return admits(expectation, (share > expectation->share) - (share < expectation->share));
}

/* A lower bound decides a test only if every larger count gives the same outcome. */
static bool check_code(const struct expectation *expectation, struct run *run, struct value *result)
{
	struct measure found =
		run_measure(run, expectation->subject == SUBJECT_SYMBOL, expectation->name);
	int order = compare_u64(found.count, expectation->number);
	bool holds = admits(expectation, order);
	bool decided = found.is_known;

	for (int higher = order + 1; found.doubt && higher <= 1; higher++)
		decided &= admits(expectation, higher) == holds;
	value_add_if(found.is_known, result, KEY(actual), VALUE_COUNT, found.count);
	if (!decided)
		value_add_marked(result, KEY(undecided), found.doubt);
	return decided && holds;
}

/* The name of a function or a DSO is private. */
static const char *mark_name(const struct expectation *expectation, const char *text,
			     struct arena *arena)
{
	if (expectation->subject <= SUBJECT_FOLLOWED)
		return text;

	const char *name = strstr(strchr(text, ':') + 1, expectation->name);

	return arena_format(
		arena, "%.*s%s%s", (int)(name - text), text,
		private_mark(arena,
			     expectation->subject == SUBJECT_DSO ? PRIVATE_PATH : PRIVATE_NAME,
			     QUOTE_NEVER, expectation->name),
		name + strlen(expectation->name));
}

bool expectations_check(const struct arguments *arguments, struct report *report)
{
	struct expectation expectation;
	struct value *results = NULL;
	bool all_hold = true;
	const char *text;

	for (size_t n = 0; (text = argument_nth(arguments, OPT_EXPECT, n)); n++) {
		if (!parse(arguments, text, &expectation))
			return false;
		results = results ?: value_set(report->tree, KEY(expectations), VALUE_LIST);

		struct value *result = value_add_object(results, NULL);

		value_add_marked(result, KEY(text), mark_name(&expectation, text, result->arena));

		struct value *holds = value_add_bool(result, KEY(holds), false);

		if (expectation.subject < SUBJECT_FOLLOWED)
			holds->number = check_count(&expectation, &report->run, result);
		else if (expectation.subject == SUBJECT_FOLLOWED)
			holds->number = check_share(&expectation, &report->run, result);
		else
			holds->number = check_code(&expectation, &report->run, result);
		all_hold &= holds->number;
	}
	return all_hold;
}
