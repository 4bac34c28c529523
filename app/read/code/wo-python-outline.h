/* Which function each line of a Python file belongs to, so that a frame can be checked against it.
 */
#pragma once

#include <glib.h>

typedef struct WoPythonOutline WoPythonOutline;

/* Takes any text, as a NULL-terminated list of lines. */
WoPythonOutline *wo_python_outline_new(const char *const *lines);
void wo_python_outline_free(WoPythonOutline *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WoPythonOutline, wo_python_outline_free)

/* Whether a frame with this name can be at the line, which counts from 1 and must exist. */
gboolean wo_python_outline_allows(const WoPythonOutline *self, guint32 line, const char *function);
