#include "report/view/findings_manual.h"

#include <ctype.h>

#include "reader/base/schema.h"
#include "reader/base/text.h"

#define LINE_LENGTH 64

const struct rule_part rule_parts[] = {
	{ KEY(cause), "Cause" },
	{ KEY(recognised), "How it is recognised" },
	{ KEY(look_alikes), "Look-alikes" },
	{ KEY(fix), "Fix" },
	{ 0 },
};

static const char opening[] =
	".TH PTINSPECT-FINDINGS 7 2026-12-25 \"ptinspect " PTINSPECT_VERSION "\"\n"
	".SH NAME\n"
	"ptinspect-findings \\- why a hardware trace is empty, lossy or damaged\n"
	".SH DESCRIPTION\n"
	"These are the findings of\n"
	".BR ptinspect (1),\n"
	"in the order of diagnosis.\n"
	"An id keeps its meaning in all later versions.\n"
	".PP\n"
	"An\n.B error\nmeans that the trace is unusable or the file is damaged; a\n"
	".BR warning ,\nthat data was lost or cannot be attributed; a\n"
	".BR note ,\nanything else.\n"
	"Each entry gives the usual severity.\n"
	"Whatever is given as the cause of an empty trace is an error.\n"
	".PP\n"
	"A finding is\n.B proven\nif the file states it,\n"
	".B likely\nif one cause fits best, and\n"
	".B possible\nif the file cannot tell the candidates apart.\n"
	"Lost records weaken every claim that rests on something being absent.\n";

static void write_word(FILE *out, const char *word, size_t length)
{
	for (const char *c = word; c < word + length; c++) {
		if (*c == '\\')
			fputs("\\e", out);
		else if (*c == '\'')
			fputs("\\(aq", out);
		else if (*c == '`')
			fputs("\\(ga", out);
		else if (*c == '-')
			fputs("\\-", out);
		else
			fputc(*c, out);
	}
}

/* roff wants short lines, each sentence on a new one, and no line that starts with a dot. */
static void write_prose(FILE *out, const char *text)
{
	size_t column = 0;

	while (*(text += strspn(text, " \n"))) {
		size_t length = strcspn(text, " \n");

		if (column)
			fputc(column + length > LINE_LENGTH ? '\n' : ' ', out);
		if (column + length > LINE_LENGTH)
			column = 0;
		if (!column && *text == '.')
			fputs("\\&", out);
		write_word(out, text, length);
		for (const char *end = text + length; text < end; text++)
			column += strchr("\\'`-", *text) ? 4 : 1;
		column += text[-1] == '.' ? LINE_LENGTH : 1;
	}
	fputc('\n', out);
}

static void write_section(FILE *out, const char *title)
{
	fputs(".SH ", out);
	for (; *title; title++)
		fputc(toupper((unsigned char)*title), out);
	fputc('\n', out);
}

void findings_manual_write(FILE *out, const struct value *rules)
{
	const char *section = NULL;

	fputs(opening, out);
	value_for_each(rule, rules) {
		if (!string_equals(section, value_text(rule, KEY(section)))) {
			section = value_text(rule, KEY(section));
			write_section(out, section);
		}
		fprintf(out, ".SS %s (%s)\n", value_text(rule, KEY(id)),
			value_text(rule, KEY(severity)));
		for (const struct rule_part *part = rule_parts; part->key; part++) {
			if (part != rule_parts)
				fprintf(out, ".PP\n.I \"%s:\"\n", part->heading);
			write_prose(out, value_text(rule, part->key));
		}
		if (value_first(value_at(rule, KEY(perf_messages))))
			fputs(".PP\n.I \"" PERF_MESSAGES_HEADING ":\"\n", out);
		value_for_each(message, value_at(rule, KEY(perf_messages))) {
			fputs(".br\n", out);
			write_prose(out, value_text(message, ""));
		}
	}
	fputs(".SH SEE ALSO\n.BR ptinspect (1),\n.BR perf-record (1),\n.BR perf-intel-pt (1)\n",
	      out);
}
