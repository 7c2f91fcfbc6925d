#include "decoder/pt/codes.h"

const enum pt_kind pt_class_kinds[PT_CLASS_COUNT] = { [PT_UNCOMMON] = PT_BAD,
#define X(kind) [PT_COMMON_##kind] = PT_##kind,
						      PT_COMMON_KINDS(X)
#undef X
};

/* clang-format off */

#define COMMON(kind, size) PT_CODE(PT_COMMON_##kind, size)
#define GUESS(size) PT_CODE(PT_UNCOMMON, size)

/* A row holds one first byte's codes, by the second byte. In most, that makes no difference. */
#define ROW(code) { [0 ... 255] = (code) }
#define ROW_TNT ROW(COMMON(TNT, 1))
#define ROW_CYC ROW(COMMON(CYC, 1))
#define ROW_BAD ROW(GUESS(1))
#define ROW_IP(kind, size) ROW((size) ? COMMON(kind, size) : GUESS(1))

/* An odd second byte says that the CYC goes on. */
#define TIMES_2(...) __VA_ARGS__, __VA_ARGS__
#define TIMES_8(...) TIMES_2(TIMES_2(TIMES_2(__VA_ARGS__)))
#define ROW_LONG_CYC { TIMES_2(TIMES_8(TIMES_8(COMMON(CYC, 2), GUESS(3)))) }

#define ROW_MODE { \
	[0x00 ... 0x1f] = COMMON(MODE_EXEC, 2), [0x20 ... 0x3f] = COMMON(MODE_TSX, 2), \
}

#define ROW_ESCAPE { \
	[0x03] = GUESS(4),           [0x73] = COMMON(TMA, 7),      [0xa3] = COMMON(TNT, 8), \
	[0x12] = COMMON(PTWRITE, 6), [0x32] = COMMON(PTWRITE, 10), \
	[0x92] = COMMON(PTWRITE, 6), [0xb2] = COMMON(PTWRITE, 10), [0xc8] = COMMON(VMCS, 7), \
	[0x13] = GUESS(4),  [0x22] = GUESS(4), [0x23] = GUESS(2), [0x43] = GUESS(8), \
	[0x53] = GUESS(11), [0x62] = GUESS(2), [0x82] = GUESS(16), [0x83] = GUESS(2), \
	[0xa2] = GUESS(7),  [0xc2] = GUESS(10), [0xc3] = GUESS(11), \
	[0xe2] = GUESS(2),  [0xf3] = GUESS(2), [0x33] = GUESS(2),  [0xb3] = GUESS(2), \
}

/* The 32 first bytes that share their top three bits, which give an IP packet's size. */
#define ROWS(at_00, at_02, at_19, ip_size) \
	at_00,   ROW_IP(TIP_PGD, ip_size), at_02,   ROW_CYC, \
	ROW_TNT, ROW_BAD,                  ROW_TNT, ROW_LONG_CYC, \
	ROW_TNT, ROW_BAD,                  ROW_TNT, ROW_CYC, \
	ROW_TNT, ROW_IP(TIP, ip_size),     ROW_TNT, ROW_LONG_CYC, \
	ROW_TNT, ROW_IP(TIP_PGE, ip_size), ROW_TNT, ROW_CYC, \
	ROW_TNT, ROW_BAD,                  ROW_TNT, ROW_LONG_CYC, \
	ROW_TNT, at_19,                    ROW_TNT, ROW_CYC, \
	ROW_TNT, ROW_IP(FUP, ip_size),     ROW_TNT, ROW_LONG_CYC

const uint8_t pt_codes[256][256] = {
	ROWS(ROW(COMMON(PAD, 1)), ROW_ESCAPE, ROW(COMMON(TSC, 8)), 1),
	ROWS(ROW_TNT, ROW_TNT, ROW_BAD, 3),
	ROWS(ROW_TNT, ROW_TNT, ROW(COMMON(MTC, 2)), 5),
	ROWS(ROW_TNT, ROW_TNT, ROW_BAD, 7),
	ROWS(ROW_TNT, ROW_TNT, ROW_MODE, 7),
	ROWS(ROW_TNT, ROW_TNT, ROW_BAD, 0),
	ROWS(ROW_TNT, ROW_TNT, ROW(GUESS(3)) /* TRIG */, 9),
	ROWS(ROW_TNT, ROW_TNT, ROW_BAD, 0),
};

/* clang-format on */
