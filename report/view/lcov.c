#include "report/view/lcov.h"

#include <inttypes.h>

#include "report/view/escape.h"

/* A comma would end the name. */
static const char *function_name(struct arena *arena, const char *symbol)
{
	char *name = arena_string(arena, escape_string(arena, symbol));

	for (char *comma = name; (comma = strchr(comma, ','));)
		*comma = ';';
	return name;
}

static int by_line(const void *left, const void *right)
{
	return compare_u64((*(const struct covered *const *)left)->line,
			   (*(const struct covered *const *)right)->line);
}

/*
 * genhtml 2 assumes that a function extends to the next one. It refuses a file in which a function
 * was hit but none of those lines was, or the reverse. A nested function or a macro can cause that.
 * Such functions are left out, from the last to the first, because their lines then belong to the
 * function before.
 */
static void find_refused(const struct covered *first, const struct covered *lines,
			 const struct covered *end, struct map *refused)
{
	VECTOR(const struct covered *) functions = { 0 };
	bool has_line = false, has_hit_line = false;

	for (const struct covered *function = first; function < lines; function++)
		*vector_push(&functions) = function;
	vector_sort(&functions, by_line);
	for (size_t last = functions.count, start; last; last = start) {
		unsigned int line = functions.items[last - 1]->line;
		bool is_hit = false;

		for (start = last; start && functions.items[start - 1]->line == line; start--)
			is_hit |= functions.items[start - 1]->count > 0;
		for (; end > lines && end[-1].line >= line; end--) {
			has_line = true;
			has_hit_line |= end[-1].count > 0;
		}
		if (has_line && is_hit == has_hit_line)
			has_line = has_hit_line = false;
		else
			for (size_t i = start; i < last; i++)
				map_set(refused, (uintptr_t)functions.items[i], refused);
	}
	vector_deinit(&functions);
}

static void write_functions(FILE *out, const struct covered *first, const struct covered *lines,
			    const struct covered *end)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	CLEANUP(map_deinit) struct map refused = { 0 };
	size_t found = 0, hit = 0;

	find_refused(first, lines, end, &refused);
	for (const struct covered *function = first; function < lines; function++)
		if (!map_get(&refused, (uintptr_t)function))
			fprintf(out, "FN:%u,%s\n", function->line,
				function_name(&arena, function->function));
	for (const struct covered *function = first; function < lines; function++) {
		if (map_get(&refused, (uintptr_t)function))
			continue;
		fprintf(out, "FNDA:%" PRIu64 ",%s\n", function->count,
			function_name(&arena, function->function));
		found++;
		hit += function->count > 0;
	}
	fprintf(out, "FNF:%zu\nFNH:%zu\n", found, hit);
}

/* Writes the record of the source file that `first` begins. Returns where the next one does. */
static const struct covered *write_file(FILE *out, const struct covered *first,
					const struct covered *limit)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	const struct covered *lines = first, *end = first;
	size_t hit = 0;

	for (; end < limit && end->path == first->path; end++)
		lines += end->function != NULL;
	if (lines == end)
		return end;
	fprintf(out, "TN:\nSF:%s\n", escape_string(&arena, first->path));
	write_functions(out, first, lines, end);
	for (const struct covered *line = lines; line < end; line++) {
		fprintf(out, "DA:%u,%" PRIu64 "\n", line->line, line->count);
		hit += line->count > 0;
	}
	fprintf(out, "LF:%td\nLH:%zu\nend_of_record\n", end - lines, hit);
	return end;
}

void lcov_write(FILE *out, const struct line_coverage *coverage)
{
	const struct covered *list = coverage->list.items;

	for (size_t done = 0; done < coverage->list.count;)
		done = (size_t)(write_file(out, list + done, list + coverage->list.count) - list);
}
