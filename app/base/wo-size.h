#pragma once

#include <glib.h>

/* Reads "1500000", "512MiB", "1.5 GB" or "40G". A lone K, M, G or T counts in 1024s. */
gboolean wo_size_parse(const char *text, gint64 *bytes);
