/*
 * The half of a flow sink that answers the decoder's questions. The sideband says which task ran,
 * and the code store says what code it had at an address.
 */
#pragma once

#include "decoder/flow/sink.h"
#include "report/analysis/keys.h"
#include "report/facts/filters.h"
#include "report/sideband/trace_sideband.h"
#include "report/symbols/code.h"

#define KEYS_OF_WHO_RAN (BIT(KEY_PID) | BIT(KEY_TID) | BIT(KEY_COMM))

struct flow_code_sink {
	struct flow_sink sink;
	const struct trace_sideband *sideband;
	struct code_store *store;
	const struct filters *filters;
	uint64_t keys;	  /* the keys that origins must distinguish */
	struct map tasks; /* these two by hash */
	struct map origins;
	struct arena arena;
};

/*
 * Processes share their code, unless `keys` needs counts that are both of a place and of a task, or
 * has the address. Origins then tell threads and names apart, if `keys` has those.
 */
void flow_code_init(struct flow_code_sink *code, const struct trace_sideband *sideband,
		    struct code_store *store, const struct filters *filters, uint64_t keys);
void flow_code_deinit(struct flow_code_sink *code);

static inline struct dso_offset code_origin_locate(const struct code_origin *origin,
						   uint64_t address)
{
	return (struct dso_offset){ origin->dso, origin->dso ? address - origin->bias : 0 };
}
