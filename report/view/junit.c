#include "report/view/junit.h"

#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/view/diff_layout.h"
#include "report/view/escape.h"
#include "report/view/finding_text.h"
#include "report/view/probe_layout.h"
#include "report/view/report_layout.h"

/* Elements are held back in memory, since the one around them starts with their count. */
struct group {
	FILE *out;
	char *xml;
	size_t size;
	size_t tests;
	size_t failures;
};

static void put_attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=\"", name);
	escape_write_markup(out, value ?: "");
	putc('"', out);
}

static void put_page(FILE *out, const struct page *page)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *memory = alloc_checked(open_memstream(&text, &size));

	page_write_text(memory, page, (struct text_style){ 0 });
	fclose(memory);
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;) {
		escape_write_markup(out, line);
		putc('\n', out);
	}
}

static bool is_diff(const struct value *tree)
{
	return value_at(tree, KEY(a));
}

static bool is_probe(const struct value *tree)
{
	return value_at(tree, KEY(machine));
}

static const char *suite_name(struct arena *arena, const struct value *tree)
{
	if (is_probe(tree))
		return "probe";
	if (!is_diff(tree))
		return value_text(tree, KEY(file, path)) ?: "";
	return arena_format(arena, "%s against %s", value_text(tree, KEY(b, file, path)) ?: "B",
			    value_text(tree, KEY(a, file, path)) ?: "A");
}

static const char *summarize_failure(struct arena *arena, const struct value *tree)
{
	const struct value *finding = value_first(value_at(tree, KEY(findings)));
	const char *headline = value_text(tree, KEY(headline)) ?: "";

	if (!finding)
		return headline;
	return arena_format(arena, "%s %s %s%s: %s", headline, format_finding_label(arena, finding),
			    value_text(finding, KEY(id)) ?: "", format_run(finding),
			    value_text(finding, KEY(message)) ?: "");
}

static bool has_failing_finding(const struct value *report)
{
	value_for_each(finding, value_at(report, KEY(findings)))
		if (value_number(finding, KEY(fails)))
			return true;
	return false;
}

static void put_group(FILE *out, const char *tag, const char *name, struct group *group)
{
	fclose(group->out);
	fprintf(out, "<%s", tag);
	put_attribute(out, "name", name);
	fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"0\">\n%s</%s>\n", group->tests,
		group->failures, group->xml, tag);
	free(group->xml);
}

/* `failure` is NULL for a case that passed. */
static void add_case(struct group *suite, const char *class, const char *name, const char *failure,
		     const struct page *page)
{
	suite->tests++;
	fputs("<testcase", suite->out);
	put_attribute(suite->out, "classname", class);
	put_attribute(suite->out, "name", name);
	if (!failure) {
		fputs("/>\n", suite->out);
		return;
	}
	suite->failures++;
	fputs("><failure", suite->out);
	put_attribute(suite->out, "message", failure);
	putc('>', suite->out);
	put_page(suite->out, page);
	fputs("</failure></testcase>\n", suite->out);
}

static void add_diff_cases(struct group *suite, const char *name, const struct value *diff,
			   const struct page *page)
{
	const struct value *gate = value_at(diff, KEY(gate));
	bool same = string_equals(value_text(diff, KEY(verdict)), "same");

	add_case(suite, name, "same", same ? NULL : summarize_failure(page->arena, diff), page);
	if (gate)
		add_case(suite, name, "findings",
			 has_failing_finding(gate)
				 ? summarize_failure(page->arena, value_at(diff, KEY(b)))
				 : NULL,
			 page);
}

/* The same cases for every outcome, so that a server can follow each from build to build. */
static void add_suite(struct group *all, const struct value *tree)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	struct group suite = { 0 };
	struct page page = { .arena = &arena };
	const char *name = suite_name(&arena, tree);
	bool unexplained = !value_number(tree, KEY(passed));

	suite.out = alloc_checked(open_memstream(&suite.xml, &suite.size));
	(is_diff(tree) ? diff_layout : is_probe(tree) ? probe_layout : report_layout)(&page, tree);
	value_for_each(expectation,
		       value_at(tree, is_diff(tree) ? KEY(b, expectations) : KEY(expectations))) {
		bool holds = value_number(expectation, KEY(holds));

		add_case(
			&suite, name,
			arena_format(&arena, "expect %s", value_text(expectation, KEY(text)) ?: ""),
			holds ? NULL : format_actual(&arena, expectation), &page);
		unexplained &= holds;
	}
	if (is_diff(tree))
		add_diff_cases(&suite, name, tree, &page);
	else
		add_case(&suite, name, "findings",
			 unexplained || has_failing_finding(tree) ? summarize_failure(&arena, tree)
								  : NULL,
			 &page);
	fputs("<system-out>", suite.out);
	put_page(suite.out, &page);
	fputs("</system-out>\n", suite.out);
	put_group(all->out, "testsuite", name, &suite);
	all->tests += suite.tests;
	all->failures += suite.failures;
}

void junit_write(FILE *out, const struct value *reports_or_diffs)
{
	struct group all = { 0 };

	all.out = alloc_checked(open_memstream(&all.xml, &all.size));
	value_for_each(tree, reports_or_diffs)
		add_suite(&all, tree);
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
	put_group(out, "testsuites", "ptinspect", &all);
}
