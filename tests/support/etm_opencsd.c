#include "tests/support/etm_opencsd.h"

#include "reader/base/map.h"

enum mode {
	COUNTING,
	TARGETS,
	LISTENING,
};

/* Lists are kept as hashes. */
struct result {
	struct target_sink sink;
	struct decoder *decoder;
	struct tally tally;
	struct etm_contexts contexts;
	uint64_t targets;
	uint64_t threads; /* of the targets */
	uint64_t packets;

	/* Until a Trace Info follows a context, OpenCSD's addresses rest on stale ones. */
	bool has_context;
	bool has_addresses;
};

void etm_limit_version(struct etm_unit *unit)
{
	struct etm_registers *registers = &unit->registers;
	uint32_t minor = ((registers->idr1 >> 4) & 0xf) % 6;

	registers->idr1 = unit->protocol == &ete_protocol ? 0xff0 : 0x400 | minor << 4;
	registers->devarch = ((registers->devarch >> 16) & 0xf) % 3 << 16;
}

static void add(uint64_t *hash, uint64_t value)
{
	*hash = hash_bytes(*hash, &value, sizeof(value));
}

static uint64_t take_targets(struct target_sink *sink, const struct target_batch *batch)
{
	struct result *result = container_of(sink, struct result, sink);

	for (size_t i = 0; i < batch->count; i++) {
		add(&result->targets, batch->addresses[i]);
		add(&result->threads, (uint32_t)batch->tid);
	}
	return 0;
}

static void hear(void *context, const struct packet *packet)
{
	struct result *result = context;
	struct etm_fields fields;

	etm_packet_fields(result->decoder, packet, &fields);
	result->packets = hash_bytes(result->packets, packet->bytes, packet->size);
	add(&result->packets, packet->kind);
	add(&result->packets, packet->offset);
	add(&result->packets, fields.atoms);
	add(&result->packets, fields.has_address && result->has_addresses ? fields.address : 0);
	result->has_context |= fields.is_context;
	result->has_addresses |= result->has_context && packet->kind == ETMV4_TRACE_INFO;
	add(&result->packets, fields.has_context_id ? fields.context_id : 0);
}

static void hear_loss(void *context, uint64_t offset, bool bad_packet)
{
	struct result *result = context;

	result->has_context = result->has_addresses = false;
	add(&result->packets, 2 * offset + bad_packet);
}

static void decode(struct result *result, struct decoder *decoder, enum mode mode,
		   struct chunk rest, struct random *random)
{
	uint64_t largest = random ? BIT(random_below(random, 17)) : 0;

	memset(result, 0, sizeof(*result));
	result->sink.take = take_targets;
	result->decoder = alloc_checked(decoder);
	if (mode != COUNTING)
		etm_decoder_read_targets(decoder, &result->sink, 0, 1);
	if (mode == LISTENING)
		decoder->listener = (struct packet_listener){ .packet = hear,
							      .lost_sync = hear_loss,
							      .context = result };
	while (rest.size) {
		size_t size =
			random ? min_u64(1 + random_below(random, largest), rest.size) : rest.size;

		decoder->feed(decoder, &(struct chunk){ rest.bytes, size, rest.offset, NULL });
		rest = (struct chunk){ rest.bytes + size, rest.size - size, rest.offset + size,
				       NULL };
	}
	decoder->gap(decoder);
	result->tally = decoder->tally;
	memcpy(&result->contexts, etm_decoder_contexts(decoder), sizeof(result->contexts));
	decoder->destroy(decoder);
}

static bool same_contexts(const struct etm_contexts *a, const struct etm_contexts *b)
{
	return a->packets.count == b->packets.count && a->packets.offset == b->packets.offset &&
	       a->packets_with_id == b->packets_with_id && a->ids.count == b->ids.count &&
	       a->ids.has_more == b->ids.has_more &&
	       memcmp(a->ids.items, b->ids.items, sizeof(a->ids.items)) == 0 &&
	       memcmp(a->flow, b->flow, sizeof(a->flow)) == 0;
}

const char *etm_differs_from_opencsd(const struct etm_unit *unit, const uint8_t *bytes, size_t size,
				     struct random *random, struct tally *tally)
{
	struct chunk all = { bytes, size, 0, NULL };
	struct result theirs;
	struct result ours[LISTENING + 1];

	decode(&theirs, etm_decoder_create_with(opencsd_parser_create, unit), LISTENING, all, NULL);
	*tally = theirs.tally;
	for (enum mode mode = COUNTING; mode <= LISTENING; mode++) {
		decode(&ours[mode], etm_decoder_create(unit), mode, all, random);
		if (memcmp(&ours[mode].tally, tally, sizeof(*tally)) != 0)
			return "the tallies";
		if (!same_contexts(&ours[mode].contexts, &theirs.contexts))
			return "the contexts";
		if (mode != COUNTING && ours[mode].threads != theirs.threads)
			return "the targets' threads";
	}
	if (ours[TARGETS].targets != ours[LISTENING].targets)
		return "the targets";
	return ours[LISTENING].packets == theirs.packets ? NULL : "the packets";
}
