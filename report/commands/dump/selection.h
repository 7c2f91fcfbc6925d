/*
 * Which lines of a dump were asked for. With no option, all of them.
 */
#pragma once

#include "decoder/trace/protocol.h"
#include "report/cli/arguments.h"

/* What a dump shows among packets, where decoding breaks off. */
#define BAD_PACKET_NAME "BAD"
#define GAP_NAME "GAP"

struct cpu_range {
	uint64_t first;
	uint64_t last;
};

struct line_selection {
	bool everything; /* nothing but the offset narrows it */
	bool any_records;
	bool any_packets;
	VECTOR(uint32_t) record_types;	   /* an empty list selects all, here and below */
	VECTOR(const char *) packet_names; /* of kinds and of classes */
	VECTOR(struct cpu_range) cpus;
	uint64_t tid;	/* UINT64_MAX for any */
	uint64_t start; /* an offset */
	uint64_t limit;
};

/* Complains and returns false on wrong usage. */
bool line_selection_parse(struct line_selection *selection, const struct arguments *arguments);
void line_selection_deinit(struct line_selection *selection);

bool selects_record(const struct line_selection *selection, uint32_t type);
bool selects_owner(const struct line_selection *selection, int32_t cpu, int32_t tid);

/* `class_name` may be NULL. */
bool selects_packet(const struct line_selection *selection, const char *name,
		    const char *class_name);

/* Whether these bytes reach the offset that the dump starts at. */
static inline bool selects_place(const struct line_selection *selection, uint64_t offset,
				 uint64_t size)
{
	return add_saturating(offset, size) > selection->start;
}
