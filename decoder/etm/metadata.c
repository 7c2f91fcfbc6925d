#include "decoder/etm/metadata.h"

#include <inttypes.h>

#define WORD sizeof(uint64_t)

#define MAGIC_ETMV3 UINT64_C(0x3030303030303030)
#define MAGIC_ETMV4 UINT64_C(0x4040404040404040)
#define MAGIC_ETE UINT64_C(0x5050505050505050)

/* The parameters that every version has. */
#define ETMV3_PARAMETERS 4
#define ETMV4_PARAMETERS 7

#define ETMIDR_PTM_MAJOR 3
#define ETMCR_CONTEXT_ID_SIZE (3U << 14)
#define ETMCR_RETURN_STACK BIT(29)
#define TRCCONFIGR_RS BIT(12)
#define TRCCONFIGR_CID BIT(6)
#define TRCCONFIGR_VMID BIT(7)
#define TRCCONFIGR_VMIDOPT BIT(15) /* the VMID is CONTEXTIDR_EL2 */
#define TRCIDR1_SEE_DEVARCH 0xff
#define TS_SOURCE_VIRTUAL 1 /* older versions of perf do not save the source */
#define ARM32_ASID_BITS 8
#define ETE_FIRST_VERSION 0x50

static uint32_t read_register(struct cursor *parameters)
{
	return (uint32_t)cursor_u64(parameters);
}

static unsigned int idr1_version(uint32_t idr1)
{
	return (idr1 >> 4) & 0xff;
}

unsigned int etm_unit_version(const struct etm_unit *unit)
{
	if (unit->protocol != &ete_protocol)
		return idr1_version(unit->registers.idr1);
	return ETE_FIRST_VERSION | ((unit->registers.devarch >> 16) & 0xf);
}

const struct etm_protocol *etm_protocol_of(const struct etm_registers *registers, bool before_v4)
{
	if (before_v4)
		return ((registers->idr >> 8) & 0xf) == ETMIDR_PTM_MAJOR ? &ptm_protocol
									 : &etmv3_protocol;
	return idr1_version(registers->idr1) == TRCIDR1_SEE_DEVARCH ? &ete_protocol
								    : &etmv4_protocol;
}

static void parse_etmv3(struct etm_unit *unit, struct cursor parameters)
{
	struct etm_registers *registers = &unit->registers;

	registers->config = read_register(&parameters);
	registers->trace_id = read_register(&parameters);
	registers->ccer = read_register(&parameters);
	registers->idr = read_register(&parameters);
	unit->protocol = etm_protocol_of(registers, true);
}

/* Writers confuse the magics of ETMv4 and ETE, so the magic gives only the layout. */
static void parse_etmv4(struct etm_unit *unit, struct cursor parameters, bool has_devarch)
{
	struct etm_registers *registers = &unit->registers;

	registers->config = read_register(&parameters);
	registers->trace_id = read_register(&parameters);
	registers->idr0 = read_register(&parameters);
	registers->idr1 = read_register(&parameters);
	registers->idr2 = read_register(&parameters);
	registers->idr8 = read_register(&parameters);
	registers->auth_status = read_register(&parameters);
	registers->devarch = has_devarch ? read_register(&parameters) : 0;
	unit->has_virtual_time = cursor_u64(&parameters) == TS_SOURCE_VIRTUAL;
	unit->protocol = etm_protocol_of(registers, false);
}

bool etm_unit_parse(struct etm_unit *unit, uint64_t version, struct cursor *words,
		    struct damage *damage)
{
	*unit = (struct etm_unit){ .offset = words->offset };

	uint64_t magic = cursor_u64(words);
	uint64_t cpu = cursor_u64(words);
	uint64_t least = magic == MAGIC_ETMV3 ? ETMV3_PARAMETERS : ETMV4_PARAMETERS;
	uint64_t count = version ? cursor_u64(words) : least;
	struct cursor parameters = cursor_take_array(words, count, WORD);

	if (!cursor_ok(words) || count < least || cpu > INT32_MAX)
		return damage_note(damage, DAMAGE_RECORD, unit->offset,
				   "a CPU's block of CoreSight metadata is malformed or cut short");

	if (magic == MAGIC_ETMV3)
		parse_etmv3(unit, parameters);
	else if (magic == MAGIC_ETMV4 || magic == MAGIC_ETE)
		parse_etmv4(unit, parameters, magic == MAGIC_ETE);
	else
		return damage_note(damage, DAMAGE_RECORD, unit->offset,
				   "CoreSight metadata has the unknown magic %#" PRIx64, magic);
	unit->cpu = (int32_t)cpu;
	return true;
}

enum etm_context_source etm_unit_context_source(const struct etm_unit *unit)
{
	uint32_t config = unit->registers.config;

	if (!etm_is_v4_or_later(unit->protocol))
		return config & ETMCR_CONTEXT_ID_SIZE ? ETM_CONTEXTIDR_EL1 : ETM_NO_CONTEXT_ID;
	if ((config & TRCCONFIGR_VMID) && (config & TRCCONFIGR_VMIDOPT))
		return ETM_CONTEXTIDR_EL2;
	return config & TRCCONFIGR_CID ? ETM_CONTEXTIDR_EL1 : ETM_NO_CONTEXT_ID;
}

/*
 * Linux drives ETMv4 only on arm64, and the older tracers only on 32-bit Arm. There the thread's ID
 * lies above the ASID, and a tracer that is set to fewer than four bytes cuts it short.
 */
int32_t etm_unit_thread(const struct etm_unit *unit, uint32_t context_id)
{
	if (etm_is_v4_or_later(unit->protocol))
		return (int32_t)context_id;
	if ((unit->registers.config & ETMCR_CONTEXT_ID_SIZE) != ETMCR_CONTEXT_ID_SIZE)
		return 0;
	return (int32_t)(context_id >> ARM32_ASID_BITS);
}

bool etm_unit_has_return_stack(const struct etm_unit *unit)
{
	if (etm_is_v4_or_later(unit->protocol))
		return unit->registers.config & TRCCONFIGR_RS;
	return unit->protocol == &ptm_protocol && (unit->registers.config & ETMCR_RETURN_STACK);
}

void etm_unit_pack(const struct etm_unit *unit, struct packer *words)
{
	const struct etm_registers *r = &unit->registers;
	const uint32_t v3[] = { r->config, r->trace_id, r->ccer, r->idr };
	const uint32_t v4[] = { r->config, r->trace_id, r->idr0,	r->idr1,
				r->idr2,   r->idr8,	r->auth_status, r->devarch };
	bool is_v4 = etm_is_v4_or_later(unit->protocol), is_ete = unit->protocol == &ete_protocol;
	size_t count = is_v4 ? (size_t)ETMV4_PARAMETERS + is_ete : ETMV3_PARAMETERS;

	pack_u64(words, is_ete ? MAGIC_ETE : is_v4 ? MAGIC_ETMV4 : MAGIC_ETMV3);
	pack_u64(words, (uint64_t)unit->cpu);
	pack_u64(words, count);
	for (size_t i = 0; i < count; i++)
		pack_u64(words, is_v4 ? v4[i] : v3[i]);
}
