#include "base/wo-vector.h"

#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE_THRESHOLD ((gsize)4 << 20)

/* Faulting in small pages one by one would take a third of the load time. */
static gpointer prefer_huge_pages(gpointer data, gsize bytes)
{
  if (bytes >= HUGE_PAGE_THRESHOLD) {
    /* Advising whole pages keeps malloc's mapping in one piece, so realloc can still remap it. */
    gsize into_page = (guintptr)data % (gsize)sysconf(_SC_PAGESIZE);
    madvise((char *)data - into_page, bytes + into_page, MADV_HUGEPAGE);
  }
  return data;
}

gpointer wo_vector_grow(gpointer data, gsize *capacity, gsize wanted, gsize item_size)
{
  *capacity = MAX(MAX(wanted, *capacity * 2), 4);
  return prefer_huge_pages(g_realloc_n(data, *capacity, item_size), *capacity * item_size);
}

gpointer wo_alloc_large(gsize count, gsize item_size)
{
  return prefer_huge_pages(g_malloc_n(MAX(count, 1), item_size), count * item_size);
}

void wo_discard_pages(gpointer start, gsize bytes)
{
  gsize page = (gsize)sysconf(_SC_PAGESIZE);
  gsize to_page = -(guintptr)start % page;
  if (bytes > to_page)
    madvise((char *)start + to_page, (bytes - to_page) / page * page, MADV_DONTNEED);
}
