#include "report/analysis/profile_count.h"

#include "report/facts/filters.h"
#include "report/symbols/ifunc.h"

/*
 * The symbol of an IFUNC is its resolver, which the loader runs whether or not there will be a
 * call. The calls through PLT stubs are a lower bound. The entries of all functions that the
 * resolver can pick are an upper bound, since for example memcpy shares its code with memmove.
 */
struct ifunc_calls {
	VECTOR(const char *) names; /* the names of all their resolvers, which a stub may have */
	uint64_t through_stubs;
	uint64_t of_choices;
	uint64_t of_plain_exports; /* which such a stub may have led to instead */
	bool has_no_upper_bound;
};

struct symbol_search {
	struct profile *profile;
	const char *name;
	struct profile_count result;
	struct map searched; /* DSOs */
	struct ifunc_calls ifunc;

	/* Of the DSO that is being searched. */
	const struct dso *dso;
	struct map counted;   /* offsets, since aliases share one */
	struct map resolvers; /* offsets */
	struct piece_entries entries;
	bool inlined_was_entered;
	size_t stubs;
};

void profile_count_add_pieces(struct profile_count *count, struct piece_entries entries)
{
	/* A call may pass through both the function and its part, or through either one alone. */
	count->count += max_u64(entries.of[PIECE_WHOLE], entries.of[PIECE_PART]);
	if (entries.of[PIECE_PART])
		count->doubt = "the compiler split it, and may have inlined its start";
}

static void note_mismatch(struct profile_count *result, const struct profile *profile,
			  const struct dso *dso)
{
	if (profile_find_stop(profile, STOP_MISMATCH, dso))
		result->mismatched = dso->name;
}

static uint64_t entries_at(struct symbol_search *search, uint64_t offset)
{
	search->result.doubt =
		why_untraced(search->profile, search->dso, (struct range){ offset, 1 })
			?: search->result.doubt;
	return profile_entries(search->profile, (struct dso_offset){ search->dso, offset });
}

/* ---- IFUNCs */

static void add_resolver(struct symbol_search *search, const struct function_symbol *resolver)
{
	ifunc_choices choices = { 0 };

	map_set(&search->resolvers, resolver->offset, search);
	ifunc_read_choices(binary_file(search->profile->breakdown->resolver.binary),
			   resolver->offset, resolver->size, &choices);
	vector_for_each(choice, &choices)
		search->ifunc.of_choices += entries_at(search, *choice);
	search->ifunc.has_no_upper_bound |= !choices.count;
	vector_deinit(&choices);
}

static void add_alias(void *context, const struct function_symbol *function)
{
	struct symbol_search *search = context;

	if (map_get(&search->resolvers, function->offset))
		*vector_push(&search->ifunc.names) = arena_copy(
			&search->profile->arena, function->name, strcspn(function->name, "@"));
}

static bool names_ifunc(const struct ifunc_calls *ifunc, const char *symbol)
{
	size_t length = strcspn(symbol, "@");

	vector_for_each(name, &ifunc->names)
		if (strncmp(*name, symbol, length) == 0 && !(*name)[length])
			return true;
	return false;
}

static void count_stub(void *context, const struct function_symbol *function)
{
	struct symbol_search *search = context;

	if (!string_ends_with(function->name, PLT_SUFFIX) ||
	    !names_ifunc(&search->ifunc, function->name))
		return;
	search->ifunc.through_stubs += entries_at(search, function->offset);
	search->stubs++;
}

/* Code that is built with -fno-plt, or that takes the address, has a slot with no stub. */
static void count_stubs(struct symbol_search *search, const struct dso *dso)
{
	struct resolver *resolver = &search->profile->breakdown->resolver;
	elf_slots slots = { 0 };
	size_t bound = 0;

	resolver_select(resolver, dso);
	if (!resolver->binary)
		return;
	search->dso = dso;
	search->stubs = 0;
	binary_visit_functions(resolver->binary, count_stub, search);
	elf_file_read_slots(binary_file(resolver->binary), &slots);
	vector_for_each(slot, &slots)
		bound += slot->symbol && names_ifunc(&search->ifunc, slot->symbol);
	search->ifunc.has_no_upper_bound |= bound > search->stubs;
	vector_deinit(&slots);
}

static void add_ifunc_calls(struct symbol_search *search)
{
	struct ifunc_calls *ifunc = &search->ifunc;

	vector_for_each(use, &search->profile->breakdown->uses.list)
		count_stubs(search, use->dso);

	uint64_t calls =
		ifunc->through_stubs - min_u64(ifunc->through_stubs, ifunc->of_plain_exports);

	search->result.count += calls;
	if (ifunc->has_no_upper_bound || calls != ifunc->of_choices)
		search->result.doubt = DOUBT_IFUNC;
}

/* ---- Functions */

/* A jump from the whole function to its part continues a call that was already counted. */
static bool lies_in_whole(void *context, uint64_t offset)
{
	struct symbol_search *search = context;
	const char *symbol = resolver_symbol(&search->profile->breakdown->resolver, offset);

	return symbol_is_named(symbol, search->name) &&
	       piece_of_named(symbol, search->name) == PIECE_WHOLE;
}

