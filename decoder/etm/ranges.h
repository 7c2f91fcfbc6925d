/*
 * A range decoder: OpenCSD's instruction decoder, which turns packets and code into ranges that
 * ran.
 *
 * It does not check that the code fits the trace. range_walker.c feeds it, and does that.
 */
#pragma once

#include "decoder/etm/metadata.h"

#define OPCODE_SIZE 4
#define MAX_SPECULATION UINT16_MAX /* far above any tracer's TRCIDR8, and safe in an int */

enum arm_isa {
	ISA_A64,
	ISA_A32,
	ISA_T32,
};

/* What the last instruction of a range is. The trace has an atom for every waypoint. */
enum waypoint {
	WAYPOINT_NONE,
	WAYPOINT_DIRECT,
	WAYPOINT_INDIRECT,
	WAYPOINT_OTHER, /* such as an ISB */
};

struct etm_range {
	uint64_t start;
	uint64_t end;
	uint32_t instructions;
	uint8_t last_size; /* of the last instruction */
	enum arm_isa isa;
	enum waypoint waypoint;
	bool taken;
	bool conditional;
	bool is_call;
	bool is_return;
	bool is_exception_return;
};

/* All the reads for a packet come before all its other calls. */
struct range_sink {
	/* Returns 0, or from OPCODE_SIZE up to `size`. The decoder keeps what it has read. */
	size_t (*read)(struct range_sink *sink, uint64_t address, uint8_t *bytes, size_t size);
	void (*range)(struct range_sink *sink, const struct etm_range *range);
	void (*unreadable)(struct range_sink *sink, uint64_t address);
	/* These three may be NULL. An exception's return address is NULL if it is not known. */
	void (*exception)(struct range_sink *sink, const uint64_t *return_address);
	void (*trace_on)(struct range_sink *sink);
	void (*timestamp)(struct range_sink *sink, uint64_t timestamp);
};

/* NULL without the library, or if it refuses the registers. */
struct range_decoder *range_decoder_create(const struct etm_unit *unit, struct range_sink *sink);
void range_decoder_destroy(struct range_decoder *decoder);

/* Whole packets, from an A-sync on. False if it gave up, after which it needs a reset. */
bool range_decoder_feed(struct range_decoder *decoder, const uint8_t *bytes, size_t size);

void range_decoder_forget_code(struct range_decoder *decoder, struct range_sink *sink);

/* May first give the sink a range that it held back. */
void range_decoder_reset(struct range_decoder *decoder);
