/*
 * Values as people read them: 4,000, 31.3 KiB, 0x4000, 12.000345 s. Nothing here escapes.
 */
#pragma once

#include "reader/base/value.h"

const char *format_count(struct arena *arena, uint64_t count);
const char *format_bytes(struct arena *arena, uint64_t size);
const char *format_duration(struct arena *arena, uint64_t nanoseconds);

/* The path of a recording, or "standard input". */
const char *format_input(const char *path);

/* "1 stream", "4,000 streams". */
const char *format_plural(struct arena *arena, uint64_t count, const char *noun);

/* By its type. Null is "-"; a list is its items, and an object its key=value, between spaces. */
const char *format_value(struct arena *arena, const struct value *value);

/* The items of a list, between separators. */
const char *format_list(struct arena *arena, const struct value *list, const char *separator);

/* With its place in the file, except under a cause, which should read as one argument. */
const char *format_evidence(struct arena *arena, const struct value *finding,
			    const struct value *evidence);

/* One word for a shell: always in single quotes, or only if it needs them. */
const char *format_quoted(struct arena *arena, const char *word);
const char *format_shell_word(struct arena *arena, const char *word);

/* A list of words as a shell would take them. */
const char *format_command(struct arena *arena, const struct value *words);

/* What leads a finding: "likely cause", "warning" or "warning (likely)". */
const char *format_standing(struct arena *arena, const struct value *finding);

/* " in A" or " in B" for a finding of a diff, else "". */
const char *format_run(const struct value *finding);
