/*
 * Where results go: standard output, or the file of -o. One is open at a time.
 *
 * A regular file is replaced only once the new one is complete, and keeps its owner and
 * permissions.
 */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "reader/base/value.h"
#include "report/cli/arguments.h"
#include "report/view/page.h"

/* These complain and return NULL if the file cannot or must not be written. */
FILE *output_open(const struct arguments *arguments);
FILE *output_create(const struct arguments *arguments, mode_t mode_if_new);

/* For a shrunk recording, which may replace only another shrunk recording. */
FILE *output_create_recording(const struct arguments *arguments, mode_t mode_if_new);

/* Closes it, and leaves the path as it was. Yields STATUS_TROUBLE. */
enum status output_abandon(FILE *file);

/* Yields `status`, or STATUS_TROUBLE with a complaint if a write failed. */
enum status output_close(const struct arguments *arguments, FILE *file, enum status status);

/* Colour and a width on a terminal, and Unicode where the locale has it. */
struct text_style output_text_style(FILE *file);

typedef void page_layout(struct page *page, const struct value *result);

/*
 * Opens, writes a list of results in the format asked for, and closes. Text and HTML use `layout`.
 * With --redact, the results are redacted first.
 */
enum status output_results(const struct arguments *arguments, struct value *results,
			   page_layout *layout, enum status status);
enum status output_result(const struct arguments *arguments, struct value *result,
			  page_layout *layout, enum status status);
