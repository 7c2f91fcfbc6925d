#include "report/symbols/finder.h"

#include <unistd.h>
#include <zlib.h>

#include "report/symbols/sysroot.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct recorded {
	struct known_build_id first; /* a copy, since the recording may be rewound */
	bool several;
};

static void index_build_id(struct finder *finder, const struct known_build_id *known)
{
	struct recorded *recorded = map_get(&finder->recorded, hash_string(known->path));

	if (!recorded) {
		recorded = arena_one(&finder->arena, struct recorded);
		recorded->first = *known;
		recorded->first.path = arena_string(&finder->arena, known->path);
		map_set(&finder->recorded, hash_string(known->path), recorded);
	}
	recorded->several |= !build_id_equals(&recorded->first.id, &known->id);
}

void finder_init(struct finder *finder, const struct features *features, const char *sysroot,
		 const char *cache)
{
	static const struct build_id none;
	const char *home = getenv("HOME");

	*finder =
		(struct finder){ .sysroot = sysroot, .cache = cache ?: getenv("PERF_BUILDID_DIR") };
	if (!finder->cache && home)
		finder->cache = arena_format(&finder->arena, "%s/.debug", home);
	vector_for_each(known, &features->build_ids)
		if (!known->guest && !build_id_equals(&known->id, &none))
			index_build_id(finder, known);
}

void finder_deinit(struct finder *finder)
{
	map_deinit(&finder->recorded);
	file_evidence_deinit(&finder->evidence);
	arena_deinit(&finder->arena);
}

struct search finder_begin(const struct finder *finder, const char *name,
			   const struct build_id *own, uint64_t offset)
{
	const struct recorded *recorded = map_get(&finder->recorded, hash_string(name));
	struct search search = {
		.name = name, .status = BINARY_MISSING, .wanted = *own, .wanted_offset = offset
	};

	if (own->size || !recorded || !string_equals(recorded->first.path, name))
		return search;
	search.wanted_offset = recorded->first.offset;
	if (recorded->several)
		search.status = BINARY_AMBIGUOUS;
	else
		search.wanted = recorded->first.id;
	return search;
}

/* A 64-bit perf lists the vDSO of 32-bit processes as [vdso32], and a 32-bit perf as [vdso]. */
struct search finder_begin_dso(const struct finder *finder, const struct dso *dso)
{
	static const char compat[] = "[vdso32]";
	bool is_compat = dso->is_32_bit_vdso && map_get(&finder->recorded, hash_string(compat));
	struct search search = finder_begin(finder, is_compat ? compat : dso->name, &dso->build_id,
					    dso->record_offset);

	search.wants_32_bits = dso->is_32_bit_vdso;
	return search;
}

static const char *by_build_id(struct finder *finder, const char *root, const struct build_id *id,
			       const char *suffix)
{
	struct build_id_text hex = build_id_text(id);

	return arena_format(&finder->arena, "%s/.build-id/%.2s/%s%s", root, hex.chars,
			    hex.chars + 2, suffix);
}

const char *finder_cached(struct finder *finder, const struct build_id *id, const char *file)
{
	if (!finder->cache || !id->size)
		return NULL;
	return by_build_id(finder, finder->cache, id,
			   arena_format(&finder->arena, "%s%s", *file ? "/" : "", file));
}

static struct elf_file *if_build_is(struct elf_file *file, const struct build_id *id)
{
	if (file && build_id_equals(&file->build_id, id))
		return file;
	elf_file_close(file);
	return NULL;
}

static struct elf_file *open_cached(struct finder *finder, const struct build_id *id,
				    const char *file)
{
	const char *path = finder_cached(finder, id, file);
	struct error error;

	return path ? if_build_is(elf_file_open(path, &error), id) : NULL;
}

static bool passes_without_build_id(const struct finder *finder, struct search *search,
				    int descriptor, const struct elf_file *elf)
{
	search->objection = file_evidence_against(
		&finder->evidence,
		(struct found_file){ search->name, descriptor, elf, finder->sysroot });
	search->rejected = search->objection;
	return !search->rejected;
}

static struct elf_file *open_at_its_path(struct finder *finder, struct search *search)
{
	struct error error;

	if (search->name[0] != '/')
		return NULL;

	struct elf_file *file = elf_file_open_in(finder->sysroot, search->name, &error);

	if (!file) {
		search->reason = arena_string(&finder->arena, error.message);
		return NULL;
	}
	if (search->wanted.size ? build_id_equals(&file->build_id, &search->wanted)
				: passes_without_build_id(finder, search, file->descriptor, file))
		return file;
	search->rejected = true;
	search->rejected_id = file->build_id;
	elf_file_close(file);
	return NULL;
}

