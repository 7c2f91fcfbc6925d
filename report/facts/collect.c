#include "report/facts/collect.h"

#include "decoder/bpf/programs.h"
#include "reader/base/schema.h"
#include "report/facts/filters.h"
#include "report/facts/shrunk.h"
#include "report/sideband/maps_file.h"

static bool stopped(const struct read_plan *plan)
{
	return plan->stop && plan->stop(plan->context);
}

/*
 * The command line is in the features, which come last. That is too late to find overlapping
 * snapshots, so the assembler finds those by itself.
 */
static void heed_command_line(struct facts *facts)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	CLEANUP(command_line_deinit) struct command_line line;

	command_line_init(&line, &facts->recording->features, &arena);
	if (command_line_find(&line, "snapshot"))
		trace_infer_snapshots(facts->trace);
}

static void read_records(struct facts *facts, const struct read_plan *plan)
{
	struct recording *recording = facts->recording;
	struct sideband *sideband = &facts->sideband;
	bool reads_sideband = sideband->needs && !sideband->finished;
	struct record record;

	while (recording->layout != LAYOUT_RAW && !stopped(plan) &&
	       recording_next(recording, &record)) {
		if (!record.malformed) {
			if (!plan->sideband_pass)
				record_stats_add(&facts->stats, &record);
			if (plan->needs & NEED_BPF)
				bpf_programs_add_record(facts->bpf, &record);
			if (reads_sideband)
				sideband_add_record(sideband, &record);
		}
		if (plan->observe)
			plan->observe(plan->context, &record);
		if (plan->needs & NEED_TRACE)
			trace_add_record(facts->trace, &record);
	}
	if (plan->needs & NEED_TRACE)
		heed_command_line(facts);
	if (reads_sideband && shrunk_without_chain(recording))
		restarts_forget(&sideband->restarts);
	if (reads_sideband)
		sideband_finish(sideband);
}

static const struct event *find_trace_event(const struct facts *facts)
{
	const struct trace *trace = facts->trace;

	if (!trace->has_info)
		return NULL;
	vector_for_each(event, &facts->recording->events.list)
		if (trace->info.pmu_type > PMU_BREAKPOINT &&
		    (*event)->attr.type == trace->info.pmu_type)
			return *event;
	return NULL;
}

static void sum_streams(struct facts *facts)
{
	vector_for_each(buffer, &facts->trace->buffers) {
		facts->truncated += (*buffer)->truncated.count;
		facts->partial += (*buffer)->partial.count;
		facts->collision += (*buffer)->collision.count;
		facts->unsaved += (*buffer)->unsaved.count;
	}
	vector_for_each(each, &facts->trace->streams) {
		const struct stream *stream = *each;

		facts->trace_bytes += stream->bytes;
		for (enum packet_class class = 0; class < CLASS_COUNT; class ++)
			facts->classes[class] +=
				tally_class(&stream->tally, stream->protocol, class);
		for (enum undecoded_reason reason = 0; reason < UNDECODED_COUNT; reason++)
			facts->undecoded[reason] += stream->tally.undecoded[reason];
		for (enum anomaly anomaly = 0; anomaly < ANOMALY_COUNT; anomaly++)
			occurrences_add(&facts->anomalies[anomaly],
					&stream->tally.anomalies[anomaly]);
	}
}

static bool has_undecodable_stream(const struct facts *facts)
{
	vector_for_each(stream, &facts->trace->streams)
		if ((*stream)->nonzero && !(*stream)->tally.decoded)
			return true;
	return false;
}

/* Whether bytes that we could not decode may hold branches. */
static bool flow_may_hide(const struct facts *facts)
{
	return has_undecodable_stream(facts) || facts->anomalies[ANOMALY_BAD_PACKET].count ||
	       facts->anomalies[ANOMALY_UNSUPPORTED].count;
}

/* A killed perf's file holds all that was saved, but a cut or damaged one may have held more. */
static bool trace_may_lie_unread(const struct facts *facts)
{
	const struct damage_list *kinds = facts->recording->damage.kinds;

	return kinds[DAMAGE_TRUNCATED].count || kinds[DAMAGE_RECORD].count ||
	       kinds[DAMAGE_LIMIT].count || (kinds[DAMAGE_UNFINISHED].count && !facts->trace_bytes);
}

