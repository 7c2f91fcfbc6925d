/*
 * The number of a node (see nodes.h), by which the return stack and the log name it.
 */
#pragma once

#include <stdint.h>

typedef uint32_t node_id; /* an index; 0 is none */
