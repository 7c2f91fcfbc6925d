#include "decoder/etm/cutter.h"

#define PAYLOAD_ALIGNMENT 8

/* Pieces whose bytes never come must not pile up. The buffers share the first limit. */
#define MAX_WAITING_PIECES (256 * KIB)
#define LEAST_SHARE_OF_PIECES 256

void cutter_deinit(struct cutter *cutter)
{
	map_deinit(&cutter->route.unmarked);
	vector_deinit(&cutter->pieces);
}

static size_t waiting_pieces(const struct cutter *cutter)
{
	return cutter->pieces.count - cutter->first_piece;
}

static const struct aux_piece *first_piece(const struct cutter *cutter)
{
	return waiting_pieces(cutter) ? &cutter->pieces.items[cutter->first_piece] : NULL;
}

static void retire_piece(struct cutter *cutter)
{
	const struct aux_piece *piece = &cutter->pieces.items[cutter->first_piece++];

	if (piece->end == cutter->next && piece->start < piece->end) {
		route_cut(&cutter->route);
		cutter->cut = piece->end;
	}
	/* In snapshot mode, bytes that never came were overwritten, and leave no mark. */
	if (!cutter->route.router->trace->info.snapshot || piece->end <= cutter->next)
		route_mark(&cutter->route, piece->mark);
	if (cutter->first_piece >= waiting_pieces(cutter)) {
		cutter->pieces.count = waiting_pieces(cutter);
		memmove(cutter->pieces.items, piece + 1, cutter->pieces.count * sizeof(*piece));
		cutter->first_piece = 0;
	}
}

static void retire_pieces_before(struct cutter *cutter, uint64_t position)
{
	while (waiting_pieces(cutter) && first_piece(cutter)->end <= position)
		retire_piece(cutter);
}

static size_t share_of_pieces(const struct cutter *cutter)
{
	size_t buffers = cutter->route.router->trace->buffers.count;

	return max_u64(MAX_WAITING_PIECES / max_u64(buffers, 1), LEAST_SHARE_OF_PIECES);
}

void cutter_add_aux(struct cutter *cutter, const struct aux_event *aux_event)
{
	struct etm_formats *formats = &cutter->formats;
	uint64_t position = aux_event->position;
	uint64_t size = aux_event->size;
	bool raw = aux_event->flags & AUX_CORESIGHT_RAW;
	struct aux_piece piece = { position, add_saturating(position, size), raw, aux_event->mark };

	piece.mark.offset = aux_event->offset;
	if (aux_event->flags & AUX_OVERWRITE) {
		piece.start = position - min_u64(position, size);
		piece.end = position;
	}
	if (size)
		occurrences_note(raw ? &formats->raw : &formats->framed, aux_event->offset);
	if (!raw && size % FRAME_SIZE)
		occurrences_note(&formats->ragged, aux_event->offset);
	while (waiting_pieces(cutter) >= share_of_pieces(cutter))
		retire_piece(cutter);
	*vector_push(&cutter->pieces) = piece;
}

static struct span take(struct saved_bytes *bytes, uint64_t size)
{
	struct span span = span_take(&bytes->span, size);

	bytes->position += span.size;
	return span;
}

/* A snapshot that reaches back into the last one. */
static bool is_overlap(const struct cutter *cutter, const struct saved_bytes *bytes)
{
	return cutter->route.router->trace->info.snapshot && bytes->position < cutter->next &&
	       cutter->next <= bytes->record_end;
}

/* perf pads a payload with zeros, which only the end of its last piece tells from trace. */
static bool is_padding(const struct cutter *cutter, const struct saved_bytes *bytes)
{
	static const uint8_t zeros[PAYLOAD_ALIGNMENT];
	const struct aux_piece *piece = first_piece(cutter);
	uint8_t tail[PAYLOAD_ALIGNMENT];

	if (bytes->record_end - cutter->cut >= PAYLOAD_ALIGNMENT || bytes->position < cutter->cut ||
	    (piece && piece->end <= bytes->record_end))
		return false;
	return memcmp(tail, zeros, span_read(&bytes->span, 0, tail, sizeof(tail))) == 0;
}

/* Whether the file lacks the bytes before these. Less than perf's padding is no trace. */
static bool follows_hole(const struct cutter *cutter, const struct saved_bytes *bytes)
{
	return cutter->next && bytes->position > cutter->next &&
	       bytes->position - cutter->next >= PAYLOAD_ALIGNMENT;
}

static void route_bytes(struct cutter *cutter, struct saved_bytes *bytes, uint64_t size)
{
	uint64_t offset = bytes->span.offset;
	bool after_hole = follows_hole(cutter, bytes);

	if (bytes->position != cutter->next)
		route_cut(&cutter->route);
	route_feed(&cutter->route, take(bytes, size));
	if (after_hole)
		route_mark_hole(&cutter->route, offset);
	cutter->next = bytes->position;
}

static void take_piece(struct cutter *cutter, struct saved_bytes *bytes,
		       const struct aux_piece *piece)
{
	struct route *route = &cutter->route;
	uint64_t to_frame = (piece->start - bytes->position) % FRAME_SIZE;

	/* A snapshot may begin within a frame. */
	if (!piece->raw && to_frame && bytes->position != cutter->next) {
		route_set_aside(route, UNDECODED_BEFORE_SYNC, take(bytes, to_frame));
		return;
	}
	if (bytes->position == piece->start || route->raw != piece->raw)
		route_cut(route);
	route->raw = piece->raw;
	route_bytes(cutter, bytes, piece->end - bytes->position);
	retire_pieces_before(cutter, bytes->position);
}

static void begin_snapshot(struct cutter *cutter, struct saved_bytes *bytes)
{
	retire_pieces_before(cutter, bytes->position);
	cutter->route.snapshot = (struct snapshot){
		.offset = bytes->span.offset,
		.continues = cutter->next &&
			     (bytes->position == cutter->next || is_overlap(cutter, bytes)),
	};
	bytes->begins_snapshot = false;
}

void cutter_take(struct cutter *cutter, struct saved_bytes *bytes, uint64_t least)
{
	uint64_t most_left = bytes->span.size - min_u64(least, bytes->span.size);

	if (bytes->begins_snapshot)
		begin_snapshot(cutter, bytes);
	while (bytes->span.size) {
		retire_pieces_before(cutter, bytes->position);

		const struct aux_piece *piece = first_piece(cutter);

		if (is_overlap(cutter, bytes)) {
			route_set_aside(&cutter->route, UNDECODED_OVERLAP,
					take(bytes, cutter->next - bytes->position));
		} else if (is_padding(cutter, bytes)) {
			route_set_aside(&cutter->route, UNDECODED_FRAMING, take(bytes, UINT64_MAX));
		} else if (piece && piece->start <= bytes->position) {
			take_piece(cutter, bytes, piece);
		} else if (piece) {
			/* Records come in order, so the one for these bytes was lost. */
			if (!cutter->next && piece->start < piece->end)
				cutter->route.raw = piece->raw;
			route_bytes(cutter, bytes, piece->start - bytes->position);
		} else if (bytes->span.size > most_left) {
			route_bytes(cutter, bytes, bytes->span.size - most_left);
		} else {
			break;
		}
	}
}

void cutter_finish(struct cutter *cutter)
{
	route_cut(&cutter->route);
	retire_pieces_before(cutter, UINT64_MAX);
}
