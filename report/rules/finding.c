#include "reader/base/text.h"
#include "report/rules/rule.h"

/* A finding with a thousand repeats folded into it must still fit on a screen. */
#define MAX_EVIDENCE 10
#define MAX_COMMANDS 4

#define format_rest(arena, format) \
	({ \
		va_list rest; \
		va_start(rest, format); \
		const char *formatted = arena_vformat(arena, format, rest); \
		va_end(rest); \
		formatted; \
	})

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "note", "warning", "error" };

	return names[severity];
}

const char *certainty_name(enum certainty certainty)
{
	static const char *const names[] = { "possible", "likely", "proven" };

	return names[certainty];
}

void finding_deinit(struct finding *finding)
{
	vector_deinit(&finding->evidence);
	vector_deinit(&finding->commands);
}

void findings_deinit(struct findings *findings)
{
	vector_for_each(finding, &findings->list)
		finding_deinit(*finding);
	vector_deinit(&findings->list);
	arena_deinit(&findings->arena);
}

static void add_evidence(struct finding *finding, struct evidence evidence)
{
	vector_for_each(known, &finding->evidence)
		if (string_equals(known->text, evidence.text) && known->offset == evidence.offset)
			return;
	if (finding->evidence.count < MAX_EVIDENCE)
		*vector_push(&finding->evidence) = evidence;
}

static bool has_command(const struct finding *finding, const char *command)
{
	vector_for_each(known, &finding->commands)
		if (string_equals(*known, command))
			return true;
	return false;
}

static void add_command(struct finding *finding, const char *command)
{
	if (!has_command(finding, command) && finding->commands.count < MAX_COMMANDS)
		*vector_push(&finding->commands) = command;
}

static void add_details(struct finding *finding, const struct finding *other)
{
	vector_for_each(evidence, &other->evidence)
		add_evidence(finding, *evidence);
	vector_for_each(command, &other->commands)
		add_command(finding, *command);
}

/* Keeps the blamed finding, or else the more severe, the more certain or the earlier one. */
static void fold(struct finding **kept, struct finding *repeat)
{
	struct finding *lead = *kept, *other = repeat;

	if ((compare_u64(repeat->is_blamed, lead->is_blamed) ?: compare_u64(repeat->severity, lead->severity)
		     ?: compare_u64(repeat->certainty, lead->certainty)) > 0) {
		other = lead;
		lead = repeat;
	}
	lead->count += other->count;
	lead->explains_stops |= other->explains_stops;
	add_details(lead, other);
	finding_deinit(other);
	*kept = lead;
}

void findings_flush(struct findings *findings)
{
	struct finding *draft = findings->draft;

	if (!draft)
		return;
	findings->draft = NULL;
	vector_for_each(known, &findings->list) {
		if ((*known)->rule == draft->rule &&
		    string_equals((*known)->advice, draft->advice)) {
			fold(known, draft);
			return;
		}
	}
	*vector_push(&findings->list) = draft;
}

/* Text output leaves out a finding that a cause explains, and gives most notes only one line. */
static bool shows_commands(const struct finding *finding)
{
	return !finding->explained_by &&
	       (finding->severity > SEVERITY_NOTE || finding->explains_stops);
}

static const struct finding *first_to_show(const struct findings *findings, const char *command)
{
	vector_for_each(each, &findings->list)
		if (shows_commands(*each) && has_command(*each, command))
			return *each;
	return NULL;
}

static void drop_repeated_commands(const struct findings *findings, struct finding *finding)
{
	const struct finding *earlier = NULL;
	size_t count = finding->commands.count, kept = 0;

	vector_for_each(command, &finding->commands) {
		const struct finding *first = first_to_show(findings, *command);

		if (first == finding)
			finding->commands.items[kept++] = *command;
		else
			earlier = first;
	}
	finding->commands.count = kept;
	if (!earlier)
		return;

	/* The advice ends in a colon or a full stop, which the reference replaces. */
	finding_advice(finding,
		       kept ? "%.*s. See the command%s under %s, and also this:"
			    : "%.*s (see the command%s under %s).",
		       (int)strlen(finding->advice) - 1, finding->advice,
		       count - kept > 1 ? "s" : "", earlier->rule->id);
}

void findings_drop_repeated_commands(struct findings *findings)
{
	vector_for_each(finding, &findings->list)
		if (shows_commands(*finding))
			drop_repeated_commands(findings, *finding);
}

struct finding *findings_copy(struct findings *findings, const struct finding *original)
{
	struct finding *copy = arena_one(&findings->arena, struct finding);

	*copy = *original;
	copy->evidence = (__typeof__(copy->evidence)){ 0 };
	copy->commands = (__typeof__(copy->commands)){ 0 };
	copy->arena = &findings->arena;
	add_details(copy, original);
	return *vector_push(&findings->list) = copy;
}

struct finding *finding_add(struct findings *findings, enum certainty certainty,
			    const char *message, ...)
{
	findings_flush(findings);
	findings->draft = arena_one(&findings->arena, struct finding);
	*findings->draft = (struct finding){
		.rule = findings->rule,
		.severity = findings->rule->severity,
		.certainty = certainty,
		.count = 1,
		.message = format_rest(&findings->arena, message),
		.advice = findings->rule->fix,
		.recorder = &findings->recorder,
		.arena = &findings->arena,
	};
	finding_advise(findings->draft, findings->rule->advice);
	return findings->draft;
}

void finding_evidence(struct finding *finding, uint64_t offset, const char *text, ...)
{
	add_evidence(finding, (struct evidence){ format_rest(finding->arena, text), offset });
}

void finding_advice(struct finding *finding, const char *advice, ...)
{
	finding->advice = format_rest(finding->arena, advice);
}

void finding_advise(struct finding *finding, const struct remedy *remedies)
{
	finding->advice =
		advice_for(finding->recorder, remedies, finding->arena) ?: finding->advice;
}

void finding_command(struct finding *finding, const char *command, ...)
{
	add_command(finding, format_rest(finding->arena, command));
}

void finding_blame(struct finding *finding)
{
	finding->is_blamed = true;
}

void finding_lower_certainty(struct finding *finding, const struct blind_spot *spot)
{
	if (!spot)
		return;
	if (finding->certainty > POSSIBLE)
		finding->certainty--;
	finding_evidence(finding, spot->offset, "but %s, so this is less certain", spot->clause);
}
