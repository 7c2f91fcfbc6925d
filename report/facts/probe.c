#include "report/facts/probe.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "reader/base/text.h"
#include "report/facts/facts.h"
#include "report/facts/filter_bugs.h"
#include "report/sideband/maps_file.h"
#include "report/symbols/sysroot.h"

#define LOAD_BIAS MIB /* any value works if it maps nothing at address 0 */

static void list_running_mappings(struct facts *facts)
{
	const char *task = facts->request->task;
	struct error ignored;

	if (!probe_attaches(facts->request))
		return;

	const char *path =
		arena_format(&facts->arena, "/proc/%.*s/maps", (int)strcspn(task, ","), task);

	facts->request->lists_mappings = maps_file_read(
		&facts->sideband, machine_path(facts->machine, path, &facts->arena), &ignored);
}

/* The file's name among the mappings so far, or NULL. A made-up system has no real inodes. */
static const char *mapped_name(const struct facts *facts, const char *path,
			       const struct stat *status)
{
	code_mappings_for_each(mapping, &facts->sideband) {
		const struct segment *segment = mapping->segment;
		bool same_name = string_equals(segment->path, path);
		bool same_device = makedev(segment->major, segment->minor) == status->st_dev;

		if (facts->request->system || !segment->inode
			    ? same_name
			    : segment->inode == status->st_ino && (same_name || same_device))
			return segment->path;
	}
	return NULL;
}

/* If no process maps the file, adds the mappings that the loader will make, at link addresses. */
static const char *load(struct facts *facts, const struct filter *filter)
{
	/* The running task may have another file by this name. */
	const char *name = facts->request->lists_mappings
				   ? arena_format(&facts->arena, "/%s", filter->path)
				   : filter->path;

	vector_for_each(segment, &filter->binary->segments) {
		struct range pages = segment_pages(segment);
		struct mmap_record mmap = {
			.task = { NO_TASK, NO_TASK },
			.start = LOAD_BIAS + segment->address - (segment->offset - pages.start),
			.size = pages.size,
			.file_offset = pages.start,
			.executable = segment->executable,
			.path = { name, strlen(name) },
		};

		sideband_add_mmap(&facts->sideband, &mmap, MODE_USER, NO_OFFSET,
				  facts->request->task && !facts->request->lists_mappings);
	}
	return arena_intern(&facts->sideband.arena, name, strlen(name));
}

/* Adds exactly the code, at its link addresses. A real mapping would cover whole pages. */
static void map_segments(struct facts *facts, struct filter *filter, const struct stat *status)
{
	const char *name = mapped_name(facts, filter->path, status);

	filter->match = MATCH_EXACT;
	filter->mapped_path = name ?: load(facts, filter);
	filter->not_in_task = !name && facts->request->lists_mappings;
	vector_for_each(segment, &filter->binary->segments) {
		if (!segment->executable)
			continue;

		struct segment *mapped = arena_one(&facts->arena, struct segment);
		struct mapping *mapping = arena_one(&facts->arena, struct mapping);

		*mapped = (struct segment){ .path = filter->mapped_path,
					    .file_offset = segment->offset,
					    .size = segment->size,
					    .executable = true };
		*mapping = (struct mapping){
			.segment = mapped,
			.pid = NO_TASK,
			.start = segment->address,
			.offset = NO_OFFSET,
		};
		filter_add_mapping(filter, mapping);
	}
}

/*
 * A task in a container has its own file at the filter's path. perf cannot reach that file by any
 * path, since perf resolves /proc/PID/root to its own root. But `record` can filter that file's
 * code by address.
 */
static bool open_in_task_root(struct facts *facts, struct filter *filter)
{
	const struct probe_request *request = facts->request;

	if (!request->by_record || !request->lists_mappings || strchr(request->task, ',') ||
	    filter->path[0] != '/' || kernel_only_addresses(facts->kernel) == BUG_PRESENT)
		return false;

	const char *root = arena_format(&facts->arena, "/proc/%s/root/", request->task);
	const char *typed =
		filter->path + (string_starts_with(filter->path, root) ? strlen(root) - 1 : 0);
	AUTO_FREE char *name = sysroot_canonical(root, typed);
	AUTO_FREE char *ours = realpath(filter->path, NULL);
	const char *theirs = arena_format(&facts->arena, "%s%s", root, name ?: "");
	struct stat status, our_status;
	struct error ignored;

	if (!name || stat(theirs, &status) != 0 || !mapped_name(facts, name, &status) ||
	    (ours && stat(ours, &our_status) == 0 && our_status.st_dev == status.st_dev &&
	     our_status.st_ino == status.st_ino) ||
	    !(filter->binary = elf_file_open(theirs, &ignored)))
		return false;
	filter->path = arena_string(&facts->arena, name);
	filter->in_task_root = true;
	map_segments(facts, filter, &status);
	return true;
}

