/* The Overview: renders the device's document as cards, with links into the plots. */
#pragma once

#include "ui/pages/wo-column-page.h"

/* The analysis in words: why the job ran out, what leaks, and who holds the memory. */
GtkWidget *wo_overview_page_new(WoSession *session);
