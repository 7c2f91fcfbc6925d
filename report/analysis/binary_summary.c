#include "report/analysis/binary_summary.h"

#include <inttypes.h>

#include "reader/base/utf8.h"
#include "report/symbols/function_name.h"
#include "report/symbols/unwind.h"

/* A binary with symbols is compared by name, so it is not worth a longer list of offsets. */
#define MAX_LOOSE_INSTRUCTIONS 4096

struct summing {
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

/* This asks no symbol, so that a stripped copy gives the same. False if they are too many. */
static bool add_functions(struct summing *summing, const struct binary *binary)
{
	const struct profile *profile = summing->profile;
	unwind_ranges unwound = { 0 };
	struct dso_offset location = { summing->dso, 0 };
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
		*vector_push(&summing->summary->functions) =
			(struct function_start){ location.offset,
						 entries_without_loops(count, loops),
						 binary_symbol(binary, location.offset) };
	}
	vector_deinit(&unwound);
	return loose <= MAX_LOOSE_INSTRUCTIONS || binary_is_stripped(binary);
}

static void add_function(void *context, const struct function_symbol *function)
{
	struct summing *summing = context;
	size_t length;

	if (!profile_entries(summing->profile,
			     (struct dso_offset){ summing->dso, function->offset }))
		return;
	function_piece(function->name, &length);
	map_set(&summing->entered, hash_bytes(0, function->name, length), summing);
	if (function->is_ifunc)
		*vector_push(&summing->summary->ifuncs) =
			utf8_valid_copy(summing->arena, function->name);
}

static bool may_have_run(void *context, uint64_t offset, uint64_t size)
{
	struct summing *summing = context;

	return code_may_have_run(summing->profile, summing->dso, (struct range){ offset, size });
}

/* Only a function that has a row can be asked about later. */
static void add_inlined(void *context, const struct inlined_code *code)
{
	struct summing *summing = context;
	const char *name = code->mangled ?: code->name ?: "";
	uint64_t key = hash_string(name);

	if (!map_get(&summing->entered, key) || map_get(&summing->inlined, key))
		return;
	map_set(&summing->inlined, key, summing);
	*vector_push(&summing->summary->inlined) = utf8_valid_copy(summing->arena, name);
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
	struct summing summing = { summary, profile, dso, .arena = arena };

	summary->dso = utf8_valid_copy(arena, dso->name);
	resolver_select(resolver, dso);
	if (!resolver->binary)
		return;
	if (add_functions(&summing, resolver->binary))
		summary->id = id_of(binary_file(resolver->binary), arena);
	else
		summary->functions.count = 0;
	binary_visit_functions(resolver->binary, add_function, &summing);
	binary_visit_inlined(resolver->binary,
			     &(struct inlined_visitor){ may_have_run, add_inlined, &summing });
	map_deinit(&summing.entered);
	map_deinit(&summing.inlined);
}
