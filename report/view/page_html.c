/*
 * A page as one HTML file. Drawings are plain elements, and differ in shape as well as in colour.
 */
#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/view/block.h"
#include "report/view/escape.h"
#include "report/view/finding_text.h"
#include "report/view/flame_graph.h"
#include "report/view/html_style.h"

/* A table with more than twice as many rows shows this many, and folds the others. */
#define UNFOLDED_ROWS 20

struct html {
	FILE *out;
	struct arena *arena;
};

static const char *const tone_classes[] = {
	[TONE_PLAIN] = "plain",	    [TONE_QUIET] = "quiet", [TONE_GOOD] = "good",
	[TONE_WARNING] = "warning", [TONE_BAD] = "bad",
};

static void put_element(struct html *html, const char *tag, const char *class, const char *text)
{
	fprintf(html->out, class ? "<%s class=\"%s\">" : "<%s>", tag, class);
	escape_write_markup(html->out, text ?: "");
	fprintf(html->out, "</%s>", tag);
}

static void put_preformatted(struct html *html, const char *lines)
{
	fputs("<pre>", html->out);
	while (*lines) {
		size_t length = strcspn(lines, "\t\n");

		escape_write_markup(html->out, arena_copy(html->arena, lines, length));
		lines += length;
		if (*lines)
			putc(*lines++, html->out);
	}
	fputs("</pre>", html->out);
}

static void put_finding(struct html *html, const struct block *block)
{
	const struct value *finding = block->finding;

	fprintf(html->out, "<details class=\"%s\"%s><summary>", tone_classes[block->tone],
		block->kind == BLOCK_FINDING ? " open" : "");
	put_element(html, "b", "standing", format_finding_label(html->arena, finding));
	putc(' ', html->out);
	put_element(html, "code", NULL, value_text(finding, KEY(id)));
	fprintf(html->out, "%s: ", format_run(finding));
	escape_write_markup(html->out, value_text(finding, KEY(message)) ?: "");
	fputs("</summary><ul>", html->out);
	value_for_each(evidence, value_at(finding, KEY(evidence)))
		put_element(html, "li", NULL, format_evidence(html->arena, finding, evidence));
	fputs("</ul>", html->out);
	put_element(html, "p", NULL, value_text(finding, KEY(advice)));
	value_for_each(command, value_at(finding, KEY(commands)))
		put_element(html, "pre", NULL, value_text(command, ""));
	fputs("</details>", html->out);
}

/* `from` and `to` run from 0 to 1. */
static void put_mark(struct html *html, const char *class, double from, double to)
{
	fprintf(html->out, "<i class=\"%s\" style=\"left:%.2f%%;width:%.2f%%\"></i>", class,
		from * 100, (to - from) * 100);
}

static void put_lane(struct html *html, const char *cells)
{
	double length = (double)strlen(cells);

	for (size_t start = 0, end; cells[start]; start = end) {
		char letter[] = { cells[start], '\0' };
		const char *class = *letter == '#' ? "traced" : *letter == '!' ? "lost" : "timing";

		end = start + strspn(cells + start, letter);
		if (strchr("#-!", *letter))
			put_mark(html, class, (double)start / length, (double)end / length);
	}
}

static void put_drawing(struct html *html, const struct column *column, const struct value *cell)
{
	enum column_style style = column->style;
	uint64_t start, end;

	fprintf(html->out, "<td class=\"%s\"><div>", style == COLUMN_BAR ? "bar" : "track");
	if (style == COLUMN_LANE)
		put_lane(html, value_text(cell, "") ?: "");
	else if (style == COLUMN_RANGE && cell_range(cell, &start, &end))
		put_mark(html, "range", scale_position(column, start), scale_position(column, end));
	else if (style == COLUMN_BAR && cell_is_number(cell) && value_number(cell, ""))
		put_mark(html, "traced", 0, scale_position(column, value_number(cell, "")));
	fputs("</div></td>", html->out);
}

static const char *cell_class(const struct column *column)
{
	if (column->to_the_right)
		return "number";
	return column->style == COLUMN_NAME ? "name" : NULL;
}

static void put_row(struct html *html, const struct table *table, const struct row *row)
{
	if (row_is_subtitle(row)) {
		fputs("<tr class=\"quiet\"><td class=\"name\" colspan=\"9\">", html->out);
		escape_write_markup(html->out, row->remark);
		fputs("</td></tr>\n", html->out);
		return;
	}
	fprintf(html->out, "<tr class=\"%s\">", tone_classes[row->tone]);
	column_for_each(column, table) {
		const struct value *cell = row_cell(row, column);
		const char *text = cell ? format_value(html->arena, cell) : "";

		if (column_has_text(column))
			put_element(html, "td", cell_class(column), text);
		if (column_has_drawing(column))
			put_drawing(html, column, cell);
	}
	if (row->remark)
		put_element(html, "td", "name quiet", row->remark);
	fputs("</tr>\n", html->out);
}

