/*
 * A digest: the branch targets in some packets, and the packets that give their time and context.
 *
 * Making a digest needs only the last IP, which a PSB resets, so any thread can make one for a
 * part. The digests are interpreted later, in order.
 */
#pragma once

#include "decoder/pt/payload.h"

#define PT_DIGEST_TARGETS 768
#define PT_DIGEST_EVENTS 256
#define PT_DIGEST_SPARE 48 /* a digest is full when either list has less room */

/* A FUP, PTWRITE, PSB, PSBEND, PIP, OVF, TSC, TMA, MTC or PT_BAD; or a TIP.PGD with no address. */
struct pt_event {
	union {
		uint8_t bytes[8]; /* the packet's first */
		uint64_t offset;  /* in the file, of a TIP.PGD */
		uint64_t address; /* of a FUP; 0 if it has none */
	};
	enum pt_kind kind;
	uint16_t targets_before;
	bool follows_branch; /* a TIP, TIP.PGE or TIP.PGD came since the event before it */
};

struct pt_digest {
	size_t target_count;
	size_t event_count;
	bool ends_with_branch;
	uint64_t targets[PT_DIGEST_TARGETS]; /* of TIP and TIP.PGE */
	struct pt_event events[PT_DIGEST_EVENTS];
};

static inline void pt_digest_init(struct pt_digest *digest)
{
	digest->target_count = digest->event_count = 0;
	digest->ends_with_branch = false;
}

static inline bool pt_digest_is_full(const struct pt_digest *digest)
{
	return digest->target_count > PT_DIGEST_TARGETS - PT_DIGEST_SPARE ||
	       digest->event_count > PT_DIGEST_EVENTS - PT_DIGEST_SPARE;
}

/* Adds a run's packets from `at` on, until the digest is full. Returns where to go on. */
size_t pt_digest_add_run(struct pt_digest *digest, const struct chunk *run, size_t at,
			 uint64_t *last_ip);

/* As an event of the kind PT_BAD. The digest must not be full. */
void pt_digest_add_lost_sync(struct pt_digest *digest);
