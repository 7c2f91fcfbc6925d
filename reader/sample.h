/*
 * Samples, and the sample_id (task, time, CPU) at the end of the kernel's other records.
 *
 * Fields of varying size stay in the record, behind cursors that span exactly their items.
 */
#pragma once

#include "reader/events.h"

#define NO_CPU (-1)
#define NO_TASK (-1)

struct sample_id {
	struct event *event; /* NULL for perf's own records, and before any attr */
	uint64_t id;
	uint64_t stream_id;
	uint64_t time; /* 0 if not given */
	int32_t pid;   /* NO_TASK if not given, or if the task has exited */
	int32_t tid;
	int32_t cpu; /* or NO_CPU */
};

#define NO_SAMPLE_ID ((struct sample_id){ .pid = NO_TASK, .tid = NO_TASK, .cpu = NO_CPU })

struct sample_regs {
	uint64_t abi; /* 0 if there are none */
	struct cursor values;
};

#define BRANCH_ENTRY_SIZE 24

/* Only the fields in the event's sample_type are set. */
struct sample {
	uint64_t ip;
	uint64_t addr;
	uint64_t period;
	struct cursor read; /* laid out by read_format */
	struct cursor callchain;
	struct cursor raw;
	uint64_t branch_hw_index;
	struct cursor branches;
	struct cursor branch_counters;
	struct sample_regs user_regs;
	struct cursor user_stack;
	uint64_t user_stack_used;
	uint64_t weight;
	uint64_t data_src;
	uint64_t transaction;
	struct sample_regs intr_regs;
	uint64_t phys_addr;
	uint64_t cgroup;
	uint64_t data_page_size;
	uint64_t code_page_size;
	struct cursor aux;
};

/* The event that a SAMPLE record belongs to. NULL if its ID, left in `id`, is in no attr. */
struct event *sample_find_event(const struct events *events, struct cursor body, uint64_t *id);

/* Needs `id->event`. Overruns the cursor if the record is too short for its sample_type. */
void sample_parse(struct sample *sample, struct sample_id *id, struct cursor *body);

struct counter_value {
	uint64_t value;
	uint64_t id;
};

/* One of the counters that a sample has read. False past the last, or if they have no IDs. */
bool sample_counter_value(const struct sample *sample, uint64_t read_format, size_t index,
			  struct counter_value *counter);

/*
 * Parses the sample_id at the end of any other kernel record. Fields that the record lacks are left
 * unchanged in `id`.
 */
void sample_id_parse(struct sample_id *id, const struct events *events, struct cursor body);
