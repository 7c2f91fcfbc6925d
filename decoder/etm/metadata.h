/*
 * CoreSight's part of AUXTRACE_INFO: the tracer of each CPU, and how it was to be set up.
 *
 * perf works out the configuration registers from what was asked for. It does not read them back,
 * so they need not be what the kernel programmed.
 */
#pragma once

#include "decoder/etm/packets.h"
#include "reader/base/vector.h"
#include "reader/damage.h"
#include "reader/packer.h"

/* The bits of a cs_etm event's config. */
#define ETM_CONFIG_PRESET UINT64_C(0xf)
#define ETM_CONFIG_TIMESTAMP_LEVEL (UINT64_C(0xf) << 4) /* Linux 7 */
#define ETM_CONFIG_BRANCH_BROADCAST BIT(8)
#define ETM_CONFIG_CYCACC BIT(12)
#define ETM_CONFIG_CONTEXTID1 BIT(14)
#define ETM_CONFIG_CONTEXTID2 BIT(15)
#define ETM_CONFIG_TIMESTAMP BIT(28)
#define ETM_CONFIG_RETSTACK BIT(29)

#define ETE_NEWEST_VERSION 0x53 /* that we know: 1.3, which adds ITE */

#define ETM_TRACE_ID_MASK 0x7f
#define ETM_FIRST_RESERVED_ID 0x70

static inline bool etm_trace_id_is_valid(uint32_t id)
{
	return id > 0 && id < ETM_FIRST_RESERVED_ID;
}

/* The register that holds the running thread's ID: CONTEXTIDR_EL2 is traced as the VMID. */
enum etm_context_source {
	ETM_NO_CONTEXT_ID,
	ETM_CONTEXTIDR_EL1,
	ETM_CONTEXTIDR_EL2,
};

struct etm_registers {
	uint32_t config;   /* ETMCR or TRCCONFIGR */
	uint32_t trace_id; /* what perf expected; AUX_OUTPUT_HW_ID records overrule it */
	uint32_t ccer;	   /* these two before ETMv4 */
	uint32_t idr;
	uint32_t idr0; /* the rest from ETMv4 on */
	uint32_t idr1;
	uint32_t idr2;
	uint32_t idr8;
	uint32_t auth_status;
	uint32_t devarch; /* 0 if not given */
};

struct etm_unit {
	int32_t cpu;
	uint64_t offset; /* of its block */
	const struct etm_protocol *protocol;
	struct etm_registers registers;
	/* Its timestamps are those of the CPU's virtual counter, which perf's clock also uses. */
	bool has_virtual_time;
};

/* `before_v4` says which set of registers these are. */
const struct etm_protocol *etm_protocol_of(const struct etm_registers *registers, bool before_v4);

/* Reads one CPU's block, in this version of the metadata. False after noting damage. */
bool etm_unit_parse(struct etm_unit *unit, uint64_t version, struct cursor *words,
		    struct damage *damage);

enum etm_context_source etm_unit_context_source(const struct etm_unit *unit);

/* The thread that a context ID names. 0 if none, as when the kernel does not keep it there. */
int32_t etm_unit_thread(const struct etm_unit *unit, uint32_t context_id);

/* Whether the tracer may write atoms that it later takes back. */
static inline bool etm_unit_speculates(const struct etm_unit *unit)
{
	return etm_is_v4_or_later(unit->protocol) && unit->registers.idr8;
}

/* Whether a return to the last call leaves out its address. */
bool etm_unit_has_return_stack(const struct etm_unit *unit);

/* The architecture's version as 0xMm, for ETMv4 and later. ETE counts from 0x50. */
unsigned int etm_unit_version(const struct etm_unit *unit);

/* The inverse of etm_unit_parse(), for metadata of this version. */
#define ETM_PACKED_VERSION 1
void etm_unit_pack(const struct etm_unit *unit, struct packer *words);
