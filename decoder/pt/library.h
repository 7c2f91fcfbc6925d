/*
 * What payload.c asks of libipt. libipt.c implements it, and libipt_absent.c replaces it in builds
 * without libipt.
 */
#pragma once

#include "decoder/pt/payload.h"

/* For a packet of a kind that every libipt knows. `*library` is made on first use. */
bool pt_library_describe(struct pt_library **library, const struct packet *packet,
			 const struct pt_payload *payload, struct value *fields);
void pt_library_destroy(struct pt_library *library);
