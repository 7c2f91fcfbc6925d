#include "reader/inflater.h"

#include <zstd.h>

#include "reader/base/alloc.h"
#include "reader/limits.h"

struct inflater {
	ZSTD_DStream *stream;
	const char *error;
	bool drained;
	uint64_t bytes_in;
	uint64_t bytes_out;
	uint64_t records_out;

	ZSTD_inBuffer in;
	ZSTD_outBuffer out;
	size_t consumed;
	uint8_t input[UINT16_MAX];
	uint8_t output[256 * KIB];
};

struct inflater *inflater_create(void)
{
	struct inflater *inflater = alloc_one(struct inflater);

	inflater->stream = alloc_checked(ZSTD_createDStream());
	inflater->out = (ZSTD_outBuffer){ inflater->output, sizeof(inflater->output), 0 };
	inflater->drained = true;
	return inflater;
}

void inflater_destroy(struct inflater *inflater)
{
	if (inflater)
		ZSTD_freeDStream(inflater->stream);
	free(inflater);
}

void inflater_push(struct inflater *inflater, const uint8_t *bytes, size_t size)
{
	size = min_u64(size, sizeof(inflater->input));
	memcpy(inflater->input, bytes, size);
	inflater->in = (ZSTD_inBuffer){ inflater->input, size, 0 };
	inflater->bytes_in += size;
	inflater->drained = false;
}

static void inflate_more(struct inflater *inflater)
{
	ZSTD_outBuffer *out = &inflater->out;

	out->pos -= inflater->consumed;
	memmove(inflater->output, inflater->output + inflater->consumed, out->pos);
	inflater->consumed = 0;

	size_t result = ZSTD_decompressStream(inflater->stream, out, &inflater->in);

	if (ZSTD_isError(result))
		inflater->error = ZSTD_getErrorName(result);
	/* With its output full, zstd may hold more although it has taken all the input. */
	inflater->drained = inflater->in.pos == inflater->in.size && out->pos < out->size;
}

size_t inflater_peek(struct inflater *inflater, size_t size, const uint8_t **bytes)
{
	if (inflater_over_limit(inflater))
		return 0;
	while (inflater->out.pos - inflater->consumed < size && !inflater->drained &&
	       !inflater->error)
		inflate_more(inflater);
	*bytes = inflater->output + inflater->consumed;
	return inflater->out.pos - inflater->consumed;
}

void inflater_consume_record(struct inflater *inflater, size_t size)
{
	inflater->consumed += size;
	inflater->bytes_out += size;
	inflater->records_out++;
}

const char *inflater_error(const struct inflater *inflater)
{
	return inflater->error;
}

bool inflater_over_limit(const struct inflater *inflater)
{
	uint64_t in = inflater->bytes_in;

	return inflater->bytes_out > INFLATED_BYTES_FREE + in * INFLATED_BYTES_PER_BYTE ||
	       inflater->records_out > INFLATED_RECORDS_FREE + in * INFLATED_RECORDS_PER_BYTE;
}