static void open_file(struct facts *facts, struct filter *filter)
{
	AUTO_FREE char *path = realpath(filter->path, NULL);
	struct stat status;
	struct error error;

	if (!path || stat(path, &status) != 0) {
		filter->unresolved = arena_format(
			&facts->arena, "its file cannot be found: %s%s", strerror(errno),
			strpbrk(filter->path, " ,") ? " (or the filter after its path is misspelt)"
						    : "");
		return;
	}
	if (!S_ISREG(status.st_mode)) {
		filter->unresolved = "its path is not that of a regular file";
		return;
	}
	filter->path = arena_string(&facts->arena, path);
	filter->filesystem = machine_filesystem(facts->machine, path, &facts->arena);
	filter->binary = elf_file_open(path, &error);
	if (filter->binary) {
		map_segments(facts, filter, &status);
		return;
	}
	filter->binary_problem = arena_string(&facts->arena, error.message);
	filter->not_elf = access(path, R_OK) == 0;
	if (!filter_spec_is_numeric(&filter->spec))
		filter->unresolved = arena_format(
			&facts->arena, "its file's symbols cannot be read: %s", error.message);
}

static void add_filter(struct facts *facts, const struct filter_spec *spec)
{
	struct filter *filter = filters_add(facts->filters, spec);

	if (filter->path && !open_in_task_root(facts, filter))
		open_file(facts, filter);
	if (!filter->unresolved)
		filter_resolve(facts->filters, filter, filter->path,
			       machine_path(facts->machine, "/proc/kallsyms", &facts->arena));
}

/* A trial outweighs what the kernel's version suggests. */
static bool may_bind(const struct filters *filters, const struct filter *filter)
{
	if (filter->attachment.state != ATTACHMENT_UNKNOWN)
		return filter->attachment.state == ATTACHMENT_BOUND;
	return !filter_is_on_overlayfs(filter) || overlayfs_bug(filters->kernel) != BUG_PRESENT;
}

static bool may_match(const struct filters *filters, const struct filter *filter)
{
	return filter_selects(filter) &&
	       (filter->state == FILTER_CORRECT || filter->state == FILTER_UNCHECKED ||
		(filter->state == FILTER_MISPLACED &&
		 (filter->open_ended || filter->model.held.count))) &&
	       may_bind(filters, filter);
}

static void judge_filters(struct facts *facts)
{
	struct filters *filters = facts->filters;
	size_t matching = 0;

	filters->tracer = facts->machine->pmu.tracer;
	filters->sideband = &facts->sideband;
	filters->kernel_release = facts->kernel_release;
	filters->kernel = facts->kernel;
	filters->kernel_offset = filters->event_offset = NO_OFFSET;
	filters->kernel_not_permitted = facts->request->event.kernel &&
					facts->request->event.user &&
					!machine_may_trace_kernel(facts->machine);
	filters->excludes_user = !facts->request->event.user;
	filters->excludes_kernel = !facts->request->event.kernel || filters->kernel_not_permitted;
	vector_for_each(filter, &filters->list) {
		filter_judge(filters, filter);
		matching += may_match(filters, filter);
	}

	/* A fault in one filter leaves the trace empty only if no other may match. */
	vector_for_each(filter, &filters->list)
		filter->may_be_cause =
			filter_selects(filter) && matching == may_match(filters, filter);
}

/* The event that fits the filters. It includes the kernel only if a filter names kernel code. */
static const char *default_event(struct facts *facts)
{
	const struct tracer_ops *tracer = facts->machine->pmu.tracer;
	bool user = facts->filters->list.count == 0, kernel = false;

	vector_for_each(filter, &facts->filters->list) {
		user |= !filter->in_kernel;
		kernel |= filter->in_kernel;
	}
	if (facts->filters->simpleperf && tracer->alias)
		return arena_format(&facts->arena, "%s%s", tracer->alias,
				    !kernel ? ":u"
				    : user  ? ""
					    : ":k");
	return arena_format(&facts->arena, "%s//%s%s", facts->machine->pmu.name, user ? "u" : "",
			    kernel ? "k" : "");
}

