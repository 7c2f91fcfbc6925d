#include "report/view/divergence_layout.h"

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "report/view/flame_graph.h"
#include "report/view/stack_layout.h"

static bool is_of_kind(const struct value *divergence, const char *kind)
{
	return string_equals(value_text(divergence, KEY(kind)), kind);
}

static bool is_proven(const struct value *divergence)
{
	return string_equals(value_text(divergence, KEY(certainty)), "proven");
}

static bool runs_differ(const struct value *diff)
{
	return string_equals(value_text(diff, KEY(verdict)), "different");
}

static const char *describe_divergence(struct arena *arena, const struct value *divergence)
{
	const char *place = describe_place(arena, divergence);
	const char *verb = is_proven(divergence) ? "diverge" : "may diverge";

	if (is_of_kind(divergence, "call"))
		return arena_format(arena, "The calls first differ in %s", place);
	if (is_of_kind(divergence, "branch"))
		return arena_format(arena, "The runs %s in %s", verb, place);
	return arena_format(arena, "The runs %s after %s", verb, place);
}

/* A fault in a recording explains more than anything that its trace shows. */
const char *divergence_headline(struct arena *arena, const struct value *diff)
{
	const struct value *divergence = value_at(diff, KEY(divergence));

	if (!runs_differ(diff) || !is_proven(divergence) || value_length(diff, KEY(findings)) ||
	    !values_equal(value_at(diff, KEY(a, verdict)), value_at(diff, KEY(b, verdict))))
		return NULL;
	return arena_format(arena, "DIFFERENT. %s.", describe_divergence(arena, divergence));
}

static const char *describe_way(struct arena *arena, const struct value *divergence,
				const struct value *side)
{
	const char *came_from = value_text(side, KEY(came_from));
	const char *place = describe_place(arena, side);
	CLEANUP(text_deinit) struct text text = { 0 };

	if (value_number(side, KEY(ended)))
		text_format(&text, "ended, and last ran its own code in %s", place);
	else if (is_of_kind(divergence, "call"))
		text_format(&text, "called %s", place_function(side));
	else if (came_from)
		text_format(&text, "came from %s to %s", path_basename(came_from), place);
	else
		text_format(&text, "went to %s", place);
	if (value_text(side, KEY(next_call)))
		text_format(&text, ", and next called %s", value_text(side, KEY(next_call)));
	return arena_string(arena, text.bytes);
}

static void add_extent(struct page *page, const struct value *divergence)
{
	struct arena *arena = page->arena;
	uint64_t common = value_number(divergence, KEY(common_branches));
	const char *came_from = value_text(divergence, KEY(a, came_from))
					?: value_text(divergence, KEY(b, came_from));

	page_field_format(page, "before", "both took the same %s %s", format_count(arena, common),
			  common == 1 ? "branch" : "branches");
	if (value_number(divergence, KEY(compared_threads)) > 1)
		page_field_format(
			page, "threads", "%s of A and %s of B, the first to diverge of %s in %s",
			format_value(arena, value_at(divergence, KEY(a, tid))),
			format_value(arena, value_at(divergence, KEY(b, tid))),
			format_value(arena, value_at(divergence, KEY(parted_threads))),
			format_plural(arena, value_number(divergence, KEY(compared_threads)),
				      "pair"));
	if (is_of_kind(divergence, "outside") && came_from)
		page_field_format(page, "inside", "to look there, add --dso %s",
				  format_shell_word(arena, path_basename(came_from)));
}

void section_divergence(struct page *page, const struct value *diff)
{
	const struct value *divergence = value_at(diff, KEY(divergence));
	const struct value *notes = value_at(diff, KEY(divergence_notes));

	if (!notes || (value_is_null(divergence) &&
		       (!runs_differ(diff) || value_length(diff, KEY(findings)))))
		return;
	if (value_is_null(divergence)) {
		page_heading(page,
			     value_length(notes, "")
				     ? "It is not known where the runs diverge"
				     : "The runs do not diverge in the code that was compared");
		if (!value_length(notes, ""))
			page_paragraph(
				page, "They differ elsewhere, as in a library or a signal handler. "
				      "--dso compares the branches of another file.");
	} else {
		page_heading(page, "%s",
			     divergence_headline(page->arena, diff)
				     ? "Where they diverge"
				     : describe_divergence(page->arena, divergence));
		page_field_format(
			page, "A", "%s",
			describe_way(page->arena, divergence, value_at(divergence, KEY(a))));
		page_field_format(
			page, "B", "%s",
			describe_way(page->arena, divergence, value_at(divergence, KEY(b))));
		add_extent(page, divergence);
		add_stack(page, value_at(divergence, KEY(stack)));
		if (divergence_headline(page->arena, diff))
			page_paragraph(page, "What differs in the counts: %s.",
				       value_text(value_first(value_at(diff, KEY(reasons))), ""));
	}
	page_paragraphs(page, notes);
}

void section_flame_graph(struct page *page, const struct value *diff)
{
	const struct value *frames = value_at(diff, KEY(flame_graph, frames));
	uint64_t left_out = value_number(diff, KEY(flame_graph, left_out));

	if (!value_length(frames, ""))
		return;
	page_heading(page, "Stacks, coloured by what changed");

	struct flame_graph *graph = page_flame_graph(page, FLAME_COMPARED);

	value_for_each(frame, frames)
		flame_graph_add(
			graph, (struct flame_frame){
				       value_text(frame, KEY(function)),
				       value_text(frame, KEY(dso)),
				       value_number(frame, KEY(depth)),
				       { value_number(frame, KEY(a)), value_number(frame, KEY(b)) },
				       { value_number(frame, KEY(calls_a)),
					 value_number(frame, KEY(calls_b)) },
			       });
	if (left_out)
		page_paragraph(
			page,
			"The graph leaves out %s. Their cost is still counted in their callers.",
			format_plural(page->arena, left_out, "lighter frame"));
}
