/*
 * The page holds the frames as numbers and their names as escaped text. flame_graph.js draws them,
 * and no text from a recording ever becomes part of that script.
 */
#include "report/view/flame_graph.h"

#include <inttypes.h>

#include "reader/base/vector.h"
#include "report/view/block.h"
#include "report/view/escape.h"

/* The symbol is global, because link-time optimization may put its user in another object. */
#define EMBED_TEXT(name, path) \
	__asm__(".pushsection .rodata\n.globl " #name "\n" #name ": .incbin \"" path \
		"\"\n.byte 0\n.popsection"); \
	extern const char(name)[] __attribute__((visibility("hidden")))

EMBED_TEXT(flame_graph_script, "report/view/flame_graph.js");
EMBED_TEXT(flame_graph_style, "report/view/flame_graph.css");

struct listed_frame {
	struct flame_frame frame;
	struct listed_frame *next;
};

struct flame_graph {
	struct arena *arena;
	enum flame_kind kind;
	struct listed_frame *first;
	struct listed_frame *last;
	uint64_t totals[2];
};

struct flame_graph *page_flame_graph(struct page *page, enum flame_kind kind)
{
	struct flame_graph *graph = arena_one(page->arena, struct flame_graph);

	*graph = (struct flame_graph){ .arena = page->arena, .kind = kind };
	page_add_block(page, BLOCK_FLAME_GRAPH, TONE_PLAIN)->graph = graph;
	return graph;
}

void flame_graph_add(struct flame_graph *graph, struct flame_frame frame)
{
	struct listed_frame *listed = arena_one(graph->arena, struct listed_frame);

	listed->frame = frame;
	*(graph->last ? &graph->last->next : &graph->first) = listed;
	graph->last = listed;
	for (size_t i = 0; i < 2 && !frame.depth; i++)
		graph->totals[i] += frame.weights[i];
}

/* Each distinct name is written once, and frames refer to it by its index. */
struct names {
	struct map indexes; /* by the address of the interned name */
	VECTOR(const char *) list;
};

static size_t index_of_name(struct names *names, struct arena *arena, const char *name)
{
	const char *interned = arena_intern(arena, name, strlen(name));
	size_t *index = map_get(&names->indexes, (uintptr_t)interned);

	if (!index) {
		index = arena_one(arena, size_t);
		*index = names->list.count;
		*vector_push(&names->list) = interned;
		map_set(&names->indexes, (uintptr_t)interned, index);
	}
	return *index;
}

/* A line for each frame, in the order that flame_graph.js reads. */
static void write_frames(FILE *out, const struct flame_graph *graph, struct names *names)
{
	fputs("<pre hidden class=\"frames\">", out);
	for (const struct listed_frame *each = graph->first; each; each = each->next) {
		const struct flame_frame *frame = &each->frame;
		size_t name = index_of_name(names, graph->arena, frame->name);
		size_t dso = index_of_name(names, graph->arena, frame->dso ?: "");

		fprintf(out, "%zu %zu %zu %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
			frame->depth, name, dso, frame->weights[0], frame->weights[1],
			frame->calls[0], frame->calls[1]);
	}
	fputs("</pre>\n", out);
}

static void write_names(FILE *out, const struct names *names)
{
	fputs("<pre hidden class=\"names\">\n", out);
	vector_for_each(name, &names->list) {
		escape_write_markup(out, *name);
		putc('\n', out);
	}
	fputs("</pre>\n", out);
}

void flame_graph_write(FILE *out, const struct flame_graph *graph)
{
	static const char *const kinds[] = {
		[FLAME_UNTIMED] = "untimed",
		[FLAME_TIMED] = "timed",
		[FLAME_COMPARED] = "compared",
	};
	struct names names = { 0 };

	if (!graph->first)
		return;
	fprintf(out,
		"<style>\n%s</style>\n<div class=\"flame\" data-kind=\"%s\" data-totals=\"%" PRIu64
		" %" PRIu64 "\">\n<p>The flame graph needs JavaScript, which is off here.</p>\n",
		flame_graph_style, kinds[graph->kind], graph->totals[0], graph->totals[1]);
	write_frames(out, graph, &names);
	write_names(out, &names);
	fprintf(out, "<script>\n%s</script>\n</div>", flame_graph_script);
	map_deinit(&names.indexes);
	vector_deinit(&names.list);
}
