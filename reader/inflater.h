/*
 * The zstd stream that runs through a file's COMPRESSED records.
 *
 * It is one stream for the whole file and is never terminated, and the records inside it straddle
 * the records that carry it.
 */
#pragma once

#include "reader/cursor.h"

struct inflater;

struct inflater *inflater_create(void);
void inflater_destroy(struct inflater *inflater);

/* Copies the next piece of the stream. The one before must have been drained. */
void inflater_push(struct inflater *inflater, const uint8_t *bytes, size_t size);

/* Brings up to a record's worth of bytes together. Returns how many are at hand. */
size_t inflater_peek(struct inflater *inflater, size_t size, const uint8_t **bytes);
void inflater_consume_record(struct inflater *inflater, size_t size);

/* Once either holds, nothing more comes out. */
const char *inflater_error(const struct inflater *inflater);
bool inflater_over_limit(const struct inflater *inflater);
