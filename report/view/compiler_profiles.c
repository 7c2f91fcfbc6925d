#include "report/view/compiler_profiles.h"

#include <ctype.h>
#include <inttypes.h>

static void write_list(FILE *file, const place_pairs *pairs, const char *separator, bool by_offset)
{
	fprintf(file, "%zu\n", pairs->count);
	vector_for_each(pair, pairs)
		fprintf(file, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n",
			by_offset ? pair->from.offset : pair->from.address, separator,
			by_offset ? pair->to.offset : pair->to.address, pair->count);
}

static bool is_direct(const struct place_pair *edge)
{
	return edge->branch == BRANCH_JUMP || edge->branch == BRANCH_CALL ||
	       edge->branch == BRANCH_CONDITIONAL;
}

void autofdo_write(FILE *file, const struct branch_profile *profile)
{
	place_pairs branches = { 0 };
	struct build_id padded = profile->build_id;

	/* The format gives 0 as the target of every return and indirect branch. */
	vector_for_each(edge, &profile->edges)
		if (edge->taken && edge->from.offset)
			*vector_push(&branches) = (struct place_pair){
				.from = edge->from,
				.to = is_direct(edge) ? edge->to : (struct binary_place){ 0 },
				.count = edge->count
			};
	place_pairs_merge(&branches);
	write_list(file, &profile->ranges, "-", true);
	fputs("0\n", file); /* sampled addresses, of which a trace has none */
	write_list(file, &branches, "->", true);
	vector_deinit(&branches);

	padded.size = BUILD_ID_MAX_SIZE;
	fprintf(file, "// build_id: 0x%s\n// ", build_id_text(&padded).chars);
	for (const char *next = profile->path; *next; next++)
		fputc(iscntrl((unsigned char)*next) ? '?' : *next, file);
	fputs("\n\n", file);
}

void profgen_write(FILE *file, const struct branch_profile *profile)
{
	place_pairs branches = { 0 };

	vector_for_each(edge, &profile->edges)
		if (edge->taken && edge->from.offset && edge->to.offset)
			*vector_push(&branches) = *edge;
	write_list(file, &profile->ranges, "-", false);
	write_list(file, &branches, "->", false);
	vector_deinit(&branches);
}

static void write_fall_through(FILE *file, uint64_t from, uint64_t to, uint64_t count)
{
	fprintf(file, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", from, to, count);
}

/*
 * BOLT has blocks of its own, and wants to know how often each ran into the next: within a range,
 * past a branch that was not taken, and past a call, which is taken to return.
 */
void bolt_write(FILE *file, const struct branch_profile *profile)
{
	size_t next = 0; /* the first range that starts after the edge's branch */

	vector_for_each(edge, &profile->edges) {
		if (!edge->taken) {
			write_fall_through(file, edge->from.address, edge->to.address, edge->count);
			continue;
		}
		/* A trace does not say which branches were mispredicted. */
		fprintf(file, "B %" PRIx64 " %" PRIx64 " %" PRIu64 " 0\n", edge->from.address,
			edge->to.address, edge->count);
		if (edge->branch != BRANCH_CALL && edge->branch != BRANCH_INDIRECT_CALL)
			continue;
		while (next < profile->ranges.count &&
		       profile->ranges.items[next].from.offset <= edge->from.offset)
			next++;
		if (next < profile->ranges.count &&
		    profile->ranges.items[next].from.offset - edge->from.offset <=
			    MAX_INSTRUCTION_SIZE)
			write_fall_through(file, edge->from.address,
					   profile->ranges.items[next].from.address, edge->count);
	}
	vector_for_each(range, &profile->ranges)
		write_fall_through(file, range->from.address, range->to.address, range->count);
}
