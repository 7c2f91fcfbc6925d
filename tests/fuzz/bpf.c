/*
 * Any recording's BPF records and sections, down to the C that libbpf writes from its BTF.
 * The input is also tried as bare BTF, which mutations then reach far more often.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decoder/bpf/programs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void check_program(const struct bpf_programs *programs, const struct bpf_program *program)
{
	vector_for_each(each, &program->functions) {
		const struct bpf_code *code = &(*each)->code;
		const struct bpf_function *found =
			bpf_programs_function_at(programs, code->address, code->from);
		const struct bpf_line *line = bpf_function_line_at(*each, code->address);

		require((*each)->program == program);
		require(!found || code->address - found->code.address < found->code.size);
		require(!line || line->address == code->address);
	}
}

static void try_as_btf(const uint8_t *data, size_t size)
{
	struct error error;
	struct type_table *table = type_table_create(data, (uint32_t)size, &error);
	CLEANUP(text_deinit) struct text c = { 0 };

	if (table && type_table_write_c(table, &c, &error))
		for (uint32_t id = 0; id <= type_table_count(table) + 1; id++)
			require(!type_table_prototype(table, id) ||
				type_table_function_name(table, id));
	type_table_destroy(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("recording", 0);
	char path[32];
	struct error error;
	struct record record;

	try_as_btf(data, size);
	require(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	CLEANUP(recording_close_indirect)
	struct recording *recording = recording_open(path, (struct recording_options){ 0 }, &error);

	close(fd);
	if (!recording)
		return 0;

	struct bpf_programs *programs = bpf_programs_create();
	struct text c = { 0 };

	while (recording_next(recording, &record))
		bpf_programs_add_record(programs, &record);
	bpf_programs_finish(programs, recording);
	vector_for_each(program, &programs->all)
		check_program(programs, *program);
	vector_for_each(btf, &programs->btf)
		if (!(*btf)->problem)
			type_table_write_c((*btf)->types, &c, &error);
	text_deinit(&c);
	bpf_programs_destroy(programs);
	return 0;
}
