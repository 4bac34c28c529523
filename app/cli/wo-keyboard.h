/* Single keys from the terminal on standard input, for a command that runs until it is told to
 * quit. A signal that ends or suspends the program first gives the terminal its settings back. */
#pragma once

#include <glib.h>

/* Whether there is such a terminal. */
gboolean wo_keyboard_is_present(void);
/* Waits for a key, which is not echoed, and returns 0 if none came. It may return early. In the
 * background it only waits. */
char wo_keyboard_wait(gint64 microseconds);
/* Gives the terminal its settings back. */
void wo_keyboard_release(void);
