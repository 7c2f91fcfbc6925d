#include "report/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <gelf.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reader/base/sort.h"
#include "reader/base/text.h"
#include "reader/features.h"
#include "reader/span.h"
#include "report/symbols/sysroot.h"

static void read_build_id(struct elf_file *file)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(file->library, &bytes);

	if (size <= 0)
		return;
	/* perf keeps only the first bytes of a longer build-id. */
	file->build_id.size = (uint8_t)min_u64((uint64_t)size, BUILD_ID_MAX_SIZE);
	memcpy(file->build_id.bytes, bytes, file->build_id.size);
}

static Elf_Scn *next_section(const struct elf_file *file, Elf_Scn *section, uint32_t type,
			     GElf_Shdr *header)
{
	while ((section = elf_nextscn(file->library, section)))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

static void read_segments(struct elf_file *file)
{
	GElf_Phdr header;

	for (int i = 0; i < PN_XNUM && gelf_getphdr(file->library, i, &header); i++) {
		if (header.p_type == PT_LOAD)
			*vector_push(&file->segments) = (struct elf_segment){
				.address = header.p_vaddr,
				.offset = header.p_offset,
				.size = header.p_filesz,
				.executable = header.p_flags & PF_X,
			};
	}
}

/* A position-independent program has a library's type, and a flag to tell them apart. */
static bool is_flagged_as_program(const struct elf_file *file)
{
	GElf_Shdr header;
	GElf_Dyn entry;
	Elf_Scn *section = next_section(file, NULL, SHT_DYNAMIC, &header);
	Elf_Data *entries = section ? elf_getdata(section, NULL) : NULL;

	for (int i = 0; entries && i < INT_MAX && gelf_getdyn(entries, i, &entry); i++)
		if (entry.d_tag == DT_FLAGS_1)
			return entry.d_un.d_val & DF_1_PIE;
	return false;
}

struct elf_file *elf_file_open(const char *path, struct error *error)
{
	int descriptor = open_regular_file(path, error);
	struct stat status;
	GElf_Ehdr header;

	if (descriptor < 0)
		return NULL;

	struct elf_file *file = alloc_one(struct elf_file);

	file->descriptor = descriptor;
	elf_version(EV_CURRENT);
	/* Read rather than mapped, so that a file that shrinks raises no SIGBUS. */
	file->library = elf_begin(descriptor, ELF_C_READ, NULL);
	if (fstat(descriptor, &status) != 0 || !gelf_getehdr(file->library, &header)) {
		error_set(error, NO_OFFSET, "not an ELF file");
		elf_file_close(file);
		return NULL;
	}
	file->size = (uint64_t)status.st_size;
	file->entry = header.e_entry;
	file->machine = header.e_machine;
	file->is_32_bit = header.e_ident[EI_CLASS] == ELFCLASS32;
	file->is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
	file->program = header.e_type == ET_EXEC || is_flagged_as_program(file);
	read_build_id(file);
	read_segments(file);
	return file;
}

struct elf_file *elf_file_open_in(const char *sysroot, const char *path, struct error *error)
{
	AUTO_FREE char *outside = sysroot_locate(sysroot, path);

	if (outside)
		return elf_file_open(outside, error);
	error_set(error, NO_OFFSET, "%s", strerror(errno));
	return NULL;
}

struct elf_file *elf_file_from_memory(void *bytes, size_t size)
{
	struct elf_file *file = alloc_one(struct elf_file);

	*file = (struct elf_file){
		.descriptor = -1, .size = size, .image = bytes, .library = elf_memory(bytes, size)
	};
	if (elf_kind(file->library) == ELF_K_ELF)
		return file;
	elf_file_close(file);
	return NULL;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->library);
	if (file->descriptor >= 0)
		close(file->descriptor);
	free(file->image);
	vector_deinit(&file->segments);
	vector_deinit(&file->symbols);
	free(file);
}

const char *elf_file_debug_link(struct elf_file *file, uint32_t *checksum)
{
	return dwelf_elf_gnu_debuglink(file->library, checksum);
}

bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	vector_for_each(segment, &file->segments) {
		if (address >= segment->address && address - segment->address < segment->size) {
			*offset = address - segment->address + segment->offset;
			return true;
		}
	}
	return false;
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	vector_for_each(segment, &file->segments) {
		if (offset >= segment->offset && offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

size_t elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size)
{
	vector_for_each(segment, &file->segments) {
		struct span span = { segment->size, .fd = file->descriptor,
				     .position = segment->offset };

		if (address - segment->address < segment->size)
			return span_read(&span, address - segment->address, bytes, size);
	}
	return 0;
}

bool elf_file_runs_on(const struct elf_file *file, const char *arch)
{
	if (!arch)
		return true;
	if (string_starts_with(arch, "x86") || string_ends_with(arch, "86"))
		return file->machine == EM_X86_64 || file->machine == EM_386;
	if (arch_is_arm(arch))
		return file->machine == EM_AARCH64 || file->machine == EM_ARM;
	return true;
}

static void add_symbol(elf_symbols *symbols, const GElf_Sym *symbol, const char *name, bool thumb)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	unsigned binding = GELF_ST_BIND(symbol->st_info);
	bool function = type == STT_FUNC || type == STT_GNU_IFUNC;

	if (!name || !name[0] || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return;
	/*
	 * Labels are kept, except those such as `$x` that only mark where code and data alternate.
	 */
	if (!function && type != STT_OBJECT && (type != STT_NOTYPE || name[0] == '$'))
		return;
	*vector_push(symbols) = (struct elf_symbol){
		.name = name,
		.address = function && thumb ? symbol->st_value & ~BIT(0) : symbol->st_value,
		.size = symbol->st_size,
		.function = function,
		.ifunc = type == STT_GNU_IFUNC,
		.global = binding == STB_GLOBAL,
		.weak = binding == STB_WEAK,
	};
}

static void read_symbol_table(const struct elf_file *file, uint32_t type, elf_symbols *symbols)
{
	GElf_Ehdr file_header;
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Scn *section = next_section(file, NULL, type, &header);
	Elf_Data *table = section ? elf_getdata(section, NULL) : NULL;
	bool thumb = gelf_getehdr(file->library, &file_header) && file_header.e_machine == EM_ARM;

	for (int i = 0; table && i < INT_MAX && gelf_getsym(table, i, &symbol); i++)
		add_symbol(symbols, &symbol,
			   elf_strptr(file->library, header.sh_link, symbol.st_name), thumb);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct elf_symbol *a = left, *b = right;

	return compare_u64(a->address, b->address) ?: strcmp(a->name, b->name);
}

uint64_t elf_symbol_rank(const struct elf_symbol *symbol)
{
	uint64_t underscores = min_u64(strspn(symbol->name, "_"), UINT8_MAX);
	uint64_t key = (uint64_t)(symbol->size != 0) << 3 | (uint64_t)symbol->function << 2 |
		       (uint64_t)!symbol->weak << 1 | symbol->global;

	return key << 40 | (UINT8_MAX - underscores) << 32 | (uint32_t)strlen(symbol->name);
}

void elf_symbols_sort(elf_symbols *symbols)
{
	vector_sort_by_key(symbols, address, compare_symbols);
}

void elf_file_add_dynamic_symbols(const struct elf_file *file, elf_symbols *symbols)
{
	read_symbol_table(file, SHT_DYNSYM, symbols);
}

static Elf_Scn *named_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(file->library, &names) != 0)
		return NULL;
	while ((section = elf_nextscn(file->library, section)))
		if (gelf_getshdr(section, header) &&
		    string_equals(elf_strptr(file->library, names, header->sh_name), name))
			break;
	return section;
}

struct elf_section elf_file_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = named_section(file, name, &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!data || !data->d_buf)
		return (struct elf_section){ 0 };
	return (struct elf_section){ cursor_over(data->d_buf, data->d_size, header.sh_addr, false),
				     header.sh_addralign };
}

static void set_section_type(Elf_Scn *section, uint32_t type)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return;
	header.sh_type = type;
	gelf_update_shdr(section, &header);
}

