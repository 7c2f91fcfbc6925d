#include "report/analysis/thread_pairs.h"

/* Reused thread IDs can make a thread seem its own ancestor. */
#define MOST_GENERATIONS 1000

struct thread_node {
	const struct ordered_thread *thread;
	uint64_t created;
	struct thread_node *first_child; /* the oldest */
	struct thread_node *next_sibling;
	size_t child_count;
};

struct family_tree {
	struct thread_node root; /* not a thread, but the parent of threads that have none */
	VECTOR(struct thread_node) nodes;
	struct map forks; /* struct task_event, by the tid of the child */
	struct map by_tid;
};

static void family_tree_deinit(struct family_tree *tree)
{
	vector_deinit(&tree->nodes);
	map_deinit(&tree->forks);
	map_deinit(&tree->by_tid);
}

static bool has_own_code(const struct flow_event *event, const struct own_code *own)
{
	for (size_t i = 0; event->kind == FLOW_PATHS && i < event->path_count; i++)
		if (own_code_file(own, event->paths[i]->start->dso))
			return true;
	return false;
}

static bool runs_own_code(struct ordered_stream *stream, const struct ordered_thread *thread,
			  const struct own_code *own)
{
	struct ordered_cursor *cursor = ordered_open(stream, thread);
	const struct flow_event *event = ordered_next(cursor);

	while (event && !has_own_code(event, own))
		event = ordered_next(cursor);
	ordered_close(cursor);
	return event != NULL;
}

static int youngest_first(const void *left, const void *right)
{
	const struct thread_node *a = left, *b = right;

	return compare_u64(b->created, a->created)
		       ?: compare_u64((uint32_t)b->thread->tid, (uint32_t)a->thread->tid);
}

/* Its nearest ancestor that is in the tree. */
static struct thread_node *parent_of(struct family_tree *tree, const struct thread_node *node)
{
	const struct task_event *fork = map_get(&tree->forks, (uint32_t)node->thread->tid);

	for (size_t i = 0; fork && i < MOST_GENERATIONS; i++) {
		struct thread_node *parent = map_get(&tree->by_tid, (uint32_t)fork->parent.tid);

		if (parent && youngest_first(node, parent) < 0)
			return parent;
		fork = map_get(&tree->forks, (uint32_t)fork->parent.tid);
	}
	return &tree->root;
}

static void family_tree_fill(struct family_tree *tree, const struct ordered_run *run,
			     const struct own_code *own)
{
	struct ordered_stream *stream = run->stacks->stream;

	vector_for_each(event, &run->facts->sideband.task_events)
		if (event->type == RECORD_FORK && !event->exec)
			map_set(&tree->forks, (uint32_t)event->task.tid, event);
	for (size_t i = 0; i < ordered_thread_count(stream); i++) {
		const struct ordered_thread *thread = ordered_thread(stream, i);
		const struct task_event *fork = map_get(&tree->forks, (uint32_t)thread->tid);

		if (runs_own_code(stream, thread, own))
			*vector_push(&tree->nodes) =
				(struct thread_node){ thread, .created = fork ? fork->time : 0 };
	}
	vector_sort(&tree->nodes, youngest_first);
	vector_for_each(node, &tree->nodes)
		map_set(&tree->by_tid, (uint32_t)node->thread->tid, node);
	vector_for_each(node, &tree->nodes) {
		struct thread_node *parent = parent_of(tree, node);

		if (node->thread->tid == NO_TASK && tree->nodes.count > 1)
			continue;
		node->next_sibling = parent->first_child;
		parent->first_child = node;
		parent->child_count++;
	}
}

void thread_pairs_find(struct thread_pairs *pairs, const struct ordered_run runs[2],
		       const struct own_code *own)
{
	struct family_tree trees[2] = { 0 };
	struct parents {
		const struct thread_node *a, *b;
		bool is_ambiguous;
	};
	VECTOR(struct parents) queue = { 0 };

	for (size_t side = 0; side < 2; side++) {
		family_tree_fill(&trees[side], &runs[side], own);
		pairs->counts[side] = trees[side].nodes.count;
		pairs->has_unknown_threads[side] =
			pairs->counts[side] > 1 && map_get(&trees[side].by_tid, (uint32_t)NO_TASK);
	}
	*vector_push(&queue) = (struct parents){ &trees[0].root, &trees[1].root, false };
	for (size_t i = 0; i < queue.count; i++) {
		struct parents parents = queue.items[i];
		bool is_ambiguous =
			parents.is_ambiguous || parents.a->child_count != parents.b->child_count;

		for (const struct thread_node *a = parents.a->first_child,
					      *b = parents.b->first_child;
		     a && b; a = a->next_sibling, b = b->next_sibling) {
			*vector_push(&pairs->list) =
				(struct thread_pair){ { a->thread, b->thread }, is_ambiguous };
			*vector_push(&queue) = (struct parents){ a, b, is_ambiguous };
		}
	}
	vector_deinit(&queue);
	array_for_each(tree, trees)
		family_tree_deinit(tree);
}
