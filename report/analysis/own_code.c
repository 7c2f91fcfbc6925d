#include "report/analysis/own_code.h"

#include "report/facts/filter_paths.h"

#define CHUNK_SIZE (16 * KIB)

struct dso_set {
	VECTOR(const struct dso *) list;
	struct map members;
};

static void dso_set_add(struct dso_set *set, const struct dso *dso)
{
	if (!dso || map_get(&set->members, (uintptr_t)dso))
		return;
	map_set(&set->members, (uintptr_t)dso, set);
	*vector_push(&set->list) = dso;
}

static void dso_set_deinit(struct dso_set *set)
{
	vector_deinit(&set->list);
	map_deinit(&set->members);
}

/* ---- The files of one run */

static const struct dso *file_of(const struct mapping *mapping)
{
	const struct dso *dso = mapping->segment->dso;

	return dso && dso->kind == DSO_FILE ? dso : NULL;
}

/* An exec maps the program before any other file. The loader is first only if it is the command. */
static const struct dso *program_of(const struct sideband *sideband, const struct task_event *exec)
{
	const struct task *process = sideband_task(sideband, exec->task.pid);
	const struct mapping *first = NULL;

	if (!process)
		return NULL;
	process_mappings_for_each(each, sideband, process)
		if (file_of(each) && each->time >= exec->time && !each->synthesized &&
		    !workload_is_loader(each->segment->path) &&
		    (!first || each->time <= first->time))
			first = each;
	return first ? file_of(first) : NULL;
}

static void add_programs(struct dso_set *set, const struct sideband *sideband, bool with_launchers)
{
	bool has_exec = false;

	vector_for_each(event, &sideband->task_events) {
		const struct dso *program = event->type == RECORD_COMM && event->exec
						    ? program_of(sideband, event)
						    : NULL;

		has_exec |= program != NULL;
		if (program && (with_launchers || !workload_is_support_file(program->name)))
			dso_set_add(set, program);
	}
	/* With no exec, as in a raw buffer, only its name tells a program from a library. */
	code_mappings_for_each(mapping, sideband)
		if (!has_exec && file_of(mapping) && !path_is_library(mapping->segment->path))
			dso_set_add(set, file_of(mapping));
}

static void add_named(struct dso_set *set, const struct sideband *sideband, const char *name)
{
	code_mappings_for_each(mapping, sideband) {
		const struct dso *dso = file_of(mapping);

		if (dso && (string_equals(dso->name, name) ||
			    string_equals(path_basename(dso->name), name)))
			dso_set_add(set, dso);
	}
}

/* ---- Pairs */

static bool has_same_bytes(const struct ordered_run runs[2], const struct own_file *file,
			   const struct segment *segment)
{
	uint8_t bytes[2][CHUNK_SIZE];
	size_t sizes[2] = { CHUNK_SIZE };

	for (uint64_t done = 0; done < segment->size && sizes[0]; done += sizes[0]) {
		for (size_t side = 0; side < 2; side++) {
			struct dso_offset location = { file->dsos[side],
						       segment->file_offset + done };

			sizes[side] = code_store_read(runs[side].code, location, 0, bytes[side],
						      min_u64(CHUNK_SIZE, segment->size - done))
					      .size;
		}
		if (sizes[0] != sizes[1] || memcmp(bytes[0], bytes[1], sizes[0]) != 0)
			return false;
	}
	return true;
}

/* Two builds can have the same code, as when only their debug information differs. */
static bool has_same_code(const struct ordered_run runs[2], const struct own_file *file)
{
	struct search a = code_store_search(runs[0].code, file->dsos[0]);
	struct search b = code_store_search(runs[1].code, file->dsos[1]);
	CLEANUP(map_deinit) struct map compared = { 0 };

	if (a.wanted.size && build_id_equals(&a.wanted, &b.wanted))
		return true;
	code_mappings_for_each(mapping, &runs[0].facts->sideband) {
		const struct segment *segment = mapping->segment;

		if (segment->dso != file->dsos[0] || map_get(&compared, (uintptr_t)segment))
			continue;
		map_set(&compared, (uintptr_t)segment, &compared);
		if (!has_same_bytes(runs, file, segment))
			return false;
	}
	return true;
}

/*
 * A file of B is paired with the file of A that has the same path. Failing that, it is paired by
 * basename, or with A's only file.
 */
static struct own_file *counterpart_of(struct own_code *own, const struct dso *dso, bool is_only)
{
	struct own_file *best = is_only ? own->files.items : NULL;

	vector_for_each(file, &own->files) {
		if (!file->dsos[0] || file->dsos[1])
			continue;
		if (string_equals(file->dsos[0]->name, dso->name))
			return file;
		if (!best &&
		    string_equals(path_basename(file->dsos[0]->name), path_basename(dso->name)))
			best = file;
	}
	return best;
}

void own_code_find(struct own_code *own, const struct ordered_run runs[2], const char *dso)
{
	CLEANUP(dso_set_deinit) struct dso_set a = { 0 };
	CLEANUP(dso_set_deinit) struct dso_set b = { 0 };

	for (size_t side = 0; side < 2; side++) {
		struct dso_set *set = side ? &b : &a;

		if (dso)
			add_named(set, &runs[side].facts->sideband, dso);
		else
			add_programs(set, &runs[side].facts->sideband, false);
		if (!dso && !set->list.count)
			add_programs(set, &runs[side].facts->sideband, true);
	}
	vector_for_each(each, &a.list)
		vector_push(&own->files)->dsos[0] = *each;
	vector_for_each(each, &b.list) {
		struct own_file *file =
			counterpart_of(own, *each, a.list.count == 1 && b.list.count == 1);

		(file ?: vector_push(&own->files))->dsos[1] = *each;
	}
	vector_for_each(file, &own->files) {
		file->is_rebuilt = file->dsos[0] && file->dsos[1] && !has_same_code(runs, file);
		array_for_each(each, file->dsos)
			if (*each)
				map_set(&own->by_dso, (uintptr_t)*each, file);
	}
}

void own_code_deinit(struct own_code *own)
{
	vector_deinit(&own->files);
	map_deinit(&own->by_dso);
}
