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

const struct event_term *probe_event_find(const struct probe_event *event, const char *name)
{
	for (size_t i = event->term_count; i--;)
		if (string_equals(event->terms[i].name, name))
			return &event->terms[i];
	return NULL;
}

uint64_t probe_event_term(const struct probe_event *event, const char *name)
{
	const struct event_term *term = probe_event_find(event, name);
	uint64_t number;

	return term && event_term_number(term, &number) ? number : 0;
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

/* The end of the event that starts at `text`. A comma between its slashes does not end it. */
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

/* Parses the modifiers up to the end of their event, and returns them. */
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

/* `rest` follows the PMU's name. Returns the event's own modifiers. */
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
		event.has_other_events |= !tracer;
		name = event_end(name);
	}
	return event;
}

struct term_field term_field_parse(const char *format)
{
	struct term_field field = { 0 };
	char *end;

	if (string_starts_with(format, "config"))
		field.word = (unsigned int)strtoul(format + strlen("config"), NULL, 10);
	for (const char *next = strchr(format, ':'); next && *next; next = end) {
		uint64_t low = strtoull(next + 1, &end, 10);
		uint64_t high = *end == '-' ? strtoull(end + 1, &end, 10) : low;

		for (uint64_t bit = low; bit <= high && bit < 64; bit++)
			field.bits |= BIT(bit);
	}
	field.bits = field.bits ?: UINT64_MAX;
	return field;
}

/* False if the value does not fit. */
static bool set_field(struct attr *attr, struct term_field field, uint64_t value)
{
	uint64_t *words[] = { &attr->config, &attr->config1, &attr->config2, &attr->config3,
			      &attr->config4 };

	if (field.word >= ARRAY_SIZE(words) || value > term_field_largest(field))
		return false;
	*words[field.word] &= ~field.bits;
	for (unsigned int bit = 0; bit < 64; bit++) {
		if (field.bits & BIT(bit)) {
			*words[field.word] |= (value & 1) << bit;
			value >>= 1;
		}
	}
	return true;
}

static bool set_term(struct attr *attr, const struct machine *machine,
		     const struct event_term *term, struct arena *arena)
{
	const char *format = machine_pmu_file(machine, "format", term->name, arena);
	uint64_t number;

	/* The terms config to config4 stand for whole words. */
	if (!format && event_term_is_generic(term) && string_starts_with(term->name, "config"))
		format = term->name;
	if (!format)
		return event_term_is_generic(term) || term->name[0] == '@';
	return event_term_number(term, &number) &&
	       set_field(attr, term_field_parse(format), number);
}

bool probe_event_attr(const struct probe_event *event, const struct machine *machine, bool by_perf,
		      struct attr *attr, struct arena *arena)
{
	/* Of perf's defaults, only these two Intel PT terms affect what a driver accepts. */
	static const struct event_term pt = { "pt", "1" }, branch = { "branch", "1" };

	*attr = (struct attr){
		.type = (uint32_t)machine->pmu.type.value,
		.flags = (event->user ? 0 : BIT(ATTR_EXCLUDE_USER)) |
			 (event->kernel ? 0 : BIT(ATTR_EXCLUDE_KERNEL) | BIT(ATTR_EXCLUDE_HV)) |
			 (event->excludes_idle ? BIT(ATTR_EXCLUDE_IDLE) : 0),
	};
	set_term(attr, machine, &pt, arena);
	set_term(attr, machine, &branch, arena);
	for (size_t i = 0; i < event->term_count; i++)
		if (!set_term(attr, machine, &event->terms[i], arena))
			return false;
	/* perf overrides pt=0, with a warning. */
	if (by_perf)
		set_term(attr, machine, &pt, arena);
	return !event->syntax_error;
}
