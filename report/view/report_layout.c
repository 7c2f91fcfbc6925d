#include "report/view/report_layout.h"

void report_layout(struct page *page, const struct value *report)
{
	page_headline(page, TONE_PLAIN, "%s: %s", value_text(report, "file.path") ?: "-",
		      value_text(report, "headline") ?: "");
	page_findings(page, value_at(report, "findings"));
}

void report_layout_line(struct page *page, const struct value *report)
{
	page_line(page, TONE_PLAIN, "%s: %s", value_text(report, "file.path") ?: "-",
		  value_text(report, "verdict") ?: "");
}
