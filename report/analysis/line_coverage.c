#include "report/analysis/line_coverage.h"

#include <unistd.h>

#include "reader/base/search.h"
#include "report/facts/filters.h"
#include "report/symbols/function_name.h"

/* The line tables of one DSO, as they are visited. */
struct walk {
	struct line_coverage *coverage;
	struct profile *profile;
	const struct dso *dso;
	struct source_line source; /* of the last row, and its path as we keep it */
	const char *path;	   /* NULL if no full path is known */
	uint64_t offset;
};

void line_coverage_deinit(struct line_coverage *coverage)
{
	vector_deinit(&coverage->list);
	arena_deinit(&coverage->arena);
}

static bool is_missing_relative_path(const char *path)
{
	return path && path[0] != '/' && access(path, F_OK) != 0;
}

/*
 * A distribution's libraries are compiled in relative directories such as ./stdlib, and genhtml
 * fails on those.
 */
static const char *full_path(struct arena *arena, struct source_line source)
{
	CLEANUP(text_deinit) struct text path = { 0 };

	if (source.path[0] != '/' && source.directory && source.directory[0] == '/')
		text_format(&path, "%s/", source.directory);
	text_append(&path, source.path);
	if (is_missing_relative_path(source.directory) || is_missing_relative_path(path.bytes))
		return NULL;
	return arena_intern(arena, text_string(&path), path.length);
}

static bool may_be_more(const struct walk *walk, uint64_t offset, uint64_t size)
{
	return walk->profile->lower_bound.why ||
	       why_untraced(walk->profile, walk->dso, (struct range){ offset, size });
}

static const char *path_of(struct walk *walk, struct source_line source)
{
	if (source.path != walk->source.path || source.directory != walk->source.directory)
		walk->path = full_path(&walk->coverage->arena, source);
	walk->source = source;
	return walk->path;
}

/* The compiler's copies of a function are counted under its name. Its cold part is never called. */
static void add_function(struct walk *walk, struct covered line, const char *symbol)
{
	uint64_t entries =
		profile_entries(walk->profile, (struct dso_offset){ walk->dso, walk->offset });
	size_t length;
	enum function_piece piece = function_piece(symbol, &length);

	if (piece != PIECE_COLD)
		*vector_push(&walk->coverage->list) =
			(struct covered){ line.path,
					  line.line,
					  arena_copy(&walk->coverage->arena, symbol, length),
					  piece == PIECE_WHOLE ? entries : 0,
					  entries,
					  may_be_more(walk, walk->offset, 1) };
}

static void add_row(void *context, struct source_line source, uint64_t offset, uint64_t size)
{
	struct walk *walk = context;
	const struct binary *binary = walk->profile->breakdown->resolver.binary;
	bool begins_function = offset != walk->offset && !binary_symbol_offset(binary, offset);
	struct covered line = {
		path_of(walk, source), source.number,
		.count = groups_peak(&walk->profile->flow.groups,
				     (struct dso_offset){ walk->dso, offset }, size ?: 1),
		.may_be_more = may_be_more(walk, offset, 1), /* its end may be padding */
	};

	walk->offset = offset;
	if (!line.path) {
		if (line.count || !line.may_be_more)
			walk->coverage->unplaced = walk->coverage->unplaced ?: walk->dso;
		return;
	}
	*vector_push(&walk->coverage->list) = line;
	if (begins_function)
		add_function(walk, line, binary_symbol(binary, offset));
}

static bool wants_all(void *context UNUSED, uint64_t offset UNUSED, uint64_t size UNUSED)
{
	return true;
}

static void add_inlined(void *context, const struct inlined_code *code)
{
	struct walk *walk = context;
	const char *name = code->mangled ?: code->name;

	if (name && code->declared.path && code->declared.number && path_of(walk, code->declared))
		*vector_push(&walk->coverage->list) = (struct covered){
			walk->path, code->declared.number,
			arena_intern(&walk->coverage->arena, name, strlen(name)),
			.at_least = groups_peak(&walk->profile->flow.groups,
						(struct dso_offset){ walk->dso, code->offset },
						code->size) > 0,
			.may_be_more = may_be_more(walk, code->offset, code->size)
		};
}

