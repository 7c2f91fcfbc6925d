/*
 * Images: the things that hold code, such as a file, the kernel or a BPF program.
 *
 * There is one image for each name and build-id, so images compare by address. A place is a
 * position in an image, the same in every process that maps it.
 */
#pragma once

#include "reader/record.h"

enum image_kind {
	IMAGE_FILE,
	IMAGE_SPECIAL,	 /* [vdso] and the like */
	IMAGE_ANONYMOUS, /* memory with no file that lasts: generated code */
	IMAGE_KERNEL,
	IMAGE_MODULE,
	IMAGE_BPF,
	IMAGE_TRAMPOLINE,     /* other code that a KSYMBOL record announced */
	IMAGE_UNKNOWN_KERNEL, /* kernel code that no record describes */
	IMAGE_GUEST,
};

struct image {
	enum image_kind kind;
	const char *name;
	struct build_id build_id; /* if its MMAP2 record had one */
	uint64_t record_offset;	  /* of the first record that named it, or NO_OFFSET */
	struct image *same_hash;
};

struct place {
	const struct image *image; /* NULL if it is not known */
	uint64_t offset;	   /* in the file; for kernel code, the address */
};

struct images {
	struct map by_hash;
	struct arena arena;
};

#define KERNEL_IMAGE_NAME "[kernel.kallsyms]"

extern const struct image unknown_kernel_image;
extern const struct image guest_image;

void images_deinit(struct images *images);

/* The image that an MMAP, MMAP2 or KSYMBOL record names. */
const struct image *images_intern(struct images *images, const struct record *record);

enum image_kind user_image_kind(const char *name);

static inline bool image_in_kernel(const struct image *image)
{
	return image->kind >= IMAGE_KERNEL && image->kind <= IMAGE_UNKNOWN_KERNEL;
}
