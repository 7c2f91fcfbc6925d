#include "report/facts/command_line.h"

#include "reader/base/schema.h"
#include "report/facts/probe_event.h"
enum takes {
	NOTHING,
	VALUE,
	ATTACHED, /* an optional value, which must then be in the same word */
};

struct known_option {
	const char *name;
	char letter;
	enum takes takes;
};

/* Long options that take nothing need no entry. */
static const struct known_option perf_options[] = {
	{ "event", 'e', VALUE },
	{ "filter", 0, VALUE },
	{ "pid", 'p', VALUE },
	{ "tid", 't', VALUE },
	{ "realtime", 'r', VALUE },
	{ "cpu", 'C', VALUE },
	{ "count", 'c', VALUE },
	{ "output", 'o', VALUE },
	{ "freq", 'F', VALUE },
	{ "mmap-pages", 'm', VALUE },
	{ "cgroup", 'G', VALUE },
	{ "delay", 'D', VALUE },
	{ "uid", 'u', VALUE },
	{ "branch-filter", 'j', VALUE },
	{ "clockid", 'k', VALUE },
	{ "mmap-flush", 0, VALUE },
	{ "call-graph", 0, VALUE },
	{ "proc-map-timeout", 0, VALUE },
	{ "clang-path", 0, VALUE },
	{ "clang-opt", 0, VALUE },
	{ "vmlinux", 0, VALUE },
	{ "switch-output-event", 0, VALUE },
	{ "switch-max-files", 0, VALUE },
	{ "affinity", 0, VALUE },
	{ "max-size", 0, VALUE },
	{ "num-thread-synthesize", 0, VALUE },
	{ "pfm-events", 0, VALUE },
	{ "control", 0, VALUE },
	{ "synth", 0, VALUE },
	{ "setup-filter", 0, VALUE },
	{ "off-cpu-thresh", 0, VALUE },
	{ "snapshot", 'S', ATTACHED },
	{ "intr-regs", 'I', ATTACHED },
	{ "compression-level", 'z', ATTACHED },
	{ "all-cpus", 'a', NOTHING },
	{ "no-inherit", 'i', NOTHING },
	{ "no-samples", 'n', NOTHING },
	{ "no-buildid", 'B', NOTHING },
	{ "no-buildid-cache", 'N', NOTHING },
	{ 0 },
};

static const struct known_option simpleperf_options[] = {
	{ "event", 'e', VALUE },
	{ "pid", 'p', VALUE },
	{ "tid", 't', VALUE },
	{ "freq", 'f', VALUE },
	{ "count", 'c', VALUE },
	{ "output", 'o', VALUE },
	{ "mmap-pages", 'm', VALUE },
	{ "branch-filter", 'j', VALUE },
	{ "addr-filter", 0, VALUE },
	{ "include-filter", 0, VALUE },
	{ "app", 0, VALUE },
	{ "group", 0, VALUE },
	{ "cpu", 0, VALUE },
	{ "duration", 0, VALUE },
	{ "delay", 0, VALUE },
	{ "call-graph", 0, VALUE },
	{ "clockid", 0, VALUE },
	{ "aux-buffer-size", 0, VALUE },
	{ "user-buffer-size", 0, VALUE },
	{ "binary", 0, VALUE },
	{ "cpu-percent", 0, VALUE },
	{ "cycle-threshold", 0, VALUE },
	{ "size-limit", 0, VALUE },
	{ "etm-flush-interval", 0, VALUE },
	{ "symfs", 0, VALUE },
	{ "kprobe", 0, VALUE },
	{ "uprobe", 0, VALUE },
	{ "tp-filter", 0, VALUE },
	{ "add-counter", 0, VALUE },
	{ "add-meta-info", 0, VALUE },
	{ "tracepoint-events", 0, VALUE },
	{ "out-fd", 0, VALUE },
	{ "stop-signal-fd", 0, VALUE },
	{ "start_profiling_fd", 0, VALUE },
	{ "log", 0, VALUE },
	{ "callchain-joiner-min-matching-nodes", 0, VALUE },
	{ "exclude-pid", 0, VALUE },
	{ "exclude-tid", 0, VALUE },
	{ "exclude-uid", 0, VALUE },
	{ "exclude-process-name", 0, VALUE },
	{ "exclude-thread-name", 0, VALUE },
	{ "include-pid", 0, VALUE },
	{ "include-tid", 0, VALUE },
	{ "include-uid", 0, VALUE },
	{ "include-process-name", 0, VALUE },
	{ "include-thread-name", 0, VALUE },
	{ "all-cpus", 'a', NOTHING },
	{ "compression-level", 'z', ATTACHED },
	{ 0 },
};

struct parser {
	struct command_line *line;
	struct arena *arena;
	const struct known_option *known;
	const struct value *word; /* the next one */
};

static const char *next_word(struct parser *parser)
{
	const char *word = value_text(parser->word, "");

	parser->word = parser->word ? parser->word->next : NULL;
	return word;
}

static void add_option(struct parser *parser, const char *name, const char *value)
{
	*vector_push(&parser->line->options) = (struct typed_option){ name, value };
}

/*
 * perf accepts any unique prefix of a name. A shorter prefix could belong to a flag that we do not
 * list.
 */
#define SHORTEST_ABBREVIATION 4

/* A newer simpleperf may have more options with values. No workload takes --addr-filter. */
static bool precedes_addr_filter(const struct parser *parser)
{
	const struct value *word = parser->word;

	if (parser->known != simpleperf_options || !word || (value_text(word, "") ?: "-")[0] == '-')
		return false;
	while (word && !string_equals(value_text(word, ""), "--addr-filter"))
		word = word->next;
	return word;
}

