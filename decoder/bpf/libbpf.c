/*
 * libbpf trusts much of BTF, because the kernel has verified it. Bytes from a file have not been
 * verified, and libbpf's C writer would recurse without end, divide by a size of zero or, before
 * version 1.3, follow a dangling id. So every type is first walked here, along the paths that the
 * writer takes.
 */
#include "decoder/bpf/btf.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <inttypes.h>

#include "reader/base/arena.h"
#include "reader/cursor.h"

/* Older headers lack these kinds. A libbpf that does not know one rejects BTF that has it. */
enum {
	KIND_DECL_TAG = 17,
	KIND_TYPE_TAG = 18,
	KIND_ENUM64 = 19
};

/* libbpf 0.5, as in Ubuntu 22.04, does not define its version, and spells two calls otherwise. */
#ifndef LIBBPF_MAJOR_VERSION
#define btf__type_cnt(btf) (btf__get_nr_types(btf) + 1)
#define btf_dump__new(btf, print, context, options) \
	btf_dump__new(btf, NULL, &(struct btf_dump_opts){ .ctx = (context) }, print)
#endif

#define MAX_STRING_LENGTH (4 * KIB)
#define MAX_NAME_LENGTH 512 /* as in the kernel */
#define MAX_SCALAR_SIZE 16
#define MAX_NESTING 128

/* Types that share their parts can take exponential work to spell out. It is counted in steps. */
#define STEPS_FREE KIB
#define STEPS_PER_BYTE 64
#define NAME_BYTES_PER_STEP 16

struct type_table {
	struct btf *btf;
	uint32_t size;
	bool sound;
	struct btf_dump *writer; /* made on first use, and writing to `written` */
	struct text written;
	struct map prototypes;
	struct arena arena;
};

/* Whether the types and the strings lie within the bytes. In libbpf 0.5 these sums can wrap. */
static bool header_fits(const uint8_t *bytes, uint32_t size)
{
	struct cursor header = cursor_over(bytes, size, 0, false);

	header.big_endian = cursor_u16(&header) != BTF_MAGIC;
	cursor_skip(&header, sizeof(uint16_t)); /* the version and the flags */

	uint64_t start = cursor_u32(&header);
	uint64_t types = start + cursor_u32(&header);
	uint64_t types_end = types + cursor_u32(&header);
	uint64_t strings = start + cursor_u32(&header);
	uint64_t strings_end = strings + cursor_u32(&header);

	return cursor_ok(&header) && max_u64(types_end, strings_end) <= size;
}

struct type_table *type_table_create(const uint8_t *bytes, uint32_t size, struct error *error)
{
	libbpf_set_print(NULL);

	struct btf *btf = header_fits(bytes, size) ? btf__new(bytes, size) : NULL;

	if (!btf || libbpf_get_error(btf)) {
		error_set(error, NO_OFFSET,
			  "libbpf cannot parse it: it is damaged, or has a newer kind of type");
		return NULL;
	}

	struct type_table *table = alloc_one(struct type_table);

	table->btf = btf;
	table->size = size;
	return table;
}

void type_table_destroy(struct type_table *table)
{
	if (!table)
		return;
	btf_dump__free(table->writer);
	btf__free(table->btf);
	text_deinit(&table->written);
	map_deinit(&table->prototypes);
	arena_deinit(&table->arena);
	free(table);
}

uint32_t type_table_count(const struct type_table *table)
{
	return btf__type_cnt(table->btf) - 1;
}

const char *type_table_string(const struct type_table *table, uint32_t offset)
{
	const char *string = btf__str_by_offset(table->btf, offset);

	return string && strnlen(string, MAX_STRING_LENGTH) < MAX_STRING_LENGTH ? string : NULL;
}

const char *type_table_function_name(const struct type_table *table, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(table->btf, id);

	if (!type || !btf_is_func(type) || !type->name_off)
		return NULL;
	return type_table_string(table, type->name_off);
}

/* ---- Checking */

struct visit {
	bool begun;
	uint16_t height; /* 0 until the visit has ended */
	uint64_t steps;
};

struct checker {
	const struct btf *btf;
	struct visit (*visits)[2]; /* by id, and by whether a pointer led there */
	unsigned int depth;
	const char *flaw;
};

static bool reject(struct checker *checker, const char *flaw)
{
	checker->flaw = flaw;
	return false;
}

