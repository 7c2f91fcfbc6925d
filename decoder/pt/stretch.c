#include "decoder/pt/stretch.h"

#include <string.h>

static void add_edges(struct pt_stretch *stretch, enum pt_header_edge first,
		      enum pt_header_edge last)
{
	if (stretch->last_edge == PT_EDGE_OPEN && first == PT_EDGE_OPEN)
		stretch->failed = true;
	if (!stretch->first_edge)
		stretch->first_edge = first;
	if (last)
		stretch->last_edge = last;
}

static void add_anomalies(struct pt_anomalies *sum, struct pt_anomalies later)
{
	sum->first = sum->first ?: later.first;
	sum->count += later.count;
}

/*
 * Counts a PSB or a PSBEND. Some traces are full of them, so they take this shortcut past
 * pt_measure().
 */
static ALWAYS_INLINE unsigned int count_edge(struct pt_stretch *stretch, enum pt_kind kind,
					     const uint8_t *bytes)
{
	enum pt_header_edge edge = kind == PT_PSB ? PT_EDGE_OPEN : PT_EDGE_CLOSE;

	add_edges(stretch, edge, edge);
	pt_frequency_add(&stretch->frequency, kind, bytes);
	pt_interrupts_add(&stretch->interrupts, kind, bytes);
	stretch->packets[kind]++;
	return kind == PT_PSB ? PT_PSB_SIZE : 2;
}

unsigned int pt_stretch_count_packet(struct pt_stretch *stretch, const uint8_t *bytes)
{
	if (bytes[0] == PT_ESCAPE && bytes[1] == PT_EXT_PSBEND)
		return count_edge(stretch, PT_PSBEND, bytes);
	if (memcmp(bytes, pt_psb, PT_PSB_SIZE) == 0)
		return count_edge(stretch, PT_PSB, bytes);

	struct pt_shape shape = bytes[0] == PT_ESCAPE && bytes[1] == PT_EXT_PIP
					? (struct pt_shape){ PT_PIP, 8 }
					: pt_measure(bytes, PT_MAX_PACKET_SIZE, 0);
	enum anomaly anomaly = pt_anomaly_of(shape.kind, bytes);

	if (shape.kind == PT_BAD || shape.kind == PT_BBP) {
		stretch->failed = true;
		return 1;
	}
	if (shape.kind == PT_OVF)
		add_edges(stretch, PT_EDGE_CLOSE, PT_EDGE_CLOSE);
	if (anomaly != ANOMALY_COUNT)
		add_anomalies(&stretch->anomalies[anomaly], (struct pt_anomalies){ 1, bytes });
	pt_frequency_add(&stretch->frequency, shape.kind, bytes);
	stretch->packets[shape.kind]++;
	if (shape.kind == PT_PIP || shape.kind == PT_CBR) /* the most frequent here */
		return shape.size;
	pt_interrupts_add(&stretch->interrupts, shape.kind, bytes);
	stretch->branches += pt_branches_of(shape.kind, bytes);
	stretch->long_tnts += pt_is_long_tnt(bytes);
	return shape.size;
}

void pt_stretch_append(struct pt_stretch *stretch, const struct pt_stretch *next)
{
	for (size_t kind = 0; kind < PT_KIND_COUNT; kind++)
		stretch->packets[kind] += next->packets[kind];
	for (size_t anomaly = 0; anomaly < ANOMALY_COUNT; anomaly++)
		add_anomalies(&stretch->anomalies[anomaly], next->anomalies[anomaly]);
	pt_frequency_append(&stretch->frequency, &next->frequency);
	pt_interrupts_append(&stretch->interrupts, &next->interrupts);
	stretch->branches += next->branches;
	stretch->long_tnts += next->long_tnts;
	stretch->size += next->size;
	stretch->failed |= next->failed;
	add_edges(stretch, next->first_edge, next->last_edge);
}
