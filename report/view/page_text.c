/*
 * A page as text for a terminal or a pipe.
 */
#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/view/finding_text.h"
#include "report/view/terminal.h"

#define DEFAULT_WIDTH 100
#define NARROWEST 40
#define WIDEST 120
#define INDENT 2
#define COMMAND_INDENT 6
#define TAB_STOP 8

struct margins {
	size_t indent;
	size_t label;
};

static void put_line(struct terminal *terminal, enum tone tone, bool bold, const char *text)
{
	terminal_put_toned(terminal, tone, bold, text);
	terminal_newline(terminal);
}

static void put_heading(struct terminal *terminal, const struct block *block)
{
	if (!terminal->wraps_headings) {
		put_line(terminal, block->tone, true, block->text);
		return;
	}
	terminal_tone(terminal, block->tone, true);
	terminal_wrap(terminal, block->text, 0);
	terminal_tone(terminal, TONE_PLAIN, false);
}

static void put_preformatted(struct terminal *terminal, const char *lines, size_t indent)
{
	while (*lines) {
		size_t length = strcspn(lines, "\t\n");

		terminal_move(terminal, indent);
		terminal_put(terminal, arena_copy(terminal->arena, lines, length));
		lines += length;
		if (*lines == '\t')
			terminal_move(terminal, terminal->column + TAB_STOP -
							(terminal->column - indent) % TAB_STOP);
		if (*lines != '\t' || !lines[1])
			terminal_newline(terminal);
		lines += *lines != '\0';
	}
}

static void put_finding_title(struct terminal *terminal, const struct block *block)
{
	terminal_put_toned(terminal, block->tone, block->kind == BLOCK_FINDING,
			   format_finding_label(terminal->arena, block->finding));
	terminal_put(terminal, "  ");
	terminal_put_toned(terminal, TONE_PLAIN, true, value_text(block->finding, KEY(id)) ?: "");
	terminal_put(terminal, format_run(block->finding));
	terminal_put(terminal, ": ");
	terminal_wrap(terminal, value_text(block->finding, KEY(message)) ?: "",
		      block->kind == BLOCK_NOTE ? COMMAND_INDENT : INDENT);
}

static void put_finding(struct terminal *terminal, const struct block *block)
{
	const char *advice = value_text(block->finding, KEY(advice));

	put_finding_title(terminal, block);
	value_for_each(evidence, value_at(block->finding, KEY(evidence))) {
		terminal_put(terminal, "  - ");
		terminal_wrap(terminal, format_evidence(terminal->arena, block->finding, evidence),
			      terminal->column);
	}
	if (advice && *advice) {
		terminal_move(terminal, INDENT);
		terminal_wrap(terminal, advice, INDENT);
	}
	value_for_each(command, value_at(block->finding, KEY(commands))) {
		terminal_move(terminal, COMMAND_INDENT);
		put_line(terminal, TONE_PLAIN, true, value_text(command, "") ?: "");
	}
}

static size_t widest_label(const struct block *field)
{
	size_t widest = 0;

	for (; field && field->kind == BLOCK_FIELD; field = field->next)
		widest = max_u64(widest, terminal_measure(field->label));
	return widest;
}

static void put_field(struct terminal *terminal, const struct block *field, struct margins margins)
{
	terminal_move(terminal, margins.indent);
	terminal_put_toned(terminal, field->tone ?: TONE_QUIET, false, field->label);
	terminal_move(terminal, margins.indent + margins.label + INDENT);
	if (field->verbatim)
		put_line(terminal, TONE_PLAIN, false, field->text);
	else
		terminal_wrap(terminal, field->text, terminal->column);
}

static void put_block(struct terminal *terminal, const struct block *block, struct margins margins)
{
	size_t indent = margins.indent;

	switch (block->kind) {
	case BLOCK_HEADLINE:
	case BLOCK_HEADING:
		put_heading(terminal, block);
		break;
	case BLOCK_PARAGRAPH:
		terminal_move(terminal, indent);
		terminal_wrap(terminal, block->text, indent);
		break;
	case BLOCK_LINE:
		terminal_move(terminal, indent);
		put_line(terminal, block->tone, false, block->text);
		break;
	case BLOCK_REMARK:
		terminal_move(terminal, indent + INDENT);
		terminal_tone(terminal, TONE_QUIET, false);
		terminal_wrap(terminal, block->text, indent + INDENT + INDENT);
		terminal_tone(terminal, TONE_PLAIN, false);
		break;
	case BLOCK_PREFORMATTED:
		put_preformatted(terminal, block->text, indent);
		break;
	case BLOCK_FINDING:
		put_finding(terminal, block);
		break;
	case BLOCK_NOTE:
		put_finding_title(terminal, block);
		break;
	case BLOCK_FIELD:
		put_field(terminal, block, margins);
		break;
	case BLOCK_TABLE:
		terminal_table(terminal, block->table, indent);
		break;
	case BLOCK_FLAME_GRAPH:
		break;
	}
}

static bool needs_blank_line(enum block_kind before, enum block_kind kind)
{
	if (kind == BLOCK_HEADLINE || kind == BLOCK_HEADING)
		return true;
	if (kind == BLOCK_LINE)
		return before == BLOCK_HEADLINE || before == BLOCK_FINDING || before == BLOCK_NOTE;
	if (kind == BLOCK_REMARK || (kind == BLOCK_TABLE && before == BLOCK_LINE))
		return false;
	if (kind == BLOCK_NOTE || kind == BLOCK_FIELD)
		return before != kind && before != BLOCK_HEADING;
	return before != BLOCK_HEADING;
}

void page_write_text(FILE *out, const struct page *page, struct text_style style)
{
	struct terminal terminal = { .out = out, .style = style, .arena = page->arena };
	const struct block *before = NULL;
	struct margins margins = { 0 };
	unsigned width = style.width ?: page->narrow ? NARROW_WIDTH : DEFAULT_WIDTH;

	terminal.style.width = (unsigned)min_u64(max_u64(width, NARROWEST), WIDEST);
	terminal.wraps_headings = page->narrow;
	for (const struct block *block = page->first; block; block = block->next) {
		if (block->kind == BLOCK_FLAME_GRAPH ||
		    (block->kind == BLOCK_TABLE && !block->table->rows))
			continue;
		if (before && needs_blank_line(before->kind, block->kind))
			terminal_newline(&terminal);
		if (block->kind == BLOCK_HEADLINE || block->kind == BLOCK_HEADING)
			margins.indent = block->kind == BLOCK_HEADING ? INDENT : 0;
		if (!before || before->kind != BLOCK_FIELD)
			margins.label = widest_label(block);
		put_block(&terminal, block, margins);
		before = block;
	}
}
