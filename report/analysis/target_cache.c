#include "report/analysis/target_cache.h"

#include "report/analysis/keys.h"

#define SLOT_BITS 17
#define SLOT_COUNT BIT(SLOT_BITS)
#define MAX_ENTRIES (SLOT_COUNT / 2)
#define MAX_SETTINGS 4096

/* An entry's tally holds its setting's index, with its count above that. */
#define ONE_TARGET ((uint64_t)MAX_SETTINGS)

_Static_assert(MAX_ENTRIES + MAX_BATCH_TARGETS < SLOT_COUNT, "a free slot ends every search");

/* Hashed and compared as bytes, so it has no padding. */
struct setting_key {
	struct time_range when; /* widened as far as no mapping changes */
	const char *comms[MAX_CANDIDATE_PIDS];
	int32_t pids[MAX_CANDIDATE_PIDS];
	int32_t tids[MAX_CANDIDATE_PIDS];
	uint32_t pid_count;
	uint32_t in_guest;
};

struct setting {
	struct setting_key key;
	struct candidate_pids candidates;
	size_t index;
};

struct entry {
	uint64_t address;
	uint64_t tally; /* 0 in a free slot */
};

/* What the last batch's setting was found from. */
struct last_batch {
	const struct setting *setting; /* or NULL */
	int32_t cpu;
	int32_t tid;
	struct time_range when;
	struct time_range
		valid; /* any time range within this has that setting too; it may be empty */
};

struct target_cache {
	const struct trace_sideband *sideband;
	uint64_t keys;
	struct last_batch last;
	struct map by_hash;
	size_t setting_count;
	size_t entry_count;
	struct setting settings[MAX_SETTINGS];
	struct entry slots[SLOT_COUNT];
};

struct target_cache *target_cache_create(const struct trace_sideband *sideband, uint64_t keys)
{
	struct target_cache *cache = alloc_one(struct target_cache);

	cache->sideband = sideband;
	cache->keys = keys;
	return cache;
}

void target_cache_destroy(struct target_cache *cache)
{
	map_deinit(&cache->by_hash);
	free(cache);
}

static const struct setting *intern(struct target_cache *cache, const struct setting_key *key,
				    const struct candidate_pids *candidates)
{
	uint64_t hash = hash_bytes(0, key, sizeof(*key));
	struct setting *setting = map_get(&cache->by_hash, hash);

	if (setting && memcmp(&setting->key, key, sizeof(*key)) == 0)
		return setting;
	setting = &cache->settings[cache->setting_count];
	*setting = (struct setting){ *key, *candidates, cache->setting_count++ };
	map_set(&cache->by_hash, hash, setting);
	return setting;
}

static void find_setting(struct target_cache *cache, const struct target_batch *batch,
			 struct time_range when)
{
	const struct trace_sideband *sideband = cache->sideband;
	struct candidate_pids candidates =
		trace_sideband_candidates(sideband, batch->cpu, batch->tid, when);
	struct time_range first = trace_sideband_unchanged(sideband, &candidates, when.from);
	struct time_range last = trace_sideband_unchanged(sideband, &candidates, when.to);
	struct setting_key key = {
		.when = { first.from, last.to },
		.pid_count = (uint32_t)candidates.count,
		.in_guest = batch->in_guest,
	};

	memcpy(key.pids, candidates.pids, candidates.count * sizeof(*key.pids));
	for (size_t i = 0; i < candidates.count; i++) {
		int32_t tid = candidates.tids[i];

		key.tids[i] = cache->keys & BIT(KEY_TID) ? tid : NO_TASK;
		if (cache->keys & BIT(KEY_COMM) && tid != NO_TASK)
			key.comms[i] = trace_sideband_comm(sideband, tid, when, &candidates.valid);
	}
	cache->last = (struct last_batch){ intern(cache, &key, &candidates), batch->cpu, batch->tid,
					   when, candidates.valid };
	time_range_narrow(&cache->last.valid, last);
	if (!time_range_covers(cache->last.valid, when))
		cache->last.valid = (struct time_range){ END_OF_TIME, 0 };
}

static bool has_last_setting(const struct last_batch *last, const struct target_batch *batch,
			     struct time_range when)
{
	return last->setting && last->cpu == batch->cpu && last->tid == batch->tid &&
	       last->setting->key.in_guest == batch->in_guest &&
	       (time_range_covers(last->valid, when) || time_range_equals(last->when, when));
}

static inline void count(struct target_cache *cache, uint64_t address, uint64_t setting)
{
	size_t slot = (address ^ setting << 40) * GOLDEN_RATIO >> (64 - SLOT_BITS);

	for (;; slot = (slot + 1) % SLOT_COUNT) {
		struct entry *entry = &cache->slots[slot];

		if (unlikely(!entry->tally)) {
			*entry = (struct entry){ address, setting };
			cache->entry_count++;
		} else if (entry->address != address || entry->tally % ONE_TARGET != setting) {
			continue;
		}
		entry->tally += ONE_TARGET;
		return;
	}
}

uint64_t target_cache_add(struct target_cache *cache, const struct target_batch *batch)
{
	struct time_range when = trace_sideband_time_range(
		cache->sideband,
		batch->timed ? &(struct time_range){ batch->from, batch->to } : NULL);

	if (!has_last_setting(&cache->last, batch, when))
		find_setting(cache, batch, when);

	size_t setting = cache->last.setting->index;

	for (size_t i = 0; i < batch->count; i++)
		count(cache, batch->addresses[i], setting);
	if (!batch->timed)
		return 0;
	/*
	 * A time before the first record is not trusted, so the answer holds only until that
	 * record.
	 */
	return when.to == batch->to ? cache->last.valid.to : cache->sideband->model->earliest - 1;
}

bool target_cache_is_full(const struct target_cache *cache)
{
	return cache->entry_count >= MAX_ENTRIES || cache->setting_count == MAX_SETTINGS;
}

static struct attribution attribute(const struct target_cache *cache, const struct setting *setting,
				    uint64_t address)
{
	const struct candidate_pids *candidates = &setting->candidates;

	if (setting->key.in_guest)
		return attribute_to_guest(candidates);
	return trace_sideband_attribute(cache->sideband, candidates, address, setting->key.when);
}

static struct target_thread thread_of(const struct setting_key *key, int32_t pid)
{
	for (size_t i = 0; i < key->pid_count; i++)
		if (key->pids[i] == pid)
			return (struct target_thread){ key->tids[i], key->comms[i] };
	return (struct target_thread){ NO_TASK, NULL };
}

void target_cache_drain(struct target_cache *cache, target_visitor *visit, void *context)
{
	for (struct entry *entry = cache->slots; cache->entry_count; entry++) {
		if (!entry->tally)
			continue;

		const struct setting *setting = &cache->settings[entry->tally % ONE_TARGET];
		struct attribution attribution = attribute(cache, setting, entry->address);

		visit(context, entry->address, attribution,
		      thread_of(&setting->key, attribution.pid), entry->tally / ONE_TARGET);
		entry->tally = 0;
		cache->entry_count--;
	}
	map_deinit(&cache->by_hash);
	cache->setting_count = 0;
	cache->last.setting = NULL;
}
