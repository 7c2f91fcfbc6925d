#include "decoder/pt/cpu.h"

#include <stdlib.h>

#include "reader/base/text.h"

#define INTEL "GenuineIntel"

/* perf writes "GenuineIntel,6,158,13", or the same with dashes and the last two in hex. */
struct pt_cpu_id pt_cpu_id_parse(const char *cpuid)
{
	unsigned long numbers[3] = { 0 };
	size_t count = 0;

	if (!cpuid || !string_starts_with(cpuid, INTEL))
		return (struct pt_cpu_id){ 0 };
	for (char *rest = (char *)cpuid + strlen(INTEL);
	     count < ARRAY_SIZE(numbers) && (*rest == ',' || *rest == '-'); count++)
		numbers[count] = strtoul(rest + 1, &rest, *rest == '-' && count ? 16 : 10);
	return (struct pt_cpu_id){ count < 2 ? 0 : numbers[0], numbers[1], numbers[2] };
}

/*
 * These are the CPUs for which libipt's pt_cpu_errata() sets SKL014. We keep our own list, so that
 * builds without libipt know them too.
 */
bool pt_cpu_has_skl014(struct pt_cpu_id cpu)
{
	static const uint8_t family_6[] = {
		0x4e, 0x55, 0x5e, 0x66, 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0x8e,
		0x8f, 0x97, 0x9a, 0x9e, 0xa5, 0xa6, 0xa7, 0xa8, 0xaa, 0xac, 0xad,
		0xae, 0xb5, 0xb7, 0xba, 0xbd, 0xbf, 0xc5, 0xc6, 0xcc, 0xcf,
	};

	array_for_each(model, family_6)
		if (cpu.family == 6 && cpu.model == *model)
			return true;
	return cpu.family == 0x13 && cpu.model == 1;
}
