/*
 * Events, and what their attrs mean in words.
 */
#include <inttypes.h>

#include "reader/base/schema.h"
#include "report/document/report_parts.h"

static const char *privilege_words(const struct attr *attr)
{
	if (attr_flag(attr, ATTR_EXCLUDE_USER))
		return attr_flag(attr, ATTR_EXCLUDE_KERNEL)
			       ? "exclude_user, exclude_kernel: neither user nor kernel code"
			       : "exclude_user: kernel code only";
	return attr_flag(attr, ATTR_EXCLUDE_KERNEL) ? "exclude_kernel: user code only" : NULL;
}

static const struct flag_meaning {
	enum attr_flag flag;
	const char *words;
} flag_meanings[] = {
	{ ATTR_EXCLUDE_GUEST, "exclude_guest (:H): leaves out VMs that run on the recording "
			      "kernel; inside a VM it does not hide that VM's own work" },
	{ ATTR_EXCLUDE_HOST,
	  "exclude_host (:G): asks for guests of the recording kernel only; Intel PT "
	  "and software clocks ignore it" },
	{ ATTR_EXCLUDE_IDLE, "exclude_idle: does not count while the CPU is idle" },
	{ ATTR_ENABLE_ON_EXEC, "enable_on_exec: starts when the workload is exec'd" },
	{ ATTR_INHERIT, "inherit: follows new threads and children" },
	{ ATTR_PINNED, "pinned: never shares its counter" },
	{ ATTR_WRITE_BACKWARD, "write_backward: keeps only the newest records" },
	{ ATTR_AUX_OUTPUT, "aux_output: its samples go into the trace, as PEBS blocks" },
	{ ATTR_BUILD_ID, "build_id: mappings carry a build-id in place of a device and inode" },
};

static const struct flag_meaning sideband_flags[] = {
	{ ATTR_MMAP, "mappings" },
	{ ATTR_COMM, "names" },
	{ ATTR_TASK, "forks and exits" },
	{ ATTR_CONTEXT_SWITCH, "context switches" },
	{ ATTR_NAMESPACES, "namespaces" },
	{ ATTR_CGROUP, "cgroups" },
	{ ATTR_KSYMBOL, "kernel symbols" },
	{ ATTR_BPF_EVENT, "BPF programs" },
	{ ATTR_TEXT_POKE, "changes to kernel code" },
};

static void describe_sideband(const struct attr *attr, struct value *words)
{
	CLEANUP(text_deinit) struct text list = { 0 };

	array_for_each(meaning, sideband_flags) {
		if (attr_flag(attr, meaning->flag)) {
			text_separate(&list, ", ");
			text_append(&list, meaning->words);
		}
	}
	if (list.length)
		value_add_format(words, NULL, "records %s", text_string(&list));
}

static void describe_flags(const struct attr *attr, struct value *words)
{
	if (privilege_words(attr))
		value_add_text(words, NULL, privilege_words(attr));
	array_for_each(meaning, flag_meanings)
		if (attr_flag(attr, meaning->flag))
			value_add_text(words, NULL, meaning->words);
	if (attr->aux_action & AUX_START_PAUSED)
		value_add_text(words, NULL,
			       "aux_start_paused: traces only once another event resumes it");
	if (attr->aux_action & AUX_PAUSE)
		value_add_text(words, NULL, "aux_pause: each of its samples pauses the trace");
	if (attr->aux_action & AUX_RESUME)
		value_add_text(words, NULL, "aux_resume: each of its samples resumes the trace");
	if (attr_samples(attr, SAMPLE_AUX))
		value_add_format(words, NULL,
				 "aux_sample_size: each sample holds the last %" PRIu32
				 " bytes of trace",
				 attr->aux_sample_size);
}

static void sampling_settings(const struct attr *attr, struct text *settings)
{
	if (attr->sample_period)
		text_format(settings, "%s=%" PRIu64, attr_flag(attr, ATTR_FREQ) ? "freq" : "period",
			    attr->sample_period);
	if (attr->precise_ip) {
		text_separate(settings, " ");
		text_format(settings, "precise_ip=%" PRIu32, attr->precise_ip);
	}
}

static void summarize_event(const struct facts *facts, const struct event *event,
			    struct value *object)
{
	CLEANUP(text_deinit) struct text settings = { 0 };
	const struct attr *attr = &event->attr;
	bool traces = facts->trace_event && attr->type == facts->trace_event->attr.type;
	bool is_dummy = attr_is_software(attr, SOFTWARE_DUMMY);

	value_add_text(object, KEY(name), event->name);
	value_add_bool(object, KEY(traces), traces);
	value_add_count(object, KEY(samples), event->samples);

	struct value *words = value_add_list(object, KEY(words));

	if (traces && facts->trace->tracer->describe_config)
		facts->trace->tracer->describe_config(attr, &settings, words);
	else if (!traces && !is_dummy)
		sampling_settings(attr, &settings);
	if (!is_dummy)
		describe_flags(attr, words);
	describe_sideband(attr, words);
	value_add_text(object, KEY(settings), text_string(&settings));
	attr_describe(attr, value_add_object(object, KEY(attr)));
}

void summarize_events(const struct facts *facts, struct value *report)
{
	struct value *events = value_add_list(report, KEY(events));

	vector_for_each(event, &facts->recording->events.list)
		summarize_event(facts, *event, value_add_object(events, NULL));
}
