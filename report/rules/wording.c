#include "report/rules/wording.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "reader/base/format.h"
#include "reader/base/private.h"
#include "reader/sample.h"
#include "report/facts/facts.h"

const char *quote_name(struct findings *findings, const char *name)
{
	return private_mark(&findings->arena, PRIVATE_NAME, QUOTE_ALWAYS, name);
}

const char *quote_path(struct findings *findings, const char *path)
{
	return private_mark(&findings->arena, PRIVATE_PATH,
			    path[0] == '/' ? QUOTE_IF_NEEDED : QUOTE_ALWAYS, path);
}

const char *quote_version(struct findings *findings, const char *version)
{
	return private_mark(&findings->arena, PRIVATE_VERSION, QUOTE_ALWAYS, version);
}

const char *quote_terms(struct findings *findings, const char *terms)
{
	return private_mark(&findings->arena, PRIVATE_TERMS, QUOTE_ALWAYS, terms);
}

const char *quote_release(struct findings *findings, const char *release)
{
	for (const char *c = release; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr(".-+_~", *c))
			return quote_version(findings, release);
	return private_mark(&findings->arena, PRIVATE_VERSION, QUOTE_NEVER, release);
}

const char *address_words(struct findings *findings, uint64_t address)
{
	return private_mark(&findings->arena, PRIVATE_ADDRESS, QUOTE_NEVER,
			    arena_format(&findings->arena, "0x%" PRIx64, address));
}

const char *pointer_words(struct findings *findings, uint64_t certainly_an_address)
{
	return private_mark(&findings->arena, PRIVATE_POINTER, QUOTE_NEVER,
			    arena_format(&findings->arena, "0x%" PRIx64, certainly_an_address));
}

const char *build_id_words(struct findings *findings, const struct build_id *id)
{
	return private_mark(&findings->arena, PRIVATE_ID, QUOTE_NEVER, build_id_text(id).chars);
}

const char *number(struct findings *findings, uint64_t count)
{
	return format_count(&findings->arena, count);
}

const char *counted(struct findings *findings, uint64_t count, const char *noun)
{
	return format_plural(&findings->arena, count, noun);
}

const char *buffer_name(struct findings *findings, int32_t cpu, int32_t tid)
{
	if (cpu != NO_CPU)
		return arena_format(&findings->arena, "CPU %" PRId32, cpu);
	return tid != NO_TASK ? arena_format(&findings->arena, "thread %" PRId32, tid)
			      : "the buffer";
}

const char *stream_name(struct findings *findings, const struct stream *stream)
{
	if (stream->cpu == NO_CPU && stream->tid == NO_TASK && stream->trace_id > 0)
		return arena_format(&findings->arena, "trace ID 0x%" PRIx32, stream->trace_id);
	return buffer_name(findings, stream->cpu, stream->tid);
}

const char *first_at(struct findings *findings, uint64_t time)
{
	struct value moment = { .type = VALUE_TIME, .number = time };

	if (!time)
		return "";
	return arena_format(&findings->arena, ", first at %s",
			    format_value(&findings->arena, &moment));
}

struct finding *report_anomaly(const struct trace *trace, struct findings *findings,
			       enum anomaly anomaly, enum certainty certainty, const char *message,
			       const char *noun)
{
	struct finding *finding = NULL;
	uint64_t count = 0;

	vector_for_each(stream, &trace->streams) {
		struct occurrences seen = (*stream)->tally.anomalies[anomaly];

		if (!seen.count)
			continue;
		finding = finding ?: finding_add(findings, certainty, "%s", message);
		finding->count = count += seen.count;
		finding_evidence(finding, seen.offset, "%s: %s%s", stream_name(findings, *stream),
				 counted(findings, seen.count, noun),
				 first_at(findings, anomaly == ANOMALY_OVERFLOW
							    ? (*stream)->first_overflow_time
							    : 0));
	}
	return finding;
}

void suggest_dump(const struct facts *facts, struct findings *findings, struct finding *finding)
{
	const char *raw = facts->recording->raw.kind;

	finding_command(finding, "ptinspect dump%s%s --at 0x%" PRIx64 " --limit 20 %s",
			raw ? " --raw " : "", raw ?: "", finding->evidence.items[0].offset,
			quote_path(findings, facts->path));
}
