/*
 * Private text inside a sentence of ours.
 *
 * Code that puts a path, a name or an address into a sentence also marks it as private. The marks
 * survive printf and concatenation, and private_render() takes them out again, with or without the
 * text.
 */
#pragma once

#include "reader/base/arena.h"

enum private_kind {
	PRIVATE_NAME,
	PRIVATE_PATH,
	PRIVATE_HOST,
	PRIVATE_ID,
	PRIVATE_ADDRESS,  /* "0x...": an address, or an offset that may be one */
	PRIVATE_POINTER,  /* certainly an address */
	PRIVATE_SENTENCE, /* from a saved report, which has no marks */
	PRIVATE_VERSION,  /* a kernel release, a CPU's model or a setting: its numbers are public */
	PRIVATE_TERMS,	  /* an event or a filter: mostly public words */

	/* These are for whole values (value.h), and never mark a span. */
	PRIVATE_COMMAND, /* a list of arguments */
	PRIVATE_ALL,	 /* it becomes null, since even its keys may be private */
	PRIVATE_NOT,
};

/*
 * Quoting is applied when the sentence is rendered, so that it also suits the text that redaction
 * substitutes.
 */
enum quoting {
	QUOTE_NEVER,
	QUOTE_IF_NEEDED, /* only if a shell needs it */
	QUOTE_ALWAYS,
};

const char *private_mark(struct arena *arena, enum private_kind kind, enum quoting quoting,
			 const char *text);

/* Each marked span becomes what `replace` returns for it. With no `replace`, it stays. */
const char *private_render(struct arena *arena, const char *sentence,
			   const char *(*replace)(void *context, enum private_kind kind,
						  const char *text),
			   void *context);
