/*
 * What records say of programs. Nothing in a KSYMBOL record names its program, but the kernel and
 * perf both write a program's symbols just before its BPF_EVENT record, in the same thread.
 */
#include "decoder/bpf/sources.h"
#include "reader/base/text.h"

#define KSYMBOL_TYPE_BPF 1
#define EVENT_LOAD 1
#define EVENT_UNLOAD 2

#define SYMBOL_PREFIX "bpf_prog_"
#define TAG_LENGTH ((size_t)2 * BPF_TAG_BYTES)

#define METADATA_SYMBOL_SIZE 512
#define METADATA_KEY_SIZE 64
#define METADATA_VALUE_SIZE 256

/* Trampolines and dispatchers have symbols of the same type, but they are no programs. */
static bool names_a_program(struct slice symbol)
{
	return symbol.length >= strlen(SYMBOL_PREFIX) + TAG_LENGTH &&
	       memcmp(symbol.chars, SYMBOL_PREFIX, strlen(SYMBOL_PREFIX)) == 0;
}

static const char *symbol_tag(const char *symbol)
{
	return symbol + strlen(SYMBOL_PREFIX);
}

/* "F" is what a subprogram is called for want of a name. */
static const char *symbol_name(const char *symbol)
{
	const char *rest = symbol_tag(symbol) + TAG_LENGTH;

	return rest[0] == '_' && rest[1] && !string_equals(rest, "_F") ? rest + 1 : NULL;
}

static bpf_function_list *unclaimed_of(struct bpf_programs *programs, int32_t tid)
{
	bpf_function_list *list = map_get(&programs->unclaimed, (uint32_t)tid);

	if (!list) {
		list = arena_one(&programs->arena, bpf_function_list);
		map_set(&programs->unclaimed, (uint32_t)tid, list);
	}
	return list;
}

static void unload(struct bpf_program *program, uint64_t time)
{
	program->was_unloaded = true;
	program->unloaded = time;
	vector_for_each(function, &program->functions)
		(*function)->code.until = (*function)->code.until ?: time;
}

/* This also ends its program, whose BPF_EVENT record may be missing or have no id. */
static void unregister(struct bpf_function *function, uint64_t time)
{
	if (!function || function->code.until || function->code.from > time)
		return;
	function->code.until = time;
	if (function->program && !function->program->was_unloaded)
		unload(function->program, time);
}

static NOINLINE void add_symbol(struct bpf_programs *programs, const struct record *record)
{
	const struct ksymbol_record *symbol = &record->ksymbol;
	struct bpf_code code = { symbol->address, symbol->size, .from = record->id.time };
	struct bpf_function *function = map_get(&programs->by_address, symbol->address);

	if (symbol->type != KSYMBOL_TYPE_BPF || !names_a_program(symbol->name))
		return;
	if (symbol->flags & KSYMBOL_UNREGISTER) {
		unregister(function, record->id.time);
		return;
	}
	function = bpf_programs_add_function(programs, code, record->offset);
	if (!function)
		return;
	function->symbol = arena_intern(&programs->arena, symbol->name.chars,
					min_u64(symbol->name.length, METADATA_SYMBOL_SIZE));
	function->name = symbol_name(function->symbol);
	*vector_push(unclaimed_of(programs, record->id.tid)) = function;
}

static void claim_functions(struct bpf_program *program, bpf_function_list *unclaimed)
{
	size_t first = unclaimed->count - min_u64(unclaimed->count, MAX_BPF_FUNCTIONS_EACH);

	/* Where the program's own tag shows, what came before belongs to a record that was lost. */
	for (size_t i = first; i < unclaimed->count; i++)
		if (memcmp(symbol_tag(unclaimed->items[i]->symbol), program->tag, TAG_LENGTH) == 0)
			first = i;
	for (size_t i = first; i < unclaimed->count; i++)
		bpf_program_adopt(program, unclaimed->items[i]);
}

/* A program is announced twice if it is loaded while perf lists those that are there. */
static void repeat_functions(struct bpf_program *program, bpf_function_list *unclaimed)
{
	for (size_t i = 0; i < unclaimed->count && i < program->functions.count; i++) {
		struct bpf_function *repeat = unclaimed->items[i];

		if (repeat->code.address == program->functions.items[i]->code.address)
			repeat->program = program;
	}
}

