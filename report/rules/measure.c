#include "report/rules/measure.h"

#include "reader/base/format.h"
#include "report/rules/wording.h"

void run_look_up(struct run *run, struct profile *profile, bool is_symbol, const char *name)
{
	struct arena *arena = &run->findings.arena;
	struct profile_count result =
		is_symbol ? profile_count_symbol(profile, name) : profile_count_dso(profile, name);

	result.mismatched = arena_string(arena, result.mismatched);
	result.doubt = arena_string(arena, result.doubt);
	*vector_push(&run->following.lookups) =
		(struct run_lookup){ is_symbol, arena_string(arena, name), result };
}

const char *run_why_unfollowed(const struct run *run)
{
	return run->trace_kind ? run->following.obstacle : "there is no trace";
}

static const struct run_lookup *find_lookup(const struct run *run, bool is_symbol, const char *name)
{
	vector_for_each(lookup, &run->following.lookups)
		if (lookup->is_symbol == is_symbol && string_equals(lookup->name, name))
			return lookup;
	return NULL;
}

static bool lists_name(const char *const *names, size_t count, const char *name)
{
	while (count && !symbol_is_named(names[count - 1], name))
		count--;
	return count;
}

/* An IFUNC's row counts only its resolver. Finding the stubs that call it needs the binaries. */
static void add_saved_doubts(struct profile_count *result, const struct run *run, const char *name)
{
	vector_for_each(binary, &run->following.binaries) {
		if (lists_name(binary->ifuncs.items, binary->ifuncs.count, name)) {
			*result = (struct profile_count){
				true,
				.doubt = "it is an IFUNC, whose calls a saved report does not count"
			};
			return;
		}
		if (lists_name(binary->inlined.items, binary->inlined.count, name))
			result->doubt = DOUBT_INLINED;
	}
}

static struct profile_count count_what_ran(const struct run *run, bool is_symbol, const char *name)
{
	struct profile_count result = { 0 };
	struct piece_entries entries = { 0 };

	vector_for_each(function, &run->following.functions) {
		if (!(is_symbol ? symbol_is_named(function->symbol, name)
				: path_is_named(function->dso, name)))
			continue;
		result.is_found = true;
		if (is_symbol)
			entries.of[piece_of_named(function->symbol, name)] += function->entries;
		else
			result.count += function->instructions;
		/* A filter may hold only the end of a function, or a part of a file. */
		if (run->filters.count && (!is_symbol || !function->entries) &&
		    piece_of_named(function->symbol ?: "", name) != PIECE_COLD)
			result.doubt = "the address filters may leave some of it out";
		vector_for_each(stop, &run->following.stops)
			if (stop->reason == STOP_MISMATCH &&
			    string_equals(stop->dso, function->dso))
				result.mismatched = stop->dso;
	}
	profile_count_add_pieces(&result, entries);
	if (is_symbol)
		add_saved_doubts(&result, run, name);
	return result;
}

/* " in PATH" for the costliest stop that has a DSO, or "". */
static const char *where_it_stopped(struct run *run)
{
	vector_for_each(stop, &run->following.stops)
		if (stop->dso && stop->reason != STOP_LOST)
			return arena_format(&run->findings.arena, " in %s",
					    quote_path(&run->findings, stop->dso));
	return "";
}

static const char *why_not_found(struct run *run, const struct run_lookup *lookup)
{
	struct findings *findings = &run->findings;

	if (!lookup)
		return "a saved report names only the code that ran";
	if (!lookup->is_symbol)
		return "no mapping has that path or basename";
	if (*where_it_stopped(run))
		return arena_format(
			&findings->arena,
			"no binary that was found has that function, and following stopped%s",
			where_it_stopped(run));
	return "no binary that was found has that function; it may be misspelt, inlined or "
	       "stripped";
}

static const char *why_it_may_be_more(struct run *run, struct profile_count result)
{
	struct arena *arena = &run->findings.arena;
	const char *why = run->following.lower_bound.why ?: result.doubt;

	if (!why || !run->following.branches)
		return why;
	return arena_format(arena, "%s seen, but %s", format_count(arena, result.count), why);
}

struct measure run_measure(struct run *run, bool is_symbol, const char *name)
{
	if (run_why_unfollowed(run))
		return (struct measure){ .doubt = run_why_unfollowed(run) };

	const struct run_lookup *lookup = find_lookup(run, is_symbol, name);
	struct profile_count result =
		lookup ? lookup->result : count_what_ran(run, is_symbol, name);

	if (!result.is_found)
		return (struct measure){ .doubt = why_not_found(run, lookup) };
	if (result.mismatched)
		return (struct measure){ .doubt = arena_format(
						 &run->findings.arena,
						 "the trace contradicts the code of %s",
						 quote_path(&run->findings, result.mismatched)) };
	return (struct measure){ true, result.count, why_it_may_be_more(run, result) };
}
