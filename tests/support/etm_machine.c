#include "tests/support/etm_machine.h"

#include <endian.h>

#define MISSING_CODE UINT64_C(0x7f0000001000)
#define KERNEL_VECTOR UINT64_C(0xffff800080010400)
#define MAX_RETURNS 15
#define MAX_ATOMS 24

#define TRCCONFIGR_BROADCAST BIT(3)
#define TRCCONFIGR_RETURN_STACK BIT(12)
#define TRCIDR2_WFXMODE BIT(31)

enum effect {
	PLAIN,
	SYSTEM_CALL,
	WAIT,
	BARRIER,
	CONDITIONAL,
	JUMP,
	CALL,
	INDIRECT_JUMP,
	INDIRECT_CALL,
	RETURN,
};

static const struct form {
	uint32_t opcode;
	enum effect effect;
	uint8_t offset_shift;
	uint8_t offset_width;
	bool is_new;
} forms[] = {
	{ 0xd61f0220, INDIRECT_JUMP, 0, 0, false }, /* BR, which also ends the code */
	{ 0xd71f0822, INDIRECT_JUMP, 0, 0, false }, /* BRAA */
	{ 0xd69f03e0, INDIRECT_JUMP, 0, 0, false }, /* ERET */
	{ 0xd63f0100, INDIRECT_CALL, 0, 0, false }, /* BLR */
	{ 0xd63f0c3f, INDIRECT_CALL, 0, 0, false }, /* BLRABZ */
	{ 0xd65f03c0, RETURN, 0, 0, false },	    /* RET */
	{ 0xd65f0bff, RETURN, 0, 0, false },	    /* RETAA */
	{ 0x5500009f, RETURN, 0, 0, true },	    /* RETAASPPC */
	{ 0xd65f0fe3, RETURN, 0, 0, true },	    /* RETABSPPCR */
	{ 0x14000000, JUMP, 0, 26, false },	    /* B */
	{ 0x94000000, CALL, 0, 26, false },	    /* BL */
	{ 0x94000000, CALL, 0, 26, false },
	{ 0x54000001, CONDITIONAL, 5, 19, false }, /* B.NE */
	{ 0x5400000b, CONDITIONAL, 5, 19, false }, /* B.LT */
	{ 0x34000003, CONDITIONAL, 5, 19, false }, /* CBZ */
	{ 0xb5000003, CONDITIONAL, 5, 19, false }, /* CBNZ */
	{ 0x36080003, CONDITIONAL, 5, 14, false }, /* TBZ */
	{ 0xb7f80003, CONDITIONAL, 5, 14, false }, /* TBNZ */
	{ 0xf4230002, CONDITIONAL, 5, 9, true },   /* CBGE */
	{ 0x75c08004, CONDITIONAL, 5, 9, true },   /* CBEQ with an immediate */
	{ 0xd5033fdf, BARRIER, 0, 0, false },	   /* ISB */
	{ 0xd503207f, WAIT, 0, 0, false },	   /* WFI */
	{ 0xd4000001, SYSTEM_CALL, 0, 0, false },  /* SVC */
	{ 0xd5033f9f, PLAIN, 0, 0, false },	   /* DSB */
};

static const struct form plain = { 0x91000400, PLAIN, 0, 0, false }; /* ADD */

struct run {
	struct etm_machine *machine;
	struct random *random;
	enum effect effects[ETM_MACHINE_LENGTH];
	size_t targets[ETM_MACHINE_LENGTH];
	bool for_opencsd;
	bool uses_source_addresses;

	size_t at; /* the instruction that runs next */
	uint32_t tid;
	uint64_t time;

	/* The tracer. */
	uint64_t addresses[3];
	uint32_t atoms; /* not yet written; the oldest is in bit 0 */
	unsigned int atom_count;
	size_t returns[MAX_RETURNS];
	size_t depth;
	bool target_is_implied; /* by the return stack, and no P0 element has followed yet */
};

static uint64_t address_of(size_t index)
{
	return ETM_MACHINE_START + index * sizeof(uint32_t);
}

