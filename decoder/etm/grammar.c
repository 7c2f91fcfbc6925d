#include "decoder/etm/grammar.h"

#include <pthread.h>
#include <string.h>

#include "reader/base/alloc.h"

#define TRCIDR0_TRCDATA (3U << 3)
#define TRCIDR0_TRCCOND BIT(6)
#define TRCIDR0_TRCCCI BIT(7)
#define TRCIDR0_QSUPP (3U << 15)
#define TRCIDR0_COMMOPT BIT(29)
#define TRCCONFIGR_INSTP0 (3U << 1)
#define TRCCONFIGR_DA_DV (3U << 16)

#define GOES_ON 0x80 /* in a byte of a field: another follows */
#define INFO_SECTIONS 0x1f
#define LONG_FIELD 3 /* a packet with a field of this size is read, lest it be overlong */

#define MAX_COUNT (ETM_MAX_ASYNC_ZEROS + 1)
#define MAX_FIELDS 6
#define MAX_STATES 96
#define LANES 10
#define LONG_LANE ((size_t)400)
#define SHORT_LANE ((size_t)ETMV4_MARK_SLACK / LANES)

_Static_assert(ETMV4_KIND_COUNT <= MARK_RESERVED, "a mark has room for every kind");

/* What the next byte is. */
enum part {
	HEADER,
	BYTES,	       /* `count` more, of any value */
	SHORT_ADDRESS, /* one byte or two */
	FIELD,	       /* of any size; `count` bytes of it are past */
	TIMESTAMP,     /* a field of at most `count` bytes more */
	ADDRESS,       /* `count` more bytes, and then a context */
	CONTEXT,
	LONE_CONTEXT,
	EXCEPTION,
	INFO_CONTROL, /* says which sections follow, each a field */
	EXTENSION,
	ZEROS, /* `count` more in an A-sync */
	PART_COUNT
};

struct state {
	uint8_t part;
	uint8_t count;
	uint8_t fields; /* that follow this part */
};

