#include "report/view/block.h"

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"

/* The text that the format and the arguments of the enclosing function make. */
#define FORMATTED(page, format) \
	({ \
		va_list arguments; \
		va_start(arguments, format); \
		const char *formatted = arena_vformat((page)->arena, format, arguments); \
		va_end(arguments); \
		formatted; \
	})

struct page *page_create(struct arena *arena)
{
	struct page *page = arena_one(arena, struct page);

	page->arena = arena;
	return page;
}

struct block *page_add_block(struct page *page, enum block_kind kind, enum tone tone)
{
	struct block *block = arena_one(page->arena, struct block);

	block->kind = kind;
	block->tone = tone;
	*(page->last ? &page->last->next : &page->first) = block;
	page->last = block;
	return block;
}

void page_headline(struct page *page, enum tone tone, const char *format, ...)
{
	page_add_block(page, BLOCK_HEADLINE, tone)->text = FORMATTED(page, format);
}

void page_heading(struct page *page, const char *format, ...)
{
	page_add_block(page, BLOCK_HEADING, TONE_PLAIN)->text = FORMATTED(page, format);
}

void page_paragraph(struct page *page, const char *format, ...)
{
	page_add_block(page, BLOCK_PARAGRAPH, TONE_PLAIN)->text = FORMATTED(page, format);
}

void page_paragraphs(struct page *page, const struct value *texts)
{
	value_for_each(text, texts)
		page_paragraph(page, "%s", value_text(text, "") ?: "");
}

void page_line(struct page *page, enum tone tone, const char *format, ...)
{
	page_add_block(page, BLOCK_LINE, tone)->text = FORMATTED(page, format);
}

void page_remark(struct page *page, const char *text)
{
	page_add_block(page, BLOCK_REMARK, TONE_QUIET)->text = arena_string(page->arena, text);
}

void page_preformatted(struct page *page, const char *lines)
{
	page_add_block(page, BLOCK_PREFORMATTED, TONE_PLAIN)->text =
		arena_string(page->arena, lines);
}

static enum tone severity_tone(const char *severity)
{
	if (string_equals(severity, "error"))
		return TONE_BAD;
	return string_equals(severity, "warning") ? TONE_WARNING : TONE_QUIET;
}

enum tone findings_tone(const struct value *findings, enum tone otherwise)
{
	value_for_each(finding, findings)
		if (severity_tone(value_text(finding, KEY(severity))) != TONE_QUIET)
			return severity_tone(value_text(finding, KEY(severity)));
	return otherwise;
}

static void add_findings(struct page *page, const struct value *findings, enum block_kind kind)
{
	value_for_each(finding, findings) {
		enum tone tone = severity_tone(value_text(finding, KEY(severity)));
		bool brief = tone == TONE_QUIET && !value_number(finding, KEY(cause)) &&
			     !value_number(finding, KEY(explains_stops));
		bool hidden =
			value_text(finding, KEY(explained_by)) ||
			(value_number(finding, KEY(routine)) && !value_number(finding, KEY(fails)));

		if (!hidden && brief == (kind == BLOCK_NOTE))
			page_add_block(page, kind, tone)->finding = finding;
	}
}

void page_findings(struct page *page, const struct value *findings)
{
	add_findings(page, findings, BLOCK_FINDING);
	add_findings(page, findings, BLOCK_NOTE);
}

static void add_field(struct page *page, const char *label, const char *text, bool verbatim)
{
	if (!*text)
		return;

	struct block *block = page_add_block(page, BLOCK_FIELD, TONE_PLAIN);

	block->label = label;
	block->text = arena_string(page->arena, text);
	block->verbatim = verbatim;
}

void page_field(struct page *page, const char *label, const struct value *value)
{
	if (!value_is_null(value))
		add_field(page, label, format_value(page->arena, value), false);
}

void page_field_format(struct page *page, const char *label, const char *format, ...)
{
	add_field(page, label, FORMATTED(page, format), false);
}

void page_field_toned(struct page *page, enum tone tone, const char *label, const char *text)
{
	add_field(page, label, text, false);
	if (*text)
		page->last->tone = tone;
}

void page_field_command(struct page *page, const char *label, const char *command)
{
	add_field(page, label, command, true);
}
