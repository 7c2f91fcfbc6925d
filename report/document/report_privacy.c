/*
 * How private each field of a report is. A saved report has only its keys to go by, so fields are
 * classified here, by path, for fresh and saved reports alike. One that is not listed is replaced.
 */
#include "reader/base/text.h"
#include "report/document/report.h"

/* A path leads through lists. One that ends at a list or an object covers its leaves. */
static const char *const paths[] = {
	[PRIVATE_NOT] =
		"tool_version verdict headline rules file.layout file.byte_order file.features "
		"stages.id stages.state findings.stage "
		"findings.id findings.severity findings.certainty findings.explained_by "
		"trace.kind trace.title trace.mode trace.packet_classes trace.streams.kind "
		"trace.timeline.start trace.timeline.step trace.timeline.lanes.cells "
		"trace.cpus.kind "
		"trace.cpus.format trace.cpus.context_ids_asked trace.cpus.context_ids_seen "
		"filters.action events.words events.settings events.attr.config "
		"events.attr.sample_type events.attr.read_format events.attr.branch_sample_type "
		"events.attr.sample_regs_user events.attr.sample_regs_intr events.attr.aux_action "
		"host.container.certainty host.perf_event_paranoid",
	[PRIVATE_SENTENCE] = "stages.text findings.message findings.advice findings.commands "
			     "findings.evidence.text host.container.signs",
	[PRIVATE_VERSION] = "host.kernel host.arch host.perf_version host.cpuid host.cpudesc",
	[PRIVATE_TERMS] =
		"host.pmus.name events.name filters.typed filters.resolved filters.filesystem",
	[PRIVATE_PATH] =
		"file.path filters.path filters.mapped_path host.build_ids.path binaries.dso",
	[PRIVATE_HOST] = "host.hostname",
	[PRIVATE_ID] = "host.build_ids.id bpf_programs.tag binaries.id",
	[PRIVATE_ADDRESS] = "filters.offset filters.mappings.offset filters.file_mappings.offset "
			    "filters.ranges.offset binaries.functions.offset",
	[PRIVATE_POINTER] =
		"filters.address filters.mappings.start filters.ranges.start events.attr.config1 "
		"events.attr.config2 "
		"events.attr.config3 events.attr.config4 events.attr.sig_data",
	[PRIVATE_COMMAND] = "host.cmdline",
};

/* Of `samples`, `targets` and `flow`. */
static const char *const breakdown_paths[] = {
	[PRIVATE_NOT] = "unit sort ptwrites.unit rows.cgroup_ns rows.pid_ns stops.reason stops.why "
			"findings.id findings.severity findings.certainty findings.explained_by "
			"findings.stage",
	[PRIVATE_SENTENCE] =
		"notes lower_bound.why findings.message findings.advice findings.commands "
		"findings.evidence.text",
	[PRIVATE_TERMS] = "events.event rows.event rows.filter",
	[PRIVATE_PATH] = "path rows.dso rows.offsets.dso rows.line stops.dso stripped",
	[PRIVATE_ADDRESS] = "rows.offsets.offset",
	[PRIVATE_POINTER] = "rows.data_address rows.data_page "
			    "rows.address rows.offsets.address stops.address",
};

static const char *const probe_paths[] = {
	[PRIVATE_NOT] =
		("tool_version headline machine.pmu.name machine.capabilities machine.pid_ns "
		 "filters.action filters.unreadable filters.segments.offset"),
	[PRIVATE_VERSION] = "machine.kernel machine.cpu_vendor",
	[PRIVATE_TERMS] = ("event filter filters.typed "
			   "filters.resolved filters.filesystem"),
	[PRIVATE_ADDRESS] = "filters.offset filters.segments.address filters.ranges.offset",
};

static void classify_path(struct value *value, const char *path, enum private_kind kind)
{
	size_t length = strcspn(path, ". ");
	bool is_leaf = value->type < VALUE_LIST;

	if (!length && (is_leaf || kind == PRIVATE_COMMAND)) {
		value->privacy = kind;
		return;
	}
	if (!is_leaf)
		value->privacy = PRIVATE_NAME;
	value_for_each(member, value) {
		if (!member->key || (!length && member->type < VALUE_LIST))
			classify_path(member, path, kind);
		else if (length && strncmp(member->key, path, length) == 0 && !member->key[length])
			classify_path(member, path + length + (path[length] == '.'), kind);
	}
}

static void classify_paths(struct value *tree, const char *const *table, size_t count)
{
	for (enum private_kind kind = 0; kind < count; kind++)
		for (const char *path = table[kind]; path; path = strchr(path, ' '))
			classify_path(tree, path += *path == ' ', kind);
}

void breakdown_classify(struct value *breakdown)
{
	classify_paths(breakdown, breakdown_paths, ARRAY_SIZE(breakdown_paths));
	value_for_each(event, value_member(breakdown, "events"))
		breakdown_classify(event);
	if (value_member(breakdown, "ptwrites"))
		breakdown_classify(value_member(breakdown, "ptwrites"));
}

void probe_classify(struct value *probe)
{
	classify_paths(probe, probe_paths, ARRAY_SIZE(probe_paths));
}

void report_classify(struct value *report)
{
	struct value *cpuid = value_at(report, "host.cpuid");

	/* The other features can bring keys from the file. */
	value_for_each(feature, value_at(report, "host"))
		feature->privacy = PRIVATE_ALL;
	classify_paths(report, paths, ARRAY_SIZE(paths));
	if (value_member(report, "flow"))
		breakdown_classify(value_member(report, "flow"));
	value_for_each(filter, value_at(report, "filters"))
		if (!value_text(filter, "path"))
			classify_path(filter, "offset", PRIVATE_POINTER);
	/* Arm's is the MIDR register, which only looks like an address. */
	if (string_is_hex(value_text(cpuid, "") ?: ""))
		cpuid->privacy = PRIVATE_NOT;
}
