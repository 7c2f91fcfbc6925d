#include "report/document/function_names.h"

#include "report/document/json.h"

void function_names_deinit(struct function_names *names)
{
	vector_deinit(&names->by_number);
}

const char *function_names_show(struct function_names *names, const char *name)
{
	return name && names->stand_ins ? stand_in_for(names->stand_ins, PRIVATE_NAME, name) : name;
}

static const char *show_function(struct function_names *names, const struct function *function)
{
	/* A function with no DSO is one of our own marks. */
	if (!names->stand_ins || !function->dso)
		return function->name;
	/* A stand-in keeps the digits at the end of a name, which here are those of an offset. */
	return function_names_show(
		names, function->has_symbol ? function->name
					    : arena_format(names->arena, "%s_", function->name));
}

struct function_name function_name(struct function_names *names, const struct function *function)
{
	while (names->by_number.count <= function->number)
		vector_push(&names->by_number)->text = NULL;

	struct function_name *name = &names->by_number.items[function->number];

	if (!name->text) {
		name->text = show_function(names, function);
		name->dso = function->dso ? function_names_show(names, function->dso->name) : NULL;
		name->json = json_quote(names->arena, name->text);
		name->json_dso = json_quote(names->arena, name->dso);
	}
	return *name;
}
