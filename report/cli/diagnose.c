#include "report/cli/diagnose.h"

#include <fcntl.h>
#include <unistd.h>

#include "report/cli/expect.h"
#include "report/cli/messages.h"
#include "report/document/baseline.h"

static struct fact_options options_of_side(const struct arguments *arguments, const char *side)
{
	bool is_a = string_equals(side, "a");

	return (struct fact_options){
		.sysroot = argument(arguments, is_a ? OPT_SYSROOT_A : OPT_SYSROOT_B),
		.filter = argument(arguments, is_a ? OPT_FILTER_A : OPT_FILTER_B),
		.maps = argument(arguments, is_a ? OPT_MAPS_A : OPT_MAPS_B),
		.kernel = argument(arguments, is_a ? OPT_KERNEL_A : OPT_KERNEL_B),
	};
}

void diagnosis_deinit(struct diagnosis *diagnosis)
{
	following_deinit(&diagnosis->following);
	breakdown_deinit(&diagnosis->breakdown);
	facts_deinit(&diagnosis->facts);
	recording_close(diagnosis->recording);
}

static bool diagnose_source(struct report *report, struct diagnosis *diagnosis,
			    const struct arguments *arguments, const char *path,
			    struct source *source, struct arena *arena)
{
	bool follows = argument(arguments, OPT_FOLLOW) || expectations_need_following(arguments);
	struct recording *recording = diagnosis->recording = input_open_with(
		arguments, path,
		(struct recording_options){ .source = source, .seekable = follows });
	struct following *following = &diagnosis->following;
	struct facts *facts = &diagnosis->facts;

	*facts = (struct facts){ .path = path, .recording = recording };
	diagnosis->breakdown = breakdown_by_function(facts);
	following->profile.breakdown = &diagnosis->breakdown;
	if (report->run.key)
		facts->options = options_of_side(arguments, report->run.key);
	if (!recording || !(follows ? follow(following, arguments, facts)
				    : input_read(arguments, facts,
						 (struct read_plan){ .needs = NEED_FOR_RULES })))
		return false;
	/*
	 * A header followed by garbage is not a recording, and a report full of zeros would suggest
	 * that it is.
	 */
	if (recording->layout != LAYOUT_RAW && !recording->events.list.count &&
	    !recording->counts.count) {
		if (!complain_about_damage(path, &recording->damage))
			complain("%s: it has a header, but no events and no records", path);
		return false;
	}

	struct profile *profile = follows && !following->obstacle ? &following->profile : NULL;

	report_init(report, facts, profile, arena);
	if (profile)
		expectations_look_up(arguments, profile, &report->run);
	else if (follows)
		report->run.following.obstacle = arena_string(arena, following->obstacle);
	return true;
}

/* `is_saved` recognises a saved report by its first bytes. */
static bool load(struct report *report, struct diagnosis *diagnosis,
		 const struct arguments *arguments, const char *path,
		 bool (*is_saved)(const uint8_t *bytes, size_t size), struct arena *arena)
{
	CLEANUP(source_deinit) struct source source = { 0 };
	struct error error;

	if (!source_open(&source, AT_FDCWD, path, &error) || isatty(source.fd))
		return diagnose_source(report, diagnosis, arguments, path, NULL, arena);

	size_t size = source_peek(&source, BASELINE_PREFIX_BYTES);

	/*
	 * Bytes that were peeked at cannot be put back into a pipe, so the open source is passed
	 * on.
	 */
	if (!is_saved(source_bytes(&source), size))
		return diagnose_source(report, diagnosis, arguments, path,
				       source.seekable || source.read_errno ? NULL : &source,
				       arena);
	if (baseline_read(report, arena, &source, &error))
		return true;
	complain_about_file(path, &error);
	return false;
}

bool diagnose_to_show(struct report *report, const struct arguments *arguments, const char *path,
		      struct arena *arena)
{
	CLEANUP(diagnosis_deinit) struct diagnosis diagnosis = { 0 };

	if (!load(report, &diagnosis, arguments, path, baseline_is_json, arena))
		return false;
	if (report->is_saved)
		baseline_prepare_to_show(report);
	return true;
}

bool diagnose_or_load(struct report *report, struct diagnosis *diagnosis,
		      const struct arguments *arguments, const char *path, struct arena *arena)
{
	return load(report, diagnosis, arguments, path, baseline_recognise, arena);
}

bool was_followed_if_asked(const struct report *report, const struct arguments *arguments,
			   const char *path)
{
	if (!argument(arguments, OPT_FOLLOW) || report->run.following.is_done)
		return true;
	complain("%s: cannot follow the instructions: %s", path, report->run.following.obstacle);
	return false;
}
