/*
 * Whether the recorded work ran in a container, and the evidence for that.
 */
#pragma once

#include "reader/base/vector.h"
#include "reader/cursor.h"

struct facts;

/* The 64 hex digits in a cgroup path of Docker, containerd, CRI-O, Podman or Kubernetes. */
struct slice container_id_in_cgroup(const char *path);

#define CONTAINER_ID_LENGTH 64
#define SHORT_ID_LENGTH 12 /* of a container's ID, as Docker prints it */

enum container_likelihood {
	CONTAINER_NO_SIGN,
	CONTAINER_POSSIBLE, /* one weak hint */
	CONTAINER_LIKELY,
	CONTAINER_PROVEN,
};

struct container_sign {
	const char *text;
	uint64_t offset;
};

struct container {
	enum container_likelihood likelihood;
	VECTOR(struct container_sign) signs;
};

void container_init(struct container *container, struct facts *facts);
void container_deinit(struct container *container);