static bool has_holes(const struct facts *facts)
{
	return facts->truncated || facts->partial || facts->unsaved ||
	       (facts->collision && !facts->trace->tracer->driver.collision.leaves_no_hole) ||
	       facts->anomalies[ANOMALY_OVERFLOW].count ||
	       facts->anomalies[ANOMALY_BAD_PACKET].count ||
	       (facts->trace->tracer->driver.always_syncs && has_undecodable_stream(facts)) ||
	       damage_lost_records(&facts->recording->damage);
}

static enum verdict judge(const struct facts *facts)
{
	if (!facts->trace->protocol)
		return VERDICT_NO_TRACE;
	if (facts_useful_packets(facts) && has_holes(facts))
		return VERDICT_LOSSY;
	/* If a limit stopped the reading, the rest of the trace may or may not have holes. */
	if (facts_useful_packets(facts))
		return damage_hides_records(&facts->recording->damage) ? VERDICT_UNKNOWN
								       : VERDICT_OK;
	return flow_may_hide(facts) || trace_may_lie_unread(facts) ? VERDICT_UNKNOWN
								   : VERDICT_EMPTY;
}

static void derive(struct facts *facts)
{
	const struct features *features = &facts->recording->features;

	facts->hostname = features_text(features, FEATURE_HOSTNAME, KEY(hostname));
	facts->kernel_release = facts->options.kernel
		?: features_text(features, FEATURE_OSRELEASE, KEY(kernel))
		?: features_text(features, FEATURE_SIMPLEPERF_META_INFO,
				 KEY(simpleperf, kernel_version));
	facts->kernel = kernel_version_parse(facts->kernel_release);
	command_line_init(&facts->command_line, features, &facts->arena);
	facts->trace_event = find_trace_event(facts);
	setup_init(&facts->setup, facts);
	container_init(&facts->container, facts);
	blind_spots_find(facts);
	facts->workload = workload_find(facts);
	facts->filters = filters_gather(facts);
	filters_find_attachments(facts);
	facts->chain = chain_find(facts);
}

/* The sideband keeps its own list, since a rewind clears the recording's. */
static void copy_sideband_limits(struct facts *facts)
{
	const struct damage_list *limits = &facts->sideband.damage.kinds[DAMAGE_LIMIT];

	for (size_t i = 0; i < damage_kept(limits); i++)
		damage_note(&facts->recording->damage, DAMAGE_LIMIT, limits->first[i].offset, "%s",
			    limits->first[i].message);
}

bool facts_read(struct facts *facts, const struct read_plan *plan, struct error *error)
{
	if (!facts->sideband.finished) {
		facts->sideband.needs = plan->needs & NEED_SIDEBAND;
		if (facts->options.maps &&
		    !maps_file_read(&facts->sideband, facts->options.maps, error))
			return false;
	}
	bpf_programs_destroy(facts->bpf);
	facts->bpf = bpf_programs_create();
	if (plan->sideband_pass) {
		read_records(facts, plan);
		if (plan->needs & NEED_BPF)
			bpf_programs_finish(facts->bpf, facts->recording);
		return true;
	}
	facts->trace = trace_create(facts->recording, plan->trace);
	read_records(facts, plan);
	facts->trace_finished = plan->needs & NEED_TRACE && !stopped(plan);
	if (facts->trace_finished)
		trace_finish(facts->trace);
	/*
	 * Decide the verdict before noting the limits on BPF programs and sideband, which hide no
	 * trace.
	 */
	sum_streams(facts);
	facts->verdict = facts->trace_finished ? judge(facts) : VERDICT_UNKNOWN;
	if (plan->needs & NEED_BPF)
		bpf_programs_finish(facts->bpf, facts->recording);
	copy_sideband_limits(facts);
	derive(facts);
	return true;
}

void facts_deinit(struct facts *facts)
{
	filters_destroy(facts->filters);
	container_deinit(&facts->container);
	setup_deinit(&facts->setup);
	command_line_deinit(&facts->command_line);
	bpf_programs_destroy(facts->bpf);
	sideband_deinit(&facts->sideband);
	trace_destroy(facts->trace);
	arena_deinit(&facts->arena);
}
