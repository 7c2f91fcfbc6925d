/*
 * Values as people read them: 4,000, 31.3 KiB, 0x4000, 12.000345 s. Nothing here escapes.
 */
#pragma once

#include "reader/base/value.h"

const char *format_count(struct arena *arena, uint64_t count);
const char *format_bytes(struct arena *arena, uint64_t size);
const char *format_duration(struct arena *arena, uint64_t nanoseconds);

/* In seconds with nine decimals, as perf script --ns prints a time. */
const char *format_timestamp(struct arena *arena, uint64_t nanoseconds);

/* "12.5%". Only 0 and 1 themselves are "0%" and "100%". */
const char *format_share(struct arena *arena, double share);

/* The path of a recording, or "standard input". */
const char *format_input(const char *path);

/* "1 stream", "4,000 streams". */
const char *format_plural(struct arena *arena, uint64_t count, const char *noun);

/*
 * Formats a value by its type. Null is "-". The items of a list, and the key=value pairs of an
 * object, are separated by spaces.
 */
const char *format_value(struct arena *arena, const struct value *value);

/* Joins the items of a list with a separator. */
const char *format_list(struct arena *arena, const struct value *list, const char *separator);

/* One word for a shell: always in single quotes, or only if it needs them. */
const char *format_quoted(struct arena *arena, const char *word);
const char *format_shell_word(struct arena *arena, const char *word);

/* A list of words as a shell would take them. */
const char *format_command(struct arena *arena, const struct value *words);
