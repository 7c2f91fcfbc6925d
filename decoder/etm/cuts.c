#include "decoder/etm/cuts.h"

#include <string.h>

/* Walks that start in different states nearly always fall into step within this many bytes. */
#define RUN_UP 48
#define ASYNC_SIZE (ETM_MAX_ASYNC_ZEROS + 1)

/* Whether the byte at `last` ends an A-sync that is a cut. A run-up must lie before it. */
static bool ends_cut(const struct etmv4_grammar *grammar, const uint8_t *last)
{
	static const uint8_t zeros[ETM_MAX_ASYNC_ZEROS];
	const uint8_t *async = last - sizeof(zeros);

	return memcmp(async, zeros, sizeof(zeros)) == 0 &&
	       etmv4_always_ends_packet(grammar, async - RUN_UP, RUN_UP);
}

const uint8_t *etmv4_first_cut(const struct etmv4_grammar *grammar, const uint8_t *bytes,
			       size_t size)
{
	for (size_t at = RUN_UP + ETM_MAX_ASYNC_ZEROS; at < size; at++)
		if (bytes[at] == ETM_ASYNC_END && ends_cut(grammar, bytes + at))
			return bytes + at - ETM_MAX_ASYNC_ZEROS;
	return NULL;
}

const uint8_t *etmv4_last_cut(const struct etmv4_grammar *grammar, const uint8_t *bytes,
			      size_t size)
{
	for (size_t end = size; end >= RUN_UP + ASYNC_SIZE; end--)
		if (bytes[end - 1] == ETM_ASYNC_END && ends_cut(grammar, bytes + end - 1))
			return bytes + end - ASYNC_SIZE;
	return NULL;
}
