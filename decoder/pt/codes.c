#include "decoder/pt/codes.h"

/* clang-format off */

#define COMMON(class, size) PT_CODE(PT_CLASS_##class, size)
#define GUESS(size) PT_CODE(PT_UNCOMMON, size)

/*
 * A row holds the codes for one first byte, indexed by the second byte. In most rows, all codes are
 * equal.
 */
#define ROW(code) { [0 ... 255] = (code) }
#define ROW_TNT(bits) ROW(COMMON(TNT_##bits, 1))
#define ROW_CYC ROW(COMMON(CYC, 1))
#define ROW_BAD ROW(GUESS(1))
#define ROW_IP(kind, size) ROW((size) ? COMMON(kind, size) : GUESS(1))

/* An odd second byte says that the CYC goes on. */
#define TIMES_2(...) __VA_ARGS__, __VA_ARGS__
#define TIMES_8(...) TIMES_2(TIMES_2(TIMES_2(__VA_ARGS__)))
#define ROW_LONG_CYC { TIMES_2(TIMES_8(TIMES_8(COMMON(CYC, 2), GUESS(3)))) }

#define ROW_MODE { \
	[0x00 ... 0x1f] = COMMON(OTHER, 2), [0x20 ... 0x3f] = COMMON(ANNOUNCES_FUP, 2), \
}

#define ROW_ESCAPE { \
	[PT_EXT_PTWRITE_4] = COMMON(OTHER, 6), \
	[PT_EXT_PTWRITE_8] = COMMON(OTHER, 10), \
	[PT_EXT_PTWRITE_4 | PT_HAS_IP] = COMMON(ANNOUNCES_FUP, 6), \
	[PT_EXT_PTWRITE_8 | PT_HAS_IP] = COMMON(ANNOUNCES_FUP, 10), \
	[PT_EXT_TMA] = COMMON(TIMING, 7), \
	[PT_EXT_VMCS] = COMMON(OTHER, 7), \
	[PT_EXT_CBR] = GUESS(4), \
	[PT_EXT_LONG_TNT] = GUESS(8), \
	[PT_EXT_CFE] = GUESS(4), \
	[PT_EXT_PWRE] = GUESS(4), \
	[PT_EXT_PSBEND] = GUESS(2), \
	[PT_EXT_PIP] = GUESS(8), \
	[PT_EXT_EVD] = GUESS(11), \
	[PT_EXT_EXSTOP] = GUESS(2), \
	[PT_EXT_PSB] = GUESS(16), \
	[PT_EXT_TRACE_STOP] = GUESS(2), \
	[PT_EXT_PWRX] = GUESS(7), \
	[PT_EXT_MWAIT] = GUESS(10), \
	[PT_EXT_MNT] = GUESS(11), \
	[PT_EXT_EXSTOP | PT_HAS_IP] = GUESS(2), \
	[PT_EXT_OVF] = GUESS(2), \
	[PT_EXT_BEP] = GUESS(2), \
	[PT_EXT_BEP | PT_HAS_IP] = GUESS(2), \
}

/*
 * The 32 first bytes that share their top three bits, which give an IP packet's size. A short TNT's
 * highest bit gives its length, so that is the same for all but the first 32.
 */
#define ROWS(at_00, at_02, bits_04, bits_08, bits_10, at_19, ip_size) \
	at_00,            ROW_IP(TIP_PGD, ip_size), at_02,            ROW_CYC, \
	ROW_TNT(bits_04), ROW_BAD,                  ROW_TNT(bits_04), ROW_LONG_CYC, \
	ROW_TNT(bits_08), ROW_BAD,                  ROW_TNT(bits_08), ROW_CYC, \
	ROW_TNT(bits_08), ROW_IP(TIP, ip_size),     ROW_TNT(bits_08), ROW_LONG_CYC, \
	ROW_TNT(bits_10), ROW_IP(TIP_PGE, ip_size), ROW_TNT(bits_10), ROW_CYC, \
	ROW_TNT(bits_10), ROW_BAD,                  ROW_TNT(bits_10), ROW_LONG_CYC, \
	ROW_TNT(bits_10), at_19,                    ROW_TNT(bits_10), ROW_CYC, \
	ROW_TNT(bits_10), ROW_IP(FUP, ip_size),     ROW_TNT(bits_10), ROW_LONG_CYC

