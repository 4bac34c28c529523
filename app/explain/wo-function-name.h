/* The names of C++ functions, short enough to read. */
#pragma once

#include <glib.h>

/* A demangled name without its arguments, template arguments and return type. Other names stay as
 * they are. Free with g_free(). */
char *wo_shorten_function_name(const char *name);
