#include "report/symbols/kallsyms.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>

#include "reader/base/search.h"

#define MAX_LINE KIB /* the kernel allows names of 512 bytes */
#define MAX_SYMBOLS (4 * MIB)
#define MAX_KERNEL_SIZE (512 * MIB)
#define MAX_FUNCTION_SIZE (128 * KIB) /* the table has no sizes, and leaves gaps */

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	vector_deinit(&kallsyms->symbols);
	arena_deinit(&kallsyms->arena);
}

/* ADDRESS TYPE NAME [MODULE] */
static bool add_line(struct kallsyms *kallsyms, char *line, struct kernel_anchor anchor)
{
	const char *end = line + strcspn(line, "\r");

	/* Where lines end in a bare CR, all but the first would be lost. */
	if (end[strspn(end, SPACES)])
		return false;

	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	const char *type = rest != line && *rest == ' ' ? strtok_r(rest, SPACES, &rest) : NULL;
	const char *name = type ? strtok_r(NULL, SPACES, &rest) : NULL;
	const char *module = name ? strtok_r(NULL, SPACES "[]", &rest) : NULL;

	if (!name || type[1])
		return false;
	if (!address || name[0] == '$')
		return true;
	if (!module && string_equals(name, anchor.symbol)) {
		kallsyms->shift = address - anchor.address;
		kallsyms->has_anchor = true;
	}
	if (!module && string_equals(name, "_etext"))
		kallsyms->etext = address;
	if (!module && string_equals(name, "_edata"))
		kallsyms->edata = address;

	struct kernel_symbol *symbol = vector_push(&kallsyms->symbols);

	symbol->address = address;
	if (strchr("tTwW", type[0])) {
		symbol->name = arena_string(&kallsyms->arena, name);
		symbol->module =
			module ? arena_intern(&kallsyms->arena, module, strlen(module)) : NULL;
		symbol->rank = kallsyms->symbols.count; /* of aliases, perf shows the last */
	}
	return true;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left;
	const struct kernel_symbol *b = right;

	return compare_u64(a->address, b->address)
		       ?: compare_u64(a->rank, b->rank) ?: strcmp(b->name ?: "", a->name ?: "");
}

static bool read_lines(struct kallsyms *kallsyms, FILE *file, struct kernel_anchor anchor,
		       struct error *error)
{
	char line[MAX_LINE];

	for (uint64_t offset = 0, count = 0; fgets(line, sizeof(line), file); count++) {
		size_t length = strlen(line);

		if (count == MAX_SYMBOLS)
			return error_set(error, offset, "too many symbols");
		/* nm leaves out the address of an undefined symbol. */
		if (!(length && strchr(SPACES, line[0])) && !add_line(kallsyms, line, anchor))
			return error_set(error, offset, "not a line of /proc/kallsyms");
		offset += length;
	}
	if (ferror(file))
		return error_set(error, NO_OFFSET, "%s", strerror(errno));
	if (!kallsyms->symbols.count)
		return error_set(error, NO_OFFSET,
				 "it has no addresses; copy /proc/kallsyms as root, "
				 "with kernel.kptr_restrict below 2");
	return true;
}

bool kallsyms_load(struct kallsyms *kallsyms, const char *path, struct kernel_anchor anchor,
		   struct error *error)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return error_set(error, NO_OFFSET, "%s", strerror(errno));

	bool whole = read_lines(kallsyms, file, anchor, error);

	fclose(file);
	if (!whole)
		kallsyms->symbols.count = 0;
	vector_sort(&kallsyms->symbols, compare_symbols);
	return whole;
}

static uint64_t note_size(struct cursor *notes)
{
	return ((uint64_t)cursor_u32(notes) + 3) & ~(uint64_t)3;
}

static struct build_id running_build_id(void)
{
	uint8_t bytes[4 * KIB];
	FILE *file = fopen("/sys/kernel/notes", "re");
	struct cursor notes = cursor_over(bytes, file ? fread(bytes, 1, sizeof(bytes), file) : 0, 0,
					  BYTE_ORDER == BIG_ENDIAN);
	struct build_id id = { 0 };

