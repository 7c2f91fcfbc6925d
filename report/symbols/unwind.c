/*
 * The formats are those of the Linux Standard Base ("Exception Frames") and of the Itanium C++ ABI.
 * libdw splits .eh_frame into entries, but leaves their encoded pointers to its caller and does not
 * read call-site tables at all.
 */
#include "report/symbols/unwind.h"

#include "reader/base/search.h"
#include "reader/base/sort.h"

/* How a pointer is encoded (DW_EH_PE_*). The low four bits give the format. */
enum {
	POINTER_NATIVE = 0x00,
	POINTER_ULEB128 = 0x01,
	POINTER_U16 = 0x02,
	POINTER_U32 = 0x03,
	POINTER_U64 = 0x04,
	POINTER_S16 = 0x0a,
	POINTER_S32 = 0x0b,
	POINTER_S64 = 0x0c,
	POINTER_FORMAT = 0x0f,
	POINTER_PC_RELATIVE = 0x10,
	POINTER_OMITTED = 0xff,
};

/* The call frame instructions (DW_CFA_*) that describe a frame which has been set up. */
enum {
	CFA_DEF_CFA = 0x0c,
	CFA_DEF_CFA_EXPRESSION = 0x0f, /* those for the register and the offset lie between */
	CFA_OFFSET = 0x80,
	CFA_HIGH_BITS = 0xc0,
};

/* What an FDE needs from its common information entry. */
struct cie {
	bool is_readable;
	bool has_augmentation;
	bool is_signal_return;
	uint8_t range_encoding;
	uint8_t lsda_encoding;
};

static uint64_t read_number(const struct elf_file *file, struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & POINTER_FORMAT) {
	case POINTER_NATIVE:
		return file->is_32_bit ? cursor_u32(cursor) : cursor_u64(cursor);
	case POINTER_ULEB128:
		return cursor_uleb128(cursor);
	case POINTER_U16:
		return cursor_u16(cursor);
	case POINTER_S16:
		return (uint64_t)(int16_t)cursor_u16(cursor);
	case POINTER_U32:
		return cursor_u32(cursor);
	case POINTER_S32:
		return (uint64_t)cursor_s32(cursor);
	case POINTER_U64:
	case POINTER_S64:
		return cursor_u64(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

/* 0 is the null pointer in every encoding. */
static uint64_t read_pointer(const struct elf_file *file, struct cursor *cursor, uint8_t encoding)
{
	uint64_t place = cursor->offset;
	uint64_t value = encoding == POINTER_OMITTED ? 0 : read_number(file, cursor, encoding);

	return value && encoding & POINTER_PC_RELATIVE ? place + value : value;
}

/* The rest of a section, from a link address on. */
static struct cursor section_from(struct cursor section, uint64_t address)
{
	cursor_skip(&section, address - section.offset);
	return section;
}

static struct cursor take_entry(struct cursor *section)
{
	uint32_t size = cursor_u32(section);

	return cursor_take(section, size);
}

static struct cie read_cie(const struct elf_file *file, struct cursor section)
{
	struct cie cie = { .lsda_encoding = POINTER_OMITTED };
	struct cursor entry = take_entry(&section);
	uint32_t id = cursor_u32(&entry);
	uint8_t version = cursor_u8(&entry);
	struct slice letters = cursor_c_string(&entry);

	cursor_uleb128(&entry); /* the alignment of code, and of data */
	cursor_uleb128(&entry);
	if (version == 1) /* the register that holds the return address */
		cursor_u8(&entry);
	else
		cursor_uleb128(&entry);
	for (size_t i = 0; i < letters.length; i++) {
		if (letters.chars[i] == 'z') {
			cie.has_augmentation = true;
			cursor_uleb128(&entry);
		} else if (letters.chars[i] == 'R') {
			cie.range_encoding = cursor_u8(&entry);
		} else if (letters.chars[i] == 'L') {
			cie.lsda_encoding = cursor_u8(&entry);
		} else if (letters.chars[i] == 'S') {
			cie.is_signal_return = true;
		} else if (letters.chars[i] == 'P') {
			uint8_t encoding = cursor_u8(&entry);

			read_pointer(file, &entry, encoding); /* the personality routine */
		}
	}
	cie.is_readable = !id && cursor_ok(&entry);
	return cie;
}

static bool describes_a_frame(uint8_t instruction)
{
	return (instruction >= CFA_DEF_CFA && instruction <= CFA_DEF_CFA_EXPRESSION) ||
	       (instruction & CFA_HIGH_BITS) == CFA_OFFSET;
}

static void add_fde(const struct elf_file *file, struct cie cie, struct cursor entry,
		    unwind_ranges *ranges)
{
	struct unwind_range range = { .start = read_pointer(file, &entry, cie.range_encoding) };

	range.end = add_saturating(range.start, read_number(file, &entry, cie.range_encoding));
	if (cie.has_augmentation) {
		uint64_t size = cursor_uleb128(&entry);
		struct cursor augmentation = cursor_take(&entry, size);

		range.lsda = read_pointer(file, &augmentation, cie.lsda_encoding);
	}
	if (!cursor_ok(&entry) || range.start == range.end)
		return;
	range.is_signal_return = cie.is_signal_return;
	range.is_fragment = describes_a_frame(cursor_u8(&entry));
	*vector_push(ranges) = range;
}

static int by_start(const void *left, const void *right)
{
	const struct unwind_range *a = left;
	const struct unwind_range *b = right;

	return compare_u64(a->start, b->start) ?: compare_u64(a->end, b->end);
}

void unwind_ranges_read(const struct elf_file *file, unwind_ranges *ranges)
{
	struct cursor section = elf_file_section(file, ".eh_frame").bytes;

	for (struct cursor rest = section; rest.left;) {
		struct cursor entry = take_entry(&rest);
		uint64_t place = entry.offset;
		uint32_t distance_to_cie = cursor_u32(&entry); /* 0 in a CIE itself */

		if (!distance_to_cie)
			continue;

		struct cie cie = read_cie(file, section_from(section, place - distance_to_cie));

		if (cie.is_readable)
			add_fde(file, cie, entry, ranges);
	}
	vector_sort_by_key(ranges, start, by_start);
}

const struct unwind_range *unwind_range_at(const unwind_ranges *ranges, uint64_t address)
{
	size_t begun = vector_count_until(ranges, address);

	return begun && address < ranges->items[begun - 1].end ? &ranges->items[begun - 1] : NULL;
}

uint64_t unwind_landing_pad(const struct elf_file *file, const struct unwind_range *range,
			    uint64_t address)
{
	if (!range->lsda)
		return 0;

	struct cursor lsda =
		section_from(elf_file_section(file, ".gcc_except_table").bytes, range->lsda);
	uint8_t encoding = cursor_u8(&lsda);
	uint64_t first_pad = read_pointer(file, &lsda, encoding) ?: range->start;

	if (cursor_u8(&lsda) != POINTER_OMITTED)
		cursor_uleb128(&lsda); /* where the types that are caught are listed */
	encoding = cursor_u8(&lsda);

	uint64_t size = cursor_uleb128(&lsda);

	for (struct cursor sites = cursor_take(&lsda, size); sites.left;) {
		uint64_t start = range->start + read_number(file, &sites, encoding);
		uint64_t length = read_number(file, &sites, encoding);
		uint64_t pad = read_number(file, &sites, encoding);

		cursor_uleb128(&sites); /* the action */
		if (cursor_ok(&sites) && address - start < length)
			return pad ? first_pad + pad : 0;
	}
	return 0;
}
