/*
 * The flow engine follows a trace through the code that wrote it. This header shows how its parts
 * fit; each of them has a header of its own.
 *
 *     packets -> a protocol's walker -> graph -> counts --------> the sink
 *                                         |  \-> log -> ordered stream -> readers
 *                                       code <------------------- the sink
 *
 * A trace says only what the code cannot: a bit for a branch that may or may not be taken, and an
 * address for one whose target is in a register. Programs repeat themselves, so the engine decodes
 * each piece of code once, and then takes a bit or an address with a few loads.
 *
 * sink.h          The caller's side. It says which task ran and what code that had, and it takes
 *                 the counts and the decode errors.
 * worker.h        What one thread needs to follow trace: the current task and time, and the code
 *                 that it has decoded. A walker borrows a worker, and reports to it.
 * instruction.h   An instruction's size and kind of branch. Each instruction set has a classifier.
 * block_cache.h   Blocks: instructions in a row, up to a branch.
 * address_space.h Which block cache has the code at each address of a process. A file's blocks are
 *                 kept by their offset, so all processes that map the file share them.
 * nodes.h         Nodes: blocks joined across the branches that need no trace. Which ones those are
 *                 is a property of the protocol.
 * tnt_cache.h     Remembers where up to six bits lead from a node, and counts that as one step.
 * return_stack.h  The hardware's stack of return addresses, for compressed returns.
 * graph.h         Takes bits, addresses and interrupts through the nodes. Walkers call this.
 * thread_counts.h How much of the shared code each thread ran, where the sink wants to know.
 * steps.h         Numbers for the steps: a node, and the bits that were taken from there.
 * log.h           The steps that a worker took, in order.
 * open_edges.h    Counts the edges of returns and indirect branches from the log.
 * abridge.h       Shortens the log where only the ends of threads are wanted. step_effect.h says
 *                 what each step does to a stack, and block_functions.h which function it is in.
 * ordered.h       The ordered stream: what each thread did, in time order. ordered_store.h keeps
 *                 and sorts the log for it, and ordered_paths.h makes the objects that readers see.
 *
 * Counting needs no order. Every step only increments a node or an entry of the TNT cache, and the
 * counts of instructions and edges are worked out from those at the end. So a trace can be cut at
 * its sync points, and the parts can be followed on any thread.
 *
 * Order is a log beside that fast path. If the sink asks for it, each step also appends one word,
 * with marks in between for times, interrupts and gaps. When the trace has been read, the pieces of
 * the log are sorted by thread and time, and readers go through them with a cursor.
 */
#pragma once

#include "decoder/flow/ordered.h"
#include "decoder/flow/sink.h"
