#include "report/symbols/kernel_code.h"

#include "decoder/bpf/programs.h"
#include "reader/base/search.h"
#include "report/symbols/vmlinux.h"

struct bpf_copy {
	uint64_t address;
	uint32_t size;
	const char *symbol;
	const uint8_t *bytes;
	const struct bpf_copy *same_hash;
};

/* What a TEXT_POKE record says of one byte. */
struct poked_byte {
	uint64_t address;
	uint64_t time;
	uint32_t order;
	int16_t before; /* these two are -1 for no code, as before and after a trampoline */
	int16_t after;
};

struct kernel_code {
	struct elf_file *kcore; /* or NULL */
	struct vmlinux vmlinux;
	struct map bpf;			 /* by the hash of a symbol */
	VECTOR(struct poked_byte) pokes; /* by address, then time */
	struct arena arena;
};

static void copy_bpf(struct kernel_code *kernel, const struct bpf_programs *programs)
{
	vector_for_each(each, &programs->functions) {
		const struct bpf_function *function = *each;

		if (!function->symbol || !function->instructions)
			continue;

		struct bpf_copy *copy = arena_one(&kernel->arena, struct bpf_copy);

		*copy = (struct bpf_copy){
			.address = function->code.address,
			.size = function->code.size,
			.symbol = arena_string(&kernel->arena, function->symbol),
			.bytes = (const uint8_t *)arena_copy(&kernel->arena, function->instructions,
							     function->code.size),
			.same_hash = map_get(&kernel->bpf, hash_string(function->symbol)),
		};
		map_set(&kernel->bpf, hash_string(copy->symbol), copy);
	}
}

static int compare_poked_bytes(const void *left, const void *right)
{
	const struct poked_byte *a = left, *b = right;

	return compare_u64(a->address, b->address)
		       ?: compare_u64(a->time, b->time) ?: compare_u64(a->order, b->order);
}

static void index_pokes(struct kernel_code *kernel, const struct sideband *sideband)
{
	vector_for_each(poke, &sideband->text_pokes) {
		const struct text_poke_record *change = &poke->change;

		for (size_t i = 0; i < max_u64(change->old_size, change->new_size); i++)
			*vector_push(&kernel->pokes) = (struct poked_byte){
				.address = change->address + i,
				.time = poke->time,
				.order = (uint32_t)(poke - sideband->text_pokes.items),
				.before = (int16_t)(i < change->old_size ? change->old[i] : -1),
				.after = (int16_t)(i < change->new_size ? change->new[i] : -1),
			};
	}
	vector_sort(&kernel->pokes, compare_poked_bytes);
}

struct kernel_code *kernel_code_create(struct finder *finder, const struct sideband *sideband,
				       struct resolver_options options, struct error *error)
{
	struct kernel_code *kernel = alloc_one(struct kernel_code);
	struct error ignored;

	if (!vmlinux_open(&kernel->vmlinux, finder, sideband->anchor, options.vmlinux, error)) {
		free(kernel);
		return NULL;
	}
	if (options.directory)
		kernel->kcore = elf_file_open(
			arena_format(&kernel->arena, "%s/kcore_dir/kcore", options.directory),
			&ignored);
	if (options.bpf)
		copy_bpf(kernel, options.bpf);
	index_pokes(kernel, sideband);
	return kernel;
}

void kernel_code_destroy(struct kernel_code *kernel)
{
	if (!kernel)
		return;
	elf_file_close(kernel->kcore);
	elf_file_close(kernel->vmlinux.file);
	map_deinit(&kernel->bpf);
	vector_deinit(&kernel->pokes);
	arena_deinit(&kernel->arena);
	free(kernel);
}

static size_t read_bpf(const struct kernel_code *kernel, struct dso_offset location, uint8_t *bytes,
		       size_t size)
{
	const struct bpf_copy *copy = map_get(&kernel->bpf, hash_string(location.dso->name));

	for (; copy; copy = copy->same_hash) {
		struct span code = span_of(copy->bytes, copy->size, 0);

		if (location.offset - copy->address < copy->size &&
		    string_equals(copy->symbol, location.dso->name))
			return span_read(&code, location.offset - copy->address, bytes, size);
	}
	return 0;
}

/* In a kcore, the address of BPF code or of a trampoline may hold other code from another time. */
static size_t read_unpoked(const struct kernel_code *kernel, struct dso_offset location,
			   uint8_t *bytes, size_t size)
{
	enum dso_kind kind = location.dso->kind;
	size_t count = 0;

	if (kind == DSO_BPF)
		return read_bpf(kernel, location, bytes, size);
	if (kernel->kcore && kind != DSO_TRAMPOLINE)
		count = elf_file_read(kernel->kcore, location.offset, bytes, size);
	if (!count && kernel->vmlinux.file && kind == DSO_KERNEL)
		count = elf_file_read(kernel->vmlinux.file, location.offset + kernel->vmlinux.shift,
				      bytes, size);
	return count;
}

/* The byte at `time`, or -1 if no poke tells. Narrows `valid` to when that holds. */
static int poked_value(const struct kernel_code *kernel, uint64_t address, uint64_t time,
		       struct time_range *valid)
{
	size_t first = address ? vector_count_until(&kernel->pokes, address - 1) : 0;
	size_t end = vector_count_until(&kernel->pokes, address);

	if (first == end)
		return -1;

	const struct poked_byte *pokes = kernel->pokes.items + first;
	size_t past = count_until(&pokes->time, end - first, sizeof(*pokes), time);

	if (past)
		valid->from = max_u64(valid->from, pokes[past - 1].time);
	if (past < end - first)
		valid->to = min_u64(valid->to, pokes[past].time - 1);
	return past ? pokes[past - 1].after : pokes[0].before;
}

struct code_read kernel_code_read(const struct kernel_code *kernel, struct dso_offset location,
				  uint64_t time, uint8_t *bytes, size_t size)
{
	struct code_read read = { .size = read_unpoked(kernel, location, bytes, size),
				  .valid = ALL_TIME };
	bool generated = location.dso->kind == DSO_BPF || location.dso->kind == DSO_TRAMPOLINE;

	/* TEXT_POKE records alone can supply generated code, but not the kernel's text. */
	for (size_t i = 0; kernel->pokes.count && i < size && i < read.size + generated; i++) {
		int value = poked_value(kernel, location.offset + i, time, &read.valid);

		if (value >= 0) {
			bytes[i] = (uint8_t)value;
			read.size = max_u64(read.size, i + 1);
		}
	}
	if (!read.size)
		read.absence = generated ? CODE_GENERATED : CODE_NO_KERNEL;
	return read;
}
