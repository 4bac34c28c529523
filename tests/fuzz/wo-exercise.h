/* Takes any bytes as far as a user could: through reading, analysis, drawing and export. It aborts
 * where the model breaks an invariant, or where text for a terminal has a control character. */
#pragma once

#include <glib.h>

#define WO_EXERCISE_EVERYTHING G_MAXUINT

/* Drawing takes far longer than reading, so a fuzzer lets `choice` pick one output for each input.
 * Returns whether the bytes could be read. */
gboolean wo_exercise(const guint8 *data, gsize size, guint choice);

/* Checks that it is fit for a terminal, and frees it. */
void wo_exercise_take_text(char *text);

/* A recording is mostly padding, which would take nearly all mutations. So in the fuzzer's inputs,
 * "<pad>" stands for zeros up to the next chunk. */
GBytes *wo_exercise_pad_chunks(const guint8 *data, gsize size);
/* Thins a part of the recording, as following a live job does. */
void wo_exercise_thinning(GBytes *bytes, guint variety);

/* The answers of `whyoom serve` begin with its greeting, and are not compressed. "<next>" stands
 * between two, and "<0>" for a KiB of zeros. After "framed" comes a message as it travels. */
gboolean wo_exercise_is_remote(const guint8 *data, gsize size);
gboolean wo_exercise_remote(const guint8 *data, gsize size, guint choice);