static const struct header {
	uint8_t first;
	uint8_t last;
	uint8_t kind;
	struct state payload;
	uint16_t needs; /* features; of the rows that apply, the first holds */
} headers[] = {
#define ROW(low, high, name, features, ...) \
	{ \
		(low), (high), ETMV4_##name, { __VA_ARGS__ }, (features) \
	}
#define NO_PAYLOAD .part = HEADER
#define SIZE(bytes) .part = BYTES, .count = (bytes)
#define FIELDS(number) .part = FIELD, .fields = ((number)-1)
	ROW(0x00, 0x00, ASYNC, 0, .part = EXTENSION),
	ROW(0x01, 0x01, TRACE_INFO, 0, .part = INFO_CONTROL),
	ROW(0x02, 0x02, TIMESTAMP, 0, .part = TIMESTAMP, .count = 9),
	ROW(0x03, 0x03, TIMESTAMP, 0, .part = TIMESTAMP, .count = 9, .fields = 1),
	ROW(0x04, 0x04, TRACE_ON, 0, NO_PAYLOAD),
	ROW(0x06, 0x06, EXCEPT, 0, .part = EXCEPTION),
	ROW(0x07, 0x07, EXCEPT_RTN, ETMV4_IS_NOT_ETE, NO_PAYLOAD),
	ROW(0x09, 0x09, ITE, ETMV4_HAS_ITE, SIZE(9)),
	ROW(0x0a, 0x0a, TRANS_ST, ETMV4_IS_ETE, NO_PAYLOAD),
	ROW(0x0b, 0x0b, TRANS_COMMIT, ETMV4_IS_ETE, NO_PAYLOAD),
	ROW(0x0c, 0x0d, CCNT_F2, 0, SIZE(1)),
	ROW(0x0e, 0x0e, CCNT_F1, ETMV4_COUNTS_COMMIT, FIELDS(2)),
	ROW(0x0e, 0x0e, CCNT_F1, 0, FIELDS(1)),
	ROW(0x0f, 0x0f, CCNT_F1, ETMV4_COUNTS_COMMIT, FIELDS(1)),
	ROW(0x0f, 0x0f, CCNT_F1, 0, NO_PAYLOAD),
	ROW(0x10, 0x1f, CCNT_F3, 0, NO_PAYLOAD),
	ROW(0x20, 0x27, NUM_DS_MKR, ETMV4_TRACES_DATA, NO_PAYLOAD),
	ROW(0x28, 0x2c, UNNUM_DS_MKR, ETMV4_TRACES_DATA, NO_PAYLOAD),
	ROW(0x2d, 0x2d, COMMIT, 0, FIELDS(1)),
	ROW(0x2e, 0x2e, CANCEL_F1, 0, FIELDS(1)),
	ROW(0x2f, 0x2f, CANCEL_F1_MISPRED, 0, FIELDS(1)),
	ROW(0x30, 0x33, MISPREDICT, 0, NO_PAYLOAD),
	ROW(0x34, 0x37, CANCEL_F2, 0, NO_PAYLOAD),
	ROW(0x38, 0x3f, CANCEL_F3, 0, NO_PAYLOAD),
	ROW(0x40, 0x42, COND_I_F2, ETMV4_TRACES_CONDITIONS, NO_PAYLOAD),
	ROW(0x43, 0x43, COND_FLUSH, ETMV4_TRACES_CONDITIONS, NO_PAYLOAD),
	ROW(0x44, 0x46, COND_RES_F4, ETMV4_TRACES_CONDITIONS, NO_PAYLOAD),
	ROW(0x48, 0x4a, COND_RES_F2, ETMV4_TRACES_CONDITIONS, NO_PAYLOAD),
	ROW(0x4c, 0x4e, COND_RES_F2, ETMV4_TRACES_CONDITIONS, NO_PAYLOAD),
	ROW(0x50, 0x5f, COND_RES_F3, ETMV4_TRACES_CONDITIONS, SIZE(1)),
	ROW(0x68, 0x6b, COND_RES_F1, ETMV4_TRACES_CONDITIONS, FIELDS(2)),
	ROW(0x6c, 0x6c, COND_I_F1, ETMV4_TRACES_CONDITIONS, FIELDS(1)),
	ROW(0x6d, 0x6d, COND_I_F3, ETMV4_TRACES_CONDITIONS, SIZE(1)),
	ROW(0x6e, 0x6f, COND_RES_F1, ETMV4_TRACES_CONDITIONS, FIELDS(1)),
	ROW(0x70, 0x70, IGNORE, ETMV4_HAS_IGNORE, NO_PAYLOAD),
	ROW(0x71, 0x7f, EVENT, 0, NO_PAYLOAD),
	ROW(0x80, 0x80, CTXT, 0, NO_PAYLOAD),
	ROW(0x81, 0x81, CTXT, 0, .part = LONE_CONTEXT),
	ROW(0x82, 0x82, ADDR_CTXT_L_32IS0, 0, .part = ADDRESS, .count = 4),
	ROW(0x83, 0x83, ADDR_CTXT_L_32IS1, 0, .part = ADDRESS, .count = 4),
	ROW(0x85, 0x85, ADDR_CTXT_L_64IS0, 0, .part = ADDRESS, .count = 8),
	ROW(0x86, 0x86, ADDR_CTXT_L_64IS1, 0, .part = ADDRESS, .count = 8),
	ROW(0x88, 0x88, TS_MARKER, ETMV4_HAS_TS_MARKER, NO_PAYLOAD),
	ROW(0x90, 0x92, ADDR_MATCH, 0, NO_PAYLOAD),
	ROW(0x95, 0x95, ADDR_S_IS0, 0, .part = SHORT_ADDRESS),
	ROW(0x96, 0x96, ADDR_S_IS1, 0, .part = SHORT_ADDRESS),
	ROW(0x9a, 0x9a, ADDR_L_32IS0, 0, SIZE(4)),
	ROW(0x9b, 0x9b, ADDR_L_32IS1, 0, SIZE(4)),
	ROW(0x9d, 0x9d, ADDR_L_64IS0, 0, SIZE(8)),
	ROW(0x9e, 0x9e, ADDR_L_64IS1, 0, SIZE(8)),
	ROW(0xa0, 0xa2, Q, ETMV4_HAS_Q, FIELDS(1)),
	ROW(0xa5, 0xa6, Q, ETMV4_HAS_Q, .part = SHORT_ADDRESS, .fields = 1),
	ROW(0xaa, 0xab, Q, ETMV4_HAS_Q, SIZE(4), .fields = 1),
	ROW(0xac, 0xac, Q, ETMV4_HAS_Q, FIELDS(1)),
	ROW(0xaf, 0xaf, Q, ETMV4_HAS_Q, NO_PAYLOAD),
	ROW(0xb0, 0xb2, SRC_ADDR_MATCH, ETMV4_IS_ETE, NO_PAYLOAD),
	ROW(0xb4, 0xb4, SRC_ADDR_S_IS0, ETMV4_IS_ETE, .part = SHORT_ADDRESS),
	ROW(0xb5, 0xb5, SRC_ADDR_S_IS1, ETMV4_IS_ETE, .part = SHORT_ADDRESS),
	ROW(0xb6, 0xb6, SRC_ADDR_L_32IS0, ETMV4_IS_ETE, SIZE(4)),
	ROW(0xb7, 0xb7, SRC_ADDR_L_32IS1, ETMV4_IS_ETE, SIZE(4)),
	ROW(0xb8, 0xb8, SRC_ADDR_L_64IS0, ETMV4_IS_ETE, SIZE(8)),
	ROW(0xb9, 0xb9, SRC_ADDR_L_64IS1, ETMV4_IS_ETE, SIZE(8)),
	ROW(0xc0, 0xd4, ATOM_F6, 0, NO_PAYLOAD),
	ROW(0xd5, 0xd7, ATOM_F5, 0, NO_PAYLOAD),
	ROW(0xd8, 0xdb, ATOM_F2, 0, NO_PAYLOAD),
	ROW(0xdc, 0xdf, ATOM_F4, 0, NO_PAYLOAD),
	ROW(0xe0, 0xf4, ATOM_F6, 0, NO_PAYLOAD),
	ROW(0xf5, 0xf5, ATOM_F5, 0, NO_PAYLOAD),
	ROW(0xf6, 0xf7, ATOM_F1, 0, NO_PAYLOAD),
	ROW(0xf8, 0xff, ATOM_F3, 0, NO_PAYLOAD),
};

