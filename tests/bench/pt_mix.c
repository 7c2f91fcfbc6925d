/*
 * pt_mix            lists the synthetic mixes
 * pt_mix NAME SIZE  writes SIZE bytes of one to standard output
 */
#include "tests/support/pt_mix.h"

#include <stdio.h>

#include "reader/base/alloc.h"

#define MIN_SIZE 64

int main(int argc, char **argv)
{
	if (argc == 1) {
		for (const struct pt_mix *mix = pt_mixes; mix->name; mix++)
			puts(mix->name);
		return 0;
	}

	const struct pt_mix *mix = pt_mix_named(argv[1]);
	size_t size = argc == 3 ? strtoull(argv[2], NULL, 0) : 0;

	if (!mix || size < MIN_SIZE) {
		fputs("usage: pt_mix [NAME SIZE]\n", stderr);
		return 2;
	}

	AUTO_FREE uint8_t *bytes = alloc_zeroed(size, 1);
	uint64_t counts[PT_KIND_COUNT] = { 0 };

	pt_mix_write(mix, &(struct random){ 0 }, bytes, size, counts);
	return fwrite(bytes, size, 1, stdout) != 1 || fflush(stdout) != 0;
}
