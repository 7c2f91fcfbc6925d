/*
 * ptinspect bpf: the BPF programs of a recording, their source lines and their types.
 */
#include <inttypes.h>

#include "decoder/bpf/programs.h"
#include "reader/base/schema.h"
#include "report/cli/input.h"
#include "report/cli/messages.h"
#include "report/cli/output.h"
#include "report/document/report.h"
#include "report/rules/engine.h"
#include "report/view/bpf_layout.h"

/* BTF shares its strings, so a copy for each use could be far larger than the file. */
static void lend_text(struct value *object, const char *key, const char *text)
{
	value_add(object, key, text ? VALUE_TEXT : VALUE_NULL, 0)->text = text;
}

static void describe_function(const struct bpf_function *function, struct value *object)
{
	lend_text(object, KEY(name), function->name);
	value_add_if(function->code.address, object, KEY(address), VALUE_HEX,
		     function->code.address);
	value_add_bytes(object, KEY(size), function->code.size);
	lend_text(object, KEY(prototype), function->prototype);
	lend_text(object, KEY(symbol), function->symbol);
	value_add_count(object, KEY(samples), function->code.hits[BPF_HIT_SAMPLE]);
}

static void describe_lines(const struct bpf_program *program, struct value *list)
{
	vector_for_each(line, &program->lines) {
		struct value *object = value_add_object(list, NULL);

		value_add_if(line->address, object, KEY(address), VALUE_HEX, line->address);
		value_add_integer(object, KEY(instruction), line->instruction);
		lend_text(object, KEY(file), line->file);
		value_add_integer(object, KEY(line), line->number);
		value_add_integer(object, KEY(column), line->column);
		lend_text(object, KEY(source), line->source);
	}
}

static void describe_info(const struct bpf_program *program, struct value *object)
{
	const char *type = bpf_program_type_name(program->type);
	bool known = program->has_info;

	if (known && !type)
		value_add_format(object, KEY(type), "unknown_%" PRIu32, program->type);
	else
		value_add_text(object, KEY(type), known ? type : NULL);
	value_add_if(known, object, KEY(uid), VALUE_INTEGER, program->uid);
	value_add_if(known, object, KEY(btf_id), VALUE_INTEGER, program->btf_id);
	value_add_bool(object, KEY(btf_saved), program->btf);
	value_add_if(known, object, KEY(func_info), VALUE_COUNT, program->function_info_count);
	value_add_if(known, object, KEY(line_info), VALUE_COUNT, program->line_info_count);
}

static void describe_program(const struct bpf_program *program, bool with_lines,
			     struct value *object)
{
	bpf_program_identify(program, object);
	describe_info(program, object);
	value_add_if(program->loaded, object, KEY(load_time), VALUE_TIME, program->loaded);
	value_add_if(program->loader != NO_TASK, object, KEY(load_pid), VALUE_INTEGER,
		     program->loader);
	value_add_bool(object, KEY(unloaded), program->was_unloaded);
	value_add_if(program->unloaded, object, KEY(unload_time), VALUE_TIME, program->unloaded);
	value_add_count(object, KEY(samples), program->hits[BPF_HIT_SAMPLE]);

	struct value *list = value_add_list(object, KEY(functions));

	vector_for_each(function, &program->functions)
		describe_function(*function, value_add_object(list, NULL));
	list = value_add_list(object, KEY(metadata));
	for (const struct bpf_metadata *entry = program->metadata; entry; entry = entry->next) {
		struct value *item = value_add_object(list, NULL);

		lend_text(item, KEY(key), entry->key);
		lend_text(item, KEY(value), entry->value);
	}
	if (with_lines)
		describe_lines(program, value_add_list(object, KEY(lines)));
}

static void describe_btf(const struct bpf_btf *btf, struct value *object)
{
	value_add_integer(object, KEY(id), btf->id);
	value_add_bytes(object, KEY(size), btf->size);
	value_add_if(btf->types, object, KEY(types), VALUE_COUNT,
		     btf->types ? type_table_count(btf->types) : 0);
}

