#include "reader/embedded_symbols.h"

#include "reader/base/schema.h"
#include "reader/base/text.h"
#include "reader/limits.h"

enum simpleperf_type {
	SIMPLEPERF_KERNEL,
	SIMPLEPERF_MODULE,
	SIMPLEPERF_ELF,
	SIMPLEPERF_DEX,
	SIMPLEPERF_SYMBOL_MAP,
};

/* hiperf's kernel symbols have no size, but it saves the one before each sampled address. */
#define UNSIZED_REACH (128 * KIB)

#define HIPERF_KERNEL 0
#define HIPERF_ELF 3

static enum embedded_kind simpleperf_kind(uint64_t type, bool has_offset)
{
	switch (type) {
	case SIMPLEPERF_KERNEL:
	case SIMPLEPERF_SYMBOL_MAP:
		return EMBEDDED_ABSOLUTE;
	case SIMPLEPERF_MODULE:
		return has_offset ? EMBEDDED_MODULE : EMBEDDED_UNKNOWN;
	case SIMPLEPERF_ELF:
		return has_offset ? EMBEDDED_FILE : EMBEDDED_OLD_FILE;
	case SIMPLEPERF_DEX:
		return EMBEDDED_FILE;
	default:
		return EMBEDDED_UNKNOWN;
	}
}

/* ---- simpleperf's FILE2: for each file, a FileFeature message of its record_file.proto */

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
};

enum file_field {
	FILE_PATH = 1,
	FILE_TYPE,
	FILE_MIN_VADDR,
	FILE_SYMBOL,
	FILE_DEX,
	FILE_ELF,
	FILE_MODULE,
};

enum symbol_field {
	SYMBOL_VADDR = 1,
	SYMBOL_LEN,
	SYMBOL_NAME,
};

struct proto_field {
	uint64_t id;
	uint64_t number;
	struct cursor bytes;
};

static uint64_t take_varint(struct cursor *bytes)
{
	uint64_t number = 0;
	uint8_t byte = 0x80;

	for (unsigned int shift = 0; shift < 64 && byte & 0x80; shift += 7) {
		byte = cursor_u8(bytes);
		number |= (uint64_t)(byte & 0x7f) << shift;
	}
	return number;
}

/* simpleperf's messages use no other wire types. */
static bool take_field(struct cursor *message, struct proto_field *field)
{
	uint64_t tag = take_varint(message);

	*field = (struct proto_field){ .id = tag >> 3, .number = take_varint(message) };
	if ((tag & 7) == WIRE_BYTES)
		field->bytes = cursor_take(message, field->number);
	else if ((tag & 7) != WIRE_VARINT)
		cursor_fail(message);
	return cursor_ok(message);
}

static void read_message(struct cursor *section, struct embedded_file *file)
{
	struct cursor message = cursor_take(section, cursor_u32(section));
	struct proto_field field, inner;
	uint64_t type = 0;

	file->symbols = message;
	while (take_field(&message, &field)) {
		if (field.id == FILE_PATH)
			file->path = cursor_chars(&field.bytes, field.bytes.left);
		else if (field.id == FILE_TYPE)
			type = field.number;
		else if (field.id == FILE_MIN_VADDR)
			file->address = field.number;
		else if ((field.id == FILE_ELF || field.id == FILE_MODULE) &&
			 take_field(&field.bytes, &inner))
			file->offset = inner.number;
	}
	file->kind = simpleperf_kind(type, true);
}

static bool next_in_message(struct cursor *message, struct embedded_symbol *symbol)
{
	struct proto_field field, inner;

	do {
		if (!take_field(message, &field))
			return false;
	} while (field.id != FILE_SYMBOL);
	while (take_field(&field.bytes, &inner)) {
		if (inner.id == SYMBOL_VADDR)
			symbol->address = inner.number;
		else if (inner.id == SYMBOL_LEN)
			symbol->size = inner.number;
		else if (inner.id == SYMBOL_NAME)
			symbol->name = cursor_chars(&inner.bytes, inner.bytes.left);
	}
	return true;
}

/* ---- simpleperf's older FILE, and hiperf's: plain tables */

bool embedded_file_next(struct embedded_file *file, struct embedded_symbol *symbol)
{
	struct cursor *table = &file->symbols;

	*symbol = (struct embedded_symbol){ .name = { "", 0 } };
	if (file->feature == FEATURE_SIMPLEPERF_FILE2)
		return next_in_message(table, symbol);
	symbol->address = cursor_u64(table) & ~(uint64_t)file->thumb;
	symbol->size = cursor_u32(table) ?: file->kind == EMBEDDED_ABSOLUTE ? UNSIZED_REACH : 0;
	symbol->name = file->feature == FEATURE_SIMPLEPERF_FILE ? cursor_c_string(table)
								: cursor_string(table);
	return cursor_ok(table);
}

/* A count of symbols, and then that many. */
static void take_table(struct cursor *bytes, struct embedded_file *file)
{
	uint32_t count = cursor_u32(bytes);
	struct embedded_symbol symbol;

	file->symbols = *bytes;
	while (count && embedded_file_next(file, &symbol))
		count--;
	file->symbols = cursor_take(bytes, bytes->left - file->symbols.left);
}

static void read_simpleperf_entry(struct cursor *section, struct embedded_file *file)
{
	struct cursor entry = cursor_take(section, cursor_u32(section));

	file->path = cursor_c_string(&entry);

	uint32_t type = cursor_u32(&entry);

	file->address = cursor_u64(&entry);
	take_table(&entry, file);
	file->offset = type == SIMPLEPERF_DEX ? 0 : cursor_u64(&entry);
	file->kind = simpleperf_kind(type, cursor_ok(&entry));
}

static void read_hiperf_entry(struct cursor *section, struct embedded_file *file)
{
	file->path = cursor_string(section);

	uint32_t type = cursor_u32(section);

	file->address = cursor_u64(section);
	file->offset = cursor_u64(section);
	cursor_string(section); /* the build-id */
	take_table(section, file);
	if (type == HIPERF_KERNEL || type == HIPERF_ELF)
		file->kind = type == HIPERF_ELF ? EMBEDDED_FILE : EMBEDDED_ABSOLUTE;
}

void embedded_files_read(const struct features *features, embedded_file_list *files)
{
	static const struct {
		enum feature_id feature;
		size_t header_size;
		void (*read)(struct cursor *section, struct embedded_file *file);
	} layouts[] = {
		{ FEATURE_SIMPLEPERF_FILE, 0, read_simpleperf_entry },
		{ FEATURE_SIMPLEPERF_FILE2, 0, read_message },
		{ FEATURE_HIPERF_FILES_SYMBOL, sizeof(uint32_t), read_hiperf_entry },
	};
	bool thumb = arch_is_arm(features_text(features, FEATURE_ARCH, KEY(arch)));

	array_for_each(layout, layouts) {
		struct cursor section = features->by_id[layout->feature].bytes;

		cursor_skip(&section, layout->header_size);
		while (section.left && files->count < MAX_EMBEDDED_FILES) {
			struct embedded_file file = { .feature = layout->feature, .thumb = thumb };

			layout->read(&section, &file);
			if (file.path.length && file.kind != EMBEDDED_UNKNOWN)
				*vector_push(files) = file;
		}
	}
}
