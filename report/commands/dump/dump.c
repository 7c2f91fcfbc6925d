/*
 * ptinspect dump: the header, events, features, records and packets, one a line.
 */
#include <inttypes.h>

#include "decoder/tracers.h"
#include "reader/base/schema.h"
#include "reader/preview.h"
#include "report/cli/input.h"
#include "report/cli/messages.h"
#include "report/cli/output.h"
#include "report/commands/dump/contents.h"
#include "report/commands/dump/packets.h"

/* False if packets were asked for by name, and some could not be given. */
static bool say_what_is_missing(const char *path, const struct trace *trace, bool asked)
{
	if (!trace->streams.count && asked) {
		complain("%s: it holds no trace, and so no packets", path);
		return false;
	}
	vector_for_each(stream, &trace->streams) {
		if ((*stream)->decoder) {
			if (trace->tracer->missing_payload_decoder)
				complain("this build lacks %s, so most packets show only their "
					 "bytes",
					 trace->tracer->missing_payload_decoder);
			return true;
		}
	}
	if (trace->streams.count)
		complain("%s: this build cannot decode the packets of its trace (%s)", path,
			 trace->protocol->title);
	return !asked;
}

static void observe(void *context, const struct record *record)
{
	struct packet_lister *lister = context;

	packet_lister_flush(lister);
	if (record_is_selected(lister->listing->selection, record))
		list_record(lister->listing, record);
}

static bool is_over(void *context)
{
	return listing_is_over(((const struct packet_lister *)context)->listing);
}

static bool list_records_and_packets(const struct arguments *arguments,
				     struct packet_lister *lister, struct facts *facts)
{
	struct listing *listing = lister->listing;
	struct stream_observer observer = packet_lister_observer(lister);
	struct read_plan plan = {
		.needs = NEED_TRACE,
		.trace.observer = &observer,
		.observe = observe,
		.stop = is_over,
		.context = lister,
		.prints = true,
	};
	bool answered = input_read(arguments, facts, plan);

	if (facts->trace_finished) {
		packet_lister_flush(lister);
		list_streams(listing, facts->trace);
		if (listing->selection->any_packets)
			answered = say_what_is_missing(facts->path, facts->trace,
						       !listing->selection->any_records);
	}
	return answered;
}

static void list_damage(struct listing *listing, const struct damage *damage)
{
	array_for_each(list, damage->kinds) {
		for (const struct error *error = list->first;
		     error < list->first + damage_kept(list); error++) {
			struct line line = line_begin(
				listing, LINE_DAMAGE,
				list == &damage->kinds[DAMAGE_LIMIT] ? "LIMIT" : "DAMAGE",
				error->offset == NO_OFFSET ? 0 : error->offset, 0);

			value_add_text(line.fields, KEY(message), error->message);
			line_write(listing, &line);
		}
	}
}

/*
 * Two passes need a file. A pipe is copied to a file only if the request cannot be answered
 * otherwise.
 */
static bool needs_sideband(const struct arguments *arguments,
			   const struct line_selection *selection)
{
	static const enum option_id options[] = {
		OPT_TID,
		OPT_SYSROOT,
		OPT_BUILDID_DIR,
		OPT_KALLSYMS,
	};

	array_for_each(option, options)
		if (selection->any_packets && argument(arguments, *option))
			return true;
	return false;
}

/* AUXTRACE_INFO comes before any sample. */
static bool has_no_trace(void *context)
{
	const struct trace_sideband *sideband = context;

	return !sideband->has_info && sideband->has_samples;
}

/* Leaves the annotator without a sideband if there is nothing to annotate with. */
static bool prepare_annotator(const struct arguments *arguments, struct facts *facts,
			      struct trace_sideband *sideband, struct annotator *annotator)
{
	struct recording *recording = facts->recording;
	struct error error;

