#include "decoder/trace/tally.h"

void occurrences_add(struct occurrences *sum, const struct occurrences *other)
{
	if (other->count && (!sum->count || other->offset < sum->offset))
		sum->offset = other->offset;
	sum->count += other->count;
}

const char *packet_class_name(enum packet_class class)
{
#define X(symbol, name) name,
	static const char *const names[] = { PACKET_CLASSES(X) };
#undef X

	return names[class];
}

const char *undecoded_reason_name(enum undecoded_reason reason)
{
#define X(symbol, name) name,
	static const char *const names[] = { UNDECODED_REASONS(X) };
#undef X

	return names[reason];
}

void tally_add(struct tally *sum, const struct tally *other)
{
	for (size_t kind = 0; kind < MAX_PACKET_KINDS; kind++)
		sum->packets[kind] += other->packets[kind];
	sum->decoded += other->decoded;
	sum->branches += other->branches;
	sum->interrupts += other->interrupts;
	sum->sync_addresses += other->sync_addresses;
	for (enum undecoded_reason reason = 0; reason < UNDECODED_COUNT; reason++)
		sum->undecoded[reason] += other->undecoded[reason];
	for (enum anomaly anomaly = 0; anomaly < ANOMALY_COUNT; anomaly++)
		occurrences_add(&sum->anomalies[anomaly], &other->anomalies[anomaly]);
}

uint64_t tally_bytes(const struct tally *tally)
{
	uint64_t bytes = tally->decoded;

	array_for_each(undecoded, tally->undecoded)
		bytes += *undecoded;
	return bytes;
}

uint64_t tally_branches(const struct tally *tally)
{
	int64_t branches = tally->branches - (tally->interrupts > 0 ? 2 * tally->interrupts : 0);

	return branches > 0 ? (uint64_t)branches : 0;
}

uint64_t tally_class(const struct tally *tally, const struct protocol *protocol,
		     enum packet_class class)
{
	uint64_t count = 0;

	for (size_t kind = 0; kind < protocol->kind_count; kind++)
		if (protocol->kinds[kind].class == class)
			count += tally->packets[kind];
	if (class == CLASS_FLOW)
		return count - tally->sync_addresses;
	return class == CLASS_CONTEXT ? count + tally->sync_addresses : count;
}
