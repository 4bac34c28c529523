#include "base/wo-parallel.h"

#define MIN_ITEMS_FOR_THREAD 100000

typedef struct {
  WoWorkFunc func;
  gpointer data;
} Work;

static gpointer run_work(gpointer data)
{
  const Work *work = data;
  work->func(work->data);
  return NULL;
}

void wo_run_both(gsize n_items, WoWorkFunc first, gpointer first_data, WoWorkFunc second,
                 gpointer second_data)
{
  Work other = {second, second_data};
  GThread *thread =
      n_items >= MIN_ITEMS_FOR_THREAD ? g_thread_try_new("whyoom", run_work, &other, NULL) : NULL;
  first(first_data);
  if (thread != NULL)
    g_thread_join(thread);
  else
    second(second_data);
}
