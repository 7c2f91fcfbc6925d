#include "report/symbols/code.h"

#include <pthread.h>
#include <unistd.h>

#include "reader/base/schema.h"
#include "report/symbols/kernel_code.h"

/* `perf inject --jit` makes a file of each function, far more than a process may keep open. */
#define MAX_OPEN_FILES 128

/* Code is asked for in small pieces, and a system call costs more than copying a page. */
#define FILE_PAGE_SIZE (4 * KIB)
#define KEPT_PAGES 251

struct code_file {
	struct search search;
	enum code_absence absence;
	int descriptor; /* -1 while it is not open */
};

struct file_page {
	const struct code_file *file;
	uint64_t number;
	size_t size;
	uint8_t bytes[FILE_PAGE_SIZE];
};

struct code_store {
	pthread_mutex_t lock;
	struct finder finder;
	const char *arch;
	struct kernel_code *kernel;
	struct map files; /* by the address of the DSO */
	struct code_file *open[MAX_OPEN_FILES];
	size_t opened_count;
	struct file_page *pages[KEPT_PAGES];
	struct arena arena;
};

struct code_store *code_store_create(const struct recording *recording,
				     const struct sideband *sideband,
				     struct resolver_options options, struct error *error)
{
	struct code_store *store = alloc_one(struct code_store);

	pthread_mutex_init(&store->lock, NULL);
	finder_init(&store->finder, &recording->features, options.sysroot, options.cache);
	file_evidence_init(&store->finder.evidence, recording, sideband);
	store->arch = arena_string(&store->arena,
				   features_text(&recording->features, FEATURE_ARCH, KEY(arch)));
	store->kernel = kernel_code_create(&store->finder, sideband, options, error);
	if (store->kernel)
		return store;
	code_store_destroy(store);
	return NULL;
}

static void close_file(struct code_file *file)
{
	if (!file)
		return;
	close(file->descriptor);
	file->descriptor = -1;
}

void code_store_destroy(struct code_store *store)
{
	if (!store)
		return;
	array_for_each(file, store->open)
		close_file(*file);
	kernel_code_destroy(store->kernel);
	map_deinit(&store->files);
	finder_deinit(&store->finder);
	arena_deinit(&store->arena);
	pthread_mutex_destroy(&store->lock);
	free(store);
}

static enum code_absence open_file(struct code_store *store, const struct dso *dso,
				   struct code_file *file)
{
	struct search *search = &file->search;

	*search = finder_begin_dso(&store->finder, dso);

	AUTO_ELF_FILE struct elf_file *elf = finder_open(&store->finder, search);

	if (elf && search->status == BINARY_UNVERIFIED && !elf_file_runs_on(elf, store->arch)) {
		search->status = BINARY_MISSING;
		search->reason = "it is for another architecture";
		return CODE_OTHER_ARCH;
	}
	file->descriptor = elf ? dup(elf->descriptor) : finder_open_dump(&store->finder, search);
	if (file->descriptor >= 0) {
		struct code_file **slot = &store->open[store->opened_count++ % MAX_OPEN_FILES];

		close_file(*slot);
		*slot = file;
		return CODE_PRESENT;
	}
	if (dso->kind == DSO_SPECIAL)
		return string_starts_with(dso->name, "[vdso") ? CODE_NO_VDSO : CODE_GENERATED;
	return search->status == BINARY_MISSING ? CODE_NO_FILE : CODE_OTHER_BUILD;
}

static size_t read_bytes(struct code_store *store, const struct code_file *file, uint64_t offset,
			 uint8_t *bytes, size_t size)
{
	struct span whole = { .size = INT64_MAX, .fd = file->descriptor };
	uint64_t number = offset / FILE_PAGE_SIZE;
	struct file_page **slot = &store->pages[((uintptr_t)file + number) % KEPT_PAGES];

	if (offset % FILE_PAGE_SIZE + size > FILE_PAGE_SIZE)
		return span_read(&whole, offset, bytes, size);

	struct file_page *page = *slot = *slot ?: arena_one(&store->arena, struct file_page);

	if (page->file != file || page->number != number) {
		page->file = file;
		page->number = number;
		page->size =
			span_read(&whole, number * FILE_PAGE_SIZE, page->bytes, FILE_PAGE_SIZE);
	}
	return span_read(&(struct span){ page->size, .bytes = page->bytes },
			 offset % FILE_PAGE_SIZE, bytes, size);
}

static struct code_read read_file(struct code_store *store, struct dso_offset location,
				  uint8_t *bytes, size_t size)
{
	struct code_file *file = map_get(&store->files, (uintptr_t)location.dso);
	struct code_read read = { .valid = ALL_TIME };

	if (!file) {
		file = arena_one(&store->arena, struct code_file);
		file->descriptor = -1;
		map_set(&store->files, (uintptr_t)location.dso, file);
	}
	if (file->descriptor < 0 && !file->absence)
		file->absence = open_file(store, location.dso, file);
	if (!file->absence)
		read.size = read_bytes(store, file, location.offset, bytes, size);
	if (!read.size)
		read.absence = file->absence ?: CODE_OUTSIDE_FILE;
	return read;
}

struct code_read code_store_read(struct code_store *store, struct dso_offset location,
				 uint64_t time, uint8_t *bytes, size_t size)
{
	struct code_read read = { .valid = ALL_TIME };

	pthread_mutex_lock(&store->lock);
	if (dso_in_kernel(location.dso))
		read = kernel_code_read(store->kernel, location, time, bytes, size);
	else if (location.dso->kind == DSO_GUEST)
		read.absence = CODE_OF_GUEST;
	else if (location.dso->kind == DSO_ANONYMOUS)
		read.absence = CODE_GENERATED;
	else
		read = read_file(store, location, bytes, size);
	pthread_mutex_unlock(&store->lock);
	return read;
}

struct search code_store_search(struct code_store *store, const struct dso *dso)
{
	pthread_mutex_lock(&store->lock);

	const struct code_file *file = map_get(&store->files, (uintptr_t)dso);
	struct search search = file ? file->search : (struct search){ 0 };

	pthread_mutex_unlock(&store->lock);
	return search;
}
