#include "decoder/etm/guard.h"

#include "decoder/etm/encodings.h"
#include "decoder/etm/ranges.h"

static bool admits_etmv4(struct feed_guard *guard, const struct etmv4_packet *packet,
			 const struct etm_fields *fields)
{
	unsigned int traits = ete_protocol.traits[packet->kind];
	uint32_t speculated = packet->kind == ETMV4_TRACE_INFO ? info_section(packet, SECTION_SPEC)
							       : etmv4_cancelled(packet);

	if (guard->awaits_address && packet->kind == ETMV4_CTXT)
		return true;
	if (packet->kind == ETMV4_Q || (guard->awaits_address && !(traits & ETM_TARGET)))
		return false;
	if (speculated > min_u64(guard->unit->registers.idr8, MAX_SPECULATION) + fields->atoms)
		return false;
	if (packet->kind == ETMV4_EXCEPT && guard->bare_atoms && etm_unit_speculates(guard->unit) &&
	    etm_unit_has_return_stack(guard->unit))
		return false;
	guard->awaits_address = packet->kind == ETMV4_EXCEPT;
	guard->bare_atoms = traits & ETM_ADDRESS ? 0 : guard->bare_atoms + fields->atoms;
	guard->bare_atoms -= min_u64(guard->bare_atoms, etmv4_cancelled(packet));
	return guard->bare_atoms || !etmv4_mispredicts(packet);
}

bool feed_guard_admits(struct feed_guard *guard, const void *parsed,
		       const struct etm_fields *fields)
{
	if (etm_is_v4_or_later(guard->unit->protocol))
		return admits_etmv4(guard, parsed, fields);

	bool cancels_twice = guard->has_cancelled && fields->cancels;

	guard->has_cancelled = fields->cancels;
	return !cancels_twice && !fields->in_java_state;
}
