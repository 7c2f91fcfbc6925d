#include "report/document/baseline.h"

#include <ctype.h>
#include <iconv.h>
#include <inttypes.h>

#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/document/json.h"
#include "report/rules/rule.h"

#define NOT_A_REPORT "this JSON is not the output of ptinspect report --json"

static bool is_utf16(const uint8_t *bytes, size_t size)
{
	return size >= 2 && (!bytes[0] || !bytes[1] || bytes[0] >= 0xfe);
}

/* Windows PowerShell saves what is redirected as UTF-16. Conversion ends at an invalid unit. */
static void append_utf16(struct text *text, const uint8_t *bytes, size_t size)
{
	iconv_t converter =
		iconv_open("UTF-8", bytes[0] == 0xfe || !bytes[0] ? "UTF-16BE" : "UTF-16LE");
	size_t room = size / 2 * 3;
	AUTO_FREE char *utf8 = alloc_checked(malloc(room));
	char *in = (char *)bytes, *out = utf8;

	if ((intptr_t)converter == -1)
		return;
	iconv(converter, &in, &size, &out, &room);
	iconv_close(converter);
	text_append_bytes(text, utf8, (size_t)(out - utf8));
}

/* Yields where the UTF-8 starts in `text`, past any byte order mark. */
static const char *to_utf8(struct text *text, const uint8_t *bytes, size_t size)
{
	if (is_utf16(bytes, size))
		append_utf16(text, bytes, size);
	else
		text_append_bytes(text, bytes, size);

	const char *start = text_string(text);

	while (string_starts_with(start, BYTE_ORDER_MARK))
		start += strlen(BYTE_ORDER_MARK);
	return start;
}

static bool starts_as_json(const char *text)
{
	text += strspn(text, SPACES "[");
	if (*text++ != '{')
		return false;
	text += strspn(text, SPACES);
	return *text == '"' || *text == '}';
}

static bool is_lines_of_text(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] < ' ' && !isspace(bytes[i]))
			return false;
	return size && memchr(bytes, '\n', size);
}

bool baseline_is_json(const uint8_t *bytes, size_t size)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	return starts_as_json(to_utf8(&text, bytes, min_u64(size, BASELINE_PREFIX_BYTES)));
}

bool baseline_recognise(const uint8_t *bytes, size_t size)
{
	return baseline_is_json(bytes, size) ||
	       is_lines_of_text(bytes, min_u64(size, BASELINE_PREFIX_BYTES));
}

static bool read_report(struct report *report, struct error *error)
{
	const struct value *tree = report->tree;
	uint64_t schema = value_number(tree, KEY(schema));

	if (!schema || value_at(tree, KEY(schema))->type != VALUE_COUNT)
		return error_set(error, NO_OFFSET, NOT_A_REPORT ": it has no schema number");
	if (schema > REPORT_SCHEMA)
		return error_set(
			error, NO_OFFSET,
			"this report has schema %" PRIu64 ", newer than the %d that this "
			"ptinspect reads; upgrade, or save the report again with this version",
			schema, REPORT_SCHEMA);
	if (value_at(tree, KEY(a)) && value_at(tree, KEY(b)))
		return error_set(error, NO_OFFSET,
				 "this is a saved diff, not a report; take one side with: jq .a");

	const char *key = report_read_run(report);

	if (key)
		return error_set(error, NO_OFFSET, NOT_A_REPORT ": '%s' is missing or altered",
				 key);
	return true;
}

bool baseline_parse(struct report *report, struct arena *arena, const uint8_t *bytes, size_t size,
		    struct error *error)
{
	CLEANUP(text_deinit) struct text text = { 0 };
	const char *start = to_utf8(&text, bytes, size);
	size_t length = text.length - (size_t)(start - text_string(&text));
	struct json_problem problem = { 0 };
	struct value *tree = json_read(arena, start, length, &problem);

	if (!starts_as_json(start))
		return error_set(
			error, NO_OFFSET,
			"it is text, but neither a perf.data nor JSON; save a baseline with "
			"ptinspect report --json");
	if (!tree && string_starts_with(problem.message, "end of file expected"))
		return error_set(error, NO_OFFSET,
				 "line %u: there is more after the first report; a baseline must "
				 "hold exactly one",
				 problem.line);
	if (!tree)
		return error_set(error, NO_OFFSET, "line %u, byte %zu: this is not valid JSON: %s",
				 problem.line, problem.offset, problem.message);
	if (tree->type == VALUE_LIST && tree->number > 1)
		return error_set(error, NO_OFFSET,
				 "this is a list; a baseline must hold exactly one report");
	report->tree = tree->type == VALUE_LIST ? tree->first : tree;
	report->is_saved = true;
	report_classify(report->tree);
	return read_report(report, error);
}

bool baseline_read(struct report *report, struct arena *arena, struct source *source,
		   struct error *error)
{
	uint64_t size = MAX_BASELINE_BYTES + 1;
	AUTO_FREE uint8_t *bytes = source_load(source, &size);

	if (source->read_errno)
		return error_set(error, size, "%s", strerror(source->read_errno));
	if (size > MAX_BASELINE_BYTES)
		return error_set(error, NO_OFFSET, "a saved report may be at most %" PRIu64 " MiB",
				 MAX_BASELINE_BYTES / MIB);
	return baseline_parse(report, arena, bytes, size, error);
}

/*
 * A saved sentence has no privacy marks, so --redact can only replace all of it with the rule's own
 * words.
 */
static void offer_public_words(struct value *sentence, const char *words)
{
	if (sentence && sentence->type == VALUE_TEXT)
		sentence->marked = words;
}

void baseline_prepare_to_show(struct report *report)
{
	struct finding *const *finding = report->run.findings.list.items;

	schema_restore_numbers(report->tree, report_shape);
	value_for_each(item, value_member(report->tree, KEY(findings))) {
		offer_public_words(value_member(item, KEY(message)), (*finding)->rule->title);
		offer_public_words(value_member(item, KEY(advice)), (*finding++)->rule->fix);
	}
	/* The saved expectations came from another command line. */
	if (value_member(report->tree, KEY(expectations)))
		value_set(report->tree, KEY(expectations), VALUE_LIST);
}
