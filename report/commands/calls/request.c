#include "report/commands/calls/request.h"

#include "reader/base/text.h"

#define SECOND UINT64_C(1000000000)
#define DIGITS "0123456789"

/* The nanoseconds in a unit, or 0 if it is none. */
static uint64_t unit_named(const char *name)
{
	static const struct {
		const char *name;
		uint64_t nanoseconds;
	} units[] = { { "ns", 1 },    { "us", 1000 },	 { "µs", 1000 },
		      { "μs", 1000 }, { "ms", 1000000 }, { "s", SECOND } };

	array_for_each(unit, units)
		if (string_equals(name, unit->name))
			return unit->nanoseconds;
	return 0;
}

/* As in 1.5ms. A double would lose the nanoseconds of a timestamp, so this works in integers. */
static bool parse_time(const char *text, uint64_t default_unit, uint64_t *nanoseconds)
{
	size_t whole = strspn(text, DIGITS);
	const char *fraction = text + whole + (text[whole] == '.');
	const char *end = fraction + strspn(fraction, DIGITS);
	uint64_t unit = *end ? unit_named(end + strspn(end, " ")) : default_unit;

	if (!unit || (!whole && end == fraction) ||
	    __builtin_mul_overflow(strtoull(text, NULL, 10), unit, nanoseconds))
		return false;
	for (const char *digit = fraction; digit < end; digit++) {
		unit /= 10;
		*nanoseconds = add_saturating(*nanoseconds, (uint64_t)(*digit - '0') * unit);
	}
	return true;
}

/* An empty one stays as it is. */
static bool parse_time_bound(const char *text, struct time_bound *bound)
{
	text += strspn(text, " ");
	bound->is_relative = *text == '+';
	return !*text || parse_time(text + bound->is_relative, SECOND, &bound->nanoseconds);
}

static bool parse_time_range(struct calls_request *request, const struct arguments *arguments)
{
	const char *given = argument(arguments, OPT_TIME);

	request->to.nanoseconds = END_OF_TIME;
	request->selection.has_time_range = given;
	if (!given)
		return true;

	AUTO_FREE char *from = alloc_string(given);
	char *comma = strchr(from, ',');

	if (comma)
		*comma = '\0';
	if (!comma || !parse_time_bound(from, &request->from) ||
	    !parse_time_bound(comma + 1, &request->to))
		return refuse(arguments,
			      "--time takes START,END in seconds, such as 73.5,73.625, or counted "
			      "from the start of the trace, such as +2ms,+5ms; not '%s'",
			      given);
	if (request->from.is_relative == request->to.is_relative &&
	    request->from.nanoseconds > request->to.nanoseconds)
		return refuse(arguments, "--time ends before it starts");
	return true;
}

static bool parse_min_duration(struct calls_request *request, const struct arguments *arguments)
{
	const char *given = argument(arguments, OPT_MIN_DURATION);

	return !given || string_equals(given, "0") ||
	       parse_time(given, 0, &request->min_duration) ||
	       refuse(arguments,
		      "--min-duration takes a time with its unit (ns, us, ms or s), such as 50us; "
		      "not '%s'",
		      given);
}

static bool parse_numbers(struct calls_request *request, const struct arguments *arguments)
{
	uint64_t depth = 0, tid = 0;

	if (!argument_number(arguments, OPT_DEPTH, &depth) ||
	    !argument_number(arguments, OPT_TID, &tid) ||
	    !argument_number(arguments, OPT_SLOWEST, &request->slowest))
		return false;
	if (argument(arguments, OPT_DEPTH) && !depth)
		return refuse(arguments, "--depth must be at least 1");
	if (argument(arguments, OPT_SLOWEST) && !request->slowest)
		return refuse(arguments, "--slowest must be at least 1");
	if (tid > INT32_MAX)
		return refuse(arguments, "--tid takes the id of a thread");
	request->selection.depth = (uint32_t)min_u64(depth, INT32_MAX);
	request->selection.has_tid = argument(arguments, OPT_TID);
	request->selection.tid = (int32_t)tid;
	return true;
}

static bool modes_agree(const struct calls_request *request, const struct arguments *arguments)
{
	bool is_text_or_json =
		format_is(arguments, FORMAT_TEXT) || format_is(arguments, FORMAT_JSON);

	if (request->slowest && request->is_ordered)
		return refuse(arguments, "--slowest cannot be used with --ordered");
	if (request->slowest && !request->selection.symbol)
		return refuse(
			arguments,
			"--slowest needs --symbol, to name the function whose calls are compared");
	if (request->slowest && !is_text_or_json && !format_is(arguments, FORMAT_HTML))
		return refuse(arguments, "--slowest cannot be used with --format %s",
			      format_name(arguments->format));
	if (request->is_ordered && !is_text_or_json && !format_is(arguments, FORMAT_CHROME))
		return refuse(arguments,
			      "--ordered cannot be used with --format %s; --format chrome draws a "
			      "timeline",
			      format_name(arguments->format));
	if (request->selection.symbol && !*request->selection.symbol)
		return refuse(arguments, "--symbol takes the name of a function");
	return true;
}

bool calls_request_parse(struct calls_request *request, const struct arguments *arguments)
{
	*request = (struct calls_request){ .selection.symbol = argument(arguments, OPT_SYMBOL),
					   .is_ordered = argument(arguments, OPT_ORDERED) };
	return parse_numbers(request, arguments) && parse_time_range(request, arguments) &&
	       parse_min_duration(request, arguments) && modes_agree(request, arguments);
}

static uint64_t time_of(struct time_bound bound, uint64_t trace_start)
{
	return add_saturating(bound.nanoseconds, bound.is_relative ? trace_start : 0);
}

struct time_range calls_request_time_range(const struct calls_request *request,
					   uint64_t trace_start)
{
	return (struct time_range){ time_of(request->from, trace_start),
				    time_of(request->to, trace_start) };
}