struct etmv4_grammar {
	/* By state and byte: the next state, and below it the byte's mark. State 0 is HEADER. */
	uint16_t steps[MAX_STATES << 8];
	size_t state_count;
	struct etmv4_dialect dialect;
	unsigned int notable;
	struct etmv4_grammar *next;
};

static unsigned int features_of(const struct etm_unit *unit)
{
	uint32_t idr0 = unit->registers.idr0;
	uint32_t config = unit->registers.config;
	unsigned int version = etm_unit_version(unit);
	unsigned int conditions = (config >> 8) & 7; /* 4 to 6 are reserved */
	bool is_ete = unit->protocol == &ete_protocol;
	unsigned int features = is_ete ? ETMV4_IS_ETE : ETMV4_IS_NOT_ETE;

	if (version >= 0x43)
		features |= ETMV4_HAS_IGNORE;
	if (version >= 0x46)
		features |= ETMV4_HAS_TS_MARKER;
	if (is_ete && version >= ETE_NEWEST_VERSION)
		features |= ETMV4_HAS_ITE;
	if (idr0 & TRCIDR0_QSUPP)
		features |= ETMV4_HAS_Q;
	if ((idr0 & TRCIDR0_TRCDATA) == TRCIDR0_TRCDATA && (config & TRCCONFIGR_INSTP0) &&
	    (config & TRCCONFIGR_DA_DV))
		features |= ETMV4_TRACES_DATA;
	if ((idr0 & TRCIDR0_TRCCOND) && conditions && (conditions < 4 || conditions == 7))
		features |= ETMV4_TRACES_CONDITIONS;
	if (!(idr0 & TRCIDR0_COMMOPT) || !(idr0 & TRCIDR0_TRCCCI))
		features |= ETMV4_COUNTS_COMMIT;
	return features;
}

struct etmv4_dialect etmv4_dialect_of(const struct etm_unit *unit)
{
	uint8_t cid_size = (unit->registers.idr2 >> 5) & 0x1f;
	uint8_t vmid_size = (unit->registers.idr2 >> 10) & 0x1f;
	bool wide_vmid = (vmid_size == 2 || vmid_size == 4) && etm_unit_version(unit) > 0x40;

	return (struct etmv4_dialect){
		.features = (uint16_t)features_of(unit),
		.vmid_size = vmid_size == 1 || wide_vmid ? vmid_size : 0,
		.cid_size = cid_size == 4 ? cid_size : 0,
	};
}

/* ---- One step */

