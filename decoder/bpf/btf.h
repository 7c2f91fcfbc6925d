/*
 * One object of BTF, the BPF Type Format: a table of C types and the strings that go with it.
 *
 * It may have either byte order. Any lookup is safe on any table, but C is written only from one
 * that has passed type_table_check(). Strings live as long as the table, and are not trusted.
 */
#pragma once

#include "reader/base/text.h"
#include "reader/error.h"

struct type_table;

/* Copies the bytes. NULL if they are not BTF as far as libbpf knows. */
struct type_table *type_table_create(const uint8_t *bytes, uint32_t size, struct error *error);
void type_table_destroy(struct type_table *table);

/* Whether all references lead somewhere, none in a circle, and the C is of a sensible size. */
bool type_table_check(struct type_table *table, struct error *error);

/* Not counting void. */
uint32_t type_table_count(const struct type_table *table);

/* These yield NULL for an offset or an id that leads to no such thing. */
const char *type_table_string(const struct type_table *table, uint32_t offset);
const char *type_table_function_name(const struct type_table *table, uint32_t id);
const char *type_table_prototype(struct type_table *table, uint32_t id);

/* Appends the types, then the variables and functions. Once only: no type is written twice. */
bool type_table_write_c(struct type_table *table, struct text *text, struct error *error);
