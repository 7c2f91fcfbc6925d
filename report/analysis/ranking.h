/*
 * The last step of a breakdown: rows with equal cells become one, and the largest come first.
 */
#pragma once

#include "report/analysis/breakdown.h"

/* Takes a row for each group in `rows`. Leaves the final ones there, and fills `events`. */
void rank_rows(struct breakdown *breakdown);

/* Adds the last row to the one before it, if they share their cells and would be merged anyway. */
void fold_last_row(row_list *rows);