struct elf_file *finder_open(struct finder *finder, struct search *search)
{
	/* In the caches of early versions of perf, the folder's name is the file's. */
	static const char *const cached_names[] = { "elf", "vdso", "" };

	if (search->status == BINARY_AMBIGUOUS)
		return NULL;

	struct elf_file *file = open_at_its_path(finder, search);
	AUTO_FREE char *outside = file ? sysroot_locate(finder->sysroot, search->name) : NULL;

	search->path = arena_string(&finder->arena, outside);
	array_for_each(name, cached_names)
		if (!file && (file = open_cached(finder, &search->wanted, *name)))
			search->path = finder_cached(finder, &search->wanted, *name);
	if (file && search->wants_32_bits && !file->is_32_bit) {
		elf_file_close(file);
		file = NULL;
		search->path = NULL;
		search->wanted = (struct build_id){ 0 };
	}
	if (file)
		search->status = search->wanted.size ? BINARY_VERIFIED : BINARY_UNVERIFIED;
	else
		search->status = search->rejected ? BINARY_MISMATCHED : BINARY_MISSING;
	return file;
}

int finder_open_dump(struct finder *finder, struct search *search)
{
	if (search->status != BINARY_MISSING || search->wanted.size || search->name[0] != '/')
		return -1;

	AUTO_FREE char *path = sysroot_locate(finder->sysroot, search->name);
	struct error ignored;
	int descriptor = path ? open_regular_file(path, &ignored) : -1;

	if (descriptor < 0)
		return -1;
	search->reason = NULL;
	if (!passes_without_build_id(finder, search, descriptor, NULL)) {
		search->status = BINARY_MISMATCHED;
		close(descriptor);
		return -1;
	}
	search->status = BINARY_UNVERIFIED;
	search->path = arena_string(&finder->arena, path);
	return descriptor;
}

/* ---- Debug files */

uint32_t file_checksum(const struct elf_file *file)
{
	uint8_t bytes[16 * KIB];
	uLong checksum = 0;
	ssize_t size;

	for (off_t at = 0; (size = pread(file->descriptor, bytes, sizeof(bytes), at)) > 0;
	     at += size)
		checksum = crc32(checksum, bytes, (uInt)size);
	return (uint32_t)checksum;
}

/* A debug link may name the binary's own basename, and so lead back to the stripped file. */
static struct elf_file *if_it_has_symbols(struct elf_file *file)
{
	if (!file)
		return NULL;
	elf_file_load_symbols(file);
	if (!file->stripped)
		return file;
	elf_file_close(file);
	return NULL;
}

static struct elf_file *open_by_build_id(struct finder *finder, const struct build_id *id)
{
	struct error error;

	if (!id->size)
		return NULL;

	const char *path = by_build_id(finder, DEBUG_ROOT, id, ".debug");

	return if_build_is(elf_file_open_in(finder->sysroot, path, &error), id)
		       ?: open_cached(finder, id, "debug") ?: if_build_is(elf_file_open(path, &error), id);
}

static struct elf_file *open_by_link(struct finder *finder, const char *name,
				     struct elf_file *binary)
{
	static const struct {
		const char *before;
		const char *after;
	} folders[] = { { "", "" }, { "", ".debug/" }, { DEBUG_ROOT, "" } };
	uint32_t checksum;
	const char *link = elf_file_debug_link(binary, &checksum);
	struct error error;

	if (!link)
		return NULL;
	array_for_each(folder, folders) {
		const char *path =
			arena_format(&finder->arena, "%s%.*s%s%s", folder->before,
				     (int)(path_basename(name) - name), name, folder->after, link);
		struct elf_file *file = if_it_has_symbols(if_build_is(
			elf_file_open_in(finder->sysroot, path, &error), &binary->build_id));

		if (file && (binary->build_id.size || file_checksum(file) == checksum))
			return file;
		elf_file_close(file);
	}
	return NULL;
}

/* The binary may have been stripped after perf had taken its copy. */
static struct elf_file *open_fuller_copy(struct finder *finder, const struct elf_file *binary)
{
	struct elf_file *copy = open_cached(finder, &binary->build_id, "elf");

	if (!copy || copy->size != binary->size)
		return if_it_has_symbols(copy);
	elf_file_close(copy);
	return NULL;
}

struct elf_file *finder_open_debug(struct finder *finder, const char *name, struct elf_file *binary)
{
	return open_by_build_id(finder, &binary->build_id)
		       ?: open_by_link(finder, name, binary)
				  ?: open_fuller_copy(finder, binary);
}