static bool check_name(struct checker *checker, struct visit *visit, uint32_t offset)
{
	const char *name = btf__str_by_offset(checker->btf, offset);

	if (!name || strnlen(name, MAX_NAME_LENGTH) == MAX_NAME_LENGTH)
		return reject(checker, "has a name outside the strings, or too long");
	visit->steps = add_saturating(visit->steps, 1 + strlen(name) / NAME_BYTES_PER_STEP);
	return true;
}

/* For an id that the writer does not follow, but uses as an index. */
static bool check_id(struct checker *checker, uint32_t id)
{
	return id < btf__type_cnt(checker->btf) ||
	       reject(checker, "refers to a type that is not there");
}

static const struct visit *visit_type(struct checker *checker, uint32_t id, bool pointed_to);

static bool check_part(struct checker *checker, struct visit *whole, uint32_t id, bool pointed_to)
{
	if (!check_id(checker, id))
		return false;

	const struct btf_type *type = btf__type_by_id(checker->btf, id);

	if (btf_is_func(type) || btf_is_var(type) || btf_is_datasec(type) ||
	    btf_kind(type) == KIND_DECL_TAG)
		return reject(checker, "uses a declaration as a type");

	const struct visit *part = visit_type(checker, id, pointed_to);

	if (!part)
		return false;
	/* Behind a pointer, a typedef is only named. */
	whole->steps = add_saturating(whole->steps, pointed_to && btf_is_typedef(type)
							    ? MAX_NAME_LENGTH / NAME_BYTES_PER_STEP
							    : part->steps);
	whole->height = (uint16_t)max_u64(whole->height, part->height);
	return true;
}

static bool check_members(struct checker *checker, struct visit *visit, const struct btf_type *type)
{
	uint64_t end = 0, gaps = 0; /* in bits; the writer fills gaps with a line for each word */

	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		uint64_t start = btf_member_bit_offset(type, i);

		if (!check_name(checker, visit, member->name_off) ||
		    !check_part(checker, visit, member->type, false))
			return false;

		int64_t size = btf__resolve_size(checker->btf, member->type);

		if (size < 0)
			return reject(checker, "has a member without a size");
		gaps += start - min_u64(start, end);
		end = start + (btf_member_bitfield_size(type, i) ?: (uint64_t)size * 8);
		if (end > (uint64_t)type->size * 8 + MAX_SCALAR_SIZE * UINT64_C(8))
			return reject(checker, "has a member beyond its end");
	}
	gaps += (uint64_t)type->size * 8 - min_u64((uint64_t)type->size * 8, end);
	visit->steps = add_saturating(visit->steps, gaps / 32);
	return type->size < INT32_MAX / 16 || reject(checker, "is too large");
}

static bool check_parameters(struct checker *checker, struct visit *visit,
			     const struct btf_type *type, bool pointed_to)
{
	for (uint32_t i = 0; i < btf_vlen(type); i++)
		if (!check_name(checker, visit, btf_params(type)[i].name_off) ||
		    !check_part(checker, visit, btf_params(type)[i].type, pointed_to))
			return false;
	return check_part(checker, visit, type->type, pointed_to);
}

/* An enumerator is a word for its name, and one or two for its value. */
static bool check_enumerators(struct checker *checker, struct visit *visit,
			      const struct btf_type *type)
{
	const uint32_t *words = (const uint32_t *)(type + 1);
	size_t stride = btf_kind(type) == KIND_ENUM64 ? 3 : 2;

	for (size_t i = 0; i < btf_vlen(type); i++)
		if (!check_name(checker, visit, words[i * stride]))
			return false;
	return true;
}

static bool check_scalar(struct checker *checker, const struct btf_type *type)
{
	return (type->size && type->size <= MAX_SCALAR_SIZE) ||
	       reject(checker, "has an impossible size");
}

static bool check_type(struct checker *checker, struct visit *visit, const struct btf_type *type,
		       bool pointed_to)
{
	if (!check_name(checker, visit, type->name_off))
		return false;
	switch (btf_kind(type)) {
	case BTF_KIND_INT:
	case BTF_KIND_FLOAT:
		return check_scalar(checker, type);
	case BTF_KIND_ENUM:
	case KIND_ENUM64:
		return check_enumerators(checker, visit, type) && check_scalar(checker, type);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return (pointed_to && type->name_off) || check_members(checker, visit, type);
	case BTF_KIND_FUNC_PROTO:
		return check_parameters(checker, visit, type, pointed_to);
	case BTF_KIND_ARRAY:
		return check_id(checker, btf_array(type)->index_type) &&
		       check_part(checker, visit, btf_array(type)->type, pointed_to);
	case KIND_DECL_TAG:
		return check_id(checker, type->type);
	case BTF_KIND_DATASEC:
		for (uint32_t i = 0; i < btf_vlen(type); i++)
			if (!check_id(checker, btf_var_secinfos(type)[i].type))
				return false;
		return true;
	case BTF_KIND_PTR:
		return check_part(checker, visit, type->type, true);
	case BTF_KIND_TYPEDEF:
	case BTF_KIND_CONST:
	case BTF_KIND_VOLATILE:
	case BTF_KIND_RESTRICT:
	case KIND_TYPE_TAG:
	case BTF_KIND_FUNC:
	case BTF_KIND_VAR:
		return check_part(checker, visit, type->type, pointed_to);
	default:
		return true;
	}
}

