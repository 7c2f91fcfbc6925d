/*
 * The images that another decoder needs to follow a stream: the files that its processes mapped.
 *
 * Such a decoder has one address space, and stops at a file that it cannot open. So a file that is
 * not on this machine is left out, and so is a mapping that overlaps a later one.
 */
#pragma once

#include "decoder/trace/tracer.h"
#include "report/facts/facts.h"
#include "report/symbols/finder.h"

#define MAX_IMAGES 512

typedef VECTOR(struct code_image) image_list;

/* Set the first two fields and init `finder`; leave the rest zero. */
struct image_search {
	const struct facts *facts;
	int32_t pid; /* the only process to look at, or NO_TASK */
	struct finder finder;

	/* Of the last process that was asked for. */
	bool done;
	int32_t done_pid;
	image_list found;
	image_list missing;
	bool incomplete; /* some overlapped, or they were too many */

	struct map paths; /* by DSO; "" if there is no file */
};

void image_search_run(struct image_search *search, const struct stream *stream);
void image_search_deinit(struct image_search *search);
