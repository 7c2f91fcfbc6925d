#include "decoder/pt/digest.h"

#include "decoder/pt/codes.h"

/* Small enough that the bit after the window's last packet still fits in a 64-bit word. */
#define WINDOW_SIZE (64 - PT_MAX_PACKET_SIZE)
_Static_assert(WINDOW_SIZE <= PT_DIGEST_SPARE, "a digest that is not full has room for a window");

#define EVENT_KINDS \
	(BIT(PT_PTWRITE) | BIT(PT_PSB) | BIT(PT_PSBEND) | BIT(PT_PIP) | BIT(PT_OVF) | \
	 BIT(PT_TSC) | BIT(PT_TMA) | BIT(PT_MTC))

typedef uint8_t byte_vector __attribute__((vector_size(16)));

/* Bit n is bit 0 of byte n. */
static inline uint64_t gather_bits(const uint8_t *bytes)
{
	return pt_load(bytes) * UINT64_C(0x0102040810204080) >> 56;
}

/* Returns a bit for each byte that does not start a PAD, a short TNT or a short CYC. */
static inline uint64_t mark_window(const struct chunk *run, size_t start)
{
	size_t size = start < run->size ? min_u64(run->size - start, WINDOW_SIZE) : 0;
	uint64_t marks = 0;

#pragma GCC unroll 3
	for (size_t at = 0; at < size; at += sizeof(byte_vector)) {
		byte_vector bytes;

		memcpy(&bytes, run->bytes + start + at, sizeof(bytes));
		bytes = ((bytes & ~(byte_vector)((bytes & 7) == 3)) |
			 (byte_vector)(bytes == PT_ESCAPE)) &
			1;
		marks |= (gather_bits((uint8_t *)&bytes) | gather_bits((uint8_t *)&bytes + 8) << 8)
			 << at;
	}
	return marks & (BIT(size) - 1);
}

static struct pt_event *add_event(struct pt_digest *digest, enum pt_kind kind)
{
	struct pt_event *event = &digest->events[digest->event_count++];

	event->kind = kind;
	event->targets_before = (uint16_t)digest->target_count;
	event->follows_branch = digest->ends_with_branch;
	digest->ends_with_branch = false;
	return event;
}

/* Returns the packet's size. */
static size_t add_other(struct pt_digest *digest, const uint8_t *bytes, uint64_t offset,
			uint64_t *last_ip)
{
	struct pt_shape shape = pt_measure_by_code(bytes);

	if (EVENT_KINDS & BIT(shape.kind))
		memcpy(add_event(digest, shape.kind)->bytes, bytes, sizeof(uint64_t));
	if (shape.kind == PT_TIP_PGD)
		add_event(digest, shape.kind)->offset = offset;
	else if (shape.kind == PT_TIP || shape.kind == PT_TIP_PGE)
		digest->ends_with_branch = true;
	else if (shape.kind == PT_FUP)
		add_event(digest, shape.kind)->address =
			pt_payload_of(PT_FUP, bytes, last_ip).ip.address;
	else if (shape.kind == PT_PSB)
		*last_ip = 0;
	return shape.size;
}

/* Hops from mark to mark. Returns where the last packet that it took ends. */
static inline size_t add_window(struct pt_digest *digest, const uint8_t *bytes, uint64_t marks,
				uint64_t offset, uint64_t *last_ip)
{
	size_t count = digest->target_count;
	uint64_t ip = *last_ip;
	size_t end = 0;

	for (; marks; marks &= UINT64_MAX << end) {
		size_t at = (unsigned int)__builtin_ctzll(marks);
		uint8_t header = bytes[at];

		if (likely(pt_gives_target(header))) {
			digest->targets[count] = ip = pt_ip_expand(bytes + at, ip);
			digest->ends_with_branch = true;
			count += (header & PT_IP_OPCODE_MASK) != PT_OP_TIP_PGD;
			end = at + pt_ip_size(header);
		} else {
			digest->target_count = count;
			end = at + add_other(digest, bytes + at, offset + at, &ip);
		}
	}
	digest->target_count = count;
	*last_ip = ip;
	return end;
}

size_t pt_digest_add_run(struct pt_digest *digest, const struct chunk *run, size_t at,
			 uint64_t *last_ip)
{
	uint64_t marks = mark_window(run, at);
	size_t overhang = 0; /* how far the last packet reaches into the window */

	for (; at < run->size && !pt_digest_is_full(digest); at += WINDOW_SIZE) {
		/* Found early, so that they are ready after a mispredicted end of the window. */
		uint64_t next_marks = mark_window(run, at + WINDOW_SIZE);
		size_t end = add_window(digest, run->bytes + at, marks & UINT64_MAX << overhang,
					run->offset + at, last_ip);

		overhang = max_u64(end, WINDOW_SIZE) - WINDOW_SIZE;
		marks = next_marks;
	}
	return at + overhang;
}

void pt_digest_add_lost_sync(struct pt_digest *digest)
{
	add_event(digest, PT_BAD);
}
