/*
 * The Intel PT decoder: counts packets from the first PSB on.
 *
 * A simple stepper takes one packet at a time, and defines the result. Unless a listener wants them
 * one by one, a fast loop takes the long stretches in which nothing remarkable happens; the tally
 * is the same. A listener that takes packets in bulk gets all except BIPs, whose size depends on
 * their block.
 *
 * After a bad packet, counting resumes at the next PSB. A PSB that comes before the last one's
 * PSBEND is a bad packet too, though it is counted and no byte is skipped.
 */
#pragma once

#include "decoder/pt/payload.h"
#include "decoder/pt/split_points.h"

/* Uses the best loop at or below `cap` that this CPU can run. */
struct decoder *pt_counter_create(enum simd_level cap);

/* For a listener: pt_payload_read(), with a reader that is reset wherever sync is lost. */
bool pt_counter_payload(struct decoder *decoder, const struct packet *packet,
			struct pt_payload *payload, struct value *fields);

/* How many of its overflows came with a change of the core's frequency: see frequency.h. */
uint64_t pt_counter_frequency_changes(const struct decoder *decoder);
