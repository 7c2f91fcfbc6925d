/*
 * The two sources of what is known about programs, records and sections, and what they share.
 */
#pragma once

#include "decoder/bpf/programs.h"

/* Finds or adds a program; an `id` of 0 always adds one. These two yield NULL past a limit. */
struct bpf_program *bpf_programs_enter(struct bpf_programs *programs, uint32_t id, uint64_t offset);
struct bpf_function *bpf_programs_add_function(struct bpf_programs *programs, struct bpf_code code,
					       uint64_t offset);

void bpf_program_set_tag(struct bpf_program *program, const uint8_t tag[BPF_TAG_BYTES]);
void bpf_program_adopt(struct bpf_program *program, struct bpf_function *function);

void bpf_sections_read(struct bpf_programs *programs, struct recording *recording);

/* Fills in from the symbols what the sections have left open. */
void bpf_records_finish(struct bpf_programs *programs);
void bpf_records_deinit(struct bpf_programs *programs);
