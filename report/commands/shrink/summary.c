#include "report/commands/shrink/summary.h"

#include "reader/base/schema.h"
#include "report/commands/shrink/redaction.h"
#include "report/document/report.h"
#include "report/rules/rule.h"

static void add_pair(struct value *parent, const char *key, enum value_type type, uint64_t original,
		     uint64_t kept)
{
	struct value *pair = value_add_object(parent, key);

	value_add(pair, KEY(original), type, original);
	value_add(pair, KEY(kept), type, kept);
}

static void add_problems(const struct run *run, struct value *list)
{
	vector_for_each(each, &run->findings.list) {
		const struct finding *finding = *each;

		if (finding->severity == SEVERITY_NOTE)
			continue;

		struct value *item = value_add_object(list, NULL);

		value_add_marked(item, KEY(id), finding->rule->id);
		value_add_marked(item, KEY(severity), severity_name(finding->severity));
		value_add_marked(item, KEY(certainty), certainty_name(finding->certainty));
	}
}

static void add_dropped_features(const struct features *original, const struct features *shrunk,
				 struct value *list)
{
	for (unsigned int id = 0; id < FEATURE_BITS; id++)
		if (original->by_id[id].present && !shrunk->by_id[id].present)
			value_add_marked(list, NULL,
					 feature_name(id)
						 ?: arena_format(list->arena, "UNKNOWN_%u", id));
}

struct value *shrink_summary(const struct arguments *arguments, const struct diagnosis *original,
			     const struct diagnosis *shrunk, struct arena *arena)
{
	const struct facts *before = &original->facts, *after = &shrunk->facts;
	struct value *tree = value_create(arena, VALUE_OBJECT);

	value_add_integer(tree, KEY(schema), REPORT_SCHEMA);
	value_add_marked(tree, KEY(tool_version), PTINSPECT_VERSION);
	value_add_text(tree, KEY(path), before->path);
	value_add_text(tree, KEY(output), argument(arguments, OPT_OUTPUT));
	value_add_marked(tree, KEY(layout), layout_name(before->recording->layout));
	value_add_marked(tree, KEY(verdict), verdict_name(shrunk->report.run.verdict));
	value_add_bool(tree, KEY(followed), original->report.run.following.is_done);
	add_problems(&shrunk->report.run, value_add_list(tree, KEY(findings)));
	add_pair(tree, KEY(size), VALUE_BYTES, before->recording->size, after->recording->size);
	add_pair(tree, KEY(trace_bytes), VALUE_BYTES, before->trace_bytes, after->trace_bytes);
	add_pair(tree, KEY(streams), VALUE_COUNT, before->trace->streams.count,
		 after->trace->streams.count);

	struct value *records = value_add_object(tree, KEY(records));

	vector_for_each(type, &original->report.run.records)
		add_pair(records, arena_string(arena, type->name), VALUE_COUNT, type->count,
			 run_records(&shrunk->report.run, type->name));
	add_dropped_features(&before->recording->features, &after->recording->features,
			     value_add_list(tree, KEY(dropped_features)));
	if (argument(arguments, OPT_REDACT))
		redaction_list_shown(before, value_add_list(tree, KEY(still_shown)));
	schema_classify(tree, shrink_shape);
	return tree;
}