static int compare_names(const void *left, const void *right)
{
	const struct covered *a = left, *b = right;

	return (a->path == b->path ? 0 : strcmp(a->path, b->path))
		       ?: compare_u64(!a->function, !b->function)
				  ?: (a->function ? strcmp(a->function, b->function)
						  : compare_u64(a->line, b->line));
}

static int compare_covered(const void *left, const void *right)
{
	return compare_names(left, right)
		       ?: compare_u64(((const struct covered *)left)->line,
				      ((const struct covered *)right)->line);
}

/* From `first` on, keeps one of each name. The copies of a function add up, as do DSOs. */
static void merge(struct line_coverage *coverage, size_t first, bool within_dso)
{
	struct covered *list = coverage->list.items;
	size_t kept = first;

	if (coverage->list.count > first)
		qsort(list + first, coverage->list.count - first, sizeof(*list), compare_covered);
	for (size_t i = first; i < coverage->list.count; i++) {
		if (kept == first || compare_names(&list[kept - 1], &list[i])) {
			list[kept++] = list[i];
			continue;
		}

		struct covered *sum = &list[kept - 1];

		sum->count = within_dso && !sum->function ? max_u64(sum->count, list[i].count)
							  : sum->count + list[i].count;
		sum->at_least = max_u64(sum->at_least, list[i].at_least);
		sum->may_be_more |= list[i].may_be_more;
	}
	coverage->list.count = kept;
}

static void add_dso(struct line_coverage *coverage, struct profile *profile, struct map *seen,
		    const struct dso *dso)
{
	struct resolver *resolver = &profile->breakdown->resolver;
	struct walk walk = { coverage, profile, dso, .offset = UINT64_MAX };
	size_t first = coverage->list.count;

	if (!dso || map_get(seen, (uintptr_t)dso) || profile_find_stop(profile, STOP_MISMATCH, dso))
		return;
	map_set(seen, (uintptr_t)dso, coverage);
	resolver_select(resolver, dso);
	if (!resolver->binary)
		return;
	binary_visit_lines(resolver->binary, add_row, &walk);
	binary_visit_inlined(resolver->binary,
			     &(struct inlined_visitor){ wants_all, add_inlined, &walk });
	merge(coverage, first, true);
}

static void drop_unknown_zeros(struct line_coverage *coverage)
{
	size_t kept = 0;

	vector_for_each(covered, &coverage->list) {
		covered->count = max_u64(covered->count, covered->at_least);
		if (covered->count || !covered->may_be_more)
			coverage->list.items[kept++] = *covered;
		else
			coverage->unknown_lines += !covered->function;
	}
	coverage->list.count = kept;
}

static bool is_line_of(const struct covered *covered, const struct covered *function)
{
	return covered->path == function->path && !covered->function;
}

/* A declaration has no code, and genhtml 2 wants a function to start at a line that it is given. */
static void move_functions_to_code(struct line_coverage *coverage)
{
	const struct covered *list = coverage->list.items;

	vector_for_each(function, &coverage->list) {
		struct covered wanted = { function->path, .line = function->line };
		size_t first = partition_point(i, function->function ? coverage->list.count : 0,
					       compare_names(&list[i], &wanted) < 0);

		if (function->function && first < coverage->list.count &&
		    is_line_of(&list[first], function))
			function->line = list[first].line;
	}
}

void line_coverage_fill(struct line_coverage *coverage, struct profile *profile)
{
	CLEANUP(map_deinit) struct map seen = { 0 };

	vector_for_each(use, &profile->breakdown->uses.list)
		if (use->count)
			add_dso(coverage, profile, &seen, use->dso);
	vector_for_each(idle, &profile->idle_filters)
		if (idle->filter->met.count)
			add_dso(coverage, profile, &seen, idle->filter->met.items[0]->segment->dso);
	merge(coverage, 0, false);
	drop_unknown_zeros(coverage);
	move_functions_to_code(coverage);
}