const uint8_t pt_codes[256][256] = {
	ROWS(ROW(COMMON(PAD, 1)), ROW_ESCAPE, 1, 2, 3, ROW(COMMON(TIMING, 8)), 1),
	ROWS(ROW_TNT(4), ROW_TNT(4), 4, 4, 4, ROW_BAD, 3),
	ROWS(ROW_TNT(5), ROW_TNT(5), 5, 5, 5, ROW(COMMON(TIMING, 2)), 5),
	ROWS(ROW_TNT(5), ROW_TNT(5), 5, 5, 5, ROW_BAD, 7),
	ROWS(ROW_TNT(6), ROW_TNT(6), 6, 6, 6, ROW_MODE, 7),
	ROWS(ROW_TNT(6), ROW_TNT(6), 6, 6, 6, ROW_BAD, 0),
	ROWS(ROW_TNT(6), ROW_TNT(6), 6, 6, 6, ROW(GUESS(3)) /* TRIG */, 9),
	ROWS(ROW_TNT(6), ROW_TNT(6), 6, 6, 6, ROW_BAD, 0),
};

#define MEANS(class, size, kind, branches, interrupts) \
	[COMMON(class, size)] = { PT_##kind, branches, interrupts }
#define IP_MEANS(kind, ...) \
	MEANS(kind, 1, kind, __VA_ARGS__), MEANS(kind, 3, kind, __VA_ARGS__), \
	MEANS(kind, 5, kind, __VA_ARGS__), MEANS(kind, 7, kind, __VA_ARGS__), \
	MEANS(kind, 9, kind, __VA_ARGS__)

const struct pt_code_meaning pt_code_meanings[PT_CODE_COUNT] = {
	MEANS(TNT_1, 1, TNT, 1, 0), MEANS(TNT_2, 1, TNT, 2, 0), MEANS(TNT_3, 1, TNT, 3, 0),
	MEANS(TNT_4, 1, TNT, 4, 0), MEANS(TNT_5, 1, TNT, 5, 0), MEANS(TNT_6, 1, TNT, 6, 0),
	IP_MEANS(TIP, 1, 0), IP_MEANS(TIP_PGE, 1, 0), IP_MEANS(TIP_PGD, 1, 0), IP_MEANS(FUP, 0, 1),
	MEANS(PAD, 1, PAD, 0, 0),
	MEANS(CYC, 1, CYC, 0, 0), MEANS(CYC, 2, CYC, 0, 0), MEANS(CYC, 3, CYC, 0, 0),
	MEANS(CYC, 4, CYC, 0, 0), MEANS(CYC, 5, CYC, 0, 0), MEANS(CYC, 6, CYC, 0, 0),
	MEANS(CYC, 7, CYC, 0, 0), MEANS(CYC, 8, CYC, 0, 0),
	MEANS(TIMING, 2, MTC, 0, 0), MEANS(TIMING, 7, TMA, 0, 0), MEANS(TIMING, 8, TSC, 0, 0),
	MEANS(ANNOUNCES_FUP, 2, MODE_TSX, 0, -1),
	MEANS(ANNOUNCES_FUP, 6, PTWRITE, 0, -1), MEANS(ANNOUNCES_FUP, 10, PTWRITE, 0, -1),
	MEANS(OTHER, 6, PTWRITE, 0, 0), MEANS(OTHER, 10, PTWRITE, 0, 0),
	MEANS(OTHER, 2, MODE_EXEC, 0, 0), MEANS(OTHER, 7, VMCS, 0, 0), MEANS(OTHER, 8, TNT, 0, 0),
};

/* clang-format on */