	if (!annotator->listing->selection->any_packets ||
	    !(recording->layout == LAYOUT_RAW ? argument(arguments, OPT_MAPS) != NULL
					      : recording->source.seekable))
		return true;
	if (!input_read_sideband(arguments, facts, sideband,
				 (struct read_plan){ .stop = has_no_trace }))
		return false;
	if (!has_no_trace(sideband)) {
		struct resolver_options sources = input_code_sources(arguments, facts);

		sources.bpf = NULL; /* it does not outlast the rewind */
		annotator->sideband = sideband;
		if (!resolver_init(&annotator->resolver, recording, &facts->sideband, sources,
				   &error)) {
			complain_about_file(sources.kallsyms, &error);
			return false;
		}
	}
	return input_rewind(facts->path, recording);
}

static enum status list_recording(const struct arguments *arguments, struct listing *listing,
				  struct recording *recording)
{
	const char *path = arguments->operands.items[0];
	CLEANUP(facts_deinit) struct facts facts = { .path = path, .recording = recording };
	CLEANUP(trace_sideband_deinit) struct trace_sideband sideband = { 0 };
	CLEANUP(annotator_deinit) struct annotator annotator = { .listing = listing };

	if (!prepare_annotator(arguments, &facts, &sideband, &annotator))
		return STATUS_TROUBLE;

	struct packet_lister lister = { listing,
					.annotator = annotator.sideband ? &annotator : NULL };
	bool previewed = recording_preview(recording);

	list_header(listing, recording);
	if (previewed) {
		list_events_and_features(listing, recording);
		if (!input_rewind(path, recording))
			return STATUS_TROUBLE;
	}

	bool answered = list_records_and_packets(arguments, &lister, &facts);

	if (annotator.unverified)
		complain("no build-id is known for %s, so its names are right only if that file is "
			 "the one that ran",
			 annotator.unverified);
	if (!previewed)
		list_events_and_features(listing, recording);
	list_damage(listing, &recording->damage);
	if (complain_about_damage(path, &recording->damage))
		return STATUS_FOUND;
	if (listing->selection->start && listing->selection->limit && !listing->lines) {
		complain("%s: it has nothing of that kind at or after offset %#" PRIx64, path,
			 listing->selection->start);
		return STATUS_TROUBLE;
	}
	if (answered && listing->selection->limit && !listing->lines)
		complain("%s: it has nothing that matches; ptinspect report shows what it holds",
			 path);
	return answered ? STATUS_OK : STATUS_TROUBLE;
}

static enum status run(const struct arguments *arguments)
{
	CLEANUP(line_selection_deinit) struct line_selection selection = { 0 };

	if (!line_selection_parse(&selection, arguments) || !input_options_agree(arguments))
		return STATUS_TROUBLE;

	AUTO_CLOSE struct recording *recording = input_open_with(
		arguments, arguments->operands.items[0],
		(struct recording_options){ .seekable = needs_sideband(arguments, &selection) });
	CLEANUP(listing_deinit)
	struct listing listing = {
		.out = recording ? output_open(arguments) : NULL,
		.json = format_is(arguments, FORMAT_JSON),
		.selection = &selection,
	};

	if (!listing.out)
		return STATUS_TROUBLE;
	return output_close(arguments, listing.out, list_recording(arguments, &listing, recording));
}

static const struct option_spec options[] = {
	{ OPT_RECORDS, 0, "LIST", "show only these record types, such as mmap2,aux, or all", NULL },
	{ OPT_PACKETS, 0, "LIST", "show only these packets or classes, such as tnt,tip, or all",
	  NULL },
	{ OPT_CPU, 0, "LIST", "show only these CPUs, such as 0,2-3", NULL },
	{ OPT_TID, 0, "N", "show only this thread", NULL },
	{ OPT_AT, 0, "OFFSET", "start at the record or packet that contains this file offset",
	  NULL },
	{ OPT_LIMIT, 0, "N", "stop after N lines", NULL },
	OPTIONS_FOR_SYMBOLS,
	OPTION_MAPS,
	OPTION_INPUT,
	OPTION_OUTPUT,
	OPTION_FORMAT("text|json"),
	OPTION_RAW,
	{ 0 },
};

const struct command dump_command = {
	.name = "dump",
	.operands = "[FILE]",
	.question = "Which records and packets are there, one by one?",
	.max_operands = 1,
	.options = options,
	.run = run,
};
