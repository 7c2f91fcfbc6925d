/*
 * What a decoder has counted.
 *
 * After a gap, every byte that was fed is in `decoded` or under one reason in `undecoded`. A tally
 * depends only on the bytes and the gaps between them, never on how they were chunked.
 */
#pragma once

#include "decoder/trace/protocol.h"

#define UNDECODED_REASONS(X) \
	X(BEFORE_SYNC, "before_sync") /* from a start or a gap to the next sync point */ \
	X(SKIPPED, "skipped") /* from a bad packet to the next sync point, or with no decoder */ \
	X(OVERLAP, "overlap") /* already seen in an earlier snapshot */ \
	X(FRAMING, "framing") /* perf's padding, and CoreSight frames' own bytes */ \
	X(CUT_OFF, "cut_off") /* a packet that a gap or the end left incomplete */

enum undecoded_reason {
#define X(symbol, name) UNDECODED_##symbol,
	UNDECODED_REASONS(X)
#undef X
	UNDECODED_COUNT
};

/* What rules ask about, whatever the protocol calls it. */
enum anomaly {
	ANOMALY_OVERFLOW,
	ANOMALY_BAD_PACKET,
	ANOMALY_TRACE_STOP,
	ANOMALY_GUEST,	     /* code ran in a virtual machine */
	ANOMALY_UNSUPPORTED, /* a valid packet that this build's library cannot decode */
	ANOMALY_COUNT
};

/* How often something was seen, and where in the file it first was. */
struct occurrences {
	uint64_t count;
	uint64_t offset;
};

struct tally {
	uint64_t packets[MAX_PACKET_KINDS];
	uint64_t decoded; /* bytes in those packets */
	/* Packets of a flow kind that give no branch, only the address at a sync point. */
	uint64_t sync_addresses;
	/*
	 * The parts of tally_branches(). A thread can be interrupted in one stream and go on in
	 * another, so only the sums over all streams have a meaning, and a part can be negative.
	 */
	int64_t branches;
	int64_t interrupts; /* each interrupt has added two to `branches` */
	uint64_t undecoded[UNDECODED_COUNT];
	struct occurrences anomalies[ANOMALY_COUNT];
};

static inline void occurrences_note(struct occurrences *occurrences, uint64_t offset)
{
	if (occurrences->count++ == 0)
		occurrences->offset = offset;
}

void occurrences_add(struct occurrences *sum, const struct occurrences *other);

const char *undecoded_reason_name(enum undecoded_reason reason);
void tally_add(struct tally *sum, const struct tally *other);
uint64_t tally_bytes(const struct tally *tally);
uint64_t tally_class(const struct tally *tally, const struct protocol *protocol,
		     enum packet_class class);

/*
 * Returns how many branches the program took, however the tracer encoded them. Interrupts and the
 * returns from them are not counted.
 */
uint64_t tally_branches(const struct tally *tally);

/* Whether it has a flow or a data packet. */
static inline bool tally_is_useful(const struct tally *tally, const struct protocol *protocol)
{
	return tally_class(tally, protocol, CLASS_FLOW) || tally_class(tally, protocol, CLASS_DATA);
}