struct step {
	struct state next;
	uint8_t mark;
};

static struct step take_header(const struct etmv4_grammar *grammar, uint8_t byte)
{
	array_for_each(header, headers) {
		unsigned int traits = ete_protocol.traits[header->kind];
		bool notable = (traits & grammar->notable) || etmv4_is_speculation(header->kind);

		if (byte >= header->first && byte <= header->last &&
		    !(header->needs & ~grammar->dialect.features))
			return (struct step){ header->payload,
					      header->kind | (traits & ETM_FLOW ? MARK_FLOW : 0) |
						      (notable ? MARK_NOTABLE : 0) };
	}
	return (struct step){ { .part = HEADER }, MARK_RESERVED | MARK_NOTABLE };
}

static struct state state_of(enum part part, unsigned int count, unsigned int fields)
{
	return (struct state){ (uint8_t)part, (uint8_t)count, (uint8_t)fields };
}

/* Expects so many bytes, and then so many fields. */
static struct state expect(unsigned int bytes, unsigned int fields)
{
	if (bytes)
		return state_of(BYTES, bytes, fields);
	return fields ? state_of(FIELD, 0, fields - 1) : state_of(HEADER, 0, 0);
}

static unsigned int id_bytes(struct etmv4_dialect dialect, uint8_t byte)
{
	return (byte & ETMV4_HAS_VMID ? dialect.vmid_size : 0U) +
	       (byte & ETMV4_HAS_CID ? dialect.cid_size : 0U);
}

static bool is_ete_exception(struct etmv4_dialect dialect, uint8_t byte)
{
	unsigned int number = (byte >> 1) & 0x1f;

	return (dialect.features & ETMV4_IS_ETE) &&
	       (number == ETE_PE_RESET || number == ETE_TRANS_FAIL);
}

static struct state after_payload(struct etmv4_dialect dialect, struct state state, uint8_t byte)
{
	bool goes_on = byte & GOES_ON;

	switch (state.part) {
	case BYTES:
		return expect(state.count - 1U, state.fields);
	case SHORT_ADDRESS:
		return expect(goes_on, state.fields);
	case FIELD:
		state.count = (uint8_t)min_u64(state.count + 1U, LONG_FIELD - 1);
		return goes_on ? state : expect(0, state.fields);
	case TIMESTAMP:
		return goes_on && --state.count ? state : expect(0, state.fields);
	case ADDRESS:
		return --state.count ? state : state_of(CONTEXT, 0, 0);
	case CONTEXT:
		return expect(id_bytes(dialect, byte), 0);
	case LONE_CONTEXT: /* OpenCSD takes a byte for an ID that the tracer cannot have */
		return expect(id_bytes(dialect, byte) ?: byte >= ETMV4_HAS_VMID, 0);
	case EXCEPTION:
		return expect(goes_on || is_ete_exception(dialect, byte), 0);
	case INFO_CONTROL:
		return expect(0, (unsigned int)__builtin_popcount(byte & INFO_SECTIONS) + goes_on);
	case EXTENSION:
		return byte ? expect(0, 0) : state_of(ZEROS, ETM_MAX_ASYNC_ZEROS - 2, 0);
	default:
		return !byte && state.count-- ? state : expect(0, 0);
	}
}

static struct step take_byte(const struct etmv4_grammar *grammar, struct state state, uint8_t byte)
{
	if (state.part == HEADER)
		return take_header(grammar, byte);

	bool notable = (state.part == FIELD && state.count == LONG_FIELD - 1) ||
		       (state.part == EXCEPTION && is_ete_exception(grammar->dialect, byte));

	return (struct step){ after_payload(grammar->dialect, state, byte),
			      MARK_PAYLOAD | (notable ? MARK_NOTABLE : 0) };
}

/* Numbers the states as they are reached. */
static void compile(struct etmv4_grammar *grammar)
{
	struct state states[MAX_STATES] = { { .part = HEADER } };
	uint8_t numbers[PART_COUNT][MAX_COUNT][MAX_FIELDS] = { 0 };
	size_t count = 1;

	for (size_t at = 0; at < count << 8; at++) {
		struct step step = take_byte(grammar, states[at >> 8], (uint8_t)at);
		uint8_t *number = &numbers[step.next.part][step.next.count][step.next.fields];

		if (!*number && step.next.part != HEADER) {
			states[count] = step.next;
			*number = (uint8_t)count++;
		}
		grammar->steps[at] = (uint16_t)(*number << 8 | step.mark);
	}
	grammar->state_count = count;
}

