#include "decoder/etm/aux_splitter.h"

#define PAYLOAD_ALIGNMENT 8

/* Pieces whose bytes never come must not pile up. The buffers share the first limit. */
#define MAX_WAITING_PIECES (256 * KIB)
#define LEAST_SHARE_OF_PIECES 256

void aux_splitter_deinit(struct aux_splitter *splitter)
{
	map_deinit(&splitter->route.unmarked);
	vector_deinit(&splitter->pieces);
}

static size_t waiting_pieces(const struct aux_splitter *splitter)
{
	return splitter->pieces.count - splitter->first_piece;
}

static const struct aux_piece *first_piece(const struct aux_splitter *splitter)
{
	return waiting_pieces(splitter) ? &splitter->pieces.items[splitter->first_piece] : NULL;
}

static void retire_piece(struct aux_splitter *splitter)
{
	const struct aux_piece *piece = &splitter->pieces.items[splitter->first_piece++];

	if (piece->end == splitter->next && piece->start < piece->end) {
		route_cut(&splitter->route);
		splitter->cut = piece->end;
	}
	/* In snapshot mode, bytes that never came were overwritten, and leave no mark. */
	if (!splitter->route.router->trace->info.snapshot || piece->end <= splitter->next)
		route_mark(&splitter->route, piece->mark);
	if (splitter->first_piece >= waiting_pieces(splitter)) {
		splitter->pieces.count = waiting_pieces(splitter);
		memmove(splitter->pieces.items, piece + 1, splitter->pieces.count * sizeof(*piece));
		splitter->first_piece = 0;
	}
}

static void retire_pieces_before(struct aux_splitter *splitter, uint64_t position)
{
	while (waiting_pieces(splitter) && first_piece(splitter)->end <= position)
		retire_piece(splitter);
}

static size_t share_of_pieces(const struct aux_splitter *splitter)
{
	size_t buffers = splitter->route.router->trace->buffers.count;

	return max_u64(MAX_WAITING_PIECES / max_u64(buffers, 1), LEAST_SHARE_OF_PIECES);
}

void aux_splitter_add_aux(struct aux_splitter *splitter, const struct aux_event *aux_event)
{
	struct etm_formats *formats = &splitter->formats;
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
	while (waiting_pieces(splitter) >= share_of_pieces(splitter))
		retire_piece(splitter);
	*vector_push(&splitter->pieces) = piece;
}

static struct span take(struct saved_bytes *bytes, uint64_t size)
{
	struct span span = span_take(&bytes->span, size);

	bytes->position += span.size;
	return span;
}

/* Whether these bytes of a snapshot were already in the one before. */
static bool is_overlap(const struct aux_splitter *splitter, const struct saved_bytes *bytes)
{
	return splitter->route.router->trace->info.snapshot && bytes->position < splitter->next &&
	       splitter->next <= bytes->record_end;
}

/* perf pads a payload with zeros. They are padding only if they follow the end of a piece. */
static bool is_padding(const struct aux_splitter *splitter, const struct saved_bytes *bytes)
{
	static const uint8_t zeros[PAYLOAD_ALIGNMENT];
	const struct aux_piece *piece = first_piece(splitter);
	uint8_t tail[PAYLOAD_ALIGNMENT];

	if (bytes->record_end - splitter->cut >= PAYLOAD_ALIGNMENT ||
	    bytes->position < splitter->cut || (piece && piece->end <= bytes->record_end))
		return false;
	return memcmp(tail, zeros, span_read(&bytes->span, 0, tail, sizeof(tail))) == 0;
}

/* Whether the file lacks the bytes before these. A hole smaller than perf's padding is none. */
static bool follows_hole(const struct aux_splitter *splitter, const struct saved_bytes *bytes)
{
	return splitter->next && bytes->position > splitter->next &&
	       bytes->position - splitter->next >= PAYLOAD_ALIGNMENT;
}

static void route_bytes(struct aux_splitter *splitter, struct saved_bytes *bytes, uint64_t size)
{
	uint64_t offset = bytes->span.offset;
	bool after_hole = follows_hole(splitter, bytes);

	if (bytes->position != splitter->next)
		route_cut(&splitter->route);
	route_feed(&splitter->route, take(bytes, size));
	if (after_hole)
		route_mark_hole(&splitter->route, offset);
	splitter->next = bytes->position;
}

static void take_piece(struct aux_splitter *splitter, struct saved_bytes *bytes,
		       const struct aux_piece *piece)
{
	struct route *route = &splitter->route;
	uint64_t to_frame = (piece->start - bytes->position) % FRAME_SIZE;

	/* A snapshot may begin within a frame. */
	if (!piece->raw && to_frame && bytes->position != splitter->next) {
		route_set_aside(route, UNDECODED_BEFORE_SYNC, take(bytes, to_frame));
		return;
	}
	if (bytes->position == piece->start || route->raw != piece->raw)
		route_cut(route);
	route->raw = piece->raw;
	route_bytes(splitter, bytes, piece->end - bytes->position);
	retire_pieces_before(splitter, bytes->position);
}

static void begin_snapshot(struct aux_splitter *splitter, struct saved_bytes *bytes)
{
	retire_pieces_before(splitter, bytes->position);
	splitter->route.snapshot = (struct snapshot){
		.offset = bytes->span.offset,
		.continues = splitter->next &&
			     (bytes->position == splitter->next || is_overlap(splitter, bytes)),
	};
	bytes->begins_snapshot = false;
}

void aux_splitter_take(struct aux_splitter *splitter, struct saved_bytes *bytes, uint64_t least)
{
	uint64_t most_left = bytes->span.size - min_u64(least, bytes->span.size);

	if (bytes->begins_snapshot)
		begin_snapshot(splitter, bytes);
	while (bytes->span.size) {
		retire_pieces_before(splitter, bytes->position);

		const struct aux_piece *piece = first_piece(splitter);

		if (is_overlap(splitter, bytes)) {
			route_set_aside(&splitter->route, UNDECODED_OVERLAP,
					take(bytes, splitter->next - bytes->position));
		} else if (is_padding(splitter, bytes)) {
			route_set_aside(&splitter->route, UNDECODED_FRAMING,
					take(bytes, UINT64_MAX));
		} else if (piece && piece->start <= bytes->position) {
			take_piece(splitter, bytes, piece);
		} else if (piece) {
			/* Records come in order, so the one for these bytes was lost. */
			if (!splitter->next && piece->start < piece->end)
				splitter->route.raw = piece->raw;
			route_bytes(splitter, bytes, piece->start - bytes->position);
		} else if (bytes->span.size > most_left) {
			route_bytes(splitter, bytes, bytes->span.size - most_left);
		} else {
			break;
		}
	}
}

void aux_splitter_finish(struct aux_splitter *splitter)
{
	route_cut(&splitter->route);
	retire_pieces_before(splitter, UINT64_MAX);
}
