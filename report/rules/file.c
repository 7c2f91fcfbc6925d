/*
 * Is the file whole?
 */
#include <inttypes.h>

#include "report/facts/facts.h"
#include "report/rules/rule.h"

static struct finding *report_damage(const struct facts *facts, struct findings *findings,
				     enum damage_kind kind, const char *message)
{
	const struct damage_list *list = &facts->recording->damage.kinds[kind];

	if (!list->count)
		return NULL;

	struct finding *finding = finding_add(findings, PROVEN, "%s", message);

	for (size_t i = 0; i < damage_kept(list); i++)
		finding_evidence(finding, list->first[i].offset, "%s", list->first[i].message);
	finding->count += list->count - 1;
	return finding;
}

/* A file that is still being written also lacks its end, but that is no fault. */
static struct finding *report_early_end(const struct facts *facts, struct findings *findings,
					enum damage_kind kind, const char *message)
{
	struct growth growth = facts->recording->growth;

	if (!growth_is_seen(growth))
		return report_damage(facts, findings, kind, message);

	struct finding *finding =
		report_damage(facts, findings, kind, "the file is still being written");

	if (!finding)
		return NULL;
	if (growth.bytes)
		finding_evidence(finding, NO_OFFSET, "it grew by %s while it was read",
				 counted(findings, growth.bytes, "byte"));
	if (growth.writer)
		finding_evidence(finding, NO_OFFSET, "process %" PRId32 " has it open for writing",
				 growth.writer);
	finding_advice(finding, "Wait until the recorder or the copy has finished, and read the "
				"file again. To end a recording, send the recorder SIGINT.");
	return finding;
}

static void check_unfinished(const struct facts *facts, struct findings *findings)
{
	struct finding *finding = report_early_end(facts, findings, DAMAGE_UNFINISHED,
						   "perf never finished this file");
	uint64_t records = 0;

	if (!finding)
		return;
	map_for_each(entry, &facts->recording->counts)
		records += ((const struct record_count *)entry->value)->count;
	finding_evidence(finding, facts->recording->header.data.offset,
			 "%s could still be read, by reading on to the end of the file",
			 counted(findings, records, "record"));
	if (workload_was_missed(&facts->workload))
		finding_advice(finding,
			       "perf leaves such a file when it cannot start the workload. If the "
			       "workload does run, let perf exit by itself or on SIGINT.");
}

static void check_truncated(const struct facts *facts, struct findings *findings)
{
	report_early_end(facts, findings, DAMAGE_TRUNCATED, "the file was cut short");
	report_early_end(facts, findings, DAMAGE_FEATURES_CUT,
			 "the file was cut short, after its last record");
}

static void check_records(const struct facts *facts, struct findings *findings)
{
	report_damage(facts, findings, DAMAGE_RECORD, "a record is damaged");
}

static void check_features(const struct facts *facts, struct findings *findings)
{
	report_damage(facts, findings, DAMAGE_FEATURE,
		      "a feature section is damaged; the records are not affected");
}

static void check_limits(const struct facts *facts, struct findings *findings)
{
	struct finding *finding = report_damage(
		facts, findings, DAMAGE_LIMIT,
		"the file exceeds one of ptinspect's limits, so this report is incomplete");

	if (finding && facts->filters->too_many)
		finding_advice(finding, "Record with fewer address filters.");
}

static void check_late_info(const struct facts *facts, struct findings *findings)
{
	if (!trace_info_is_late(facts->trace))
		return;

	struct finding *finding = finding_add(
		findings, PROVEN,
		"the trace comes before the record that describes it, so perf cannot decode it");

	finding_evidence(finding, facts_record_offset(facts, RECORD_AUXTRACE),
			 "the first AUXTRACE record");
	finding_evidence(finding, facts->trace->info.offset,
			 "the AUXTRACE_INFO record, which perf must read first, comes later");
}

static struct finding *add_unknown(struct findings *findings)
{
	return finding_add(
		findings, PROVEN,
		"the file holds things that this version does not know; they were skipped");
}

static void check_unknown(const struct facts *facts, struct findings *findings)
{
	const struct recording *recording = facts->recording;

	map_for_each(entry, &recording->counts) {
		const struct record_count *count = entry->value;

		if (!record_type_name(count->type))
			finding_evidence(add_unknown(findings), count->offset,
					 "%s of type %" PRIu32,
					 counted(findings, count->count, "record"), count->type);
	}
	for (unsigned int id = 0; id < FEATURE_BITS; id++)
		if (recording->features.by_id[id].present && !feature_name(id))
			finding_evidence(add_unknown(findings), facts_feature_offset(facts, id),
					 "feature section %u", id);
}

static const struct rule file_unfinished_rule = {
	.id = "file-unfinished",
	.stage = STAGE_FILE,
	.severity = SEVERITY_ERROR,
	.check = check_unfinished,
	.loses_data = true,
	.title = "perf was killed, or is still writing",
	.cause = "perf writes the size of the data and the feature sections last. If it is killed, "
		 "crashes or fills the disk, it never writes them, and perf report then finds no "
		 "samples. The records in the file are valid. But the command line, the kernel's "
		 "version and the build-ids are missing, and so is whatever was still in the "
		 "buffers.",
	.recognised = "The data size in the header is 0, and no feature table follows. This proves "
		      "that the file is unfinished, but does not show why perf stopped.",
	.perf_messages = MESSAGES("data size field is 0",
				  "Was the 'perf record' command properly terminated?"),
	.look_alikes =
		"A file that perf is still writing looks the same. The finding says so if the file "
		"grows while it is read, or if ptinspect can see a process that has it open for "
		"writing. In file-truncated, perf did finish, and the file was cut short later.",
	.fix = "Stop perf with SIGINT or SIGTERM, not SIGKILL, and wait until it exits. Check that "
	       "the disk has room.",
};

