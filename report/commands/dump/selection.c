#include "report/commands/dump/selection.h"

#include <strings.h>

#include "decoder/tracers.h"
#include "reader/base/text.h"
#include "reader/record.h"
#include "report/cli/suggest.h"

#define EVERY_NAME "all"
#define UNKNOWN_PREFIX "UNKNOWN_"

typedef bool item_parser(struct line_selection *selection, const struct arguments *arguments,
			 char *item);

static bool refuse_name(const struct arguments *arguments, const char *rule,
			const struct suggestion *suggestion)
{
	if (suggestion_near(suggestion))
		return refuse(arguments, "%s, and '%s' is not one; did you mean %s?", rule,
			      suggestion->typed, suggestion_near(suggestion));
	return refuse(arguments, "%s or the word '" EVERY_NAME "', not '%s'", rule,
		      suggestion->typed);
}

static bool parse_record_type(struct line_selection *selection, const struct arguments *arguments,
			      char *item)
{
	struct suggestion suggestion = { .typed = item };
	bool prefixed = strncasecmp(item, UNKNOWN_PREFIX, strlen(UNKNOWN_PREFIX)) == 0;
	uint64_t number;

	if (!parse_number(item + (prefixed ? strlen(UNKNOWN_PREFIX) : 0), &number) ||
	    number > UINT32_MAX) {
#define X(symbol, type) suggestion_offer_as(&suggestion, type, #symbol);
		RECORD_TYPES(X)
#undef X
		if (suggestion.distance)
			return refuse_name(arguments, "--records takes types of record",
					   &suggestion);
		number = suggestion.kind;
	}
	*vector_push(&selection->record_types) = (uint32_t)number;
	return true;
}

static bool parse_packet_name(struct line_selection *selection, const struct arguments *arguments,
			      char *item)
{
	struct suggestion suggestion = { .typed = item };

	for (size_t i = 0; tracers_packet_name(i); i++)
		suggestion_offer(&suggestion, tracers_packet_name(i));
	for (enum packet_class class = 0; class < CLASS_COUNT; class ++)
		suggestion_offer(&suggestion, packet_class_name(class));
	suggestion_offer(&suggestion, BAD_PACKET_NAME);
	suggestion_offer(&suggestion, GAP_NAME);
	if (suggestion.distance)
		return refuse_name(arguments, "--packets takes kinds or classes of packet",
				   &suggestion);
	*vector_push(&selection->packet_names) = suggestion.nearest;
	return true;
}

static bool parse_cpu_range(struct line_selection *selection, const struct arguments *arguments,
			    char *item)
{
	struct cpu_range *range = vector_push(&selection->cpus);
	const char *first = strsep(&item, "-");

	return (parse_number(first, &range->first) && parse_number(item ?: first, &range->last) &&
		range->first <= range->last) ||
	       refuse(arguments, "--cpu takes numbers and ranges, such as 0,2-3");
}

/* Sets `*all` if that word is among the items. */
static bool parse_lists(struct line_selection *selection, const struct arguments *arguments,
			enum option_id option, item_parser *parse, bool *all)
{
	const char *list;

	*all = false;
	for (size_t n = 0; (list = argument_nth(arguments, option, n)); n++) {
		AUTO_FREE char *copy = alloc_string(list);
		char *rest = copy;

		while (rest) {
			char *item = strsep(&rest, ",");

			if (strcasecmp(item, EVERY_NAME) == 0)
				*all = true;
			else if (!parse(selection, arguments, item))
				return false;
		}
	}
	return true;
}

bool line_selection_parse(struct line_selection *selection, const struct arguments *arguments)
{
	bool records = argument(arguments, OPT_RECORDS);
	bool packets = argument(arguments, OPT_PACKETS);
	bool all_records;
	bool all_packets;
	bool all_cpus;

	*selection = (struct line_selection){
		.everything = !records && !packets && !argument(arguments, OPT_CPU) &&
			      !argument(arguments, OPT_TID),
		.any_records = records || !packets,
		.any_packets = packets || !records,
		.tid = UINT64_MAX,
		.limit = UINT64_MAX,
	};
	if (!parse_lists(selection, arguments, OPT_RECORDS, parse_record_type, &all_records) ||
	    !parse_lists(selection, arguments, OPT_PACKETS, parse_packet_name, &all_packets) ||
	    !parse_lists(selection, arguments, OPT_CPU, parse_cpu_range, &all_cpus))
		return false;
	if (all_records)
		vector_deinit(&selection->record_types);
	if (all_packets)
		vector_deinit(&selection->packet_names);
	if (all_cpus)
		vector_deinit(&selection->cpus);
	return argument_number(arguments, OPT_TID, &selection->tid) &&
	       argument_number(arguments, OPT_AT, &selection->start) &&
	       argument_number(arguments, OPT_LIMIT, &selection->limit);
}

void line_selection_deinit(struct line_selection *selection)
{
	vector_deinit(&selection->record_types);
	vector_deinit(&selection->packet_names);
	vector_deinit(&selection->cpus);
}

bool selects_record(const struct line_selection *selection, uint32_t type)
{
	vector_for_each(wanted, &selection->record_types)
		if (*wanted == type)
			return true;
	return selection->any_records && !selection->record_types.count;
}

bool selects_packet(const struct line_selection *selection, const char *name,
		    const char *class_name)
{
	vector_for_each(wanted, &selection->packet_names)
		if (strcasecmp(*wanted, name) == 0 ||
		    (class_name && strcasecmp(*wanted, class_name) == 0))
			return true;
	return selection->any_packets && !selection->packet_names.count;
}

bool selects_owner(const struct line_selection *selection, int32_t cpu, int32_t tid)
{
	if (selection->tid != UINT64_MAX && (tid < 0 || selection->tid != (uint64_t)tid))
		return false;
	vector_for_each(range, &selection->cpus)
		if (cpu >= 0 && range->first <= (uint64_t)cpu && (uint64_t)cpu <= range->last)
			return true;
	return !selection->cpus.count;
}
