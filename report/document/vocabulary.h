/*
 * The words that reveal nothing private: those of perf, of kernel releases and of processors'
 * names.
 */
#pragma once

#include "reader/base/compiler.h"

/* Whatever the letter case. A word is a run of letters. */
bool vocabulary_has(const char *word, size_t length);

/* A whole name of a directory, a program, a task or a mapping. */
bool vocabulary_has_name(const char *name, size_t length);

/* The length of what begins or ends a name and tells only its kind: "memfd:", ".so". Or 0. */
size_t vocabulary_prefix(const char *name, size_t length);
size_t vocabulary_suffix(const char *name, size_t length);
