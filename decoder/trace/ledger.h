/*
 * The ledger: finds the buffer that each record is about, and keeps that buffer's accounts.
 *
 * An AUX record may name both a CPU and a thread. Only an AUXTRACE record says for sure which of
 * the two owns a buffer, so what comes before the first one is held back, within a bound.
 */
#pragma once

#include "decoder/trace/trace.h"

struct ledger *ledger_create(struct trace *trace);
void ledger_destroy(struct ledger *ledger);

/* AUX, ITRACE_START and both kinds of SWITCH. AUX records go on to the trace's assembler. */
void ledger_add_sideband(struct ledger *ledger, const struct record *record);

/* These yield NULL past the limit. */
struct buffer *ledger_add_auxtrace(struct ledger *ledger, const struct record *record);
struct buffer *ledger_sampled_buffer(struct ledger *ledger, const struct record *record);

/* Passes on what is held, and works out what was not saved. */
void ledger_finish(struct ledger *ledger);
