/*
 * What a tracer contributes when its trace is written out again: as bare streams for other
 * decoders, or into a shrunk recording. Every member may be NULL.
 */
#pragma once

#include "decoder/trace/stream.h"
#include "reader/recording.h"

struct packer;
struct trace;
struct value;

/* A stream that was written to a file of its own. */
struct stream_export {
	const struct stream *stream;
	const char *directory;
	const char *name;	 /* no spaces, commas or brackets */
	const char *pieces_name; /* of a file that lists its ranges between gaps, or NULL */
};

/* Part of a file, and where it was mapped. */
struct code_image {
	const char *path;
	uint64_t offset;
	uint64_t size;
	uint64_t address;
};

/* Some of a stream's bytes, out of their frames. */
struct stream_bytes {
	const struct stream *stream;
	struct cursor bytes;
};

#define MAX_BLANKED_SIZE 64

typedef void file_writer(void *context, const char *name, const char *text);

struct tracer_writers {
	/* ---- Other decoders, for extracted streams */

	void (*export_options)(const struct trace *trace, struct value *words);
	void (*export_metadata)(const struct trace *trace, const struct stream_export *files,
				size_t count, file_writer *write, void *context);
	/* A shell command that lists the file's packets, or NULL. */
	const char *(*export_command)(const struct trace *trace, const struct stream_export *file,
				      struct arena *arena);
	/* A shell command that lists the file's instructions. May be NULL. */
	const char *(*export_follow_command)(const struct trace *trace,
					     const struct stream_export *file,
					     const struct code_image *images, size_t count,
					     struct arena *arena);

	/* ---- Writing a shrunk recording */

	/*
	 * Zeroes the addresses and data in `copy`, a copy of the packet. Returns false unless the
	 * rest is known to be safe to share. If this operation is NULL, no packet is safe to share.
	 */
	bool (*blank_packet)(const struct trace *trace, const struct stream *stream,
			     const struct packet *packet, uint8_t *copy);

	/*
	 * Appends the parts as the bytes of `aux`, which may be NULL. False if they need no frames.
	 */
	bool (*pack_frames)(const struct trace *trace, const struct aux_record *aux,
			    const struct stream_bytes *parts, size_t count, struct packer *out);

	/*
	 * For a bare buffer: makes up the config of an event of this type, and an AUXTRACE_INFO for
	 * these streams. Returns the flags of an AUX record for their bytes.
	 */
	uint64_t (*pack_setup)(const struct trace *trace, const struct stream_bytes *parts,
			       size_t count, struct attr *attr, struct packer *info);
};
