#include "decoder/bpf/programs.h"

#include <stdio.h>

#include "decoder/bpf/sources.h"
#include "reader/base/schema.h"
#include "reader/base/search.h"
#include "reader/base/text.h"

/* Past so many copies of one program, only the newest code at an address is tried. */
#define MAX_NAMESAKES 64

struct bpf_programs *bpf_programs_create(void)
{
	return alloc_one(struct bpf_programs);
}

void bpf_programs_destroy(struct bpf_programs *programs)
{
	if (!programs)
		return;
	vector_for_each(program, &programs->all) {
		vector_deinit(&(*program)->functions);
		vector_deinit(&(*program)->lines);
	}
	vector_for_each(btf, &programs->btf)
		type_table_destroy((*btf)->types);
	bpf_records_deinit(programs);
	bpf_hits_deinit(&programs->hits);
	vector_deinit(&programs->all);
	vector_deinit(&programs->btf);
	vector_deinit(&programs->functions);
	map_deinit(&programs->by_id);
	map_deinit(&programs->btf_by_id);
	map_deinit(&programs->by_address);
	map_deinit(&programs->by_symbol);
	arena_deinit(&programs->arena);
	free(programs);
}

struct bpf_program *bpf_programs_enter(struct bpf_programs *programs, uint32_t id, uint64_t offset)
{
	struct bpf_program *program = map_get(&programs->by_id, id);

	if (program)
		return program;
	if (programs->all.count >= MAX_BPF_PROGRAMS) {
		programs->over_limit_at = programs->over_limit_at ?: offset;
		return NULL;
	}
	program = arena_one(&programs->arena, struct bpf_program);
	*program =
		(struct bpf_program){ .id = id, .name = "", .offset = offset, .loader = NO_TASK };
	*vector_push(&programs->all) = program;
	if (id)
		map_set(&programs->by_id, id, program);
	return program;
}

struct bpf_function *bpf_programs_add_function(struct bpf_programs *programs, struct bpf_code code,
					       uint64_t offset)
{
	if (programs->functions.count >= MAX_BPF_FUNCTIONS) {
		programs->over_limit_at = programs->over_limit_at ?: offset;
		return NULL;
	}

	struct bpf_function *function = arena_one(&programs->arena, struct bpf_function);

	function->code = code;
	function->offset = offset;
	*vector_push(&programs->functions) = function;
	map_set(&programs->by_address, code.address, function);
	bpf_hits_add_code(&programs->hits, &function->code);
	return function;
}

void bpf_program_set_tag(struct bpf_program *program, const uint8_t tag[BPF_TAG_BYTES])
{
	for (size_t i = 0; i < BPF_TAG_BYTES; i++)
		snprintf(&program->tag[2 * i], 3, "%02x", tag[i]);
}

void bpf_program_adopt(struct bpf_program *program, struct bpf_function *function)
{
	function->program = program;
	function->code.until = function->code.until ?: program->unloaded;
	*vector_push(&program->functions) = function;
}

void bpf_function_add_targets(struct bpf_function *function, uint64_t count)
{
	if (function) {
		function->code.hits[BPF_HIT_TARGET] += count;
		function->program->hits[BPF_HIT_TARGET] += count;
	}
}

static int compare_programs(const void *left, const void *right)
{
	const struct bpf_program *a = *(struct bpf_program *const *)left;
	const struct bpf_program *b = *(struct bpf_program *const *)right;

	return compare_u64(a->id ?: UINT64_MAX, b->id ?: UINT64_MAX)
		       ?: compare_u64(a->offset, b->offset);
}

static void index_by_symbol(struct bpf_programs *programs)
{
	vector_for_each(program, &programs->all) {
		vector_for_each(each, &(*program)->functions) {
			struct bpf_function *function = *each;

			if (!function->symbol)
				continue;

			uint64_t key = hash_string(function->symbol);

			function->has_same_name = map_get(&programs->by_symbol, key);
			map_set(&programs->by_symbol, key, function);
		}
	}
}

void bpf_programs_finish(struct bpf_programs *programs, struct recording *recording)
{
	bpf_sections_read(programs, recording);
	bpf_records_finish(programs);
	bpf_hits_finish(&programs->hits);
	vector_sort(&programs->all, compare_programs);
	index_by_symbol(programs);
	vector_for_each(function, &programs->functions)
		if ((*function)->program)
			(*function)->program->hits[BPF_HIT_SAMPLE] +=
				(*function)->code.hits[BPF_HIT_SAMPLE];

	if (programs->over_limit_at)
		damage_note_limit(&recording->damage, programs->over_limit_at, MAX_BPF_PROGRAMS,
				  "BPF programs, functions or BTF objects");
	if (programs->bad_metadata_at)
		damage_note(&recording->damage, DAMAGE_RECORD, programs->bad_metadata_at,
			    "a BPF_METADATA record is too short for its entries");
}

struct bpf_function *bpf_programs_function_at(const struct bpf_programs *programs, uint64_t address,
					      uint64_t time)
{
	struct bpf_code *code = bpf_hits_find(&programs->hits, address, time);
	struct bpf_function *function = code ? container_of(code, struct bpf_function, code) : NULL;

	return function && function->program ? function : NULL;
}

struct bpf_function *bpf_programs_function_named(const struct bpf_programs *programs,
						 const char *symbol, uint64_t address)
{
	struct bpf_function *function = map_get(&programs->by_symbol, hash_string(symbol));

	for (int tries = 0; function && tries < MAX_NAMESAKES; tries++) {
		if (address - function->code.address < function->code.size &&
		    string_equals(function->symbol, symbol))
			return function;
		function = function->has_same_name;
	}
	function = bpf_programs_function_at(programs, address, 0);
	return function && string_equals(function->symbol, symbol) ? function : NULL;
}

const struct bpf_line *bpf_function_line_at(const struct bpf_function *function, uint64_t address)
{
	const struct bpf_line *lines = function->program->lines.items;
	size_t count = vector_count_until(&function->program->lines, address);

	return count && lines[count - 1].address >= function->code.address ? &lines[count - 1]
									   : NULL;
}

void bpf_program_identify(const struct bpf_program *program, struct value *object)
{
	value_add_if(program->id, object, KEY(id), VALUE_INTEGER, program->id);
	value_add_text(object, KEY(name), program->name);
	value_add_text(object, KEY(tag), program->tag);
}

void bpf_programs_describe_briefly(const struct bpf_programs *programs, struct value *list)
{
	vector_for_each(program, &programs->all)
		bpf_program_identify(*program, value_add_object(list, NULL));
}

/* In the order of the kernel's enum bpf_prog_type. libbpf has the names only since 1.0. */
const char *bpf_program_type_name(uint32_t type)
{
	/* clang-format off */
	static const char *const names[] = {
		"unspec", "socket_filter", "kprobe", "sched_cls", "sched_act", "tracepoint", "xdp",
		"perf_event", "cgroup_skb", "cgroup_sock", "lwt_in", "lwt_out", "lwt_xmit",
		"sock_ops", "sk_skb", "cgroup_device", "sk_msg", "raw_tracepoint",
		"cgroup_sock_addr", "lwt_seg6local", "lirc_mode2", "sk_reuseport", "flow_dissector",
		"cgroup_sysctl", "raw_tracepoint_writable", "cgroup_sockopt", "tracing",
		"struct_ops", "ext", "lsm", "sk_lookup", "syscall", "netfilter",
	};
	/* clang-format on */

	return type < ARRAY_SIZE(names) ? names[type] : NULL;
}
