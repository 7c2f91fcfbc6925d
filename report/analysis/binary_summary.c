#include "report/analysis/binary_summary.h"

#include <inttypes.h>

#include "reader/base/utf8.h"
#include "report/symbols/function_name.h"
#include "report/symbols/unwind.h"

/* A binary with symbols is compared by name, so a longer list of offsets is not useful. */
#define MAX_LOOSE_INSTRUCTIONS 4096

struct summary_builder {
	struct binary_summary *summary;
	const struct profile *profile;
	const struct dso *dso;
	struct arena *arena;
	struct map entered; /* these two by the hash of a mangled name */
	struct map inlined;
};

void binary_summary_deinit(struct binary_summary *summary)
{
	vector_deinit(&summary->functions);
	vector_deinit(&summary->ifuncs);
	vector_deinit(&summary->inlined);
}

static bool lies_in_range(void *context, uint64_t offset)
{
	return range_holds(*(const struct range *)context, offset);
}

/*
 * This uses no symbols, so that a stripped copy gives the same result. Returns false if there are
 * too many functions.
 */
static bool add_functions(struct summary_builder *builder, const struct binary *binary)
{
	const struct profile *profile = builder->profile;
	unwind_ranges unwound = { 0 };
	struct dso_offset location = { builder->dso, 0 };
	size_t loose = 0;

	unwind_ranges_read(binary_file(binary), &unwound);
	for (uint64_t count; (count = groups_next_instruction(&profile->flow.groups, &location));
	     location.offset++) {
		uint64_t address;

		if (!elf_file_address_of(binary_file(binary), location.offset, &address))
			continue;

		const struct unwind_range *function = unwind_range_at(&unwound, address);

		if (function && function->start != address)
			continue;

		struct range offsets = { location.offset, function ? function->end - address : 0 };
		uint64_t loops =
			jumps_count(&profile->breakdown->jumps, location, lies_in_range, &offsets);

		loose += !function;
		*vector_push(&builder->summary->functions) =
			(struct function_start){ location.offset,
						 entries_without_loops(count, loops),
						 binary_symbol(binary, location.offset) };
	}
	vector_deinit(&unwound);
	return loose <= MAX_LOOSE_INSTRUCTIONS || binary_is_stripped(binary);
}

static void add_function(void *context, const struct function_symbol *function)
{
	struct summary_builder *builder = context;
	size_t length;

	if (!profile_entries(builder->profile,
			     (struct dso_offset){ builder->dso, function->offset }))
		return;
	function_piece(function->name, &length);
	map_set(&builder->entered, hash_bytes(0, function->name, length), builder);
	if (function->is_ifunc)
		*vector_push(&builder->summary->ifuncs) =
			utf8_valid_copy(builder->arena, function->name);
}

static bool may_have_run(void *context, uint64_t offset, uint64_t size)
{
	struct summary_builder *builder = context;

	return code_may_have_run(builder->profile, builder->dso, (struct range){ offset, size });
}

/* Only a function that has a row can be asked about later. */
static void add_inlined(void *context, const struct inlined_code *code)
{
	struct summary_builder *builder = context;
	const char *name = code->mangled ?: code->name ?: "";
	uint64_t key = hash_string(name);

	if (!map_get(&builder->entered, key) || map_get(&builder->inlined, key))
		return;
	map_set(&builder->inlined, key, builder);
	*vector_push(&builder->summary->inlined) = utf8_valid_copy(builder->arena, name);
}

static const char *id_of(const struct elf_file *file, struct arena *arena)
{
	if (file->build_id.size)
		return arena_string(arena, build_id_text(&file->build_id).chars);
	return arena_format(arena, "%08" PRIx32, file_checksum(file));
}

void binary_summary_init(struct binary_summary *summary, const struct profile *profile,
			 const struct dso *dso, struct arena *arena)
{
	struct resolver *resolver = &profile->breakdown->resolver;
	struct summary_builder builder = { summary, profile, dso, .arena = arena };

	summary->dso = utf8_valid_copy(arena, dso->name);
	resolver_select(resolver, dso);
	if (!resolver->binary)
		return;
	if (add_functions(&builder, resolver->binary))
		summary->id = id_of(binary_file(resolver->binary), arena);
	else
		summary->functions.count = 0;
	binary_visit_functions(resolver->binary, add_function, &builder);
	binary_visit_inlined(resolver->binary,
			     &(struct inlined_visitor){ may_have_run, add_inlined, &builder });
	map_deinit(&builder.entered);
	map_deinit(&builder.inlined);
}
