#include "report/view/bpf_layout.h"

#include <inttypes.h>

#include "reader/base/format.h"
#include "reader/base/schema.h"
#include "reader/base/text.h"

static void add_cell(struct value *row, const struct value *object, const char *key)
{
	const struct value *cell = value_member(object, key);

	/* Text is lent, as BTF's may be long and used many times. */
	if (cell->type == VALUE_TEXT)
		value_add(row, NULL, VALUE_TEXT, 0)->text = cell->text;
	else
		value_add_copy(row, NULL, cell);
}

static struct value *add_row(struct table *table, const struct value *object,
			     const char *const *keys)
{
	struct value *row = table_row(table);

	while (*keys)
		add_cell(row, object, *keys++);
	return row;
}

static void add_headline(struct page *page, const struct value *result)
{
	const char *path = format_input(value_text(result, KEY(path)));
	size_t count = value_length(result, KEY(programs)), with_source = 0;

	value_for_each(program, value_member(result, KEY(programs)))
		with_source += value_number(program, KEY(btf_saved)) &&
			       value_number(program, KEY(line_info));
	if (count) {
		page_headline(page, TONE_PLAIN, "%s: %s, %zu with source lines.", path,
			      format_plural(page->arena, count, "BPF program"), with_source);
		return;
	}
	page_headline(page, TONE_PLAIN, "%s: no BPF programs.", path);
	page_paragraph(page, "Either none was loaded, or the recorder did not list them. Only perf "
			     "lists them. It needs root, Linux 5.1 and perf 5.1 or later, and BPF "
			     "events must not be turned off.");
}

static void add_debug_info(struct value *row, const struct value *program)
{
	uint64_t id = value_number(program, KEY(btf_id));

	if (value_is_null(value_member(program, KEY(btf_id))))
		value_add_text(row, NULL, "unknown");
	else if (!id)
		value_add_text(row, NULL, "none");
	else
		value_add_format(row, NULL, "%" PRIu64 "%s%s%s", id,
				 value_number(program, KEY(btf_saved)) ? "" : " (not saved)",
				 value_number(program, KEY(func_info)) ? " +func" : "",
				 value_number(program, KEY(line_info)) ? " +line" : "");
}

static void add_programs(struct page *page, const struct value *programs)
{
	struct table *table =
		page_section(page, "Programs", "id", "name", "type", "tag", "samples", "BTF");

	value_for_each(program, programs)
		add_debug_info(
			add_row(table, program,
				STRINGS(KEY(id), KEY(name), KEY(type), KEY(tag), KEY(samples))),
			program);
}

static void add_functions(struct page *page, const struct value *programs)
{
	struct table *table =
		page_section(page, "Functions", "id", "address", "size", "samples", "function");

	value_for_each(program, programs) {
		value_for_each(function, value_member(program, KEY(functions))) {
			struct value *row = add_row(table, program, STRINGS(KEY(id)));

			/* Without the JIT, the kernel gives the address of its interpreter. */
			if (value_number(function, KEY(size)))
				add_cell(row, function, KEY(address));
			else
				value_add_text(row, NULL, "interpreted");
			add_cell(row, function, KEY(size));
			add_cell(row, function, KEY(samples));
			add_cell(row, function,
				 value_text(function, KEY(prototype)) ? KEY(prototype)
				 : value_text(function, KEY(name))    ? KEY(name)
								      : KEY(symbol));
		}
	}
}

static void add_lifetimes(struct page *page, const struct value *programs)
{
	struct table *table = page_section(page, "Loaded or unloaded while recording", "id", "name",
					   "loaded", "by pid", "unloaded");

	value_for_each(program, programs) {
		if (!value_number(program, KEY(load_time)) && !value_number(program, KEY(unloaded)))
			continue;
		add_row(table, program,
			STRINGS(KEY(id), KEY(name), KEY(load_time), KEY(load_pid),
				KEY(unload_time)));
	}
}

static void add_metadata(struct page *page, const struct value *programs)
{
	struct table *table = page_section(page, "Metadata", "id", "key", "value");

	value_for_each(program, programs) {
		value_for_each(entry, value_member(program, KEY(metadata))) {
			struct value *row = add_row(table, program, STRINGS(KEY(id)));

			add_cell(row, entry, KEY(key));
			add_cell(row, entry, KEY(value));
		}
	}
}

static void add_btf(struct page *page, const struct value *blobs)
{
	struct table *table = page_section(page, "BTF", "id", "size", "types");

	value_for_each(blob, blobs)
		add_row(table, blob, STRINGS(KEY(id), KEY(size), KEY(types)));
}

/* The notes are about the programs, and so are the answer. The rest reads as in any command. */
static void add_findings(struct page *page, const struct value *findings)
{
	struct value *others = value_create(page->arena, VALUE_LIST);

	value_for_each(finding, findings)
		if (!string_equals(value_text(finding, KEY(severity)), "note"))
			value_add_copy(others, NULL, finding);
	page_findings(page, others);
	value_for_each(finding, findings) {
		if (!string_equals(value_text(finding, KEY(severity)), "note"))
			continue;
		page_heading(page, "%s: %s", value_text(finding, KEY(id)),
			     value_text(finding, KEY(message)));
		value_for_each(evidence, value_member(finding, KEY(evidence)))
			page_line(page, TONE_PLAIN, "- %s", value_text(evidence, KEY(text)));
		page_paragraph(page, "Fix: %s", value_text(finding, KEY(advice)));
	}
}

void bpf_layout(struct page *page, const struct value *result)
{
	const struct value *programs = value_member(result, KEY(programs));

	add_headline(page, result);
	add_findings(page, value_member(result, KEY(findings)));
	add_programs(page, programs);
	add_functions(page, programs);
	add_lifetimes(page, programs);
	add_metadata(page, programs);
	add_btf(page, value_at(result, KEY(btf)));
}

static void add_lines(struct page *page, const struct value *program)
{
	page_heading(page, "Program %" PRIu64 " %s", value_number(program, KEY(id)),
		     value_text(program, KEY(name)));

	struct table *table = page_table(page, "address", "line", "source");

	value_for_each(line, value_member(program, KEY(lines))) {
		struct value *row = add_row(table, line, STRINGS(KEY(address)));
		const char *source = value_text(line, KEY(source)) ?: "";

		value_add_format(row, NULL, "%.64s:%" PRIu64,
				 path_basename(value_text(line, KEY(file)) ?: "?"),
				 value_number(line, KEY(line)));
		value_add(row, NULL, VALUE_TEXT, 0)->text = source + strspn(source, " \t");
	}
}

void bpf_source_layout(struct page *page, const struct value *result)
{
	value_for_each(program, value_member(result, KEY(programs)))
		if (value_length(program, KEY(lines)))
			add_lines(page, program);
	if (value_text(result, KEY(c)))
		page_preformatted(page, value_text(result, KEY(c)));
	value_for_each(finding, value_member(result, KEY(findings)))
		if (string_equals(value_text(finding, KEY(severity)), "error") &&
		    string_equals(value_text(finding, KEY(stage)), "file"))
			page_line(page, TONE_BAD, "/* %s: %s */", value_text(finding, KEY(id)),
				  value_text(finding, KEY(message)));
}
