/*
 * A flame graph: a tree of stacks that a browser draws, and in which the reader can zoom and
 * search. Text leaves it out.
 *
 * Every frame has two weights, and the reader chooses which of them gives the widths. They are
 * either the instructions and the time of one run, or the instructions of two runs.
 */
#pragma once

#include "report/view/page.h"

/* A graph of this many frames opens at once. Leave out the lightest ones of a larger tree. */
#define FLAME_GRAPH_FRAMES 50000

enum flame_kind {
	FLAME_UNTIMED,	/* instructions; the second weight is not used */
	FLAME_TIMED,	/* instructions, and nanoseconds */
	FLAME_COMPARED, /* instructions in A, and in B; colours show what changed */
};

struct flame_frame {
	const char *name;
	const char *dso;     /* or NULL */
	size_t depth;	     /* 0 for an outermost frame */
	uint64_t weights[2]; /* with those of its callees */
	uint64_t calls[2];   /* the second is B's */
};

struct flame_graph *page_flame_graph(struct page *page, enum flame_kind kind);

/* Add each frame after its caller, and before any frame that is not below that caller. */
void flame_graph_add(struct flame_graph *graph, struct flame_frame frame);

/* For page_html.c. It writes the graph with its own style sheet and script. */
void flame_graph_write(FILE *out, const struct flame_graph *graph);