/*
 * With simpleperf's event, a filter may be in either grammar. simpleperf's own grammar has no
 * symbols.
 */
static bool is_for_simpleperf(struct facts *facts)
{
	CLEANUP(filter_specs_deinit) struct filter_specs specs = { 0 };
	struct error ignored;

	if (facts->request->simpleperf_filter || !facts->request->event.by_alias)
		return facts->request->simpleperf_filter;
	if (!filter_parse(&specs, facts->request->filter, DIALECT_PERF, &facts->arena, &ignored))
		return true;
	vector_for_each(spec, &specs.list)
		if (spec->lacks_space && !spec->path)
			return true;
	return false;
}

static void add_filters(struct facts *facts)
{
	CLEANUP(filter_specs_deinit) struct filter_specs specs = { 0 };
	struct error error;

	facts->filters->simpleperf = is_for_simpleperf(facts);
	if (!filter_parse(&specs, facts->request->filter,
			  facts->filters->simpleperf ? DIALECT_SIMPLEPERF : DIALECT_PERF,
			  &facts->arena, &error))
		facts->request->filter_error = arena_string(&facts->arena, error.message);
	vector_for_each(spec, &specs.list)
		add_filter(facts, spec);
}

/* The tracer that simpleperf supports. */
static const struct tracer_ops *simpleperf_tracer(void)
{
	tracers_for_each(tracer)
		if (tracer->alias)
			return tracer;
	return NULL;
}

static void add_option(struct command_line *line, bool given, const char *name, const char *value)
{
	if (given)
		*vector_push(&line->options) = (struct typed_option){ name, value };
}

/* The command line that the request stands for, from which the setup is read as usual. */
static void write_command_line(struct command_line *line, const struct probe_request *request)
{
	*line = (struct command_line){ .known = true, .is_record = true, .offset = NO_OFFSET };
	add_option(line, true, "event", request->event.text);
	vector_for_each(event, &request->other_events)
		add_option(line, true, "event", *event);
	add_option(line, probe_attaches(request), request->task_is_thread ? "tid" : "pid",
		   request->task);
	add_option(line, request->cpu_wide, "all-cpus", NULL);
	add_option(line, request->per_thread, "per-thread", NULL);
	add_option(line, request->no_inherit, "no-inherit", NULL);
	*vector_push(&line->workload) = "COMMAND";
}

void facts_probe(struct facts *facts, struct probe_request *request)
{
	static const struct features no_recording;
	struct machine *machine = arena_one(&facts->arena, struct machine);

	if (request->event_text)
		request->event = probe_event_parse(request->event_text, &facts->arena);
	else if (request->simpleperf_filter)
		request->event.tracer = simpleperf_tracer();
	machine_gather(machine, request->system, request->event.tracer, request->event.pmu,
		       &facts->arena);
	if (request->kernel)
		machine->kernel = request->kernel;

	facts->request = request;
	facts->machine = machine;
	facts->kernel_release = machine->kernel;
	facts->kernel = kernel_version_parse(machine->kernel);
	facts->verdict = VERDICT_UNKNOWN;
	facts->filters = alloc_one(struct filters);
	facts->filters->is_32_bit = sizeof(void *) == 4;
	finder_init(&facts->filters->finder, &no_recording, request->system, NULL);
	list_running_mappings(facts);
	if (request->filter)
		add_filters(facts);
	if (!request->event_text)
		request->event = probe_event_parse(default_event(facts), &facts->arena);
	write_command_line(&facts->command_line, request);
	setup_init(&facts->setup, facts);
	blind_spots_find(facts);
	if (!request->system && !request->kernel)
		trial_make(facts);
	judge_filters(facts);
}

bool probe_can_resume(const struct probe_request *request)
{
	static const char term[] = "aux-action=resume";

	vector_for_each(event, &request->other_events)
		if (strstr(*event, term))
			return true;
	return strstr(request->event.text, term);
}

const char *probe_resolved_filter(const struct facts *facts, struct arena *arena)
{
	CLEANUP(text_deinit) struct text text = { 0 };

	vector_for_each(filter, &facts->filters->list) {
		if (!filter->resolved)
			return NULL;
		text_separate(&text, ",");
		text_append(&text, filter->resolved);
	}
	return facts->request->filter_error ? NULL : arena_string(arena, text.bytes);
}
