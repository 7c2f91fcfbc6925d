/*
 * The lines for packets. They come from the same decoders that `report` counts with.
 *
 * Consecutive PAD bytes are one line, whose size is their number.
 */
#pragma once

#include "report/commands/dump/annotator.h"

struct packet_lister {
	struct listing *listing;
	struct annotator *annotator; /* NULL if the sideband was not read first */

	struct listened_stream *padded; /* the stream of the open run of PAD bytes */
	const char *pad_name;
	uint64_t pad_offset;
	uint64_t pad_count;
};

/* For the trace's options. The lister must outlive the trace. */
struct stream_observer packet_lister_observer(struct packet_lister *lister);

/* Call it before any other line is written: lines of packets may still be waiting. */
void packet_lister_flush(struct packet_lister *lister);