static bool one_in(struct run *run, uint64_t count)
{
	return random_one_in(run->random, count);
}

static size_t any_instruction(struct run *run)
{
	return random_below(run->random, ETM_MACHINE_LENGTH);
}

static void make_code(struct run *run)
{
	/* Some programs are mostly branches, and some have long stretches with none. */
	uint64_t spacing = one_in(run, 8) ? 60 : 1 + random_below(run->random, 6);

	for (size_t i = 0; i < ETM_MACHINE_LENGTH; i++) {
		const struct form *form = &forms[random_below(run->random, ARRAY_SIZE(forms))];
		size_t target = any_instruction(run);

		if (!one_in(run, spacing) || (form->is_new && run->for_opencsd))
			form = &plain;
		if (i == ETM_MACHINE_LENGTH - 1)
			form = &forms[0];
		if (form->offset_width == 9 || one_in(run, 4))
			target = i - min_u64(i, random_below(run->random, 20));

		uint32_t offset = (uint32_t)((target - i) & (BIT(form->offset_width) - 1));
		uint32_t opcode = htole32(form->opcode | offset << form->offset_shift);

		memcpy(run->machine->code + i * sizeof(opcode), &opcode, sizeof(opcode));
		run->effects[i] = form->effect;
		run->targets[i] = target;
	}
}

/* ---- Packets */

static void put(struct run *run, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*vector_push(&run->machine->trace) = (uint8_t)(value >> (8 * i));
}

/* The header for exactly these atoms, or 0 if there is none. */
static uint8_t atom_header(uint32_t atoms, unsigned int count)
{
	static const struct {
		uint8_t count, atoms, header;
	} patterns[] = {
		{ 4, 0x0e, 0xdc }, { 4, 0x00, 0xdd }, { 4, 0x0a, 0xde }, { 4, 0x05, 0xdf },
		{ 5, 0x00, 0xd5 }, { 5, 0x0a, 0xd6 }, { 5, 0x15, 0xd7 }, { 5, 0x1e, 0xf5 }
	};
	uint32_t last = 1U << (count - 1);

	if (count <= 3)
		return (uint8_t)((count == 1 ? 0xf6 : count == 2 ? 0xd8 : 0xf8) | atoms);
	if ((atoms | last) == 2 * last - 1)
		return (uint8_t)((atoms & last ? 0xc0 : 0xe0) | (count - 4));
	array_for_each(pattern, patterns)
		if (pattern->count == count && pattern->atoms == atoms)
			return pattern->header;
	return 0;
}

static void flush_atoms(struct run *run)
{
	while (run->atom_count) {
		unsigned int count = run->atom_count;
		uint8_t header;

		if (one_in(run, 4))
			count = 1 + (unsigned int)random_below(run->random, count);
		while (!(header = atom_header(run->atoms & (uint32_t)(BIT(count) - 1), count)))
			count--;
		put(run, header, 1);
		run->atoms >>= count;
		run->atom_count -= count;
	}
}

static void add_atom(struct run *run, bool taken)
{
	run->atoms |= (uint32_t)taken << run->atom_count++;
	run->target_is_implied = false;
	if (run->atom_count == MAX_ATOMS)
		flush_atoms(run);
}

static void put_packet(struct run *run, uint64_t bytes, size_t size)
{
	flush_atoms(run);
	put(run, bytes, size);
}

static void put_long_address(struct run *run, uint8_t header, uint64_t address, size_t size)
{
	put_packet(run, header, 1);
	put(run, (address >> 2 & 0x7f) | (address >> 9 & 0x7f) << 8 | (address >> 16 << 16), size);
}

static void remember_address(struct run *run, uint64_t address)
{
	memmove(run->addresses + 1, run->addresses, 2 * sizeof(address));
	run->addresses[0] = address;
	run->target_is_implied = false;
}

/* The headers of an exact match, and of a short, a 32-bit and a 64-bit address. */
static const uint8_t target_headers[] = { 0x90, 0x95, 0x9a, 0x9d };
static const uint8_t source_headers[] = { 0xb0, 0xb4, 0xb6, 0xb8 };

