#include "report/commands/flow_profile.h"

#include "report/analysis/profile_count.h"
#include "report/cli/follow.h"
#include "report/cli/messages.h"
#include "report/cli/output.h"
#include "report/commands/breakdown.h"
#include "report/rules/stops.h"
#include "report/view/compiler_profiles.h"

static const struct profile_format {
	enum output_format id;
	void (*write)(FILE *file, const struct branch_profile *profile);
} formats[] = { { FORMAT_AUTOFDO, autofdo_write },
		{ FORMAT_PROFGEN, profgen_write },
		{ FORMAT_BOLT, bolt_write } };

static const struct profile_format *format_of(const struct arguments *arguments)
{
	array_for_each(format, formats)
		if (format_is(arguments, format->id))
			return format;
	return NULL;
}

bool format_is_a_profile(const struct arguments *arguments)
{
	return format_of(arguments);
}

/* If the build-id is right, a mismatch may be caused by the code of a caller. */
static bool shows_wrong_code(const struct profile *profile, const struct profile_stop *stop)
{
	if (stop->all.reason != STOP_MISMATCH)
		return stop->all.reason == STOP_NO_CODE;
	return stop->all.is_own_fault ||
	       code_store_search(profile->flow.code, stop->first.location.dso).status !=
		       BINARY_VERIFIED;
}

/* A profile of the wrong code does harm silently, so it is never written. */
static bool has_right_code(const struct query *query, const struct profile *profile,
			   const char *name)
{
	vector_for_each(each, &profile->stops) {
		const struct profile_stop *stop = *each;
		const struct dso *dso = stop->first.location.dso;

		if (!dso || !path_is_named(dso->name, name) || !shows_wrong_code(profile, stop))
			continue;
		complain("%s: no profile of %s was written: %s; point --sysroot or --buildid-dir "
			 "at the build that ran",
			 query->facts.path, dso->name, stop_words(stop));
		return false;
	}
	return true;
}

static bool add_dso(struct branch_profile *sum, struct query *query, const struct profile *profile,
		    const struct dso *dso)
{
	struct resolver *resolver = &query->breakdown.resolver;
	const char *path = query->facts.path;
	struct search search = resolver_select(resolver, dso);

	if (!dso_has_offsets(dso) || !resolver->binary) {
		complain("%s: no profile of %s was written: a profile needs the ELF file of a "
			 "program or a library",
			 path, dso->name);
		return false;
	}
	if (!branch_profile_add(sum, &profile->flow, dso, binary_file(resolver->binary))) {
		complain("%s: no profile was written: its %s is a different build from the %s in "
			 "an earlier recording; give the full path to --dso, and use recordings of "
			 "one build",
			 path, dso->name, sum->path);
		return false;
	}
	if (search.status == BINARY_UNVERIFIED)
		complain("%s: it has no build-id for %s, so the profile is right only if that file "
			 "is the one that ran",
			 path, dso->name);
	return true;
}

static enum status add_recording(struct branch_profile *sum, const struct arguments *arguments,
				 const char *path)
{
	CLEANUP(query_deinit) struct query query;
	CLEANUP(following_deinit)
	struct following following = { .profile.flow.keeps_edges = FLOW_ALL_EDGES };
	const struct profile *profile = &following.profile;
	const char *name = argument(arguments, OPT_DSO);
	struct facts *facts = &query.facts;
	bool ran = false;

	if (!query_init(&query, arguments, "instruction", BIT(KEY_DSO), "dso"))
		return STATUS_TROUBLE;
	following.profile.breakdown = &query.breakdown;
	facts->path = path;
	facts->recording =
		input_open_with(arguments, path, (struct recording_options){ .seekable = true });
	if (!facts->recording || !follow(&following, arguments, facts))
		return STATUS_TROUBLE;
	if (facts->verdict == VERDICT_NO_TRACE)
		return query_refuse(&query, why_no_trace(facts, &query.arena));
	if (following.obstacle)
		return query_refuse(&query, following.obstacle);
	rules_check(&query.findings,
		    &(struct rule_input){ .facts = facts, .code = &query.breakdown.uses });
	query_complain_about_findings(&query);
	if (!has_right_code(&query, profile, name))
		return STATUS_TROUBLE;
	vector_for_each(use, &query.breakdown.uses.list) {
		if (!use->count || !path_is_named(use->dso->name, name))
			continue;
		if (!add_dso(sum, &query, profile, use->dso))
			return STATUS_TROUBLE;
		ran = true;
	}
	if (!ran)
		complain("%s: nothing was seen to run in %s; ptinspect flow --by dso lists the "
			 "files that ran",
			 path, name);
	return complain_about_damage(path, &facts->recording->damage) ? STATUS_FOUND : STATUS_OK;
}

enum status output_profile(const struct arguments *arguments)
{
	CLEANUP(branch_profile_deinit) struct branch_profile sum = { 0 };
	enum status status = STATUS_OK;

	if (!argument(arguments, OPT_DSO))
		return usage_error(arguments, "--format %s is for one binary; name it with --dso",
				   format_name(arguments->format));
	vector_for_each(path, &arguments->operands) {
		status = (enum status)max_u64(status, add_recording(&sum, arguments, *path));
		if (status == STATUS_TROUBLE)
			return status;
	}
	if (!sum.ranges.count) {
		complain("no profile was written, since it would be empty");
		return STATUS_TROUBLE;
	}

	FILE *file = output_open(arguments);

	if (!file)
		return STATUS_TROUBLE;
	format_of(arguments)->write(file, &sum);
	return output_close(arguments, file, status);
}