static const struct rule file_truncated_rule = {
	.id = "file-truncated",
	.stage = STAGE_FILE,
	.severity = SEVERITY_ERROR,
	.check = check_truncated,
	.loses_data = true,
	.title = "the file ends too early",
	.cause = "A copy was interrupted, a disk filled up, or the process that wrote to a pipe "
		 "died. ptinspect reports everything before the cut.",
	.recognised = "The data, a payload or a feature section runs past the end of the file.",
	.look_alikes =
		"A file that is still being copied looks the same. The finding says so if the file "
		"grows while it is read, or if a process has it open for writing. aux-truncated is "
		"unrelated: there the trace buffer overflowed, and the file is whole.",
	.fix = "Copy the file again and compare the sizes. Check that the disk has room.",
};

static const struct rule record_damaged_rule = {
	.id = "record-damaged",
	.stage = STAGE_FILE,
	.severity = SEVERITY_ERROR,
	.check = check_records,
	.loses_data = true,
	.title = "a record is damaged",
	.cause = "The bytes were changed after perf wrote them, or something else wrote to the "
		 "same file or pipe. Reading stops at a record with a bad size, because the size "
		 "is the only way to find the next record.",
	.recognised = "A record is smaller than its header or its fields, runs past the data, "
		      "names an event that does not exist, or cannot be decompressed.",
	.perf_messages = MESSAGES("failed to process type"),
	.look_alikes =
		"A record with a valid size and an unknown type is reported as unknown-records.",
	.fix = "Copy the file again, in binary mode. With 'perf record -o -', keep other output "
	       "out of the pipe.",
	.advice = ADVICE({ "Copy the file again, in binary mode, as adb pull does.",
			   .when = BY_SIMPLEPERF }),
};

static const struct rule feature_damaged_rule = {
	.id = "feature-damaged",
	.severity = SEVERITY_WARNING,
	.check = check_features,
	.title = "a feature section is damaged",
	.cause = "One of the sections that describe the machine and the session is corrupt. The "
		 "other sections and the records are still read.",
	.recognised = "The contents of a section are longer than the section, or the section "
		      "overlaps another part of the file.",
	.look_alikes = "An empty section is normal. A section that runs past the end of the file "
		       "is reported as file-truncated.",
	.fix = "Copy the file again, or record again, if you need what that section held.",
};

static const struct rule limit_reached_rule = {
	.id = "limit-reached",
	.severity = SEVERITY_ERROR,
	.check = check_limits,
	.loses_data = true,
	.title = "the file exceeds a limit of ptinspect",
	.cause = "ptinspect limits the time and memory that it uses, whatever sizes a file states. "
		 "The limits are far above what real recordings need, so a file that exceeds one "
		 "is most likely damaged.",
	.recognised = "A count of events, streams, tasks, mappings or decompressed bytes exceeds "
		      "the limit given in ptinspect-limits(7).",
	.look_alikes =
		"A large file is no problem: there is no limit on trace bytes or on samples.",
	.fix = "Record for a shorter time or on fewer CPUs, or split the run with --switch-output.",
	.advice = ADVICE({ "Record for a shorter time or on fewer CPUs.", .unless = BY_PERF }),
};

static const struct rule auxtrace_info_late_rule = {
	.id = "auxtrace-info-late",
	.severity = SEVERITY_WARNING,
	.check = check_late_info,
	.title = "perf cannot read its own trace",
	.cause =
		"With --tail-synthesize, perf writes its own records at the end of the file, and "
		"AUXTRACE_INFO is one of them. perf script and perf report need that record before "
		"the trace, and stop with \"failed to process type: 71\". Nothing is lost: "
		"ptinspect looks ahead for the record, and reads all of the trace.",
	.recognised = "An AUXTRACE record comes before the first AUXTRACE_INFO record.",
	.look_alikes = "--tail-synthesize does no harm to a recording that has only samples.",
	.fix = "If perf is to decode the trace, record it again with --tail-synthesize off. "
	       "ptinspect can read this file as it is.",
	.advice =
		ADVICE({ "Record without --overwrite, which turns --tail-synthesize on. ptinspect "
			 "can read this file as it is.",
			 .option = "overwrite" }),
};

static const struct rule unknown_records_rule = {
	.id = "unknown-records",
	.severity = SEVERITY_NOTE,
	.check = check_unknown,
	.title = "records or features of a newer perf",
	.cause = "The file was written by a newer perf, or by another tool with types of its own. "
		 "ptinspect counts and skips what it does not know.",
	.recognised = "A record type or a feature number is not in this version's tables.",
	.look_alikes = "Damage can also turn a type into an unknown one. But it usually changes a "
		       "size too, and is then reported as record-damaged.",
	.fix = "Try a newer ptinspect.",
};

const struct rule_group file_rules = {
	.title = "The file",
	.rules = RULES(&file_unfinished_rule, &file_truncated_rule, &record_damaged_rule,
		       &feature_damaged_rule, &limit_reached_rule, &auxtrace_info_late_rule,
		       &unknown_records_rule),
};
