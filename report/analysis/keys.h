/*
 * The keys of --by, which `samples`, `targets` and `flow` draw from one list.
 */
#pragma once

#include "decoder/trace/operation.h"
#include "reader/base/schema.h"

/* As typed, and in JSON. */
#define KEYS(X) \
	X(EVENT, "event", KEY(event)) \
	X(PID, "pid", KEY(pid)) \
	X(TID, "tid", KEY(tid)) \
	X(COMM, "comm", KEY(comm)) \
	X(CPU, "cpu", KEY(cpu)) \
	X(CGROUP, "cgroup", KEY(cgroup)) \
	X(CONTAINER, "container", KEY(container)) \
	X(CGROUP_NS, "cgroup-ns", KEY(cgroup_ns)) \
	X(PID_NS, "pid-ns", KEY(pid_ns)) \
	X(DSO, "dso", KEY(dso)) \
	X(SYMBOL, "symbol", KEY(symbol)) \
	X(LINE, "line", KEY(line)) \
	X(ADDRESS, "address", KEY(address)) \
	X(DATA_ADDRESS, "data-address", KEY(data_address)) \
	X(DATA_PAGE, "data-page", KEY(data_page)) \
	X(DATA_SOURCE, "data-source", KEY(data_source)) \
	X(FILTER, "filter", KEY(filter))

enum key {
#define X(symbol, typed, json) KEY_##symbol,
	KEYS(X)
#undef X
	KEY_COUNT
};

/* Sets of keys have a BIT() for each. */
#define KEYS_OF_TASKS (BIT(KEY_PID) | BIT(KEY_TID) | BIT(KEY_COMM))
#define KEYS_OF_NAMES (BIT(KEY_SYMBOL) | BIT(KEY_LINE))
#define KEYS_OF_CODE (BIT(KEY_DSO) | KEYS_OF_NAMES)
#define KEYS_OF_CGROUPS (BIT(KEY_CGROUP) | BIT(KEY_CONTAINER))
#define KEYS_OF_NAMESPACES (BIT(KEY_CGROUP_NS) | BIT(KEY_PID_NS))
#define KEYS_OF_DATA (BIT(KEY_DATA_ADDRESS) | BIT(KEY_DATA_PAGE) | BIT(KEY_DATA_SOURCE))

/* Those of `targets` and `flow`, and those of `samples`. */
#define KEYS_OF_TRACES (KEYS_OF_TASKS | KEYS_OF_CODE | BIT(KEY_ADDRESS) | BIT(KEY_FILTER))
#define KEYS_OF_SAMPLES (~BIT(KEY_FILTER))

#define WHY_NO_NAMESPACES \
	"it has no NAMESPACES records; record as root with perf record --namespaces"

/* A recording does not give the size of a page, so this is the smallest. */
static inline uint64_t data_page(uint64_t address)
{
	return address & ~(4 * KIB - 1);
}

struct keys {
	enum key list[KEY_COUNT]; /* in the order given */
	size_t count;
	uint64_t set;
};

const char *key_json_name(enum key key);
const char *key_typed_name(enum key key);

/* False if no key in the set `allowed` has this name. */
bool keys_add(struct keys *keys, const char *word, uint64_t allowed);

const char *cost_json_name(enum cost cost);

/* Finds a cost by its name in --sort or in JSON. Returns false if there is none. */
bool cost_find(const char *word, enum cost *cost);
