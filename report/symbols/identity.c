#include "report/symbols/identity.h"

#include <elf.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "reader/base/schema.h"
#include "reader/span.h"

#define PAGE (4 * KIB)
#define LARGEST_ARM_PAGE (64 * KIB)

/* What the executable mappings of one path have in common. */
struct mapped_file {
	VECTOR(const struct segment *) segments;
	bool was_listed; /* from /proc, where a mapping may be what is left of a larger one */
};

void file_evidence_init(struct file_evidence *evidence, const struct recording *recording,
			const struct sideband *sideband)
{
	CLEANUP(map_deinit) struct map seen = { 0 };
	const char *host = features_text(&recording->features, FEATURE_HOSTNAME, KEY(hostname));
	struct utsname here;
	struct stat status;

	/* The maps of a bare buffer come from the user, as do its files. */
	if (recording->layout == LAYOUT_RAW)
		return;
	evidence->is_this_host = uname(&here) == 0 && string_equals(host, here.nodename);
	if (fstat(recording->source.fd, &status) == 0 && S_ISREG(status.st_mode))
		evidence->written = status.st_mtim;
	code_mappings_for_each(mapping, sideband) {
		const struct segment *segment = mapping->segment;

		if (!mapping_is_of_user_file(mapping) || segment->build_id.size)
			continue;

		uint64_t key = hash_string(segment->path);
		struct mapped_file *file = map_get(&evidence->by_path, key);

		if (!file)
			map_set(&evidence->by_path, key,
				file = arena_one(&evidence->arena, struct mapped_file));
		file->was_listed |= mapping->synthesized;
		if (!map_get(&seen, (uintptr_t)segment))
			*vector_push(&file->segments) = segment;
		map_set(&seen, (uintptr_t)segment, file);
	}
}

void file_evidence_deinit(struct file_evidence *evidence)
{
	map_for_each(entry, &evidence->by_path)
		vector_deinit(&((struct mapped_file *)entry->value)->segments);
	map_deinit(&evidence->by_path);
	arena_deinit(&evidence->arena);
}

/* ---- Contents */

static uint64_t page_end(uint64_t offset, uint64_t page)
{
	return add_saturating(offset, page - 1) & -page;
}

/*
 * A loader maps a code segment in whole pages. Its first mapping of a file may also span the whole
 * image, and perf inject describes a function, which starts at no page.
 */
static bool could_map(const struct segment *mapped, const struct elf_segment *code, uint64_t page,
		      bool may_be_part)
{
	uint64_t start = code->offset & -page;
	uint64_t end = page_end(add_saturating(code->offset, code->size), page);
	uint64_t mapped_end = page_end(add_saturating(mapped->file_offset, mapped->size), page);

	if (!code->executable || !code->size || mapped->file_offset >= end || mapped_end <= start)
		return false;
	if (may_be_part || mapped->file_offset % PAGE)
		return true;
	if (!mapped->file_offset)
		return start || mapped_end >= end;
	return mapped->file_offset == start && mapped_end == end;
}

/* One mapping that fits is enough, since mprotect() can make others of any size. */
static bool segments_fit(const struct mapped_file *file, const struct elf_file *elf)
{
	bool is_x86 = elf->machine == EM_X86_64 || elf->machine == EM_386;

	for (uint64_t page = PAGE; page <= (is_x86 ? PAGE : LARGEST_ARM_PAGE); page *= 4)
		vector_for_each(mapped, &file->segments)
			vector_for_each(code, &elf->segments)
				if (could_map(*mapped, code, page, file->was_listed))
					return true;
	return false;
}

/* Zeros decode as x86 instructions with no branches, so the trace would never contradict them. */
static bool has_only_zeros(const struct mapped_file *file, int descriptor)
{
	static const uint8_t zeros[PAGE];
	uint8_t bytes[PAGE];
	bool has_bytes = false;

	vector_for_each(mapped, &file->segments) {
		struct span span = { (*mapped)->size, .fd = descriptor,
				     .position = (*mapped)->file_offset };

		for (size_t at = 0, size; (size = span_read(&span, at, bytes, PAGE)); at += size) {
			if (memcmp(bytes, zeros, size) != 0)
				return false;
			has_bytes = true;
		}
	}
	return has_bytes;
}

/* ---- Inodes and times */

/* A linker deletes its output first, and the new file often gets the old one's inode number. */
static bool is_same_generation(const struct segment *mapped, int descriptor)
{
	long generation = 0;

	return !mapped->generation || ioctl(descriptor, FS_IOC_GETVERSION, &generation) != 0 ||
	       (uint32_t)generation == (uint32_t)mapped->generation;
}

static bool is_later(struct timespec time, struct timespec than)
{
	return than.tv_sec && (time.tv_sec != than.tv_sec ? time.tv_sec > than.tv_sec
							  : time.tv_nsec > than.tv_nsec);
}

static const char *sign_of_change(const struct file_evidence *evidence,
				  const struct mapped_file *file, struct found_file found)
{
	struct stat status;

	if (!evidence->is_this_host || fstat(found.descriptor, &status) != 0)
		return NULL;
	vector_for_each(each, &file->segments) {
		const struct segment *mapped = *each;
		bool same_device = mapped->major == major(status.st_dev) &&
				   mapped->minor == minor(status.st_dev);
		bool same_inode = same_device && mapped->inode == status.st_ino;

		if (found.is_under_sysroot && !same_inode)
			continue;
		if (same_device && mapped->inode &&
		    !(same_inode && is_same_generation(mapped, found.descriptor)))
			return "its inode is not the one that was mapped";
		if (is_later(status.st_mtim, evidence->written))
			return "it was modified after the recording was written";
	}
	return NULL;
}

const char *file_evidence_against(const struct file_evidence *evidence, struct found_file found)
{
	const struct mapped_file *file = map_get(&evidence->by_path, hash_string(found.path));

	if (!file)
		return NULL;
	if (found.elf && !segments_fit(file, found.elf))
		return "its code does not have the offset and the size that were mapped";
	if (!found.elf && has_only_zeros(file, found.descriptor))
		return "it holds only zeros where code was mapped";
	return sign_of_change(evidence, file, found);
}
