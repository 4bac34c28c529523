/* Typed growable arrays. GArray's calls and element-size multiplications show in the profile of
 * the loops that run once per event, so those loops use this instead. */
#pragma once

#include <glib.h>

#define WO_VECTOR(Type)                                                                            \
  struct {                                                                                         \
    Type *data;                                                                                    \
    gsize len;                                                                                     \
    gsize capacity;                                                                                \
  }

typedef WO_VECTOR(guint32) WoIndexVector;

gpointer wo_vector_grow(gpointer data, gsize *capacity, gsize wanted, gsize item_size);

#define wo_vector_reserve(vector, wanted)                                                          \
  (G_LIKELY((wanted) <= (vector)->capacity)                                                        \
       ? (void)0                                                                                   \
       : (void)((vector)->data = wo_vector_grow((vector)->data, &(vector)->capacity, (wanted),     \
                                                sizeof *(vector)->data)))

/* Variadic so that the item can be a compound literal. The item must not read the vector. */
#define wo_vector_push(vector, ...)                                                                \
  G_STMT_START                                                                                     \
  {                                                                                                \
    wo_vector_reserve(vector, (vector)->len + 1);                                                  \
    (vector)->data[(vector)->len] = (__VA_ARGS__);                                                 \
    (vector)->len++;                                                                               \
  }                                                                                                \
  G_STMT_END

#define wo_vector_last(vector) (&(vector)->data[(vector)->len - 1])

#define wo_vector_footprint(vector) ((vector)->capacity * sizeof *(vector)->data)

#define wo_vector_clear(vector)                                                                    \
  G_STMT_START                                                                                     \
  {                                                                                                \
    g_free((vector)->data);                                                                        \
    (vector)->data = NULL;                                                                         \
    (vector)->len = 0;                                                                             \
    (vector)->capacity = 0;                                                                        \
  }                                                                                                \
  G_STMT_END

static inline void wo_index_vector_clear(WoIndexVector *vector)
{
  wo_vector_clear(vector);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WoIndexVector, wo_index_vector_clear)

/* Like g_malloc_n(), for arrays that can be as long as the trace. Free with g_free(). */
gpointer wo_alloc_large(gsize count, gsize item_size);
#define wo_new_large(Type, count) ((Type *)wo_alloc_large(count, sizeof(Type)))

/* For a loop that walks an array too large for the caches, which the processor alone feeds at half
 * the speed. The address may lie beyond the array. */
static inline void wo_prefetch_ahead(gconstpointer item)
{
  __builtin_prefetch(
      (gconstpointer)((guintptr)item + 2048)); /* NOLINT(performance-no-int-to-ptr) */
}

/* Gives the pages of a part that will not be read again back to the system. */
void wo_discard_pages(gpointer start, gsize bytes);
