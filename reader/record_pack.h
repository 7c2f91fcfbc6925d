/*
 * Records from their fields: the inverse of the parsers in record.h, sample.h and build_id.h.
 *
 * Nothing is taken from a record's `body`, so what is packed holds only what its fields say.
 */
#pragma once

#include "reader/packer.h"
#include "reader/record.h"

/*
 * Appends the record's fields and its sample_id. Returns false and appends nothing for a type whose
 * fields we do not parse. A sample's empty cursor becomes the shortest valid form of that field.
 */
bool record_pack(const struct record *record, struct packer *body);

/*
 * Appends the sample_id that ends a kernel record other than a sample, if the event asks for one.
 */
void sample_id_pack(const struct sample_id *id, struct packer *body);

void record_header_pack(uint32_t type, uint16_t misc, size_t body_size, struct packer *packer);
