#include "report/facts/probe_event.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

bool event_term_number(const struct event_term *term, uint64_t *number)
{
	const char *value = term->value ?: "1";
	char *end;

	errno = 0;
	*number = strtoull(value, &end, string_starts_with(value, "0x") ? 16 : 10);
	return isdigit((unsigned char)*value) && !*end && !errno;
}

uint64_t probe_event_term(const struct probe_event *event, const char *name)
{
	uint64_t number;

	for (size_t i = event->term_count; i--;)
		if (string_equals(event->terms[i].name, name))
			return event_term_number(&event->terms[i], &number) ? number : 0;
	return 0;
}

bool event_term_is_generic(const struct event_term *term)
{
	static const char *const names[] = {
		"config",      "config1",   "config2",	    "config3",
		"config4",     "name",	    "period",	    "freq",
		"branch_type", "time",	    "call-graph",   "stack-size",
		"max-stack",   "nr",	    "inherit",	    "no-inherit",
		"overwrite",   "percore",   "no-overwrite", "aux-output",
		"aux-action",  "metric-id", "cpu",	    "aux-sample-size",
	};
	const char *name = term->name;

	array_for_each(known, names)
		if (string_equals(*known, name))
			return true;
	/* A raw config, as in r1a8. */
	return name[0] == 'r' && name[1] && !name[1 + strspn(name + 1, "0123456789abcdefABCDEFx")];
}

/* The end of the event that starts at `text`. A comma between its slashes is one of its own. */
static const char *event_end(const char *text)
{
	text += strcspn(text, "/,}");
	if (*text == '/')
		text = strchrnul(text + 1, '/');
	return text + strcspn(text, ",}");
}

static const char *trimmed(struct arena *arena, const char *text)
{
	text += strspn(text, SPACES);
	return arena_copy(arena, text, strcspn(text, SPACES));
}

static void parse_terms(struct probe_event *event, char *terms, struct arena *arena)
{
	if (!terms[strspn(terms, SPACES)])
		return;
	event->terms = arena_alloc(arena, (strlen(terms) + 1) * sizeof(*event->terms));
	for (char *value; (value = strsep(&terms, ","));) {
		struct event_term *term = &event->terms[event->term_count++];

		term->name = trimmed(arena, strsep(&value, "="));
		term->value = value ? trimmed(arena, value) : NULL;
		if (!term->name[0])
			event->syntax_error = "one of its terms is empty";
	}
}

/* Yields them, up to the end of their event. */
static const char *parse_modifiers(struct probe_event *event, const char *text, struct arena *arena)
{
	const char *modifiers = trimmed(arena, arena_copy(arena, text, strcspn(text, ",}")));

	for (const char *each = modifiers; *each; each++)
		if (!strchr(EVENT_MODIFIERS, *each) || (*each != 'p' && strchr(each + 1, *each)))
			event->syntax_error =
				"its modifiers must be distinct letters, such as u and "
				"k, with no colon after a slash";
	return modifiers;
}

/* `rest` follows the PMU's name. Yields the event's own modifiers. */
static const char *parse_member(struct probe_event *event, const char *rest, struct arena *arena)
{
	if (event->by_alias)
		return parse_modifiers(event, rest + (*rest == ':'), arena);

	const char *close = *rest == '/' ? strchr(rest + 1, '/') : NULL;

	if (!close) {
		event->syntax_error = "perf needs two slashes after the PMU's name, as in //u";
		return "";
	}
	parse_terms(event, arena_copy(arena, rest + 1, (size_t)(close - rest - 1)), arena);
	return parse_modifiers(event, close + 1, arena);
}

static const char *group_modifiers(struct probe_event *event, const char *member,
				   struct arena *arena)
{
	const char *close = strchr(member, '}');

	if (!close)
		event->syntax_error = "its group has no closing brace";
	return close && close[1] == ':' ? parse_modifiers(event, close + 2, arena) : "";
}

static void interpret(struct probe_event *event, const char *modifiers, struct arena *arena)
{
	bool names_level = strpbrk(modifiers, "ukh");

	event->user = !names_level || strchr(modifiers, 'u');
	event->kernel = !names_level || strchr(modifiers, 'k');
	event->excludes_idle = strchr(modifiers, 'I');
	for (size_t i = 0; i < event->term_count; i++) {
		const struct event_term *term = &event->terms[i];
		uint64_t number;
		bool is_on = event_term_number(term, &number) && number;

		event->branches_off |=
			!is_on && string_equals(arena_format(arena, "%s=0", term->name),
						event->tracer->driver.branches_off_term);
		event->wants_data |= is_on && (string_equals(term->name, "ptw") ||
					       string_equals(term->name, "pwr_evt"));
		event->starts_paused |= string_equals(term->name, "aux-action") &&
					string_equals(term->value, "start-paused");
	}
}

struct probe_event probe_event_parse(const char *text, struct arena *arena)
{
	struct probe_event event = { .text = text };
	bool in_group = false;

	for (const char *name = text; *(name += strspn(name, SPACES ","));) {
		if (*name == '{' || *name == '}') {
			in_group = *name == '{';
			name += in_group ? 1 : strcspn(name, ",");
			continue;
		}

		size_t length = strcspn(name, "/:,}");
		const struct tracer_ops *tracer = event.tracer ? NULL : tracer_by_pmu(name, length);

		if (tracer) {
			event.tracer = tracer;
			event.pmu = arena_copy(arena, name, length);
			event.by_alias = !string_starts_with(name, tracer->pmu);

			const char *own = parse_member(&event, name + length, arena);
			const char *shared = in_group ? group_modifiers(&event, name, arena) : "";

			interpret(&event, arena_format(arena, "%s%s", own, shared), arena);
		}
		event.has_company |= !tracer;
		name = event_end(name);
	}
	return event;
}