static struct value *describe(const struct arguments *arguments,
			      const struct bpf_programs *programs, struct findings *findings)
{
	struct value *result = value_create(&findings->arena, VALUE_OBJECT);

	value_add_integer(result, KEY(schema), REPORT_SCHEMA);
	value_add_text(result, KEY(path), arguments->operands.items[0]);

	struct value *list = value_add_list(result, KEY(programs));

	vector_for_each(program, &programs->all)
		describe_program(*program, argument(arguments, OPT_LINES),
				 value_add_object(list, NULL));
	list = value_add_list(result, KEY(btf));
	vector_for_each(btf, &programs->btf)
		describe_btf(*btf, value_add_object(list, NULL));
	findings_describe(findings, value_add_list(result, KEY(findings)));
	return result;
}

static bool add_c(struct value *result, const struct bpf_programs *programs, uint64_t id,
		  struct error *error)
{
	const struct bpf_btf *btf = map_get(&programs->btf_by_id, id);
	CLEANUP(text_deinit) struct text text = { 0 };
	struct error cause;

	if (!btf) {
		vector_for_each(other, &programs->btf) {
			text_separate(&text, ", ");
			text_format(&text, "%" PRIu32, (*other)->id);
		}
		return error_set(error, NO_OFFSET, "there is no BTF %" PRIu64 "; the file has %s",
				 id, text.length ? text_string(&text) : "none");
	}
	if (btf->problem || !type_table_write_c(btf->types, &text, &cause))
		return error_set(error, btf->offset, "BTF %" PRIu64 ": %s", id,
				 btf->problem ?: cause.message);
	value_add_text(result, KEY(c), text_string(&text));
	return true;
}

static bool check_for_lines(const struct bpf_programs *programs, struct error *error)
{
	vector_for_each(program, &programs->all)
		if ((*program)->lines.count)
			return true;
	return error_set(error, NO_OFFSET,
			 "no BPF program in this recording has source lines; run without --lines "
			 "to see why");
}

static enum status run(const struct arguments *arguments)
{
	const char *path = arguments->operands.items[0];
	bool wants_c = argument(arguments, OPT_BTF), wants_lines = argument(arguments, OPT_LINES);
	uint64_t btf_id = 0;

	if (!argument_number(arguments, OPT_BTF, &btf_id))
		return STATUS_TROUBLE;

	AUTO_CLOSE struct recording *recording = input_open(arguments, path);
	CLEANUP(facts_deinit) struct facts facts = { .path = path, .recording = recording };

	if (!recording ||
	    !input_read(arguments, &facts, (struct read_plan){ .needs = NEED_FOR_RULES }))
		return STATUS_TROUBLE;

	const struct bpf_programs *programs = facts.bpf;
	CLEANUP(findings_deinit) struct findings findings = { 0 };
	struct error error;

	rules_check(&findings, &(struct rule_input){ .facts = &facts, .bpf = true });

	bool damaged = complain_about_damage(path, &recording->damage);
	struct value *result = describe(arguments, programs, &findings);

	if ((wants_c && !add_c(result, programs, btf_id, &error)) ||
	    (wants_lines && !check_for_lines(programs, &error))) {
		complain_about_file(path, &error);
		return STATUS_TROUBLE;
	}
	return output_result(arguments, result,
			     wants_c || wants_lines ? bpf_source_layout : bpf_layout,
			     damaged ? STATUS_FOUND : STATUS_OK);
}

static const struct option_spec options[] = {
	{ OPT_LINES, 0, NULL, "list source lines by address", NULL },
	{ OPT_BTF, 0, "ID", "print the types of this BTF as C", NULL },
	OPTION_FORMAT("text|json"),
	OPTION_INPUT,
	OPTION_OUTPUT,
	{ 0 },
};

const struct command bpf_command = {
	.name = "bpf",
	.operands = "[FILE]",
	.question = "Why does this BPF program have no names or source lines?",
	.max_operands = 1,
	.options = options,
	.run = run,
};
