#include "report/view/extract_layout.h"

#include "reader/base/format.h"
#include "reader/base/schema.h"

static void lay_out_following(struct page *page, const struct value *follow)
{
	const struct value *missing = value_first(value_member(follow, KEY(missing)));
	uint64_t count = value_length(follow, KEY(missing));

	page_line(page, TONE_PLAIN, "    %s", value_text(follow, KEY(command)));
	if (missing)
		page_remark(
			page,
			arena_format(page->arena,
				     "%s: the recorded build of %s%s is not here. Give the "
				     "recorded root with --sysroot.",
				     value_number(follow, KEY(images_found))
					     ? "Left out"
					     : "For the recorded machine",
				     missing->text,
				     count > 1 ? arena_format(page->arena, " and %s",
							      format_plural(page->arena, count - 1,
									    "more file"))
					       : ""));
	if (value_number(follow, KEY(incomplete)))
		page_remark(page, "Not all mappings fit into one address space. Choose a process "
				  "with --pid.");
}

void extract_layout(struct page *page, const struct value *result)
{
	value_for_each(file, value_at(result, KEY(files))) {
		uint64_t pieces = value_number(file, KEY(pieces));
		const char *gaps = arena_format(page->arena, ", in %s with gaps between",
						format_plural(page->arena, pieces, "piece"));

		page_line(page, TONE_PLAIN, "%s: %s of %s%s", value_text(file, KEY(path)),
			  format_bytes(page->arena, value_number(file, KEY(bytes))),
			  value_text(file, KEY(kind)), pieces > 1 ? gaps : "");
		if (value_text(file, KEY(command)))
			page_line(page, TONE_PLAIN, "    %s", value_text(file, KEY(command)));
		if (value_member(file, KEY(follow)))
			lay_out_following(page, value_member(file, KEY(follow)));
	}
	page_findings(page, value_at(result, KEY(findings)));
}
