#include "decoder/etm/library.h"

struct etm_library *etm_library_create(UNUSED const struct etm_unit *unit,
				       UNUSED etm_packet_handler *handler, UNUSED void *context)
{
	return NULL;
}

void etm_library_destroy(UNUSED struct etm_library *library)
{
}

bool etm_library_feed(UNUSED struct etm_library *library, UNUSED const uint8_t *bytes,
		      UNUSED size_t size)
{
	return false;
}

void etm_library_reset(UNUSED struct etm_library *library)
{
}

struct etm_fields etm_library_fields(UNUSED const struct etm_unit *unit,
				     UNUSED const void *library_packet)
{
	return (struct etm_fields){ 0 };
}

void etm_library_text(UNUSED const struct etm_unit *unit, UNUSED const void *library_packet,
		      UNUSED struct text *text)
{
}
