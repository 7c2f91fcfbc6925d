/*
 * The Intel CPU that a recording names, and its errata.
 */
#pragma once

#include "reader/base/compiler.h"

struct pt_cpu_id {
	unsigned long family; /* 0 if the CPU is unknown or not Intel's */
	unsigned long model;
	unsigned long stepping;
};

struct pt_cpu_id pt_cpu_id_parse(const char *cpuid_or_null);

/* A direct jump out of a filter's range may give a TIP.PGD with no address. */
bool pt_cpu_has_skl014(struct pt_cpu_id cpu);
