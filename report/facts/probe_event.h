/*
 * What the text of a trace event asks for, read as perf reads its -e.
 *
 *   PMU/TERM[=VALUE],.../MODIFIERS   alone, in a list, or in a {group}:MODIFIERS
 *   ALIAS[:MODIFIERS]                as simpleperf spells it
 */
#pragma once

#include "report/facts/machine.h"

/* The letters that may follow an event of perf's. */
#define EVENT_MODIFIERS "ukhpPGHSDIWebRX"

struct event_term {
	const char *name;
	const char *value; /* NULL if it has none, which means 1 */
};

/* All that it points to is in the arena. */
struct probe_event {
	const char *text;
	const struct tracer_ops *tracer; /* NULL if it names no PMU that we support */
	const char *pmu;		 /* as it was typed, if there is a tracer */
	const char *syntax_error;	 /* a clause, or NULL */
	bool by_alias;
	bool has_other_events; /* the text holds other events too */
	struct event_term *terms;
	size_t term_count;

	bool user;
	bool kernel;
	bool excludes_idle;
	bool branches_off;
	bool wants_data; /* PTWRITE or power events, which are of use without branches */
	bool starts_paused;
};

struct probe_event probe_event_parse(const char *text, struct arena *arena);

/* False if the value is not a number. */
bool event_term_number(const struct event_term *term, uint64_t *number);

/* The last term of this name, or NULL. */
const struct event_term *probe_event_find(const struct probe_event *event, const char *name);

/* The value of the last term of this name; 0 if there is none, or its value is not a number. */
uint64_t probe_event_term(const struct probe_event *event, const char *name);

/* Whether perf takes this term for any PMU, so that format/ need not list it. */
bool event_term_is_generic(const struct event_term *term);

/* Where a term's value goes in an attr. */
struct term_field {
	unsigned int word; /* 0 for config, 1 for config1, and so on */
	uint64_t bits;
};

/* `format` is the term's file in the PMU's format/ folder, such as "config1:0-7,32". */
struct term_field term_field_parse(const char *format);

static inline uint64_t term_field_largest(struct term_field field)
{
	return field.bits == UINT64_MAX ? UINT64_MAX : BIT(__builtin_popcountll(field.bits)) - 1;
}

/*
 * The attr that the kernel will be given for the event, as far as its driver checks it. False if
 * the text has a fault that keeps it from getting that far.
 */
bool probe_event_attr(const struct probe_event *event, const struct machine *machine, bool by_perf,
		      struct attr *attr, struct arena *arena);
