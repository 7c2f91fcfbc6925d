/*
 * Nodes: the code from one address up to the next branch that needs the trace. A node is made when
 * its address is first named, and built when it first runs.
 *
 * A node of a shared region serves every process that maps that code, so it can lead only to other
 * nodes of the region. One that would leave the region is marked, and each process that comes to it
 * goes on with a node of its own region instead.
 *
 * What each branch of a trace touches is kept apart from the rest, to fit the processor's caches.
 */
#pragma once

#include "decoder/flow/address_space.h"
#include "decoder/flow/log.h"
#include "decoder/flow/return_stack.h"
#include "decoder/flow/thread_counts.h"

/* Which branches a protocol gives a bit for, besides the conditional ones. */
struct flow_protocol {
	/* Direct jumps and calls have a taken bit, and so each of them ends a node. */
	bool jumps_take_bit;
	/* Every return pops the return stack, and one that goes there may be just a taken bit. */
	bool returns_take_bit;
};

/* What a node can take by its `effect` alone. The first two are indexed by the bit. */
enum {
	TAKES_ZERO = 1 << 0,
	TAKES_ONE = 1 << 1,
	TAKES_TARGET = 1 << 2, /* that of a near branch */
	TAKES_ANY = 1 << 3,    /* whatever its last branch needs */
};

struct node {
	uint32_t runs[2];	    /* by whether its last branch was taken */
	node_id next[2];	    /* likewise; 0 for the address that it pops */
	struct stack_effect effect; /* with its last branch */
	uint8_t branch;		    /* the last one's kind; BRANCH_NONE until it is built */
	uint8_t takes;
};

_Static_assert(HAS_ROOM_FOR_EFFECT(struct node), "see return_stack.h");

/* Its addresses are those of its region. */
struct node_code {
	uint64_t address;
	struct code_region *region;
	struct block **blocks;
	uint16_t length;
	uint16_t cycle; /* the first of the blocks that repeat for ever; `length` if none do */
	bool leaves_region;
	uint64_t exit; /* an address that it is known to reach only by its last branch, or 0 */
};

#define NODE_UNIT_SIZE 64
#define PAGE_TABLE_SIZE 1024

/* The nodes of one page of a region, with an array for each unit that is indexed by the address. */
struct node_page {
	node_id *units[FLOW_PAGE_SIZE / NODE_UNIT_SIZE];
	struct code_region *region;
};

struct page_entry {
	uint64_t number;
	const struct address_space *space;
	const struct node_page *page;
};

#define RECENT_TARGETS 2048

struct target_entry {
	uint64_t address;
	uint32_t space; /* its id; 0 in a free entry */
	node_id node;
};

struct nodes {
	VECTOR(struct node) list;
	VECTOR(struct node_code) code;
	struct address_spaces *spaces;
	const struct address_space *space; /* the current one */
	uint32_t space_id;
	struct flow_protocol protocol;
	uint64_t followed; /* the runs that have been added to blocks */

	/* Each step is also recorded in these two, unless they are NULL. */
	struct flow_log *log;
	struct thread_counts *thread_counts;
	struct steps steps;		    /* for `log` */
	VECTOR(struct step_weight) weights; /* by node, for `thread_counts` */

	struct page_entry *recent_pages;     /* PAGE_TABLE_SIZE of them, as in a CPU's TLB */
	struct target_entry *recent_targets; /* RECENT_TARGETS of them, in front of those */
};

/* Set `spaces`, `protocol`, `log` and `thread_counts` first, and leave the rest zero. */
void nodes_init(struct nodes *nodes);
void nodes_deinit(struct nodes *nodes);

/* In bytes. */
size_t nodes_size(const struct nodes *nodes);

/* These three may move the nodes. The first two take an address of the current space. */
node_id nodes_find(struct nodes *nodes, uint64_t address);
node_id nodes_find_unshared(struct nodes *nodes, uint64_t address);
struct node *nodes_build(struct nodes *nodes, node_id id);

/* In the current space. */
static inline uint64_t nodes_address(const struct nodes *nodes, node_id id)
{
	const struct node_code *code = &nodes->code.items[id];

	return code->address + (code->region ? code->region->bias : 0);
}

/* The node at `address` if that is quickly found, or 0. */
static inline node_id nodes_recall(const struct nodes *nodes, uint64_t address)
{
	struct target_entry *target =
		&nodes->recent_targets[(address ^ address >> 4) % RECENT_TARGETS];

	if (likely(target->address == address && target->space == nodes->space_id))
		return target->node;

	uint64_t number = address / FLOW_PAGE_SIZE;
	const struct page_entry *entry = &nodes->recent_pages[number % PAGE_TABLE_SIZE];

	if (unlikely(entry->number != number || entry->space != nodes->space))
		return 0;

	node_id node = entry->page->units[address % FLOW_PAGE_SIZE / NODE_UNIT_SIZE]
					 [address % NODE_UNIT_SIZE];

	if (node)
		*target = (struct target_entry){ address, nodes->space_id, node };
	return node;
}

/* ---- Counting */

/* Adds runs of a built node straight to its blocks. */
void nodes_add_runs(struct nodes *nodes, node_id id, bool taken, uint64_t runs);

/* Moves the counts of all nodes to their blocks. */
void nodes_flush_counts(struct nodes *nodes);

/* Where steps are recorded. A fast loop has a copy for each usual value, in which it is constant.
 */
enum step_records {
	RECORDS_NOTHING = 0,
	RECORDS_LOG = 1 << 0,
	RECORDS_THREAD_COUNTS = 1 << 1,
};

/* What changes with every branch. A fast loop keeps a copy of it in registers. */
struct graph_cursor {
	node_id at; /* the node that runs next; 0 while that is not known */
	enum step_records records;
	struct return_stack stack;
};

/*
 * Counts one run of the cursor's node, which `takes` something. `bits` is NO_BITS for a branch to
 * an address.
 */
static ALWAYS_INLINE void nodes_count(struct nodes *nodes, const struct graph_cursor *cursor,
				      bool taken, unsigned int bits)
{
	node_id id = cursor->at;

	if (unlikely(!++nodes->list.items[id].runs[taken]))
		nodes_add_runs(nodes, id, taken, BIT(32));
	if (cursor->records & RECORDS_THREAD_COUNTS)
		thread_counts_add(nodes->thread_counts, nodes->weights.items[id]);
	if (cursor->records & RECORDS_LOG)
		log_step(nodes->log, steps_find(&nodes->steps, id, bits));
}

/* ---- What a step of the log did */

struct node_run {
	node_id id;
	bool taken;
	node_id next; /* 0 if only the trace can say */
};

static inline struct step nodes_step(const struct nodes *nodes, step_id id)
{
	return nodes->steps.list.items[id];
}

static inline struct block *nodes_first_block(const struct nodes *nodes, node_id id)
{
	return nodes->code.items[id].blocks[0];
}

/* Lists the nodes that ran in a step, and returns their number. */
size_t nodes_replay(const struct nodes *nodes, struct step step, struct node_run runs[STEP_BITS]);

/* Where the code of a log's item began, or where a mark says that execution was. */
struct code_address nodes_item_start(const struct nodes *nodes, const struct log_item *item);
