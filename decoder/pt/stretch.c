#include "decoder/pt/stretch.h"

#include <string.h>

#define OPCODE_PSBEND 0x23
#define OPCODE_PIP 0x43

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

/* As pt_measure(), but sooner for the three that a trace with many PSBs is full of. */
static inline struct pt_shape measure(const uint8_t *bytes)
{
	if (bytes[0] == PT_ESCAPE && bytes[1] == OPCODE_PSBEND)
		return (struct pt_shape){ PT_PSBEND, 2 };
	if (bytes[0] == PT_ESCAPE && bytes[1] == OPCODE_PIP)
		return (struct pt_shape){ PT_PIP, 8 };
	if (memcmp(bytes, pt_psb, PT_PSB_SIZE) == 0)
		return (struct pt_shape){ PT_PSB, PT_PSB_SIZE };
	return pt_measure(bytes, PT_MAX_PACKET_SIZE, 0);
}

unsigned int pt_stretch_count_packet(struct pt_stretch *stretch, const uint8_t *bytes)
{
	struct pt_shape shape = measure(bytes);
	enum anomaly anomaly = pt_anomaly_of(shape.kind, bytes);

	if (shape.kind == PT_BAD || shape.kind == PT_BBP) {
		stretch->failed = true;
		return 1;
	}
	if (shape.kind == PT_PSB)
		add_edges(stretch, PT_EDGE_OPEN, PT_EDGE_OPEN);
	if (shape.kind == PT_PSBEND || shape.kind == PT_OVF)
		add_edges(stretch, PT_EDGE_CLOSE, PT_EDGE_CLOSE);
	if (anomaly != ANOMALY_COUNT)
		add_anomalies(&stretch->anomalies[anomaly], (struct pt_anomalies){ 1, bytes });
	pt_frequency_add(&stretch->frequency, shape.kind, bytes);
	stretch->packets[shape.kind]++;
	return shape.size;
}

void pt_stretch_append(struct pt_stretch *stretch, const struct pt_stretch *next)
{
	for (size_t kind = 0; kind < PT_KIND_COUNT; kind++)
		stretch->packets[kind] += next->packets[kind];
	for (size_t anomaly = 0; anomaly < ANOMALY_COUNT; anomaly++)
		add_anomalies(&stretch->anomalies[anomaly], next->anomalies[anomaly]);
	pt_frequency_append(&stretch->frequency, &next->frequency);
	stretch->size += next->size;
	stretch->failed |= next->failed;
	add_edges(stretch, next->first_edge, next->last_edge);
}
