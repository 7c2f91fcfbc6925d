#include "decoder/pt/x86.h"

/* The tracer has no follow() in this build, so nothing calls these. */
#define UNDECODABLE(name) \
	struct instruction name(UNUSED const uint8_t *bytes, UNUSED size_t size, \
				UNUSED uint64_t address) \
	{ \
		return (struct instruction){ .branch = BRANCH_INVALID }; \
	}

UNDECODABLE(x86_decode_16)
UNDECODABLE(x86_decode_32)
UNDECODABLE(x86_decode_64)

bool x86_disassemble(UNUSED instruction_decoder *mode, UNUSED const uint8_t *bytes,
		     UNUSED size_t size, UNUSED uint64_t address, UNUSED struct text *text)
{
	return false;
}