static void load(struct bpf_programs *programs, struct bpf_program *program,
		 const struct sample_id *id)
{
	bpf_function_list *unclaimed = map_get(&programs->unclaimed, (uint32_t)id->tid);

	if (id->time) {
		program->loaded = id->time;
		program->loader = id->pid;
	}
	if (!unclaimed)
		return;
	if (program->functions.count)
		repeat_functions(program, unclaimed);
	else
		claim_functions(program, unclaimed);
	unclaimed->count = 0;
}

static NOINLINE void add_event(struct bpf_programs *programs, const struct record *record)
{
	const struct bpf_event_record *event = &record->bpf_event;

	/* Some kernels take a program's id away before they report its unloading. */
	if (!event->id || (event->type != EVENT_LOAD && event->type != EVENT_UNLOAD))
		return;

	struct bpf_program *program = bpf_programs_enter(programs, event->id, record->offset);

	if (!program)
		return;
	bpf_program_set_tag(program, event->tag);
	if (event->type == EVENT_LOAD)
		load(programs, program, &record->id);
	else if (program->was_unloaded)
		program->unloaded = record->id.time; /* in place of its symbol's */
	else
		unload(program, record->id.time);
}

static const char *read_text(struct arena *arena, struct cursor *cursor, size_t size)
{
	struct slice text = cursor_chars(cursor, size);

	return arena_intern(arena, text.chars, text.length);
}

static NOINLINE void add_metadata(struct bpf_programs *programs, const struct record *record)
{
	struct cursor body = record->body;
	struct slice symbol = cursor_chars(&body, METADATA_SYMBOL_SIZE);
	uint64_t count = cursor_u64(&body);
	struct bpf_metadata *first = NULL, **link = &first;

	if (!cursor_holds(&body, count, METADATA_KEY_SIZE + METADATA_VALUE_SIZE)) {
		programs->bad_metadata_at = programs->bad_metadata_at ?: record->offset;
		return;
	}
	for (; count && programs->metadata_count < MAX_BPF_METADATA; count--) {
		*link = arena_one(&programs->arena, struct bpf_metadata);
		(*link)->key = read_text(&programs->arena, &body, METADATA_KEY_SIZE);
		(*link)->value = read_text(&programs->arena, &body, METADATA_VALUE_SIZE);
		link = &(*link)->next;
		programs->metadata_count++;
	}
	if (first)
		map_set(&programs->metadata,
			(uintptr_t)arena_intern(&programs->arena, symbol.chars, symbol.length),
			first);
}

static void add_sample(struct bpf_programs *programs, const struct record *record)
{
	if (misc_cpu_mode(record->misc) == MODE_KERNEL && record->id.event &&
	    attr_samples(&record->id.event->attr, SAMPLE_IP))
		bpf_hits_add(&programs->hits,
			     (struct bpf_hit){ record->sample.ip, record->id.time });
}

void bpf_programs_add_record(struct bpf_programs *programs, const struct record *record)
{
	if (record->malformed)
		return;
	if (record->type == RECORD_SAMPLE)
		add_sample(programs, record);
	else if (record->type == RECORD_KSYMBOL)
		add_symbol(programs, record);
	else if (record->type == RECORD_BPF_EVENT)
		add_event(programs, record);
	else if (record->type == RECORD_BPF_METADATA)
		add_metadata(programs, record);
}

/* With --no-bpf-event there are only symbols, and no telling which belong together. */
static void adopt_orphan(struct bpf_programs *programs, struct bpf_function *function)
{
	struct bpf_program *program = bpf_programs_enter(programs, 0, function->offset);

	if (!program)
		return;
	memcpy(program->tag, symbol_tag(function->symbol), TAG_LENGTH);
	program->loaded = function->code.from;
	program->unloaded = function->code.until;
	program->was_unloaded = function->code.until;
	bpf_program_adopt(program, function);
}

void bpf_records_finish(struct bpf_programs *programs)
{
	vector_for_each(function, &programs->functions)
		if (!(*function)->program)
			adopt_orphan(programs, *function);

	vector_for_each(each, &programs->all) {
		struct bpf_program *program = *each;

		if (!program->has_info && program->functions.count)
			program->name = program->functions.items[0]->name ?: "";
		vector_for_each(function, &program->functions)
			if (!program->metadata)
				program->metadata = map_get(&programs->metadata,
							    (uintptr_t)(*function)->symbol);
	}
}

void bpf_records_deinit(struct bpf_programs *programs)
{
	map_for_each(entry, &programs->unclaimed)
		vector_deinit((bpf_function_list *)entry->value);
	map_deinit(&programs->unclaimed);
	map_deinit(&programs->metadata);
}
