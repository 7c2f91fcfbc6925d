#include "report/symbols/resolver.h"

#include <sys/stat.h>

#include "decoder/bpf/programs.h"
#include "report/symbols/demangle.h"
#include "report/symbols/perf_map.h"
#include "report/symbols/vmlinux.h"

#define MAX_KEPT 256 /* each may hold two open files */

struct kept_dso {
	struct search search;
	struct binary *binary;
	struct binary *listed;
};

/*
 * This is a copy that perf made. The user did not ask for it, so it is silently ignored if it is
 * unusable.
 */
static void try_saved_kallsyms(struct resolver *resolver, const char *path)
{
	struct stat status;
	struct error ignored;

	if (resolver->kallsyms_sought || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return;
	resolver->kallsyms_sought = true;
	kallsyms_load(&resolver->kallsyms, path, resolver->anchor, &ignored);
}

static bool load_given_kallsyms(struct resolver *resolver, const char *path, struct error *error)
{
	struct search search = finder_begin(&resolver->finder, KERNEL_DSO_NAME,
					    &resolver->anchor.build_id, NO_OFFSET);

	if (kallsyms_is_of_other_running_kernel(path, &search.wanted))
		return error_set(error, NO_OFFSET,
				 "the running kernel is not the recorded build; give a copy from "
				 "the recorded machine");
	if (!kallsyms_load(&resolver->kallsyms, path, resolver->anchor, error))
		return false;

	enum kallsyms_fit fit = kallsyms_fit(&resolver->kallsyms, resolver->sideband);

	resolver->kallsyms_unchecked = fit == KALLSYMS_UNCHECKED;
	return fit != KALLSYMS_OF_OTHER_KERNEL ||
	       error_set(error, NO_OFFSET,
			 "it is from another kernel, since its symbols do not span the kernel that "
			 "was recorded; give a copy from the recorded machine");
}

static uint64_t ksymbol_key(const struct dso *dso, uint64_t address)
{
	return hash_bytes((uintptr_t)dso, &address, sizeof(address));
}

static void index_embedded(struct resolver *resolver, const struct features *features,
			   const struct sideband *sideband)
{
	embedded_files_read(features, &resolver->embedded);
	if (!resolver->embedded.count)
		return;
	vector_for_each(file, &resolver->embedded) {
		/* A copy, since the recording may be rewound. */
		file->symbols.next = (const uint8_t *)arena_copy(
			&resolver->arena, file->symbols.next, file->symbols.left);
		map_set(&resolver->embedded_by_path,
			hash_bytes(0, file->path.chars, file->path.length), file);
	}
	vector_for_each(mapping, &sideband->mappings)
		if (!map_get(&resolver->first_mappings, (uintptr_t)mapping->segment->dso))
			map_set(&resolver->first_mappings, (uintptr_t)mapping->segment->dso,
				mapping);
}

bool resolver_init(struct resolver *resolver, const struct recording *recording,
		   const struct sideband *sideband, struct resolver_options options,
		   struct error *error)
{
	*resolver = (struct resolver){
		.sideband = sideband,
		.bpf = options.bpf,
		.anchor = sideband->anchor,
		.kallsyms_sought = options.kallsyms,
		.vmlinux = options.vmlinux,
	};
	finder_init(&resolver->finder, &recording->features, options.sysroot, options.cache);
	file_evidence_init(&resolver->finder.evidence, recording, sideband);
	vector_for_each(mapping, &sideband->mappings)
		if (mapping->segment->ksymbol)
			map_set(&resolver->ksymbols,
				ksymbol_key(mapping->segment->dso, mapping->start), mapping);
	index_embedded(resolver, &recording->features, sideband);
	if (options.directory)
		try_saved_kallsyms(resolver, arena_format(&resolver->arena, "%s/kcore_dir/kallsyms",
							  options.directory));
	return !options.kallsyms || load_given_kallsyms(resolver, options.kallsyms, error);
}

static void close_binaries(struct resolver *resolver)
{
	if (!resolver->kept.count) {
		binary_destroy(resolver->binary);
		binary_destroy(resolver->listed);
	}
	map_for_each(entry, &resolver->kept) {
		struct kept_dso *kept = entry->value;

		binary_destroy(kept->binary);
		binary_destroy(kept->listed);
		free(kept);
	}
	map_deinit(&resolver->kept);
	map_deinit(&resolver->readable);
	resolver->binary = resolver->listed = NULL;
}

void resolver_deinit(struct resolver *resolver)
{
	close_binaries(resolver);
	vector_deinit(&resolver->embedded);
	map_deinit(&resolver->embedded_by_path);
	map_deinit(&resolver->first_mappings);
	map_deinit(&resolver->ksymbols);
	kallsyms_deinit(&resolver->kallsyms);
	finder_deinit(&resolver->finder);
	arena_deinit(&resolver->arena);
}

/* The running kernel and perf's copy may be of any boot of the build, so both need an anchor. */
static void seek_kallsyms(struct resolver *resolver)
{
	struct search search = finder_begin(&resolver->finder, KERNEL_DSO_NAME,
					    &resolver->anchor.build_id, NO_OFFSET);
	const char *path = finder_cached(&resolver->finder, &search.wanted, "kallsyms");

	if (resolver->kallsyms_sought || !resolver->anchor.symbol || !search.wanted.size)
		return;
	if (!kallsyms_load_running(&resolver->kallsyms, &search.wanted, resolver->anchor) && path)
		try_saved_kallsyms(resolver, path);
	resolver->kallsyms_sought = true;
}

static struct search select_file(struct resolver *resolver, const struct dso *dso)
{
	struct finder *finder = &resolver->finder;
	struct search search = finder_begin_dso(finder, dso);
	struct elf_file *file = finder_open(finder, &search);

	if (file)
		resolver->binary = binary_create(file, finder_open_debug(finder, dso->name, file));
	return search;
}

static void select_vmlinux(struct resolver *resolver)
{
	struct vmlinux vmlinux;
	struct error ignored;

	vmlinux_open(&vmlinux, &resolver->finder, resolver->anchor, resolver->vmlinux, &ignored);
	if (vmlinux.file)
		resolver->binary = binary_create_kernel(vmlinux.file, vmlinux.shift);
	resolver->found_vmlinux = vmlinux.file;
}

static struct search select_binary(struct resolver *resolver, const struct dso *dso)
{
	switch (dso->kind) {
	case DSO_FILE:
		return select_file(resolver, dso);
	case DSO_SPECIAL:
		select_file(resolver, dso);
		break;
	case DSO_KERNEL:
		select_vmlinux(resolver);
		seek_kallsyms(resolver);
		break;
	case DSO_MODULE:
		seek_kallsyms(resolver);
		break;
	default:
		break;
	}
	return (struct search){ 0 };
}

/* What to add to an offset of the DSO, to get an embedded address. False if that is not known. */
static bool embedded_shift(const struct embedded_file *file, const struct mapping *first,
			   uint64_t *shift)
{
	const struct dso *dso = first->segment->dso;
	bool has_file_offsets = dso->kind == DSO_FILE || string_equals(dso->name, "[vdso]");

	switch (file->kind) {
	case EMBEDDED_FILE:
		*shift = file->address - file->offset;
		return has_file_offsets;
	case EMBEDDED_OLD_FILE:
		*shift = file->address - first->segment->file_offset;
		return has_file_offsets;
	case EMBEDDED_MODULE:
		*shift = file->address - file->offset - first->start;
		return dso->kind == DSO_MODULE;
	default:
		*shift = 0;
		return dso->kind == DSO_KERNEL || dso->kind == DSO_ANONYMOUS;
	}
}

static bool read_embedded(struct resolver *resolver, elf_symbols *symbols, uint64_t *shift)
{
	const struct dso *dso = resolver->dso;
	const struct embedded_file *found =
		map_get(&resolver->embedded_by_path, hash_string(dso->name));
	const struct mapping *first = map_get(&resolver->first_mappings, (uintptr_t)dso);
	struct embedded_symbol symbol;

	if (!found || !first || !embedded_shift(found, first, shift))
		return false;
	for (struct embedded_file file = *found; embedded_file_next(&file, &symbol);)
		if (symbol.name.length)
			*vector_push(symbols) = (struct elf_symbol){
				arena_intern(&resolver->arena, symbol.name.chars,
					     symbol.name.length),
				symbol.address, symbol.size, .function = true
			};
	return symbols->count;
}

static struct search open_dso(struct resolver *resolver, const struct dso *dso)
{
	resolver->binary = resolver->listed = NULL;
	resolver->dso = dso;

	struct search search = select_binary(resolver, dso);
	elf_symbols symbols = { 0 };
	uint64_t shift = 0;

	search.embedded = read_embedded(resolver, &symbols, &shift);
	if (!search.embedded && dso->kind == DSO_ANONYMOUS && dso->pid > 0)
		search.perf_map = perf_map_load(resolver->finder.sysroot,
						resolver->finder.evidence.is_this_host, dso->pid,
						&symbols, &resolver->arena);
	if (symbols.count)
		resolver->listed = binary_create_listed(symbols, search.embedded ? shift : 0);
	return search;
}

struct search resolver_select(struct resolver *resolver, const struct dso *dso)
{
	if (resolver->kept.count)
		return resolver_select_and_keep(resolver, dso);
	close_binaries(resolver);
	return open_dso(resolver, dso);
}

struct search resolver_select_and_keep(struct resolver *resolver, const struct dso *dso)
{
	struct kept_dso *kept = map_get(&resolver->kept, (uintptr_t)dso);

	if (!kept) {
		if (!resolver->kept.count || resolver->kept.count == MAX_KEPT)
			close_binaries(resolver);
		kept = alloc_one(struct kept_dso);
		kept->search = open_dso(resolver, dso);
		kept->binary = resolver->binary;
		kept->listed = resolver->listed;
		map_set(&resolver->kept, (uintptr_t)dso, kept);
	}
	resolver->dso = dso;
	resolver->binary = kept->binary;
	resolver->listed = kept->listed;
	return kept->search;
}

/* Prefer the symbols saved in the recording, because the file at that path may have changed. */
static const struct binary *symbols_for(const struct resolver *resolver, uint64_t offset)
{
	return resolver->listed && binary_symbol(resolver->listed, offset) ? resolver->listed
									   : resolver->binary;
}

static const struct kernel_symbol *kernel_symbol_at(const struct resolver *resolver,
						    uint64_t offset)
{
	const struct kernel_symbol *symbol =
		kallsyms_symbol(&resolver->kallsyms, (struct dso_offset){ resolver->dso, offset });

	/*
	 * kallsyms has no sizes or times. If a KSYMBOL record gave them for this symbol, the
	 * address is outside it.
	 */
	if (symbol && resolver->dso->kind == DSO_UNKNOWN_KERNEL &&
	    history_locate_in_kernel(resolver->sideband, symbol->address, ALL_TIME).dso !=
		    resolver->dso)
		return NULL;
	return symbol;
}

static bool is_named_by_record(const struct dso *dso)
{
	return dso->kind == DSO_BPF || dso->kind == DSO_TRAMPOLINE;
}

static const char *mangled_symbol(const struct resolver *resolver, uint64_t offset)
{
	const struct dso *dso = resolver->dso;
	const struct binary *binary = symbols_for(resolver, offset);

	if (is_named_by_record(dso))
		return dso->name;
	if (binary)
		return binary_symbol(binary, offset);

	const struct kernel_symbol *symbol =
		dso_in_kernel(dso) ? kernel_symbol_at(resolver, offset) : NULL;

	return symbol ? symbol->name : NULL;
}

uint64_t resolver_symbol_offset(const struct resolver *resolver, uint64_t offset)
{
	const struct binary *binary = symbols_for(resolver, offset);

	if (is_named_by_record(resolver->dso))
		return map_get(&resolver->ksymbols, ksymbol_key(resolver->dso, offset)) ? 0
											: NO_OFFSET;
	if (binary)
		return binary_symbol_offset(binary, offset);

	const struct kernel_symbol *symbol =
		dso_in_kernel(resolver->dso) ? kernel_symbol_at(resolver, offset) : NULL;

	return symbol ? offset + resolver->kallsyms.shift - symbol->address : NO_OFFSET;
}

uint64_t resolver_rest_of_symbol(const struct resolver *resolver, uint64_t offset)
{
	return resolver->binary && !resolver->listed
		       ? binary_rest_of_symbol(resolver->binary, offset)
		       : 0;
}

void resolver_visit_functions(const struct resolver *resolver, function_visitor *visit,
			      void *context)
{
	if (is_named_by_record(resolver->dso)) {
		map_for_each(entry, &resolver->ksymbols) {
			const struct mapping *mapping = entry->value;

			if (mapping->segment->dso == resolver->dso)
				visit(context,
				      &(struct function_symbol){ resolver->dso->name,
								 .offset = mapping->start });
		}
	} else if (resolver->binary || resolver->listed) {
		binary_visit_functions(resolver->binary ?: resolver->listed, visit, context);
	} else if (dso_in_kernel(resolver->dso)) {
		vector_for_each(symbol, &resolver->kallsyms.symbols) {
			uint64_t address = symbol->address - resolver->kallsyms.shift;

			if (symbol->name && kernel_symbol_at(resolver, address))
				visit(context,
				      &(struct function_symbol){ symbol->name, .offset = address });
		}
	}
}

/* A full table spells out versions, as in memcpy@@GLIBC_2.14. In a JIT's names, @ is plain text. */
static const char *readable_name(struct resolver *resolver, const char *mangled)
{
	bool is_jit =
		resolver->dso->kind == DSO_ANONYMOUS || path_is_jit_image(resolver->dso->name);
	size_t length = is_jit ? strlen(mangled) : strcspn(mangled, "@");
	const char *bare = arena_intern(&resolver->arena, mangled, length);
	AUTO_FREE char *readable = demangle(bare);
	CLEANUP(text_deinit) struct text name = { 0 };

	text_format(&name, "%s%s", readable ?: bare,
		    string_ends_with(mangled + length, PLT_SUFFIX) ? PLT_SUFFIX : "");
	return arena_intern(&resolver->arena, text_string(&name), name.length);
}

const char *resolver_symbol(struct resolver *resolver, uint64_t offset)
{
	const char *mangled = mangled_symbol(resolver, offset);

	if (!mangled)
		return NULL;

	const char *name = map_get(&resolver->readable, (uintptr_t)mangled);

	if (!name) {
		name = readable_name(resolver, mangled);
		map_set(&resolver->readable, (uintptr_t)mangled, (void *)name);
	}
	return name;
}

static struct source_line bpf_line(const struct bpf_programs *programs, uint64_t address,
				   const char *symbol)
{
	const struct bpf_function *function =
		bpf_programs_function_named(programs, symbol, address);
	const struct bpf_line *line = function ? bpf_function_line_at(function, address) : NULL;

	return line ? (struct source_line){ line->file, line->number, NULL }
		    : (struct source_line){ 0 };
}

const char *resolver_line(struct resolver *resolver, uint64_t offset)
{
	struct source_line line = { 0 };
	CLEANUP(text_deinit) struct text text = { 0 };

	if (resolver->binary)
		line = binary_line(resolver->binary, offset);
	else if (resolver->dso->kind == DSO_BPF && resolver->bpf)
		line = bpf_line(resolver->bpf, offset, resolver->dso->name);
	if (!line.path)
		return NULL;
	text_format(&text, "%s:%u", line.path, line.number);
	return arena_intern(&resolver->arena, text.bytes, text.length);
}