	while (notes.left && !id.size) {
		uint64_t name_size = note_size(&notes);
		uint64_t size = note_size(&notes);
		uint32_t type = cursor_u32(&notes);
		struct slice name = cursor_chars(&notes, name_size);
		struct cursor contents = cursor_take(&notes, size);

		if (type == NT_GNU_BUILD_ID && name.length == strlen(ELF_NOTE_GNU) &&
		    memcmp(name.chars, ELF_NOTE_GNU, name.length) == 0) {
			id.size = (uint8_t)min_u64(contents.left, BUILD_ID_MAX_SIZE);
			cursor_copy(&contents, id.bytes, id.size);
		}
	}
	if (file)
		fclose(file);
	return id;
}

bool kallsyms_load_running(struct kallsyms *kallsyms, const struct build_id *build,
			   struct kernel_anchor anchor)
{
	struct build_id running = running_build_id();
	struct error ignored;

	return running.size && build_id_equals(&running, build) &&
	       kallsyms_load(kallsyms, "/proc/kallsyms", anchor, &ignored);
}

bool kallsyms_is_of_other_running_kernel(const char *path, const struct build_id *build)
{
	AUTO_FREE char *real = realpath(path, NULL);
	struct build_id running = running_build_id();

	return string_equals(real, "/proc/kallsyms") && running.size && build->size &&
	       !build_id_equals(&running, build);
}

/*
 * perf ends the kernel's mapping at _etext, or in later versions at _edata. Where it knows neither,
 * the mapping reaches to the first module or to the end of memory, and this returns 0.
 */
static uint64_t recorded_end(const struct sideband *sideband)
{
	uint64_t end = 0;

	code_mappings_for_each(mapping, sideband)
		if (mapping->segment->dso->kind == DSO_KERNEL &&
		    mapping->segment->size < MAX_KERNEL_SIZE)
			end = mapping->start + mapping->segment->size;
	code_mappings_for_each(mapping, sideband)
		if (mapping->segment->dso->kind == DSO_MODULE && mapping->start == end)
			return 0;
	return end;
}

enum kallsyms_fit kallsyms_fit(const struct kallsyms *kallsyms, const struct sideband *sideband)
{
	uint64_t end = recorded_end(sideband);

	if (!sideband->anchor.symbol || !kallsyms->etext)
		return KALLSYMS_UNCHECKED;
	if (!kallsyms->has_anchor)
		return KALLSYMS_OF_OTHER_KERNEL;
	if (!end)
		return KALLSYMS_UNCHECKED;
	end += kallsyms->shift;
	return end == kallsyms->etext || end == kallsyms->edata ? KALLSYMS_FITS
								: KALLSYMS_OF_OTHER_KERNEL;
}

/* The DSO is called /lib/modules/.../snd-hda.ko.xz or [snd_hda], and the module snd_hda. */
static bool names_module(const char *dso, const char *module)
{
	const char *name = path_basename(dso) + (dso[0] == '[' && !strchr(dso, '/'));

	for (; *module; module++, name++)
		if (*module != (*name == '-' ? '_' : *name))
			return false;
	return *name == '.' || *name == ']' || !*name;
}

const struct kernel_symbol *kallsyms_symbol(const struct kallsyms *kallsyms,
					    struct dso_offset location)
{
	uint64_t address = location.offset + kallsyms->shift;
	size_t count = vector_count_until(&kallsyms->symbols, address);

	if (!count || (kallsyms->shift && location.dso->kind != DSO_KERNEL))
		return NULL;

	const struct kernel_symbol *symbol = &kallsyms->symbols.items[count - 1];

	if (address - symbol->address >= MAX_FUNCTION_SIZE || (kallsyms->shift && symbol->module))
		return NULL;
	if (location.dso->kind == DSO_MODULE &&
	    (!symbol->module || !names_module(location.dso->name, symbol->module)))
		return NULL;
	return symbol->name ? symbol : NULL;
}
