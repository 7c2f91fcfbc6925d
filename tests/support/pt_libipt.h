/*
 * libipt's packet types as our kinds.
 */
#pragma once

#include <intel-pt.h>

#include "decoder/pt/packets.h"

/* For the types that every version of libipt has. */
static inline enum pt_kind pt_kind_of_libipt(const struct pt_packet *packet)
{
	static const enum pt_kind kinds[] = {
		[ppt_pad] = PT_PAD,	    [ppt_psb] = PT_PSB,	  [ppt_psbend] = PT_PSBEND,
		[ppt_fup] = PT_FUP,	    [ppt_tip] = PT_TIP,	  [ppt_tip_pge] = PT_TIP_PGE,
		[ppt_tip_pgd] = PT_TIP_PGD, [ppt_tnt_8] = PT_TNT, [ppt_tnt_64] = PT_TNT,
		[ppt_mode] = PT_MODE_EXEC,  [ppt_pip] = PT_PIP,	  [ppt_vmcs] = PT_VMCS,
		[ppt_cbr] = PT_CBR,	    [ppt_tsc] = PT_TSC,	  [ppt_tma] = PT_TMA,
		[ppt_mtc] = PT_MTC,	    [ppt_cyc] = PT_CYC,	  [ppt_stop] = PT_TRACE_STOP,
		[ppt_ovf] = PT_OVF,	    [ppt_mnt] = PT_MNT,	  [ppt_exstop] = PT_EXSTOP,
		[ppt_mwait] = PT_MWAIT,	    [ppt_pwre] = PT_PWRE, [ppt_pwrx] = PT_PWRX,
		[ppt_ptw] = PT_PTWRITE,
	};

	if (packet->type < ppt_pad || packet->type >= ARRAY_SIZE(kinds))
		return PT_BAD;
	if (packet->type == ppt_mode && packet->payload.mode.leaf == pt_mol_tsx)
		return PT_MODE_TSX;
	return kinds[packet->type];
}