const struct etmv4_grammar *etmv4_grammar(struct etmv4_dialect dialect, unsigned int notable)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct etmv4_grammar *first;
	struct etmv4_grammar *grammar;

	pthread_mutex_lock(&lock);
	for (grammar = first; grammar; grammar = grammar->next)
		if (grammar->notable == notable &&
		    memcmp(&grammar->dialect, &dialect, sizeof(dialect)) == 0)
			break;
	if (!grammar) {
		grammar = alloc_one(struct etmv4_grammar);
		grammar->dialect = dialect;
		grammar->notable = notable;
		grammar->next = first;
		first = grammar;
		compile(grammar);
	}
	pthread_mutex_unlock(&lock);
	return grammar;
}

/* ---- Marking */

static inline size_t advance(const uint16_t *steps, size_t last, uint8_t byte)
{
	return steps[(last & ~(size_t)UINT8_MAX) | byte];
}

static inline bool ends_packet(size_t step)
{
	return step <= UINT8_MAX;
}

/*
 * Each step waits for the load before it, so walk several lanes at once, each as if it started with
 * a header. One that did not is walked again, up to the first header that both walks find. `last`
 * is the step before the first lane, and the result the step at the end.
 */
static ALWAYS_INLINE size_t mark_lanes(const uint16_t *steps, const uint8_t *bytes, uint8_t *marks,
				       size_t lane_size, size_t last)
{
	size_t guesses[LANES] = { 0 }; /* with the loops unrolled, these live in registers */

	for (size_t at = 0; at < lane_size; at++) {
#pragma GCC unroll 16
		for (size_t lane = 0; lane < LANES; lane++) {
			guesses[lane] = advance(steps, guesses[lane], bytes[lane * lane_size + at]);
			marks[lane * lane_size + at] = (uint8_t)guesses[lane];
		}
	}
#pragma GCC unroll 16
	for (size_t lane = 0; lane < LANES; lane++) {
		size_t at = lane * lane_size;
		size_t end = at + lane_size;

		for (; at < end && !(ends_packet(last) && mark_is_header(marks[at])); at++) {
			last = advance(steps, last, bytes[at]);
			marks[at] = (uint8_t)last;
		}
		last = at < end ? guesses[lane] : last;
	}
	return last;
}

size_t etmv4_mark(const struct etmv4_grammar *grammar, const uint8_t *bytes, size_t size,
		  uint8_t *marks)
{
	size_t last = 0;
	size_t at = 0;

	for (; at + LANES * LONG_LANE <= size; at += LANES * LONG_LANE)
		last = mark_lanes(grammar->steps, bytes + at, marks + at, LONG_LANE, last);
	/* One byte more, whose mark tells whether the last packet is whole. */
	for (; at <= size; at += LANES * SHORT_LANE)
		last = mark_lanes(grammar->steps, bytes + at, marks + at, SHORT_LANE, last);
	while (!mark_is_header(marks[size]))
		size--;
	return size;
}

size_t etmv4_measure(const struct etmv4_grammar *grammar, const uint8_t *bytes, uint8_t *mark)
{
	size_t step = advance(grammar->steps, 0, bytes[0]);
	size_t size = 1;

	*mark = (uint8_t)step;
	while (!ends_packet(step))
		step = advance(grammar->steps, step, bytes[size++]);
	return size;
}

static bool walk_ends_packet(const struct etmv4_grammar *grammar, size_t state,
			     const uint8_t *bytes, size_t size)
{
	size_t step = state << 8;

	for (size_t at = 0; at < size; at++)
		step = advance(grammar->steps, step, bytes[at]);
	return ends_packet(step);
}

bool etmv4_always_ends_packet(const struct etmv4_grammar *grammar, const uint8_t *bytes,
			      size_t size)
{
	for (size_t state = 0; state < grammar->state_count; state++)
		if (!walk_ends_packet(grammar, state, bytes, size))
			return false;
	for (size_t at = 0; at < size; at++)
		if (bytes[at] == ETM_ASYNC_END && (!at || !bytes[at - 1]) &&
		    !walk_ends_packet(grammar, 0, bytes + at + 1, size - at - 1))
			return false;
	return true;
}
