/* Lines of code as tables show them, and what must be said about the file that they are from. Free
 * the results with g_free(). They are printable, but not markup. */
#pragma once

#include "infer/wo-sites.h"
#include "read/code/wo-source-files.h"

/* The line's text without its indentation, after a warning if its file may have changed. NULL if
 * the text is not known, or the file has changed. */
char *wo_describe_code(WoSourceFiles *files, const char *path, gint64 line);
/* The same for the line that the site's label names first: the library's, if it has one. */
char *wo_describe_site_code(WoSourceFiles *files, const WoSite *site);

/* Why the file's text is missing, incomplete or in doubt; NULL if it is none of those. */
char *wo_describe_source_doubt(const WoSourceFile *file);
