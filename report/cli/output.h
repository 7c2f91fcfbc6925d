/*
 * Where results go: standard output, or the file of -o.
 */
#pragma once

#include <stdio.h>

#include "reader/base/value.h"
#include "report/cli/arguments.h"

struct page;

/* Complains and returns NULL if the file cannot be written, or is one of the operands. */
FILE *output_open(const struct arguments *arguments);

/* Yields `status`, or STATUS_TROUBLE with a complaint if a write failed. */
enum status output_close(const struct arguments *arguments, FILE *file, enum status status);

/* As HTML under --format html; otherwise as text, styled for where it goes. */
void output_page(const struct arguments *arguments, FILE *file, const struct page *page);

/* All of the above, for a command with one result: JSON, or the page that `layout` makes of it. */
enum status output_result(const struct arguments *arguments, const struct value *result,
			  void (*layout)(struct page *page, const struct value *result),
			  enum status status);
