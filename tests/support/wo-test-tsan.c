/* GLib is not built with ThreadSanitizer, and locks with futexes, which the sanitizer cannot see.
 * The linker sends the project's calls here, where the order that GLib promises is spelt out. Each
 * object is its own point of synchronisation, so unrelated threads stay unordered. */
#include <gio/gio.h>

void __tsan_acquire(void *address);
void __tsan_release(void *address);

#define WRAP(Result, name, ...)                                                                    \
  Result __real_##name(__VA_ARGS__);                                                               \
  Result __wrap_##name(__VA_ARGS__);                                                               \
  Result __wrap_##name(__VA_ARGS__)

/* What a task was given. Whichever thread drops the task last frees its data. */
typedef struct {
  GTaskThreadFunc work;
  GAsyncReadyCallback callback;
  gpointer user_data;
} Errand;

static Errand *errand_of(gpointer task)
{
  Errand *errand = g_object_get_data(task, "wo-errand");
  __tsan_acquire(errand);
  return errand;
}

static void call_back(GObject *source, GAsyncResult *task, gpointer data)
{
  Errand *errand = errand_of(task);
  if (errand->callback != NULL)
    errand->callback(source, task, errand->user_data);
  __tsan_release(errand);
}

WRAP(GTask *, g_task_new, gpointer source, GCancellable *cancellable, GAsyncReadyCallback callback,
     gpointer user_data)
{
  Errand *errand = g_new(Errand, 1);
  *errand = (Errand){NULL, callback, user_data};
  GTask *task = __real_g_task_new(source, cancellable, call_back, NULL);
  g_object_set_data_full(G_OBJECT(task), "wo-errand", errand, g_free);
  return task;
}

static void work(GTask *task, gpointer source, gpointer data, GCancellable *cancellable)
{
  Errand *errand = errand_of(task);
  errand->work(task, source, data, cancellable);
  __tsan_release(errand);
}

/* Runs in the task's disposal, just before its data is freed. */
static void on_task_dropped(gpointer errand, GObject *task)
{
  __tsan_acquire(errand);
}

WRAP(void, g_task_run_in_thread, GTask *task, GTaskThreadFunc function)
{
  Errand *errand = errand_of(task);
  errand->work = function;
  g_object_weak_ref(G_OBJECT(task), on_task_dropped, errand);
  __tsan_release(errand);
  __real_g_task_run_in_thread(task, work);
}

static _Thread_local GDestroyNotify clear_box;

static void clear_last_reference(gpointer box)
{
  __tsan_acquire(box);
  clear_box(box);
}

WRAP(void, g_atomic_rc_box_release_full, gpointer box, GDestroyNotify clear)
{
  clear_box = clear;
  __tsan_release(box);
  __real_g_atomic_rc_box_release_full(box, clear_last_reference);
}

#undef g_once_init_enter
#undef g_once_init_leave

WRAP(gboolean, g_once_init_enter, volatile void *location)
{
  gboolean is_first = __real_g_once_init_enter(location);
  __tsan_acquire((void *)location);
  return is_first;
}

WRAP(void, g_once_init_leave, volatile void *location, gsize result)
{
  __tsan_release((void *)location);
  __real_g_once_init_leave(location, result);
}

WRAP(void, g_mutex_lock, GMutex *mutex)
{
  __real_g_mutex_lock(mutex);
  __tsan_acquire(mutex);
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
  __tsan_release(mutex);
  __real_g_mutex_unlock(mutex);
}

WRAP(void, g_cond_wait, GCond *condition, GMutex *mutex)
{
  __tsan_release(mutex);
  __real_g_cond_wait(condition, mutex);
  __tsan_acquire(mutex);
}
