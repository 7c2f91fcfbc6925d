#include "report/symbols/demangle.h"

#include "reader/base/compiler.h"

char *demangle(const char *symbol UNUSED)
{
	return NULL;
}

char *demangle_name_only(const char *symbol UNUSED)
{
	return NULL;
}
