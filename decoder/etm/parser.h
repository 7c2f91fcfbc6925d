/*
 * A parser: divides trace into packets from an A-sync on, and reads their fields.
 *
 * etmv4.c is ours, for ETMv4 and ETE. opencsd.c has the library's, for ETMv3 and PTM, and for the
 * tests that hold ours equal to it.
 */
#pragma once

#include "decoder/etm/metadata.h"
#include "reader/base/text.h"

/* In place of a kind. */
#define ETM_BAD_PACKET 0xff

/* No real packet is longer, though continuation bytes could go on without end. */
#define ETM_MAX_PACKET_SIZE 32

#define ETM_MAX_FEED (8 * KIB)

/* Which packets a sink must be given next. A parser may always give it more. */
enum etm_packet_filter {
	ETM_NO_PACKETS, /* it has lost sync */
	ETM_NOTABLE_PACKETS,
	ETM_ALL_PACKETS,
};

struct etm_packet_sink {
	/* Is called in order, as soon as a packet's last byte is fed. */
	enum etm_packet_filter (*packet)(struct etm_packet_sink *sink, unsigned int kind,
					 const uint8_t *bytes, size_t size, const void *parsed);
	/* For the `size` bytes of packets between those, of which `flow` are of that class. */
	void (*pass)(struct etm_packet_sink *sink, size_t size, size_t flow);
	/*
	 * The parser adds those of each packet that the sink accepts or is passed: the atoms, less
	 * the cancelled ones and the returns from exceptions. An address follows an atom, and adds
	 * none.
	 */
	int64_t *branches;
	uint64_t *counts;     /* by kind, of the packets that were passed */
	unsigned int notable; /* traits; addresses are right only with ETM_ADDRESS among them */
};

enum etm_level {
	ETM_LEVEL_UNKNOWN,
	ETM_LEVEL_USER,
	ETM_LEVEL_KERNEL, /* or above */
	ETM_LEVEL_COUNT
};

/* Only what the packet itself says is set. */
struct etm_fields {
	uint64_t address;
	uint32_t context_id;
	enum etm_level level;
	bool has_address;
	bool is_context; /* it would carry the context ID, if that were traced and had changed */
	bool has_any_id; /* from either register */
	bool has_context_id; /* from the one that holds thread IDs */
	bool is_aarch32;     /* says an ETMv4 or ETE context */
	bool after_overflow;
	bool in_java_state; /* in ETMv3: Jazelle or ThumbEE */
	bool cancels;	    /* an ETMv3 exception that takes back the last instruction */
	uint8_t atoms;	    /* branches that it decides; in ETMv3, instructions */
};

struct etm_parser {
	/*
	 * The first bytes after a reset must be a whole A-sync, in one call. False if
	 * the parser gave up. After that, or ETM_NO_PACKETS, it needs a reset.
	 */
	bool (*feed)(struct etm_parser *parser, const uint8_t *bytes, size_t size);
	/* The sink may still be given a packet that was not whole, and must ignore it. */
	void (*reset)(struct etm_parser *parser);
	void (*destroy)(struct etm_parser *parser);

	/* These two only during the sink's call. */
	void (*read_fields)(const struct etm_unit *unit, const void *parsed,
			    struct etm_fields *fields);
	void (*write_text)(const struct etm_unit *unit, const void *parsed, struct text *text);
};

/* NULL if it cannot read this unit's trace. Both arguments must outlive the parser. */
typedef struct etm_parser *etm_parser_factory(const struct etm_unit *unit,
					      struct etm_packet_sink *sink);

etm_parser_factory etmv4_parser_create;
etm_parser_factory opencsd_parser_create;
