/*
 * A page as text for a terminal or a pipe.
 */
#include "reader/base/text.h"
#include "report/view/format.h"
#include "report/view/terminal.h"

#define DEFAULT_WIDTH 100
#define NARROWEST 40
#define WIDEST 120
#define INDENT 2
#define COMMAND_INDENT 6
#define TAB_STOP 8

static void put_toned(struct terminal *terminal, enum tone tone, bool bold, const char *text)
{
	terminal_tone(terminal, tone, bold);
	terminal_put(terminal, text);
	terminal_tone(terminal, TONE_PLAIN, false);
}

static void put_line(struct terminal *terminal, enum tone tone, bool bold, const char *text)
{
	put_toned(terminal, tone, bold, text);
	terminal_newline(terminal);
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
	const char *certainty = value_text(block->finding, "certainty") ?: "proven";
	const char *severity = value_text(block->finding, "severity") ?: "note";
	const char *run = value_text(block->finding, "run");
	const char *label = severity;

	if (value_number(block->finding, "cause"))
		label = certainty;
	else if (!string_equals(certainty, "proven"))
		label = arena_format(terminal->arena, "%s (%s)", severity, certainty);
	put_toned(terminal, block->tone, block->kind == BLOCK_FINDING, label);
	terminal_put(terminal, "  ");
	put_toned(terminal, TONE_PLAIN, true, value_text(block->finding, "id") ?: "");
	terminal_put(terminal, run ? arena_format(terminal->arena, " (in %s): ", run) : ": ");
	terminal_wrap(terminal, value_text(block->finding, "message") ?: "",
		      block->kind == BLOCK_NOTE ? COMMAND_INDENT : INDENT);
}

static void put_finding(struct terminal *terminal, const struct block *block)
{
	const char *advice = value_text(block->finding, "advice");

	put_finding_title(terminal, block);
	value_for_each(evidence, value_at(block->finding, "evidence")) {
		terminal_put(terminal, "  - ");
		terminal_wrap(terminal, format_evidence(terminal->arena, evidence),
			      terminal->column);
	}
	if (advice && *advice) {
		terminal_move(terminal, INDENT);
		terminal_wrap(terminal, advice, INDENT);
	}
	value_for_each(command, value_at(block->finding, "commands")) {
		terminal_move(terminal, COMMAND_INDENT);
		put_line(terminal, TONE_PLAIN, true, value_text(command, "") ?: "");
	}
}

static void put_fields(struct terminal *terminal, const struct value *fields, size_t indent)
{
	size_t widest = 0;

	value_for_each(field, fields)
		widest = max_u64(widest, terminal_measure(field->key));
	value_for_each(field, fields) {
		terminal_move(terminal, indent);
		put_toned(terminal, TONE_QUIET, false, field->key);
		terminal_move(terminal, indent + widest + 2);
		terminal_wrap(terminal, format_value(terminal->arena, field), terminal->column);
	}
}

static void put_block(struct terminal *terminal, const struct block *block, size_t indent)
{
	switch (block->kind) {
	case BLOCK_HEADLINE:
	case BLOCK_HEADING:
		put_line(terminal, block->tone, true, block->text);
		break;
	case BLOCK_PARAGRAPH:
		terminal_move(terminal, indent);
		terminal_wrap(terminal, block->text, indent);
		break;
	case BLOCK_LINE:
		terminal_move(terminal, indent);
		put_line(terminal, block->tone, false, block->text);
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
	case BLOCK_FIELDS:
		put_fields(terminal, block->fields, indent);
		break;
	case BLOCK_TABLE:
		terminal_table(terminal, &block->table, indent);
		break;
	}
}

static bool needs_blank_line(enum block_kind before, enum block_kind kind)
{
	if (kind == BLOCK_HEADLINE || kind == BLOCK_HEADING)
		return true;
	if (kind == BLOCK_LINE)
		return before == BLOCK_HEADLINE || before == BLOCK_FINDING || before == BLOCK_NOTE;
	return before != BLOCK_HEADING && !(before == BLOCK_NOTE && kind == BLOCK_NOTE);
}

void page_write_text(FILE *out, const struct page *page, struct text_style style)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	struct terminal terminal = { .out = out, .style = style, .arena = &arena };
	const struct block *before = NULL;
	size_t indent = 0;

	terminal.style.width =
		(unsigned)min_u64(max_u64(style.width ?: DEFAULT_WIDTH, NARROWEST), WIDEST);
	for (const struct block *block = page->first; block; block = block->next) {
		if (block->kind == BLOCK_TABLE && !block->table.rows)
			continue;
		if (before && needs_blank_line(before->kind, block->kind))
			terminal_newline(&terminal);
		if (block->kind == BLOCK_HEADLINE || block->kind == BLOCK_HEADING)
			indent = block->kind == BLOCK_HEADING ? INDENT : 0;
		put_block(&terminal, block, indent);
		before = block;
	}
}
