/*
 * A stretch: consecutive packets, counted in bulk by a fast loop.
 *
 * A loop starts at a packet outside any block, and counts speculatively; a bad packet or a BBP
 * discards the result, and a slower method takes the same bytes. It knows the common packets
 * itself, and has each of the others measured here, by the stepper's grammar.
 */
#pragma once

#include <string.h>

#include "decoder/pt/branches.h"
#include "decoder/pt/codes.h"
#include "decoder/pt/frequency.h"
#include "decoder/trace/tally.h"

/*
 * Large enough to hide the cost of starting a loop, and small enough to throw away. A little over
 * a power of two, so that its eighths fall in different sets of the cache.
 */
#define PT_MAX_STRETCH (65536 + 512)
/* A loop counts the packets that start in its bytes, and may read this far beyond them. */
#define PT_STRETCH_MARGIN PT_MAX_PACKET_SIZE
/* The number of its bytes is a multiple of this. */
#define PT_STRETCH_UNIT 64

/* PSB opens a header of status packets. PSBEND closes it, and so does OVF. */
enum pt_header_edge {
	PT_EDGE_NONE,
	PT_EDGE_OPEN,
	PT_EDGE_CLOSE,
};

struct pt_anomalies {
	size_t count;
	const uint8_t *first;
};

struct pt_stretch {
	uint32_t packets[PT_KIND_COUNT];
	uint64_t branches;
	uint64_t long_tnts;
	struct pt_interrupts interrupts;
	struct pt_anomalies anomalies[ANOMALY_COUNT];
	struct pt_frequency frequency;
	enum pt_header_edge first_edge;
	enum pt_header_edge last_edge;
	size_t size;
	bool failed;
};

/* Returns the anomaly that a packet shows, or ANOMALY_COUNT. */
static inline enum anomaly pt_anomaly_of(enum pt_kind kind, const uint8_t *bytes)
{
	if (kind == PT_OVF)
		return ANOMALY_OVERFLOW;
	if (kind == PT_TRACE_STOP)
		return ANOMALY_TRACE_STOP;
	return kind == PT_PIP && bytes[2] & PT_PIP_NON_ROOT ? ANOMALY_GUEST : ANOMALY_COUNT;
}

static inline void pt_stretch_add_edges(struct pt_stretch *stretch, enum pt_header_edge first,
					enum pt_header_edge last)
{
	if (stretch->last_edge == PT_EDGE_OPEN && first == PT_EDGE_OPEN)
		stretch->failed = true;
	if (!stretch->first_edge)
		stretch->first_edge = first;
	if (last)
		stretch->last_edge = last;
}

/* For the function below. */
unsigned int pt_stretch_measure_and_count(struct pt_stretch *stretch, const uint8_t *bytes);

static ALWAYS_INLINE unsigned int pt_stretch_count_as(struct pt_stretch *stretch, enum pt_kind kind,
						      unsigned int size, const uint8_t *bytes)
{
	enum pt_header_edge edge = kind == PT_PSB ? PT_EDGE_OPEN : PT_EDGE_CLOSE;

	if (kind == PT_PSB || kind == PT_PSBEND)
		pt_stretch_add_edges(stretch, edge, edge);
	pt_frequency_add(&stretch->frequency, kind, bytes);
	pt_interrupts_add(&stretch->interrupts, kind, bytes);
	stretch->packets[kind]++;
	return size;
}

/*
 * Counts the packet at `bytes`, or marks the stretch as failed. Returns a size, never zero. Some
 * traces are full of PSB+, so its packets take a shortcut past pt_measure().
 */
static ALWAYS_INLINE unsigned int pt_stretch_count_packet(struct pt_stretch *stretch,
							  const uint8_t *bytes)
{
	if (bytes[0] != PT_ESCAPE)
		return pt_stretch_measure_and_count(stretch, bytes);
	if (bytes[1] == PT_EXT_CBR)
		return pt_stretch_count_as(stretch, PT_CBR, 4, bytes);
	if (bytes[1] == PT_EXT_PIP && !(bytes[2] & PT_PIP_NON_ROOT))
		return pt_stretch_count_as(stretch, PT_PIP, 8, bytes);
	if (bytes[1] == PT_EXT_PSBEND)
		return pt_stretch_count_as(stretch, PT_PSBEND, 2, bytes);
	if (memcmp(bytes, pt_psb, PT_PSB_SIZE) == 0)
		return pt_stretch_count_as(stretch, PT_PSB, PT_PSB_SIZE, bytes);
	return pt_stretch_measure_and_count(stretch, bytes);
}

void pt_stretch_append(struct pt_stretch *stretch, const struct pt_stretch *next);
