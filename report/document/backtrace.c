#include "report/document/backtrace.h"

#include "reader/base/schema.h"

void function_name_describe(const struct function *function, const char *key, struct value *object)
{
	struct value *name = value_add_text(object, key, function ? function->name : NULL);

	if (function && function->kind == FUNCTION_MARK)
		name->privacy = PRIVATE_NOT;
}

void place_describe(const struct named_place *place, struct value *object)
{
	const struct function *function = place->function;

	function_name_describe(function, KEY(function), object);
	value_add_text(object, KEY(symbol),
		       function && function->has_symbol ? function->name : NULL);
	value_add_text(object, KEY(dso), function && function->dso ? function->dso->name : NULL);
	value_add_if(place->has_address, object, KEY(address), VALUE_HEX, place->address);
	value_add_text(object, KEY(line), place->line);
}

const char *frame_link_name(enum frame_link link)
{
	static const char *const names[] = {
		[LINK_CALL] = "call",	    [LINK_INTERRUPT] = "interrupt",
		[LINK_SIGNAL] = "signal",   [LINK_OUTSIDE] = "outside",
		[LINK_UNKNOWN] = "unknown",
	};

	return names[link];
}

void backtrace_describe(const backtrace *trace, struct value *object)
{
	struct value *list = value_add_list(object, KEY(stack));

	vector_for_each(frame, trace) {
		struct value *item = value_add_object(list, NULL);

		place_describe(&frame->at, item);
		value_add_marked(item, KEY(entered_by), frame_link_name(frame->link));
	}
}
