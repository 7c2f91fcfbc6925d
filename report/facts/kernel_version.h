/*
 * The version in a kernel's release string, such as "6.1.0-31-amd64".
 */
#pragma once

#include "reader/base/compiler.h"

struct kernel_version {
	unsigned int major; /* 0 if the string holds no version */
	unsigned int minor;
	unsigned int patch;
	/* A distribution's "6.8.0-45" may be any 6.8.y, with fixes from later kernels. */
	bool hides_patch;
	bool is_rhel_8; /* it calls itself 4.18, but has many backports */
};

struct kernel_version kernel_version_parse(const char *release_or_null);

bool kernel_at_least(struct kernel_version version, unsigned int major, unsigned int minor,
		     unsigned int patch);