static void put_titles(struct html *html, const struct table *table)
{
	fputs("<tr>", html->out);
	column_for_each(column, table) {
		put_element(html, "th", column->to_the_right ? "number" : NULL, column->title);
		if (column->style == COLUMN_BAR)
			fputs("<th></th>", html->out);
	}
	fputs("</tr>\n", html->out);
}

/* Returns the row after the last one that it wrote. */
static const struct row *put_rows(struct html *html, const struct table *table,
				  const struct row *row, size_t count)
{
	fputs("<div class=\"scroll\"><table>\n", html->out);
	if (table->has_titles)
		put_titles(html, table);
	for (; count; row = row->next, count--)
		put_row(html, table, row);
	fputs("</table></div>", html->out);
	return row;
}

static void put_table(struct html *html, struct table *table)
{
	size_t folded = table->row_count / 2 > UNFOLDED_ROWS ? table->row_count - UNFOLDED_ROWS : 0;

	table_set_scales(table);

	const struct row *rest = put_rows(html, table, table->rows, table->row_count - folded);

	if (folded) {
		fputs("<details class=\"fold\">", html->out);
		put_element(html, "summary", NULL, format_plural(html->arena, folded, "more row"));
		put_rows(html, table, rest, folded);
		fputs("</details>", html->out);
	}
	if (table->has_lanes)
		fputs("<p class=\"legend quiet\"><span><i class=\"traced\"></i></span>traced"
		      "<span><i class=\"timing\"></i></span>timing only"
		      "<span><i class=\"lost\"></i></span>lost</p>",
		      html->out);
}

static void put_field(struct html *html, const struct block *field, const struct block *before)
{
	if (!before || before->kind != BLOCK_FIELD)
		fputs("<dl>", html->out);
	put_element(html, "dt",
		    field->tone ? arena_format(html->arena, "line %s", tone_classes[field->tone])
				: NULL,
		    field->label);
	put_element(html, "dd", field->verbatim ? "line" : NULL, field->text);
	if (!field->next || field->next->kind != BLOCK_FIELD)
		fputs("</dl>", html->out);
}

static void put_block(struct html *html, const struct block *block, const struct block *before)
{
	const char *tone = tone_classes[block->tone];

	switch (block->kind) {
	case BLOCK_HEADLINE:
		put_element(html, "h1", tone, block->text);
		break;
	case BLOCK_HEADING:
		put_element(html, "h2", NULL, block->text);
		break;
	case BLOCK_PARAGRAPH:
		put_element(html, "p", NULL, block->text);
		break;
	case BLOCK_LINE:
		put_element(html, "p", arena_format(html->arena, "line %s", tone), block->text);
		break;
	case BLOCK_REMARK:
		put_element(html, "p", "remark quiet", block->text);
		break;
	case BLOCK_PREFORMATTED:
		put_preformatted(html, block->text);
		break;
	case BLOCK_FINDING:
	case BLOCK_NOTE:
		put_finding(html, block);
		break;
	case BLOCK_FIELD:
		put_field(html, block, before);
		break;
	case BLOCK_TABLE:
		if (block->table->rows)
			put_table(html, block->table);
		break;
	case BLOCK_FLAME_GRAPH:
		flame_graph_write(html->out, block->graph);
		break;
	}
	putc('\n', html->out);
}

static const struct block *first_block(const struct page *page, enum block_kind kind)
{
	const struct block *block = page->first;

	while (block && block->kind != kind)
		block = block->next;
	return block;
}

void page_write_html(FILE *out, const struct page *page)
{
	struct html html = { out, page->arena };
	const struct block *headline = first_block(page, BLOCK_HEADLINE);
	const struct block *before = NULL;

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" "
		"content=\"default-src 'none'; style-src 'unsafe-inline'%s\">\n",
		first_block(page, BLOCK_FLAME_GRAPH) ? "; script-src 'unsafe-inline'" : "");
	put_element(&html, "title", NULL, headline ? headline->text : "ptinspect");
	fprintf(out, "\n<style>\n%s</style>\n</head>\n<body>\n", html_style);
	for (const struct block *block = page->first; block; before = block, block = block->next)
		put_block(&html, block, before);
	fputs("</body>\n</html>\n", out);
}
