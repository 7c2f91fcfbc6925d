#include "report/facts/shrunk.h"

#define PERF_STRING_ALIGNMENT 64

/* perf and simpleperf pad the string of a feature to 64 bytes, and shrink pads it to 8. */
static bool has_short_padding(const struct features *features)
{
	for (enum feature_id id = FEATURE_HOSTNAME; id <= FEATURE_ARCH; id++) {
		const struct feature *feature = &features->by_id[id];

		if (feature->present && !feature->damaged &&
		    feature->section.size % PERF_STRING_ALIGNMENT != sizeof(uint32_t))
			return true;
	}
	return false;
}

bool is_shrunk(const struct recording *recording)
{
	return recording->header.mark.format ||
	       (recording->layout == LAYOUT_FILE &&
		recording_count(recording, RECORD_FINISHED_ROUND) == 1 &&
		has_short_padding(&recording->features));
}

bool shrunk_without_chain(const struct recording *recording)
{
	return is_shrunk(recording) && recording->header.mark.format <= SHRUNK_FORMAT_WITHOUT_CHAIN;
}

bool shrunk_without_follow(const struct recording *recording)
{
	return is_shrunk(recording) && !(recording->header.mark.flags & SHRUNK_WITH_FOLLOW);
}
