/*
 * Our parser for ETMv4 and ETE.
 *
 * The grammar marks every byte. The few notable packets are then read one by one, and all between
 * them are counted from their marks alone, many at a time.
 */
#include <endian.h>

#include "decoder/etm/payload.h"

#define WORD sizeof(uint64_t)
#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

#define BLOCK_SIZE (ETM_MAX_PACKET_SIZE + ETM_MAX_FEED + ETMV4_MARK_SLACK)
#define MARKS_PER_PASS 4

/* SSE2 or NEON, which every x86-64 and arm64 CPU has. */
typedef uint8_t byte_vector __attribute__((vector_size(16)));

struct etmv4_parser {
	struct etm_parser base;
	struct etm_packet_sink *sink;
	const struct etmv4_grammar *grammar; /* from the first reset on */
	enum etm_packet_filter filter;
	struct etmv4_packet packet;
	/*
	 * The marks that have been counted so far, from MARK_PAYLOAD on. A trace has about a dozen.
	 */
	uint8_t known_marks[ETMV4_KIND_COUNT + MARKS_PER_PASS];
	size_t known_count;
	size_t held_size;
	uint8_t held[ETM_MAX_PACKET_SIZE]; /* of a packet that is not whole yet */
};

static uint64_t load_word(const uint8_t *marks)
{
	uint64_t word;

	memcpy(&word, marks, sizeof(word));
	return le64toh(word);
}

static size_t count_flow(uint64_t marks)
{
	return (size_t)(((marks / MARK_FLOW) & EACH_BYTE(1)) * EACH_BYTE(1) >> 56);
}

/* Finds the header of the next notable packet, and counts the flow packets before it. */
static size_t find_notable(const uint8_t *marks, size_t at, size_t *flow)
{
	uint64_t word;
	uint64_t notable;
	size_t count = 0;

	for (; !(notable = (word = load_word(marks + at)) & EACH_BYTE(MARK_NOTABLE)); at += WORD)
		count += count_flow(word);

	unsigned int before = (unsigned int)__builtin_ctzll(notable) / 8;

	count += count_flow(word & (BIT(8 * before) - 1));
	for (at += before; unlikely(!mark_is_header(marks[at]));)
		count -= (marks[--at] & MARK_FLOW) != 0;
	*flow = count;
	return at;
}

static size_t find_header(const uint8_t *marks, size_t at)
{
	/* Only a payload's mark carries into the bit above its kind. */
	for (;; at += WORD) {
		uint64_t sums = (load_word(marks + at) & EACH_BYTE(MARK_KIND)) + EACH_BYTE(1);
		uint64_t headers = ~sums & EACH_BYTE(MARK_KIND + 1);

		if (headers)
			return at + (size_t)__builtin_ctzll(headers) / 8;
	}
}

static size_t sum_bytes(byte_vector vector)
{
	size_t sum = 0;

	for (size_t i = 0; i < sizeof(vector); i++)
		sum += vector[i];
	return sum;
}

/* Adds how often each of the wanted marks comes in so many vectors of them. */
static void count_marks(const uint8_t *marks, size_t vectors, const uint8_t wanted[MARKS_PER_PASS],
			size_t counts[MARKS_PER_PASS])
{
	while (vectors) {
		byte_vector sums[MARKS_PER_PASS] = { 0 };
		size_t run = min_u64(vectors, UINT8_MAX);
		byte_vector vector;

		for (vectors -= run; run; run--, marks += sizeof(vector)) {
			memcpy(&vector, marks, sizeof(vector));
#pragma GCC unroll 4
			for (size_t i = 0; i < MARKS_PER_PASS; i++)
				sums[i] -= (byte_vector)(vector == wanted[i]);
		}
#pragma GCC unroll 4
		for (size_t i = 0; i < MARKS_PER_PASS; i++)
			counts[i] += sum_bytes(sums[i]);
	}
}

/* What every packet of a kind adds to the branches. */
static const int8_t kind_branches[MARK_KIND + 1] = {
	[ETMV4_ATOM_F1] = 1,	 [ETMV4_ATOM_F2] = 2,
	[ETMV4_ATOM_F3] = 3,	 [ETMV4_ATOM_F4] = 4,
	[ETMV4_ATOM_F5] = 5,	 [ETMV4_ATOM_F6] = 4,
	[ETMV4_EXCEPT_RTN] = -1, [ETMV4_SRC_ADDR_MATCH... ETMV4_SRC_ADDR_L_64IS1] = 1,
};

static int64_t branches_of(const struct etmv4_packet *packet)
{
	if (packet->kind == ETMV4_ATOM_F6)
		return kind_branches[ETMV4_ATOM_F6] + (packet->bytes[0] & 0x1f);
	if (etmv4_is_speculation(packet->kind))
		return etmv4_atoms(packet).count - (int64_t)etmv4_cancelled(packet);
	return kind_branches[packet->kind];
}

