#include "report/rules/stops.h"

#include "reader/base/format.h"
#include "report/rules/wording.h"

const struct profile_stop *find_stop(const struct code_uses *code, enum stop_reason reason,
				     const struct dso *dso)
{
	return code->profile ? profile_find_stop(code->profile, reason, dso) : NULL;
}

void finding_cite_stop(struct finding *finding, struct findings *findings,
		       const struct code_uses *code, const struct profile_stop *stop)
{
	if (!stop)
		return;

	const char *symbol = stop->first.symbol;

	finding->explains_stops = true;
	finding_evidence(
		finding, stop->all.offset,
		"%s in %s, first at %s%s%s, cost %s of the trace (%s of %s branches)",
		counted(findings, stop->all.count, "stop"),
		quote_path(findings, stop->first.location.dso->name),
		pointer_words(findings, stop->first.address), symbol ? " in " : "",
		symbol ? quote_name(findings, symbol) : "",
		format_share(finding->arena, profile_share(code->profile, stop->all.skipped)),
		number(findings, stop->all.skipped),
		number(findings, profile_branches(code->profile)));
}

const char *stop_words(const struct profile_stop *stop)
{
	static const char *const absences[] = {
		[CODE_PRESENT] = "its code is incomplete",
		[CODE_NO_FILE] = "the file was not found",
		[CODE_OTHER_BUILD] = "the recorded build was not found",
		[CODE_OTHER_ARCH] = "the file is for another architecture",
		[CODE_OUTSIDE_FILE] = "the file ends before that address",
		[CODE_NO_VDSO] = "there is no copy of the vDSO",
		[CODE_GENERATED] = "the code was generated, and not saved",
		[CODE_NO_KERNEL] = "no kcore or vmlinux holds it",
		[CODE_OF_GUEST] = "the code belongs to a virtual machine",
	};
	static const char *const doubts[DOUBT_COUNT] = {
		[DOUBT_NONE] = "no address is known",
		[DOUBT_TASK] = "it is not known which task ran",
		[DOUBT_UNMAPPED] = "no mapping holds the address",
		[DOUBT_AMBIGUOUS] = "several mappings may hold the address",
	};

	if (stop->all.reason == STOP_MISMATCH)
		return "the code contradicts the trace";
	if (stop->all.reason == STOP_LOST)
		return stop->all.has_address ? "an overflow, or branches that leave no packet"
					     : "an overflow, a gap or a bad packet";
	if (stop->all.reason == STOP_NO_CODE && stop->first.location.dso)
		return absences[stop->absence];
	return doubts[stop->all.doubt];
}

const char *doubt_words(enum doubt doubt)
{
	static const char *const reasons[DOUBT_COUNT] = {
		[DOUBT_TASK] = "neither the trace nor a context switch says which task ran then",
		[DOUBT_UNMAPPED] = "no recorded mapping holds the address",
		[DOUBT_AMBIGUOUS] =
			"the address meant different code in different processes or at different "
			"times, and the trace's clock is too coarse to show which",
	};

	return reasons[doubt];
}
