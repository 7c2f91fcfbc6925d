#include "decoder/etm/bare.h"

#include <strings.h>

#include "decoder/etm/decoder.h"
#include "decoder/etm/frames.h"
#include "reader/record.h"

#define SAMPLE_SIZE SOURCE_WINDOW
/* Raw or framed is chosen only if it decodes so many times as many bytes as the other. */
#define CLEAR_LEAD 4

#define SEPARATORS "," SPACES
#define ETE_IDR1 0x4100fff0
#define IDR2_WITH_SHORT_VMID 0x488

/* A recent Cortex-A. With the return stack on, trace that was made without it is followed too. */
static const struct etm_registers defaults = {
	.config = 0x1001,
	.idr0 = 0x28000ea1,
	.idr1 = 0x4100f460,
	.idr2 = 0x20001088,
	.devarch = 0x47735a13,
	.ccer = 0x344008f2,
	.idr = 0x410cf250,
};

static const struct named_register {
	const char *name;
	size_t offset;
} named_registers[] = {
#define REGISTER(name, member) \
	{ \
		name, offsetof(struct etm_registers, member) \
	}
	REGISTER("TRCCONFIGR", config),	   REGISTER("TRCIDR0", idr0),
	REGISTER("TRCIDR1", idr1),	   REGISTER("TRCIDR2", idr2),
	REGISTER("TRCIDR8", idr8),	   REGISTER("TRCDEVARCH", devarch),
	REGISTER("TRCTRACEIDR", trace_id), REGISTER("TRCAUTHSTATUS", auth_status),
	REGISTER("ETMCR", config),	   REGISTER("ETMCCER", ccer),
	REGISTER("ETMIDR", idr),	   REGISTER("ETMTRACEIDR", trace_id),
};

/* ---- --registers */

struct given {
	struct etm_registers registers;
	struct etm_registers mask; /* not 0 where one was given */
	bool has_v3_names;
	bool has_v4_names;
};

static bool parse_register(struct given *given, const char *word, size_t length,
			   struct error *error)
{
	size_t name_length = strcspn(word, "=" SEPARATORS);
	const char *digits = word + name_length + (name_length < length);
	char *end;

	array_for_each(named, named_registers) {
		if (strlen(named->name) != name_length ||
		    strncasecmp(named->name, word, name_length) != 0)
			continue;

		/* Registers are shown in hex, with or without 0x. */
		unsigned long long wide = strtoull(digits, &end, 16);
		uint32_t value = (uint32_t)wide;

		if (end == digits || end != word + length || wide != value)
			return error_set(error, NO_OFFSET,
					 "--registers: %s needs a 32-bit hex value, as in %s=0x41",
					 named->name, named->name);
		memcpy((char *)&given->registers + named->offset, &value, sizeof(value));
		memset((char *)&given->mask + named->offset, 0xff, sizeof(value));
		*(named->name[0] == 'E' ? &given->has_v3_names : &given->has_v4_names) = true;
		return true;
	}
	return error_set(
		error, NO_OFFSET,
		"--registers: '%.*s' is not TRCCONFIGR, TRCIDR0, TRCIDR1, TRCIDR2, TRCIDR8, "
		"TRCDEVARCH, ETMCR, ETMCCER or ETMIDR",
		(int)min_u64(name_length, 40), word);
}

static bool parse_registers(struct given *given, const char *text, struct error *error)
{
	*given = (struct given){ .registers = defaults };
	while (*(text += strspn(text, SEPARATORS))) {
		size_t length = strcspn(text, SEPARATORS);

		if (!parse_register(given, text, length, error))
			return false;
		text += length;
	}
	if (given->has_v3_names && given->has_v4_names)
		return error_set(error, NO_OFFSET,
				 "--registers: ETM... names are those of ETMv3 and PTM, and TRC... "
				 "names those of ETMv4 and ETE; give one kind");
	if (given->has_v3_names && !given->mask.config)
		given->registers.config = 0;
	if (given->mask.devarch && !given->mask.idr1)
		given->registers.idr1 = given->mask.idr1 = ETE_IDR1;
	return true;
}