/* Format 6 has four atoms or more, and the low bits of its header say how many more. */
static void count_long_atoms(struct etm_packet_sink *sink, const uint8_t *bytes,
			     const uint8_t *marks, size_t vectors)
{
	typedef uint16_t pair_vector __attribute__((vector_size(sizeof(byte_vector))));
	_Static_assert(BLOCK_SIZE / sizeof(byte_vector) * 2 * 0x1f <= UINT16_MAX, "the sums fit");
	pair_vector sums = { 0 };

	for (size_t at = 0; at < vectors * sizeof(byte_vector); at += sizeof(byte_vector)) {
		byte_vector headers, kinds;

		memcpy(&headers, bytes + at, sizeof(headers));
		memcpy(&kinds, marks + at, sizeof(kinds));

		pair_vector more =
			(pair_vector)(headers & 0x1f &
				      (byte_vector)(kinds == (ETMV4_ATOM_F6 | MARK_FLOW)));

		sums += (more & 0xff) + (more >> 8);
	}
	for (size_t i = 0; i < sizeof(sums) / sizeof(sums[0]); i++)
		*sink->branches += sums[i];
}

static void count_kind(struct etm_packet_sink *sink, uint8_t mark, size_t count)
{
	sink->counts[mark & MARK_KIND] += count;
	*sink->branches += (int64_t)count * kind_branches[mark & MARK_KIND];
}

/* Comparing vectors beats a counter in memory. Counts nothing, and fails, if a mark is new. */
static bool count_known_kinds(const struct etmv4_parser *parser, const uint8_t *marks,
			      size_t vectors)
{
	size_t counts[sizeof(parser->known_marks)] = { 0 };
	size_t total = 0;

	for (size_t i = 0; i < parser->known_count; i += MARKS_PER_PASS)
		count_marks(marks, vectors, parser->known_marks + i, counts + i);
	for (size_t i = 0; i < parser->known_count; i++)
		total += counts[i];
	if (total != vectors * sizeof(byte_vector))
		return false;
	for (size_t i = 1; i < parser->known_count; i++)
		count_kind(parser->sink, parser->known_marks[i], counts[i]);
	return true;
}

static void count_kinds(struct etmv4_parser *parser, const uint8_t *bytes, uint8_t *marks,
			size_t size)
{
	size_t vectors = size / sizeof(byte_vector) + 1;

	memset(marks + size, MARK_PAYLOAD, sizeof(byte_vector));
	count_long_atoms(parser->sink, bytes, marks, vectors);
	if (count_known_kinds(parser, marks, vectors))
		return;
	for (const uint8_t *mark = marks; mark < marks + size; mark++) {
		if (!mark_is_header(*mark))
			continue;
		count_kind(parser->sink, *mark, 1);
		if (!memchr(parser->known_marks, *mark, parser->known_count))
			parser->known_marks[parser->known_count++] = *mark;
	}
}

/* Takes whole packets, up to a bad one. */
static void take_packets(struct etmv4_parser *parser, const uint8_t *bytes, uint8_t *marks,
			 size_t size)
{
	struct etm_packet_sink *sink = parser->sink;
	size_t at = 0;

	memset(marks + size, MARK_RESERVED | MARK_NOTABLE, WORD); /* ends both searches */
	while (at < size && parser->filter != ETM_NO_PACKETS) {
		size_t start = at;
		size_t flow = 0;

		if (parser->filter == ETM_NOTABLE_PACKETS) {
			start = find_notable(marks, at, &flow);
			sink->pass(sink, start - at, flow);
		}
		at = start < size ? find_header(marks, start + 1) : size;
		if (start == size)
			break;

		unsigned int kind =
			etmv4_read(&parser->packet, marks[start], bytes + start, at - start);

		parser->filter =
			sink->packet(sink, kind, bytes + start, at - start, &parser->packet);
		if (parser->filter != ETM_NO_PACKETS)
			*sink->branches += branches_of(&parser->packet);
		memset(marks + start, MARK_PAYLOAD, at - start); /* the sink has counted it */
	}
	count_kinds(parser, bytes, marks, at);
}

static bool feed(struct etm_parser *base, const uint8_t *fed, size_t size)
{
	struct etmv4_parser *parser = container_of(base, struct etmv4_parser, base);
	uint8_t bytes[BLOCK_SIZE];
	uint8_t marks[BLOCK_SIZE];

	memcpy(bytes, parser->held, parser->held_size);
	memcpy(bytes + parser->held_size, fed, size);
	size += parser->held_size;
	memset(bytes + size, 0, ETMV4_MARK_SLACK);

	size_t whole = etmv4_mark(parser->grammar, bytes, size, marks);

	take_packets(parser, bytes, marks, whole);
	if (size - whole > sizeof(parser->held))
		return false;
	parser->held_size = size - whole;
	memcpy(parser->held, bytes + whole, parser->held_size);
	return true;
}

static void reset(struct etm_parser *base)
{
	struct etmv4_parser *parser = container_of(base, struct etmv4_parser, base);
	struct etmv4_dialect dialect = parser->packet.dialect;

	parser->grammar = parser->grammar ?: etmv4_grammar(dialect, parser->sink->notable);
	parser->filter = ETM_ALL_PACKETS;
	parser->packet = (struct etmv4_packet){ .dialect = dialect };
	parser->held_size = 0;
}

static void destroy(struct etm_parser *base)
{
	free(container_of(base, struct etmv4_parser, base));
}

struct etm_parser *etmv4_parser_create(const struct etm_unit *unit, struct etm_packet_sink *sink)
{
	struct etmv4_parser *parser = alloc_one(struct etmv4_parser);

	parser->base =
		(struct etm_parser){ feed, reset, destroy, etmv4_read_fields, etmv4_write_text };
	parser->sink = sink;
	parser->known_marks[parser->known_count++] = MARK_PAYLOAD;
	parser->packet.dialect = etmv4_dialect_of(unit);
	return &parser->base;
}
