#include "report/view/shrink_layout.h"

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"

static void add_row(struct table *table, const char *name, const struct value *pair)
{
	uint64_t original = value_number(pair, KEY(original)), kept = value_number(pair, KEY(kept));

	if (!original)
		return;

	struct value *row = table_toned_row(table, kept ? TONE_PLAIN : TONE_QUIET);

	value_add_text(row, NULL, name);
	value_for_each(amount, pair)
		value_add_copy(row, NULL, amount);
	value_add(row, NULL, pair->first->type, original - min_u64(original, kept));
}

static void lay_out_privacy(struct page *page, const struct value *shown)
{
	if (!shown) {
		page_paragraph(page, "It still holds names, paths and addresses. Add --redact "
				     "before you share it.");
		return;
	}
	page_heading(page, "The redacted file still shows");
	value_for_each(phrase, shown)
		page_line(page, TONE_PLAIN, "- %s", phrase->text);
}

void shrink_layout(struct page *page, const struct value *result)
{
	struct arena *arena = page->arena;

	page_headline(page, TONE_GOOD,
		      "%s: %s, from %s. ptinspect report%s gives the same diagnosis.",
		      value_at(result, KEY(redacted)) ? "The redacted file"
						      : value_text(result, KEY(output)),
		      format_value(arena, value_at(result, KEY(size, kept))),
		      format_value(arena, value_at(result, KEY(size, original))),
		      value_number(result, KEY(followed)) && !value_at(result, KEY(still_shown))
			      ? " --follow"
			      : "");
	page_field(page, "verdict", value_at(result, KEY(verdict)));
	value_for_each(finding, value_at(result, KEY(findings)))
		page_field_format(page, value_text(finding, KEY(severity)), "%s (%s)",
				  value_text(finding, KEY(id)),
				  value_text(finding, KEY(certainty)));

	if (!value_number(result, KEY(followed)) &&
	    value_number(result, KEY(trace_bytes, original)))
		page_paragraph(page,
			       "Problems that only --follow finds, such as code that contradicts "
			       "the trace, were not looked for. To keep them, %s.",
			       value_at(result, KEY(still_shown))
				       ? "use --follow in place of --redact"
				       : "add --follow");

	struct table *table = page_table(page, "", "original", "kept", "dropped");

	add_row(table, "trace", value_at(result, KEY(trace_bytes)));
	add_row(table, "streams", value_at(result, KEY(streams)));
	value_for_each(pair, value_at(result, KEY(records)))
		add_row(table, pair->key, pair);
	if (value_length(result, KEY(dropped_features)))
		page_paragraph(page, "Features dropped: %s.",
			       format_list(arena, value_at(result, KEY(dropped_features)), ", "));
	page_paragraph(page,
		       "The counts and sizes in the new file are not those of the original, and "
		       "its notes may differ.%s",
		       string_equals(value_text(result, KEY(layout)), "raw")
			       ? " Its event and its thread are made up."
			       : "");
	lay_out_privacy(page, value_at(result, KEY(still_shown)));
}