static const struct visit *visit_type(struct checker *checker, uint32_t id, bool pointed_to)
{
	struct visit *visit = &checker->visits[id][pointed_to];
	struct visit result = { .begun = true };

	if (visit->height)
		return visit;
	if (visit->begun || checker->depth >= MAX_NESTING) {
		reject(checker, visit->begun ? "contains itself" : "is nested too deeply");
		return NULL;
	}
	visit->begun = true;
	checker->depth++;
	if (!check_type(checker, &result, btf__type_by_id(checker->btf, id), pointed_to))
		return NULL;
	checker->depth--;
	if (++result.height > MAX_NESTING) {
		reject(checker, "is nested too deeply");
		return NULL;
	}
	*visit = result;
	return visit;
}

bool type_table_check(struct type_table *table, struct error *error)
{
	uint32_t count = btf__type_cnt(table->btf);
	AUTO_FREE void *visits = alloc_zeroed(count, sizeof(struct visit[2]));
	struct checker checker = { .btf = table->btf, .visits = visits };
	uint64_t steps = 0;

	for (uint32_t id = 1; id < count; id++) {
		const struct visit *visit = visit_type(&checker, id, false);

		if (!visit)
			return error_set(error, NO_OFFSET, "type %" PRIu32 ", or a part of it, %s",
					 id, checker.flaw);
		steps = add_saturating(steps, visit->steps);
	}
	if (steps > STEPS_FREE + (uint64_t)table->size * STEPS_PER_BYTE)
		return error_set(error, NO_OFFSET,
				 "its types would make C out of all proportion to its size");
	table->sound = true;
	return true;
}

/* ---- Writing C */

static PRINTF(2, 0) void write_to_text(void *text, const char *format, va_list arguments)
{
	text_vformat(text, format, arguments);
}

static struct btf_dump *writer_of(struct type_table *table)
{
	if (!table->writer)
		table->writer = alloc_checked(
			btf_dump__new(table->btf, write_to_text, &table->written, NULL));
	return table->writer;
}

/* Of a function or a variable. */
static bool write_declaration(struct type_table *table, const struct btf_type *type)
{
	struct btf_dump_emit_type_decl_opts options;

	/* libbpf wants even the padding zeroed. */
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.field_name = btf__str_by_offset(table->btf, type->name_off);
	return btf_dump__emit_type_decl(writer_of(table), type->type, &options) == 0;
}

const char *type_table_prototype(struct type_table *table, uint32_t id)
{
	char *prototype = map_get(&table->prototypes, id);

	if (prototype || !table->sound || !type_table_function_name(table, id))
		return prototype;
	text_clear(&table->written);
	if (!write_declaration(table, btf__type_by_id(table->btf, id)) ||
	    table->written.length >= MAX_STRING_LENGTH)
		return NULL;
	prototype = arena_string(&table->arena, text_string(&table->written));
	map_set(&table->prototypes, id, prototype);
	return prototype;
}

bool type_table_write_c(struct type_table *table, struct text *text, struct error *error)
{
	uint32_t count = btf__type_cnt(table->btf);

	if (!table->sound && !type_table_check(table, error))
		return false;
	text_clear(&table->written);
	for (uint32_t id = 1; id < count; id++)
		if (btf_dump__dump_type(writer_of(table), id))
			return error_set(error, NO_OFFSET,
					 "libbpf cannot write type %" PRIu32 ": %s", id,
					 strerror(errno));
	for (uint32_t id = 1; id < count; id++) {
		const struct btf_type *type = btf__type_by_id(table->btf, id);

		if ((btf_is_var(type) || btf_is_func(type)) && write_declaration(table, type))
			text_append(&table->written, ";\n\n");
	}
	text_append(text, text_string(&table->written));
	return true;
}