static void put_address(struct run *run, const uint8_t *headers, uint64_t address)
{
	uint64_t changed = address ^ run->addresses[0];
	uint64_t slot = random_below(run->random, ARRAY_SIZE(run->addresses));

	if (run->addresses[slot] == address)
		put_packet(run, headers[0] + slot, 1);
	else if (changed < BIT(9) && !one_in(run, 8))
		put_packet(run, headers[1] | (address >> 2 & 0x7f) << 8, 2);
	else if (changed < BIT(17) && !one_in(run, 8))
		put_packet(run,
			   headers[1] | (address >> 2 & 0x7f) << 8 | BIT(15) | address >> 9 << 16,
			   3);
	else if (changed < BIT(32) && !one_in(run, 8))
		put_long_address(run, headers[2], address, 4);
	else
		put_long_address(run, headers[3], address, 8);
	remember_address(run, address);
}

static void put_context(struct run *run)
{
	put(run, 0xb0, 1); /* AArch64, non-secure, with a context ID */
	put(run, run->tid, 4);
}

static void put_address_and_context(struct run *run)
{
	if (one_in(run, 4)) {
		put_packet(run, 0x81, 1);
		put_context(run);
		put_address(run, target_headers, address_of(run->at));
		return;
	}
	put_long_address(run, 0x85, address_of(run->at), 8);
	put_context(run);
	remember_address(run, address_of(run->at));
}

static void put_timestamp(struct run *run)
{
	run->time += 1 + random_below(run->random, 1000);
	put_packet(run, 0x02, 1);
	for (unsigned int shift = 0; shift < 56; shift += 7)
		put(run, run->time >> shift | 0x80, 1);
	put(run, run->time >> 56, 1);
}

static void put_sync(struct run *run)
{
	put_packet(run, 0, 3);
	put(run, 0, 8);
	put(run, 0x000180, 3); /* the end of the A-sync, and a Trace Info */
	memset(run->addresses, 0, sizeof(run->addresses));
	run->depth = 0;
}

/* ---- Running */

static void turn_on(struct run *run)
{
	put_packet(run, 0x04, 1);
	run->depth = 0;
	if (one_in(run, 4))
		run->tid = 1 + (uint32_t)random_below(run->random, 3);
	put_address_and_context(run);
}

static void take_exception(struct run *run, uint8_t number, bool at_target)
{
	put_packet(run, 0x06 | (uint64_t)(number << 1 | (at_target ? 0x40 : 0x01)) << 8, 2);
	put_address(run, target_headers, address_of(run->at));
	if (one_in(run, 2)) { /* the handler is traced */
		run->at = any_instruction(run);
		put_address(run, target_headers, address_of(run->at));
		return;
	}
	if (one_in(run, 2))
		put_address(run, target_headers, KERNEL_VECTOR);
	turn_on(run);
}

static void push_return(struct run *run, size_t index)
{
	if (run->depth == MAX_RETURNS)
		memmove(run->returns, run->returns + 1, --run->depth * sizeof(index));
	run->returns[run->depth++] = index;
}

static void visit_missing_code(struct run *run)
{
	put_address(run, target_headers, MISSING_CODE);
	for (uint64_t left = random_below(run->random, 30); left; left--)
		add_atom(run, one_in(run, 2));
	add_atom(run, true);
	run->depth = 0;
}

static void branch_indirectly(struct run *run, enum effect effect)
{
	uint32_t config = run->machine->unit.registers.config;
	bool returns = effect != INDIRECT_CALL && run->depth && !one_in(run, 8);

	run->at = returns ? run->returns[run->depth - 1] : any_instruction(run);
	if (returns && (config & TRCCONFIGR_RETURN_STACK) && !(config & TRCCONFIGR_BROADCAST)) {
		run->depth--;
		run->target_is_implied = true;
		return;
	}
	run->depth -= returns;
	if (one_in(run, 50) && !(run->for_opencsd && (config & TRCCONFIGR_RETURN_STACK))) {
		take_exception(run, 14, true);
		return;
	}
	if (one_in(run, 50))
		visit_missing_code(run);
	put_address(run, target_headers, address_of(run->at));
}

