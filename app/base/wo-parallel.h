/* Uses a second core for work that takes long enough to pay for a thread. */
#pragma once

#include <glib.h>

typedef void (*WoWorkFunc)(gpointer data);

/* Runs both and waits for them. `n_items` is the length of the trace that they walk. */
void wo_run_both(gsize n_items, WoWorkFunc first, gpointer first_data, WoWorkFunc second,
                 gpointer second_data);
