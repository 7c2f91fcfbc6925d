#include "report/rules/functions.h"

#include <inttypes.h>

#include "reader/base/text.h"

/* The DSOs of both runs. Each array has A's and then B's. */
struct dso_names {
	struct map shared; /* basenames that stand for several paths in one run, by hash */
	struct map paths[2];
	struct map unfollowed[2]; /* these two by the hash of a key */
	struct map stripped[2];
	struct map files; /* struct file_pair, by the hash of a key */
	VECTOR(struct file_pair *) file_list;
	struct arena arena;
};

/* One DSO in both runs. */
struct file_pair {
	const char *dso;
	uint64_t key;
	uint64_t unnamed[2]; /* instructions */
	bool has_names[2];
	const struct binary_summary *binaries[2];
	bool has_several_builds; /* in one run */
	bool is_half_named;	 /* a function was left out, since only one run could name it */
};

struct keyed_function {
	const char *dso_key;
	const struct run_function *function;
	bool in_b;
};

static void note_path(struct dso_names *names, bool in_b, const char *path)
{
	uint64_t key = hash_string(path_basename(path));
	const char *known = map_get(&names->paths[in_b], key);

	if (!known)
		map_set(&names->paths[in_b], key, (void *)path);
	else if (!string_equals(known, path))
		map_set(&names->shared, key, names);
}

/* The names of a JIT's images differ from run to run, so they all count as one file. */
static const char *key_of(const struct dso_names *names, const char *path)
{
	const char *basename = path_basename(path);

	if (path_is_jit_image(path))
		return JIT_IMAGE_PREFIX;
	return map_get(&names->shared, hash_string(basename)) ? path : basename;
}

static struct file_pair *file_of(struct dso_names *names, const char *path)
{
	uint64_t key = hash_string(key_of(names, path));
	struct file_pair *file = map_get(&names->files, key);

	if (!file) {
		file = *vector_push(&names->file_list) = arena_one(&names->arena, struct file_pair);
		map_set(&names->files, key, file);
	}
	file->dso = path;
	file->key = key;
	return file;
}

static void note_files(struct dso_names *names, int side, const struct run_following *following)
{
	vector_for_each(function, &following->functions) {
		struct file_pair *file = file_of(names, function->dso);

		file->has_names[side] |= function->symbol != NULL;
		file->unnamed[side] += function->symbol ? 0 : function->instructions;
	}
	vector_for_each(binary, &following->binaries) {
		struct file_pair *file = file_of(names, binary->dso);

		file->has_several_builds |= file->binaries[side] != NULL;
		file->binaries[side] = binary;
	}
}

/* The keys of the DSOs whose counts are useless, because their code was wrong or missing. */
static struct map unfollowed_dsos(const struct dso_names *names, const struct run *run)
{
	CLEANUP(map_deinit) struct map followed = { 0 };
	struct map unfollowed = { 0 };

	vector_for_each(function, &run->following.functions)
		map_set(&followed, hash_string(key_of(names, function->dso)), function);
	vector_for_each(stop, &run->following.stops) {
		uint64_t key = stop->dso ? hash_string(key_of(names, stop->dso)) : 0;

		if (stop->dso && (stop->reason == STOP_MISMATCH ||
				  (stop->reason == STOP_NO_CODE && !map_get(&followed, key))))
			map_set(&unfollowed, key, stop);
	}
	return unfollowed;
}

static int by_name(const void *left, const void *right)
{
	const struct keyed_function *a = left, *b = right;

	return strcmp(a->dso_key, b->dso_key) ?: strcmp(a->function->symbol, b->function->symbol);
}

static int by_name_and_run(const void *left, const void *right)
{
	const struct keyed_function *a = left, *b = right;

	return by_name(a, b) ?: compare_u64(a->in_b, b->in_b) ?: strcmp(a->function->dso, b->function->dso);
}

/* Joins the functions that have the same name as the one at `first`. Returns their number. */
static size_t add_pair(function_pairs *pairs, const struct keyed_function *first, size_t left,
		       struct dso_names *names)
{
	uint64_t key = hash_string(first->dso_key);
	struct function_pair pair = { .entries = { .name = first->function->symbol,
						   .knows_a = !map_get(&names->unfollowed[0], key),
						   .knows_b =
							   !map_get(&names->unfollowed[1], key) } };
	size_t count = 0;

	for (; count < left && by_name(first, &first[count]) == 0; count++) {
		pair.dso = first[count].function->dso;
		*(first[count].in_b ? &pair.entries.b : &pair.entries.a) +=
			first[count].function->entries;
	}
	if (pair.entries.knows_a && pair.entries.knows_b && !pair.entries.a != !pair.entries.b &&
	    !map_get(&names->stripped[0], key) != !map_get(&names->stripped[1], key))
		file_of(names, pair.dso)->is_half_named = true;
	else if ((pair.entries.knows_a && pair.entries.a) ||
		 (pair.entries.knows_b && pair.entries.b))
		*vector_push(pairs) = pair;
	return count;
}

