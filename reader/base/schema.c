#include "reader/base/schema.h"

#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define SHAPE(name, ...) const struct schema_field name##_shape[] = { __VA_ARGS__ { 0 } };
#define SCHEMA_ROW(name, ...) { .key = #name, __VA_ARGS__ },
#define OTHER_FIELDS(kind) { .privacy = (kind) },
#define BARE_KEY(key)
/* clang-format on */
#include "reader/base/schema_table.h"

typedef void field_visitor(struct value *value, const struct schema_field *field);

/* Yields the row that ends the shape if it has no such key. */
static const struct schema_field *find_field(const struct schema_field *field, const char *key)
{
	while (field->key && strcmp(field->key, key) != 0)
		field++;
	return field;
}

static void visit_object(struct value *object, const struct schema_field *shape,
			 field_visitor *visit);

static void visit_value(struct value *value, const struct schema_field *field, field_visitor *visit)
{
	visit(value, field);
	if (field->shape)
		visit_object(value, field->shape, visit);
}

/* A saved report may have any form, so what does not have the table's is not looked into. */
static void visit_object(struct value *object, const struct schema_field *shape,
			 field_visitor *visit)
{
	value_for_each(member, object->type == VALUE_OBJECT ? object : NULL) {
		const struct schema_field *field = find_field(shape, member->key);

		if (field->container == VALUE_NULL || member->type != field->container) {
			visit_value(member, field, visit);
			continue;
		}
		visit(member, field);
		value_for_each(item, member)
			visit_value(item, field, visit);
	}
}

static void classify(struct value *value, const struct schema_field *field)
{
	bool covers_containers = field->privacy == PRIVATE_ALL || field->privacy == PRIVATE_COMMAND;

	if (value->privacy == PRIVATE_NAME && (value->type < VALUE_LIST || covers_containers))
		value->privacy = field->privacy;
}

void schema_classify(struct value *object, const struct schema_field *shape)
{
	visit_object(object, shape, classify);
}

static void restore_number(struct value *value, const struct schema_field *field)
{
	if (value->type == VALUE_COUNT &&
	    (field->type == VALUE_BYTES || field->type == VALUE_INTEGER))
		value->type = field->type;
	if (value->type == VALUE_TEXT && field->type == VALUE_TIME && *value->text &&
	    !value->text[strspn(value->text, "0123456789")]) {
		value->number = strtoull(value->text, NULL, 10);
		value->type = VALUE_TIME;
	}
}

void schema_restore_numbers(struct value *object, const struct schema_field *shape)
{
	visit_object(object, shape, restore_number);
}