/* A source address stands for a taken branch, and for the N atoms since the last element. */
static void add_taken_atom(struct run *run, size_t branch)
{
	if (!run->uses_source_addresses || !one_in(run, 4)) {
		add_atom(run, true);
		return;
	}
	while (run->atom_count && !(run->atoms >> (run->atom_count - 1)))
		run->atom_count--;
	put_address(run, source_headers, address_of(branch));
}

static void step(struct run *run)
{
	const struct etm_registers *registers = &run->machine->unit.registers;
	size_t index = run->at++;
	enum effect effect = run->effects[index];

	run->machine->counts[index]++;
	if (effect == SYSTEM_CALL)
		take_exception(run, 2, false);
	if (effect == BARRIER || (effect == WAIT && (registers->idr2 & TRCIDR2_WFXMODE)))
		add_atom(run, true);
	if (effect < CONDITIONAL)
		return;
	if (effect == CONDITIONAL && one_in(run, 2)) {
		add_atom(run, false);
		return;
	}
	add_taken_atom(run, index);
	if (effect == CALL || effect == INDIRECT_CALL)
		push_return(run, index + 1);
	if (effect >= INDIRECT_JUMP) {
		branch_indirectly(run, effect);
		return;
	}
	run->at = run->targets[index];
	if (registers->config & TRCCONFIGR_BROADCAST)
		put_address(run, target_headers, address_of(run->at));
}

/* Runs up to the next element, after which the tracer and a decoder agree on the place. */
static void run_to_element(struct run *run)
{
	size_t size = run->machine->trace.count;
	unsigned int atom_count = run->atom_count;

	while (size == run->machine->trace.count && atom_count == run->atom_count) {
		if (one_in(run, 300))
			take_exception(run, 14, false);
		else
			step(run);
	}
}

static void between_elements(struct run *run)
{
	if (one_in(run, 100))
		put_timestamp(run);
	if (one_in(run, 100))
		put_packet(run, one_in(run, 2) ? 0x71 : 0x10, 1); /* an event, or a cycle count */
	if (run->target_is_implied)
		return;
	if (one_in(run, 100)) { /* a filter's range is left, which also ends an endless loop */
		run->at = any_instruction(run);
		turn_on(run);
	} else if (one_in(run, 400)) {
		put_sync(run);
		if (one_in(run, 2))
			run_to_element(run);
		run->depth = 0;
		put_address_and_context(run);
	}
}

void etm_machine_run(struct etm_machine *machine, struct random *random, bool for_opencsd,
		     size_t trace_size)
{
	AUTO_FREE struct run *run = alloc_one(struct run);
	bool is_ete = random_one_in(random, 2);
	struct etm_registers *registers = &machine->unit.registers;

	*run = (struct run){ .machine = machine,
			     .random = random,
			     .for_opencsd = for_opencsd,
			     .tid = 1,
			     .time = BIT(40) };
	*machine = (struct etm_machine){
		.unit = { .protocol = is_ete ? &ete_protocol : &etmv4_protocol,
			  .registers = { .config = 0x841,
					 .idr0 = 0x28000ea1,
					 .idr1 = is_ete ? 0x4100fff0 : 0x4100f432,
					 .idr2 = 0x20001088,
					 .devarch = is_ete ? 0x47705a13 : 0 } },
	};
	machine->unit.has_virtual_time = one_in(run, 2);
	registers->config |= one_in(run, 3) ? TRCCONFIGR_RETURN_STACK : 0;
	registers->config |= one_in(run, 6) ? TRCCONFIGR_BROADCAST : 0;
	registers->idr2 |= one_in(run, 2) ? TRCIDR2_WFXMODE : 0;
	run->uses_source_addresses = is_ete && !(registers->config & TRCCONFIGR_RETURN_STACK);
	make_code(run);
	put_sync(run);
	turn_on(run);
	while (machine->trace.count < trace_size) {
		run_to_element(run);
		between_elements(run);
	}
	flush_atoms(run);
}

void etm_machine_deinit(struct etm_machine *machine)
{
	vector_deinit(&machine->trace);
}
