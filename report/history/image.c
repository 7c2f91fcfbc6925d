#include "report/history/image.h"

#define KSYMBOL_BPF 1

const struct image unknown_kernel_image = {
	.kind = IMAGE_UNKNOWN_KERNEL,
	.name = "[kernel]",
	.record_offset = NO_OFFSET,
};

const struct image guest_image = {
	.kind = IMAGE_GUEST,
	.name = "[guest]",
	.record_offset = NO_OFFSET,
};

void images_deinit(struct images *images)
{
	map_deinit(&images->by_hash);
	arena_deinit(&images->arena);
}

enum image_kind user_image_kind(const char *name)
{
	static const char *const anonymous[] = {
		"//anon", "/anon_hugepage", "/dev/zero", "/dev/ashmem", "/memfd:",
		"/SYSV",  "[anon",	    "[heap]",	 "[stack",
	};

	array_for_each(prefix, anonymous)
		if (string_starts_with(name, *prefix))
			return IMAGE_ANONYMOUS;
	return name[0] == '[' ? IMAGE_SPECIAL : IMAGE_FILE;
}

static struct image describe(struct arena *arena, const struct record *record)
{
	bool announced = record->type == RECORD_KSYMBOL;
	struct slice name = announced ? record->ksymbol.name : record->mmap.path;
	struct image image = {
		.name = arena_intern(arena, name.chars, name.length),
		.record_offset = record->offset,
	};

	if (announced) {
		image.kind = record->ksymbol.type == KSYMBOL_BPF ? IMAGE_BPF : IMAGE_TRAMPOLINE;
		return image;
	}
	image.build_id = record->mmap.build_id;
	if (misc_cpu_mode(record->misc) != MODE_KERNEL) {
		image.kind = user_image_kind(image.name);
	} else if (string_starts_with(image.name, KERNEL_IMAGE_NAME)) {
		image.kind = IMAGE_KERNEL;
		image.name = arena_intern(arena, KERNEL_IMAGE_NAME, strlen(KERNEL_IMAGE_NAME));
	} else {
		image.kind = IMAGE_MODULE;
	}
	return image;
}

const struct image *images_intern(struct images *images, const struct record *record)
{
	struct image wanted = describe(&images->arena, record);
	uint64_t hash = hash_bytes((uintptr_t)wanted.name, wanted.build_id.bytes,
				   sizeof(wanted.build_id.bytes));

	wanted.same_hash = map_get(&images->by_hash, hash);
	for (const struct image *known = wanted.same_hash; known; known = known->same_hash)
		if (known->name == wanted.name && known->kind == wanted.kind &&
		    build_id_equals(&known->build_id, &wanted.build_id))
			return known;

	struct image *image = arena_one(&images->arena, struct image);

	*image = wanted;
	map_set(&images->by_hash, hash, image);
	return image;
}