/* ---- Code that has no names */

static bool names_suffice(const struct dso_names *names, const struct file_pair *file)
{
	for (int side = 0; side < 2; side++)
		if (file->unnamed[side] &&
		    (map_get(&names->stripped[side], file->key) || !file->has_names[side]))
			return false;
	return !file->is_half_named;
}

static bool offsets_agree(const struct file_pair *file)
{
	const struct binary_summary *a = file->binaries[0], *b = file->binaries[1];

	for (int side = 0; side < 2; side++)
		if ((file->unnamed[side] || file->has_names[side]) &&
		    !(file->binaries[side] && file->binaries[side]->id))
			return false;
	return !file->has_several_builds && (!a || !b || string_equals(a->id, b->id));
}

static const struct function_start *start_at(const struct binary_summary *binary, size_t index)
{
	return binary && index < binary->functions.count ? &binary->functions.items[index] : NULL;
}

static void pair_offsets(function_pairs *pairs, const struct dso_names *names,
			 const struct file_pair *file, struct arena *arena)
{
	bool named_alike = !map_get(&names->stripped[0], file->key) ==
			   !map_get(&names->stripped[1], file->key);

	for (size_t i = 0, j = 0;;) {
		const struct function_start *a = start_at(file->binaries[0], i),
					    *b = start_at(file->binaries[1], j);

		if (!a && !b)
			return;

		uint64_t offset = min_u64(a ? a->offset : UINT64_MAX, b ? b->offset : UINT64_MAX);

		a = a && a->offset == offset ? a : NULL;
		b = b && b->offset == offset ? b : NULL;
		i += a != NULL;
		j += b != NULL;

		struct count_pair entries = {
			.a = a ? a->entries : 0,
			.knows_a = !map_get(&names->unfollowed[0], file->key),
			.b = b ? b->entries : 0,
			.knows_b = !map_get(&names->unfollowed[1], file->key),
		};
		bool has_pair = (a ? a->is_named : named_alike) && (b ? b->is_named : named_alike);

		if (has_pair || (!entries.a && !entries.b))
			continue;
		entries.name =
			arena_format(arena, "%s+0x%" PRIx64, path_basename(file->dso), offset);
		*vector_push(pairs) = (struct function_pair){ file->dso, .entries = entries };
	}
}

/* An older baseline has no offsets. An upgrade must not break it, so its totals are compared. */
static void pair_totals(function_pairs *pairs, const struct file_pair *file, struct arena *arena)
{
	*vector_push(pairs) = (struct function_pair){
		file->dso, .entries = { arena_format(arena, "unnamed instructions of %s",
						     path_basename(file->dso)),
					.a = file->unnamed[0], .knows_a = true,
					.b = file->unnamed[1], .knows_b = true }
	};
}

const char *functions_pair_up(function_pairs *pairs, const struct run *a, const struct run *b,
			      struct arena *arena)
{
	const char *unpaired = NULL;
	const struct run *runs[2] = { a, b };
	struct dso_names names = { 0 };
	VECTOR(struct keyed_function) all = { 0 };

	for (int side = 0; side < 2; side++)
		vector_for_each(function, &runs[side]->following.functions)
			note_path(&names, side, function->dso);
	for (int side = 0; side < 2; side++) {
		names.unfollowed[side] = unfollowed_dsos(&names, runs[side]);
		note_files(&names, side, &runs[side]->following);
		vector_for_each(dso, &runs[side]->following.stripped)
			map_set(&names.stripped[side], hash_string(key_of(&names, *dso)), dso);
		vector_for_each(function, &runs[side]->following.functions)
			if (function->symbol)
				*vector_push(&all) =
					(struct keyed_function){ key_of(&names, function->dso),
								 function, side };
	}
	vector_sort(&all, by_name_and_run);
	for (size_t done = 0; done < all.count;)
		done += add_pair(pairs, all.items + done, all.count - done, &names);
	vector_for_each(each, &names.file_list) {
		const struct file_pair *file = *each;

		if (names_suffice(&names, file))
			continue;
		if (offsets_agree(file))
			pair_offsets(pairs, &names, file, arena);
		else if (!file->is_half_named &&
			 (a->following.predates_binaries || b->following.predates_binaries))
			pair_totals(pairs, file, arena);
		else
			unpaired = unpaired ?: file->dso;
	}
	for (int side = 0; side < 2; side++) {
		map_deinit(&names.unfollowed[side]);
		map_deinit(&names.stripped[side]);
		map_deinit(&names.paths[side]);
	}
	map_deinit(&names.shared);
	vector_deinit(&all);
	map_deinit(&names.files);
	vector_deinit(&names.file_list);
	arena_deinit(&names.arena);
	return unpaired;
}