/* ---- Trials */

struct trial {
	struct etm_bare bare;
	struct decoder *decoders[FRAME_ID_COUNT];
	uint64_t decoded;
	uint64_t bad_packets;
};

static void on_data(void *context, uint8_t trace_id, const struct chunk *chunk)
{
	struct trial *trial = context;

	if (!etm_trace_id_is_valid(trace_id))
		return;

	struct decoder **decoder = &trial->decoders[trace_id];

	*decoder = *decoder ?: etm_decoder_create(&trial->bare.unit);
	if (*decoder)
		(*decoder)->feed(*decoder, chunk);
}

static void on_set_aside(UNUSED void *context, UNUSED enum undecoded_reason reason,
			 UNUSED uint64_t size, UNUSED uint64_t offset)
{
}

static void on_barrier(void *context)
{
	array_for_each(decoder, ((struct trial *)context)->decoders)
		if (*decoder)
			(*decoder)->gap(*decoder);
}

static void run_trial(struct trial *trial, const struct chunk *sample)
{
	struct frame_splitter *splitter = frame_splitter_create();

	if (trial->bare.framed)
		frames_split(splitter, &(struct frame_reader){ 0 }, sample,
			     &(struct frame_sink){ on_data, on_set_aside, on_barrier, trial });
	else
		on_data(trial, 1, sample);
	frame_splitter_destroy(splitter);
	array_for_each(decoder, trial->decoders) {
		if (!*decoder)
			continue;
		trial->decoded += (*decoder)->tally.decoded;
		trial->bad_packets += (*decoder)->tally.anomalies[ANOMALY_BAD_PACKET].count;
		(*decoder)->destroy(*decoder);
	}
}

/* Of the tracers that the given registers leave open, the first that decodes the most. */
static struct trial best_trial(const struct given *given, bool framed, const struct chunk *sample)
{
	struct etm_registers choices[] = { given->registers, given->registers, given->registers };
	struct trial best = { 0 };

	if (!given->mask.idr1)
		choices[1].idr1 = ETE_IDR1;
	if (!given->mask.idr2)
		choices[2].idr2 = IDR2_WITH_SHORT_VMID;
	array_for_each(registers, choices) {
		struct trial trial = { .bare = { { .cpu = NO_CPU, .registers = *registers },
						 framed } };

		trial.bare.unit.protocol = etm_protocol_of(registers, given->has_v3_names);
		run_trial(&trial, sample);
		if (registers == choices || trial.decoded > best.decoded)
			best = trial;
	}
	return best;
}

static bool beats(const struct trial *a, const struct trial *b)
{
	if (a->decoded > CLEAR_LEAD * b->decoded || b->decoded > CLEAR_LEAD * a->decoded)
		return a->decoded > b->decoded;
	return !a->bad_packets && b->bad_packets;
}

bool etm_bare_setup(struct etm_bare *bare, struct recording *recording, struct error *error)
{
	const char *framing = recording->raw.framing;
	size_t size = min_u64(source_peek(&recording->source, SAMPLE_SIZE), SAMPLE_SIZE);
	struct chunk sample = { source_bytes(&recording->source), size, 0, NULL };
	struct given given;

	if (!parse_registers(&given, recording->raw.registers ?: "", error))
		return false;
	if (framing) {
		*bare = best_trial(&given, string_equals(framing, "frames"), &sample).bare;
		return true;
	}

	struct trial framed = best_trial(&given, true, &sample);
	struct trial plain = best_trial(&given, false, &sample);
	bool has_sync = framed.decoded || plain.decoded;

	*bare = beats(&framed, &plain) ? framed.bare : plain.bare;
	/* With no sync point in all of it, both ways give the same answer. */
	if (beats(&framed, &plain) || beats(&plain, &framed) || (!has_sync && size < SAMPLE_SIZE))
		return true;
	return error_set(
		error, NO_OFFSET,
		"it may or may not be in frames, since its start %s; give --framing frames "
		"(from an ETF, ETB or ETR) or --framing none (from a TRBE, or extract)",
		has_sync ? "decodes about as well either way" : "has no sync point");
}
