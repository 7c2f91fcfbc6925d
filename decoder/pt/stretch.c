#include "decoder/pt/stretch.h"

static void add_anomalies(struct pt_anomalies *sum, struct pt_anomalies later)
{
	sum->first = sum->first ?: later.first;
	sum->count += later.count;
}

unsigned int pt_stretch_measure_and_count(struct pt_stretch *stretch, const uint8_t *bytes)
{
	struct pt_shape shape = pt_measure(bytes, PT_MAX_PACKET_SIZE, 0);
	enum anomaly anomaly = pt_anomaly_of(shape.kind, bytes);

	if (shape.kind == PT_BAD || shape.kind == PT_BBP) {
		stretch->failed = true;
		return 1;
	}
	if (shape.kind == PT_OVF)
		pt_stretch_add_edges(stretch, PT_EDGE_CLOSE, PT_EDGE_CLOSE);
	if (anomaly != ANOMALY_COUNT)
		add_anomalies(&stretch->anomalies[anomaly], (struct pt_anomalies){ 1, bytes });
	pt_frequency_add(&stretch->frequency, shape.kind, bytes);
	stretch->packets[shape.kind]++;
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
	pt_stretch_add_edges(stretch, next->first_edge, next->last_edge);
}
