/* Our ETMv4 and ETE parser against OpenCSD's, on seeded random registers and traces. */
#include "tests/support/etm_opencsd.h"
#include "tests/support/unit.h"

#define SEEDS 150
#define TRACE_SIZE (24 * KIB)
#define VOCABULARY 600

static const uint8_t async[] = { [ETM_MAX_ASYNC_ZEROS] = ETM_ASYNC_END };

static struct etm_unit random_unit(struct random *random)
{
	static const uint32_t id_sizes[] = { 0, 1, 2, 3, 4, 4, 4 };
	struct etm_unit unit = {
		.protocol = random_one_in(random, 2) ? &ete_protocol : &etmv4_protocol,
	};
	struct etm_registers *registers = &unit.registers;

	registers->config = (uint32_t)random_next(random);
	registers->idr0 = (uint32_t)random_next(random);
	registers->idr1 = registers->devarch = (uint32_t)random_next(random);
	registers->idr2 = id_sizes[random_below(random, ARRAY_SIZE(id_sizes))] << 5;
	registers->idr2 |= id_sizes[random_below(random, ARRAY_SIZE(id_sizes))] << 10;
	etm_limit_version(&unit);
	return unit;
}

/* Favours the bytes that packets are told apart by. */
static uint8_t likely_byte(struct random *random)
{
	static const uint8_t special[] = { 0x00, 0x00, 0x01, 0x02, 0x03, 0x05, 0x06, 0x31, 0x81 };

	return random_one_in(random, 4) ? special[random_below(random, sizeof(special))]
					: random_byte(random);
}

struct word {
	struct etm_packet_sink sink;
	unsigned int kind;
	size_t size;
	uint8_t bytes[ETM_MAX_PACKET_SIZE];
};

static enum etm_packet_filter end_word(struct etm_packet_sink *sink, unsigned int kind,
				       UNUSED const uint8_t *bytes, size_t size,
				       UNUSED const void *parsed)
{
	struct word *word = container_of(sink, struct word, sink);

	word->kind = kind;
	word->size = size;
	return ETM_ALL_PACKETS;
}

/* Valid packets, as OpenCSD alone judges: it gets random bytes until it has a packet. */
static void find_words(const struct etm_unit *unit, struct random *random, struct word *words)
{
	struct word word = { .sink.packet = end_word, .sink.branches = &(int64_t){ 0 } };
	struct etm_parser *parser = opencsd_parser_create(unit, &word.sink);

	for (size_t count = 0; count < VOCABULARY;) {
		parser->reset(parser);
		parser->feed(parser, async, sizeof(async));
		word.size = 0;
		for (size_t at = 0; at < sizeof(word.bytes) && !word.size; at++) {
			word.bytes[at] = likely_byte(random);
			parser->feed(parser, &word.bytes[at], 1);
		}
		if (word.size && word.kind != ETM_BAD_PACKET)
			words[count++] = word;
	}
	parser->destroy(parser);
}

/* Few words make long runs of one packet, in which a walk that is out of step stays so. */
static size_t write_valid(const struct word *words, struct random *random, uint8_t *trace)
{
	uint64_t choices = random_one_in(random, 4) ? 1 + random_below(random, 3) : VOCABULARY;
	size_t size = 0;

	while (size + ETM_MAX_PACKET_SIZE + sizeof(async) + 2 <= TRACE_SIZE) {
		const struct word *word = &words[random_below(random, choices)];

		if (!size || random_one_in(random, 1000)) {
			memcpy(trace + size, async, sizeof(async));
			memcpy(trace + size + sizeof(async), (uint8_t[]){ 0x01, 0x00 }, 2);
			size += sizeof(async) + 2;
		}
		memcpy(trace + size, word->bytes, word->size);
		size += word->size;
	}
	return size;
}

static void damage(struct random *random, uint8_t *trace, size_t size)
{
	for (size_t at = 0; at + 64 < size; at += 64 + random_below(random, 2000)) {
		memset(trace + at, likely_byte(random),
		       random_one_in(random, 2) ? 1 : random_below(random, 50));
		if (random_one_in(random, 2))
			memcpy(trace + at + random_below(random, 50), async, sizeof(async));
	}
}

static struct tally compare(const struct etm_unit *unit, const uint8_t *trace, size_t size,
			    struct random *random, uint64_t seed)
{
	struct tally tally;
	const char *difference = etm_differs_from_opencsd(unit, trace, size, random, &tally);

	if (difference)
		fail_msg("seed %d: %s differ", (int)seed, difference);
	return tally;
}

static void valid_and_damaged_traces_agree(UNUSED void **state)
{
	static struct word words[VOCABULARY];
	static uint8_t trace[TRACE_SIZE];
	bool seen[ETMV4_KIND_COUNT] = { [ETMV4_FUNC_RET] = true, [ETMV4_ITE] = true };
	uint64_t bad_packets = 0;

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct random random = { seed };
		struct etm_unit unit = random_unit(&random);

		find_words(&unit, &random, words);

		size_t size = write_valid(words, &random, trace);
		struct tally tally = compare(&unit, trace, size, &random, seed);

		assert_int_equal(tally.decoded, size);
		for (size_t kind = 0; kind < ETMV4_KIND_COUNT; kind++)
			seen[kind] |= tally.packets[kind] != 0;
		damage(&random, trace, size);
		bad_packets += compare(&unit, trace, size, &random, seed)
				       .anomalies[ANOMALY_BAD_PACKET]
				       .count;
	}
	/* The two that were set at the start are for M-profile cores, and for OpenCSD 1.4. */
	for (size_t kind = 0; kind < ETMV4_KIND_COUNT; kind++)
		if (!seen[kind])
			fail_msg("no %s was tried", ete_protocol.base.kinds[kind].name);
	assert_true(bad_packets > SEEDS);
}

static void noise_between_sync_points_agrees(UNUSED void **state)
{
	uint8_t trace[4 * KIB];

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct random random = { seed };
		struct etm_unit unit = random_unit(&random);

		array_for_each(byte, trace)
			*byte = likely_byte(&random);
		for (size_t at = 0; at + sizeof(async) < sizeof(trace);
		     at += random_below(&random, 80))
			memcpy(trace + at, async, sizeof(async));
		assert_true(compare(&unit, trace, sizeof(trace), &random, seed).decoded);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(valid_and_damaged_traces_agree),
		cmocka_unit_test(noise_between_sync_points_agrees),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
