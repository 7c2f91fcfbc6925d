#include "decoder/trace/snapshots.h"

void snapshots_add(struct snapshots *snapshots, struct snapshot snapshot)
{
	snapshots->has_gap |= !snapshot.continues;
	snapshot.continues &= snapshots->count > 0;
	if (++snapshots->count <= MAX_LISTED_SNAPSHOTS)
		*vector_push(&snapshots->listed) = snapshot;
}

void snapshots_extend(struct snapshots *snapshots, struct time_range when)
{
	struct snapshot *last = vector_last(&snapshots->listed);

	if (!last || snapshots->count > MAX_LISTED_SNAPSHOTS)
		return;
	last->span.from = min_u64(last->span.from ?: when.from, when.from);
	last->span.to = max_u64(last->span.to, when.to);
}

bool snapshots_gap_before(const struct snapshots *snapshots, const struct snapshot *snapshot,
			  uint64_t *gap)
{
	const struct snapshot *before = snapshot;

	*gap = 0;
	if (snapshot->continues || snapshot == snapshots->listed.items)
		return snapshot->continues;
	/* A snapshot that continues another may add too few bytes to hold a timestamp. */
	do
		before--;
	while (!before->span.to && before->continues);
	if (!before->span.to || snapshot->span.from < before->span.to)
		return false;
	*gap = snapshot->span.from - before->span.to;
	return true;
}
