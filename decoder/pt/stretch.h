/*
 * A stretch: consecutive packets, counted in bulk by a fast loop.
 *
 * A loop starts at a packet outside any block, and counts speculatively; a bad packet or a BBP
 * discards the result, and a slower method takes the same bytes. It knows the common packets
 * itself, and has each of the others measured here, by the stepper's grammar.
 */
#pragma once

#include "decoder/pt/branches.h"
#include "decoder/pt/codes.h"
#include "decoder/pt/frequency.h"
#include "decoder/trace/tally.h"

/*
 * Large enough to hide the cost of starting a loop, and small enough to throw away. A little over
 * a power of two, so that its eighths fall in different sets of the cache.
 */
#define PT_MAX_STRETCH (32768 + 512)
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

/* Counts the packet at `bytes`, or marks the stretch as failed. Returns a size, never zero. */
unsigned int pt_stretch_count_packet(struct pt_stretch *stretch, const uint8_t *bytes);

void pt_stretch_append(struct pt_stretch *stretch, const struct pt_stretch *next);
