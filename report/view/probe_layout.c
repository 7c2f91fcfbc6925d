#include "report/view/probe_layout.h"

#include <inttypes.h>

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
	page_field_command(page, "typed", value_text(filter, "typed"));
	if (value_text(filter, "resolved"))
		page_field_command(page, "resolved", value_text(filter, "resolved"));
	page_field(page, "filesystem", value_at(filter, "filesystem"));
	add_choice(page, "trial", value_at(filter, "binds"), "a filter binds to this file",
		   "a filter does not bind to this file");
	page_field(page, "not checked", value_at(filter, "unreadable"));
	value_for_each(segment, value_at(filter, "segments"))
		page_field_format(page, "code",
				  "offsets 0x%" PRIx64 " to 0x%" PRIx64 ", linked at 0x%" PRIx64,
				  value_number(segment, "offset"),
				  value_number(segment, "offset") + value_number(segment, "size"),
				  value_number(segment, "address"));
}

static void lay_out_machine(struct page *page, const struct value *machine)
{
	page_heading(page, "Machine");
	page_field(page, "kernel", value_at(machine, "kernel"));
	if (value_number(machine, "pmu.present"))
		page_field_format(page, "PMU", "%s, type %" PRIu64 ", address ranges: %" PRIu64,
				  value_text(machine, "pmu.name"),
				  value_number(machine, "pmu.type"),
				  value_number(machine, "pmu.address_ranges"));
	else
		page_field_format(page, "PMU", "no %s", value_text(machine, "pmu.name"));
	page_field(page, "min_interval", value_at(machine, "pmu.min_interval"));
	page_field(page, "perf_event_paranoid", value_at(machine, "perf_event_paranoid"));
	page_field(page, "kptr_restrict", value_at(machine, "kptr_restrict"));
	add_choice(page, "privilege", value_at(machine, "perfmon"), "CAP_PERFMON or CAP_SYS_ADMIN",
		   "none");
	add_choice(page, "PID namespace", value_at(machine, "root_pid_ns"), "the root",
		   "not the root");
}

void probe_layout(struct page *page, const struct value *result)
{
	const char *answer = value_text(result, "headline");
	enum tone tone = string_starts_with(answer, "OK") ? TONE_GOOD : TONE_WARNING;

	page_headline(page, string_starts_with(answer, "NO") ? TONE_BAD : tone, "%s", answer);
	page_findings(page, value_at(result, "findings"));
	if (value_text(result, "command")) {
		page_heading(page, "To record");
		page_preformatted(page, value_text(result, "command"));
	}
	value_for_each(filter, value_at(result, "filters"))
		lay_out_filter(page, filter);
	lay_out_machine(page, value_at(result, "machine"));
	add_choice(page, "trial", value_at(result, "event_opens"), "the event opens",
		   "the event does not open");
}
