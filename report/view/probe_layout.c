#include "report/view/probe_layout.h"

#include <inttypes.h>

#include "reader/base/schema.h"
#include "reader/base/text.h"

static void add_choice(struct page *page, const char *label, const struct value *truth,
		       const char *yes, const char *no)
{
	if (!value_is_null(truth))
		page_field_format(page, label, "%s", truth->number ? yes : no);
}

static void lay_out_filter(struct page *page, const struct value *filter)
{
	page_heading(page, "Filter");
	page_field_command(page, "typed", value_text(filter, KEY(typed)));
	if (value_text(filter, KEY(resolved)))
		page_field_command(page, "resolved", value_text(filter, KEY(resolved)));
	page_field(page, "filesystem", value_at(filter, KEY(filesystem)));
	add_choice(page, "trial", value_at(filter, KEY(binds)), "a filter binds to this file",
		   "a filter does not bind to this file");
	page_field(page, "not checked", value_at(filter, KEY(unreadable)));
	value_for_each(segment, value_at(filter, KEY(segments)))
		page_field_format(page, "code",
				  "offsets 0x%" PRIx64 " to 0x%" PRIx64 ", linked at 0x%" PRIx64,
				  value_number(segment, KEY(offset)),
				  value_number(segment, KEY(offset)) +
					  value_number(segment, KEY(size)),
				  value_number(segment, KEY(address)));
}

static void lay_out_machine(struct page *page, const struct value *machine)
{
	page_heading(page, "Machine");
	page_field(page, "kernel", value_at(machine, KEY(kernel)));
	if (value_number(machine, KEY(pmu, present)))
		page_field_format(page, "PMU", "%s, type %" PRIu64 ", address ranges: %" PRIu64,
				  value_text(machine, KEY(pmu, name)),
				  value_number(machine, KEY(pmu, type)),
				  value_number(machine, KEY(pmu, address_ranges)));
	else
		page_field_format(page, "PMU", "no %s", value_text(machine, KEY(pmu, name)));
	page_field(page, "min_interval", value_at(machine, KEY(pmu, min_interval)));
	page_field(page, "perf_event_paranoid", value_at(machine, KEY(perf_event_paranoid)));
	page_field(page, "kptr_restrict", value_at(machine, KEY(kptr_restrict)));
	add_choice(page, "privilege", value_at(machine, KEY(perfmon)),
		   "CAP_PERFMON or CAP_SYS_ADMIN", "none");
	add_choice(page, "PID namespace", value_at(machine, KEY(root_pid_ns)), "the root",
		   "not the root");
}

void probe_layout(struct page *page, const struct value *result)
{
	const char *answer = value_text(result, KEY(headline));
	enum tone tone = string_starts_with(answer, "OK") ? TONE_GOOD : TONE_WARNING;

	page_headline(page, string_starts_with(answer, "NO") ? TONE_BAD : tone, "%s", answer);
	page_findings(page, value_at(result, KEY(findings)));
	if (value_text(result, KEY(command))) {
		page_heading(page, "To record");
		page_preformatted(page, value_text(result, KEY(command)));
	}
	value_for_each(filter, value_at(result, KEY(filters)))
		lay_out_filter(page, filter);
	lay_out_machine(page, value_at(result, KEY(machine)));
	add_choice(page, "trial", value_at(result, KEY(event_opens)), "the event opens",
		   "the event does not open");
}
