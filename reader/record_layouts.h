/*
 * The layouts of the records that are only shown, and that record.c therefore does not parse.
 */
#pragma once

#include "reader/fields.h"

/* NULL for any other type. */
const struct field *record_layout(uint32_t type);