static void count_function(void *context, const struct function_symbol *function)
{
	struct symbol_search *search = context;

	if (!symbol_is_named(function->name, search->name) ||
	    map_get(&search->counted, function->offset))
		return;
	map_set(&search->counted, function->offset, search);
	search->result.is_found = true;
	note_mismatch(&search->result, search->profile, search->dso);

	enum function_piece piece = piece_of_named(function->name, search->name);

	if (function->is_ifunc) {
		add_resolver(search, function);
	} else if (piece != PIECE_COLD) {
		uint64_t entries = entries_at(search, function->offset);

		if (piece == PIECE_PART)
			entries -= min_u64(
				entries,
				jumps_count(&search->profile->breakdown->jumps,
					    (struct dso_offset){ search->dso, function->offset },
					    lies_in_whole, search));
		search->entries.of[piece] += entries;
		search->ifunc.of_plain_exports += function->is_exported ? entries : 0;
	}
}

static bool may_have_run(void *context, uint64_t offset, uint64_t size)
{
	struct symbol_search *search = context;

	return code_may_have_run(search->profile, search->dso, (struct range){ offset, size });
}

static void note_inlined(void *context, const struct inlined_code *code)
{
	struct symbol_search *search = context;

	if (!symbol_is_named(code->mangled ?: code->name, search->name))
		return;
	search->result.is_found = true;
	search->result.doubt = DOUBT_INLINED;
	note_mismatch(&search->result, search->profile, search->dso);
	/* A compiler may move other instructions of the copy ahead of the test that guards it. */
	search->inlined_was_entered |=
		code->entry != NO_OFFSET &&
		groups_peak(&search->profile->flow.groups,
			    (struct dso_offset){ search->dso, code->entry }, 1);
}

static void search_dso(struct symbol_search *search, const struct dso *dso)
{
	struct resolver *resolver = &search->profile->breakdown->resolver;

	if (!dso || map_get(&search->searched, (uintptr_t)dso))
		return;
	map_set(&search->searched, (uintptr_t)dso, search);
	search->dso = dso;
	search->entries = (struct piece_entries){ 0 };
	resolver_select(resolver, dso);
	resolver_visit_functions(resolver, count_function, search);
	if (search->resolvers.count)
		resolver_visit_functions(resolver, add_alias, search);
	profile_count_add_pieces(&search->result, search->entries);
	if (resolver->binary)
		binary_visit_inlined(
			resolver->binary,
			&(struct inlined_visitor){ may_have_run, note_inlined, search });
	map_deinit(&search->counted);
	map_deinit(&search->resolvers);
}

struct profile_count profile_count_symbol(struct profile *profile, const char *name)
{
	const struct facts *facts = profile->breakdown->facts;
	struct symbol_search search = { .profile = profile, .name = name };

	vector_for_each(use, &profile->breakdown->uses.list)
		search_dso(&search, use->dso);
	vector_for_each(filter, &facts->filters->list)
		vector_for_each(mapping, &filter->met)
			search_dso(&search, (*mapping)->segment->dso);
	/* A DSO that never ran adds nothing to the count, but shows that the name exists. */
	vector_for_each(mapping, &facts->sideband.mappings)
		if (!search.result.is_found)
			search_dso(&search, mapping->segment->dso);
	if (search.ifunc.names.count)
		add_ifunc_calls(&search);
	search.result.count = max_u64(search.result.count, search.inlined_was_entered);
	vector_deinit(&search.ifunc.names);
	map_deinit(&search.searched);
	return search.result;
}

/* ---- DSOs */

bool path_is_named(const char *path, const char *name)
{
	return string_equals(path, name) || string_equals(path_basename(path), name);
}

/* A mapping covers whole pages, so the binary gives a more exact end of its code. */
static const char *why_mapping_untraced(struct profile *profile, const struct mapping *mapping)
{
	struct resolver *resolver = &profile->breakdown->resolver;
	const struct dso *dso = mapping->segment->dso;

	if (!dso_has_offsets(dso))
		return why_untraced(profile, dso,
				    (struct range){ mapping->start, mapping->segment->size });

	const char *why = why_untraced(profile, dso, mapping_offsets(mapping));

	if (why && resolver->dso != dso)
		resolver_select(resolver, dso);
	if (!why || !resolver->binary)
		return why;
	vector_for_each(segment, &binary_file(resolver->binary)->segments)
		if (segment->executable &&
		    (why = why_untraced(profile, dso,
					(struct range){ segment->offset, segment->size })))
			break;
	return why;
}

struct profile_count profile_count_dso(struct profile *profile, const char *name)
{
	struct profile_count result = { 0 };

	vector_for_each(use, &profile->breakdown->uses.list) {
		if (!path_is_named(use->dso->name, name))
			continue;
		result.is_found = true;
		result.count += use->count;
		note_mismatch(&result, profile, use->dso);
	}
	code_mappings_for_each(mapping, &profile->breakdown->facts->sideband) {
		if (!mapping->segment->dso || !path_is_named(mapping->segment->dso->name, name))
			continue;
		result.is_found = true;
		result.doubt = result.doubt ?: why_mapping_untraced(profile, mapping);
	}
	return result;
}
