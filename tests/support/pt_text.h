/*
 * Pieces of trace as string literals, so that a test can write `PSB PSBEND "\x59\x07"`.
 */
#pragma once

#include <stdint.h>

#define PAIR "\x02\x82"
#define PSB PAIR PAIR PAIR PAIR PAIR PAIR PAIR PAIR
#define PSBEND "\x02\x23"
#define SYNC PSB PSBEND
#define SYNC_SIZE 18

/* Two arguments: a literal's bytes, and their number. */
#define BYTES(literal) (const uint8_t *)(literal), sizeof(literal) - 1
