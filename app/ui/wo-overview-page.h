#pragma once

#include "ui/wo-document-page.h"

/* The analysis in words: why the job ran out, what leaks, and who holds the memory. */
GtkWidget *wo_overview_page_new(WoSession *session);
