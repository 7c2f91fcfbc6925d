#include "report/analysis/branch_profile.h"

void branch_profile_deinit(struct branch_profile *sum)
{
	free(sum->path);
	vector_deinit(&sum->ranges);
	vector_deinit(&sum->edges);
}

static int compare_pairs(const void *left, const void *right)
{
	const struct place_pair *a = left, *b = right;

	return compare_u64(a->from.offset, b->from.offset) ?: compare_u64(a->to.offset, b->to.offset) ?: compare_u64(a->taken, b->taken) ?: compare_u64(a->branch, b->branch);
}

void place_pairs_merge(place_pairs *pairs)
{
	vector_merge_counts(pairs, compare_pairs);
}

static struct binary_place place_of(struct dso_offset location, const struct dso *dso,
				    const struct elf_file *file)
{
	struct binary_place place = { .offset = location.offset };

	if (location.dso == dso && elf_file_address_of(file, location.offset, &place.address))
		return place;
	return (struct binary_place){ 0 };
}

/* Without build-ids, only the path and the size can be compared. */
static bool is_same_build(const struct branch_profile *sum, const struct dso *dso,
			  const struct elf_file *file)
{
	return build_id_equals(&sum->build_id, &file->build_id) &&
	       (file->build_id.size ||
		(string_equals(sum->path, dso->name) && sum->file_size == file->size));
}

bool branch_profile_add(struct branch_profile *sum, const struct flow *flow, const struct dso *dso,
			const struct elf_file *file)
{
	if (!sum->path) {
		sum->path = alloc_string(dso->name);
		sum->build_id = file->build_id;
		sum->file_size = file->size;
	}
	if (!is_same_build(sum, dso, file))
		return false;
	vector_for_each(range, &flow->ranges) {
		struct place_pair pair = {
			.from = place_of(range->first, dso, file),
			.to = place_of((struct dso_offset){ range->first.dso, range->last }, dso,
				       file),
			.count = range->count,
		};

		if (pair.from.offset && pair.to.offset)
			*vector_push(&sum->ranges) = pair;
	}
	vector_for_each(edge, &flow->edges) {
		struct place_pair pair = { place_of(edge->from, dso, file),
					   place_of(edge->to.location, dso, file), edge->branch,
					   edge->taken, edge->count };

		if (pair.from.offset || pair.to.offset)
			*vector_push(&sum->edges) = pair;
	}
	place_pairs_merge(&sum->ranges);
	place_pairs_merge(&sum->edges);
	return true;
}