void elf_file_hide_sections(struct elf_file *file, section_filter *accepts)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(file->library, &names) != 0)
		return;
	for (Elf_Scn *each = NULL; (each = next_section(file, each, SHT_PROGBITS, &header));) {
		if (accepts(elf_strptr(file->library, names, header.sh_name) ?: "")) {
			set_section_type(each, SHT_NOBITS);
			*vector_push(&file->hidden) = elf_ndxscn(each);
		}
	}
}

void elf_file_show_sections(struct elf_file *file)
{
	vector_for_each(index, &file->hidden)
		set_section_type(elf_getscn(file->library, *index), SHT_PROGBITS);
	vector_deinit(&file->hidden);
}

static bool is_ifunc_relocation(const struct elf_file *file, uint64_t info)
{
	uint64_t type = GELF_R_TYPE(info);

	return (file->machine == EM_X86_64 && type == R_X86_64_IRELATIVE) ||
	       (file->machine == EM_386 && type == R_386_IRELATIVE) ||
	       (file->machine == EM_AARCH64 && type == R_AARCH64_IRELATIVE) ||
	       (file->machine == EM_ARM && type == R_ARM_IRELATIVE);
}

/*
 * Returns false after the last relocation. In the 32-bit files that we know, a relocation with no
 * addend field has the addend in its slot.
 */
static bool read_relocation(const struct elf_file *file, Elf_Data *table, int i, GElf_Rela *result)
{
	GElf_Rel plain;
	uint32_t addend = 0;

	if (gelf_getrela(table, i, result))
		return true;
	if (!gelf_getrel(table, i, &plain))
		return false;
	if (is_ifunc_relocation(file, plain.r_info))
		elf_file_read(file, plain.r_offset, &addend, sizeof(addend));
	*result = (GElf_Rela){ plain.r_offset, plain.r_info, le32toh(addend) };
	return true;
}

static void read_slots(const struct elf_file *file, Elf_Scn *section, uint32_t link,
		       elf_slots *slots)
{
	Elf_Data *table = elf_getdata(section, NULL);
	Elf_Scn *linked = elf_getscn(file->library, link);
	GElf_Shdr header;
	Elf_Data *symbols = gelf_getshdr(linked, &header) ? elf_getdata(linked, NULL) : NULL;
	GElf_Rela entry;
	GElf_Sym symbol;

	for (int i = 0; table && i < INT_MAX && read_relocation(file, table, i, &entry); i++) {
		int index = (int)GELF_R_SYM(entry.r_info);

		if (is_ifunc_relocation(file, entry.r_info))
			*vector_push(slots) =
				(struct elf_slot){ entry.r_offset,
						   .resolver = (uint64_t)entry.r_addend };
		else if (index && symbols && gelf_getsym(symbols, index, &symbol))
			*vector_push(slots) = (struct elf_slot){
				entry.r_offset,
				.symbol = elf_strptr(file->library, header.sh_link, symbol.st_name)
			};
	}
}

static int compare_slots(const void *left, const void *right)
{
	const struct elf_slot *a = left, *b = right;

	return compare_u64(a->address, b->address);
}

void elf_file_read_slots(const struct elf_file *file, elf_slots *slots)
{
	static const char *const names[] = { ".rela.plt", ".rela.dyn", ".rel.plt", ".rel.dyn" };
	GElf_Shdr header;

	array_for_each(name, names) {
		Elf_Scn *section = named_section(file, *name, &header);

		if (section)
			read_slots(file, section, header.sh_link, slots);
	}
	vector_sort(slots, compare_slots);
}

void elf_file_load_symbols(struct elf_file *file)
{
	if (file->symbols_loaded)
		return;
	file->symbols_loaded = true;
	read_symbol_table(file, SHT_SYMTAB, &file->symbols);
	file->stripped = file->symbols.count == 0;
	if (file->stripped)
		elf_file_add_dynamic_symbols(file, &file->symbols);
	elf_symbols_sort(&file->symbols);
}

elf_symbols elf_file_take_symbols(struct elf_file *file)
{
	elf_file_load_symbols(file);

	elf_symbols symbols = file->symbols;

	file->symbols = (elf_symbols){ 0 };
	file->symbols_loaded = false;
	return symbols;
}