static void parse_long(struct parser *parser, const char *word)
{
	size_t length = strcspn(word, "=");
	const char *name = arena_copy(parser->arena, word, length);
	const char *value = word[length] ? word + length + 1 : NULL;
	const struct known_option *match = NULL;

	for (const struct known_option *option = parser->known; option->name; option++) {
		bool abbreviates = parser->known == perf_options &&
				   length >= SHORTEST_ABBREVIATION && !strchr(option->name, '-') &&
				   string_starts_with(option->name, name);

		if (string_equals(option->name, name) || (abbreviates && !match))
			match = option;
	}
	if (!value && (match ? match->takes == VALUE : precedes_addr_filter(parser)))
		value = next_word(parser);
	add_option(parser, match ? match->name : name, value);
}

static void parse_letters(struct parser *parser, const char *letters)
{
	for (; *letters; letters++) {
		const struct known_option *option = parser->known;
		const char *rest = letters[1] ? letters + 1 : NULL;

		while (option->name && option->letter != *letters)
			option++;
		if (!option->name)
			continue;
		if (option->takes != NOTHING) {
			add_option(parser, option->name,
				   rest || option->takes == ATTACHED ? rest : next_word(parser));
			return;
		}
		add_option(parser, option->name, NULL);
	}
}

/* Returns the subcommand, or NULL. */
static const char *skip_to_options(struct parser *parser)
{
	const char *word;

	next_word(parser); /* the program itself */
	while ((word = next_word(parser)) && word[0] == '-')
		if (string_equals(word, "--debug") || string_equals(word, "--buildid-dir") ||
		    string_equals(word, "--log"))
			next_word(parser);
	return word;
}

/* The input of a `perf inject` that has --itrace, or else NULL. */
static const char *find_decoded_file(struct parser *parser)
{
	const char *input = "perf.data", *word;
	bool decodes = false;

	while ((word = next_word(parser))) {
		decodes |= string_starts_with(word, "--itr");
		if (string_equals(word, "-i") || string_equals(word, "--input"))
			input = next_word(parser) ?: input;
		else if (string_starts_with(word, "-i") || string_starts_with(word, "--input="))
			input = word[1] == 'i' ? word + 2 : strchr(word, '=') + 1;
	}
	return decodes ? input : NULL;
}

static void parse_record_arguments(struct parser *parser)
{
	const char *word;

	while ((word = next_word(parser)) && word[0] == '-' && !string_equals(word, "--")) {
		if (word[1] == '-')
			parse_long(parser, word + 2);
		else
			parse_letters(parser, word + 1);
	}
	for (word = string_equals(word, "--") ? next_word(parser) : word; word;
	     word = next_word(parser))
		*vector_push(&parser->line->workload) = word;
}

void command_line_init(struct command_line *line, const struct features *features,
		       struct arena *arena)
{
	struct parser parser = {
		.line = line,
		.arena = arena,
		.known = features_from_simpleperf(features) ? simpleperf_options : perf_options,
		.word = value_first(features_value(features, FEATURE_CMDLINE, KEY(cmdline))),
	};
	const char *word;

	*line = (struct command_line){ .offset = NO_OFFSET };
	if (!parser.word || features->by_id[FEATURE_CMDLINE].damaged)
		return;
	line->known = true;
	line->offset = features->by_id[FEATURE_CMDLINE].section.offset;
	word = skip_to_options(&parser);
	line->is_record = string_equals(word, "record");
	if (string_equals(word, "inject"))
		line->decoded_file = find_decoded_file(&parser);
	if (line->is_record)
		parse_record_arguments(&parser);
}

void command_line_of_options(struct command_line *line, const char *const *words, size_t count,
			     struct arena *arena)
{
	struct value *list = value_create(arena, VALUE_LIST);

	for (size_t i = 0; i < count; i++)
		value_add_text(list, NULL, words[i]);
	*line = (struct command_line){ .known = true, .is_record = true, .offset = NO_OFFSET };
	parse_record_arguments(&(struct parser){ line, arena, perf_options, list->first });
}

bool perf_option_takes_next_word(const char *option)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	CLEANUP(command_line_deinit) struct command_line line;

	command_line_of_options(&line, (const char *[]){ option, "next" }, 2, &arena);
	return !line.workload.count;
}

void command_line_deinit(struct command_line *line)
{
	vector_deinit(&line->options);
	vector_deinit(&line->workload);
}

const struct typed_option *command_line_find(const struct command_line *line, const char *name)
{
	const struct typed_option *found = NULL;

	vector_for_each(option, &line->options)
		if (string_equals(option->name, name))
			found = option;
	return found;
}

bool command_line_event_has(const struct command_line *line, const char *word)
{
	vector_for_each(option, &line->options)
		if (string_equals(option->name, "event") && option->value &&
		    strstr(option->value, word))
			return true;
	return false;
}

/* Whether any event or group in "-e a:u,{b,c/x/k}:G" is followed by u, k or h. */
static bool names_privilege(const char *events)
{
	for (const char *c = events; (c = strpbrk(c, ":/"));) {
		size_t length = strspn(++c, EVENT_MODIFIERS);

		if (strchr(",}: ", c[length]) && strcspn(c, "ukh") < length)
			return true;
	}
	return false;
}

bool command_line_names_privilege(const struct command_line *line, const char *word)
{
	vector_for_each(option, &line->options)
		if (string_equals(option->name, "event") && option->value &&
		    strstr(option->value, word) && names_privilege(option->value))
			return true;
	return false;
}
