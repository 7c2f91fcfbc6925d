/*
 * Abridges the log, for a reader that wants only how each thread ended.
 *
 * Most of a log is ordinary code: each call goes to the start of a function, each jump stays in its
 * function or goes to the start of another, and each return goes to where the last call was made.
 * All that a stretch of such code leaves on a stack is the calls that have not returned. So the
 * stretch is replaced with a LOG_ELIDED mark, and a LOG_OPEN_CALL mark for each of those calls.
 * Everything else stays as it is, for the reader's own rules.
 *
 * A worker does this to each slice before it is stored, while the words are in the CPU's cache. It
 * cannot know which slice will be a thread's last, so every slice keeps its own last calls and its
 * last instructions.
 */
#pragma once

#include "decoder/flow/nodes.h"

struct abridger;

/* For one set of nodes. The sink's `abridgement` says what to keep. */
struct abridger *abridger_create(struct flow_sink *sink, const struct nodes *nodes);
void abridger_destroy(struct abridger *abridger);

/* The result is valid until the next call. This takes the sink's lock when it meets new code. */
const struct flow_log *abridge(struct abridger *abridger, const struct flow_log *log);
