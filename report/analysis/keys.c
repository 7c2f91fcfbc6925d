#include "report/analysis/keys.h"

#include "reader/base/text.h"

struct name {
	const char *typed;
	const char *json;
};

static const struct name names[] = {
#define X(symbol, typed, json) { typed, json },
	KEYS(X)
};

static const struct name cost_names[] = { COSTS(X)
#undef X
};

const char *key_json_name(enum key key)
{
	return names[key].json;
}

const char *key_typed_name(enum key key)
{
	return names[key].typed;
}

bool keys_add(struct keys *keys, const char *word, uint64_t allowed)
{
	for (enum key key = 0; key < KEY_COUNT; key++) {
		if (!(allowed & BIT(key)) || !(string_equals(word, names[key].typed) ||
					       string_equals(word, names[key].json)))
			continue;
		if (!(keys->set & BIT(key)))
			keys->list[keys->count++] = key;
		keys->set |= BIT(key);
		return true;
	}
	return false;
}

const char *cost_json_name(enum cost cost)
{
	return cost_names[cost].json;
}

bool cost_find(const char *word, enum cost *cost)
{
	for (*cost = 0; *cost < COST_COUNT; ++*cost)
		if (string_equals(word, cost_names[*cost].typed) ||
		    string_equals(word, cost_names[*cost].json))
			return true;
	return false;
}
