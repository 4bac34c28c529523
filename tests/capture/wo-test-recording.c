#include "capture/wo-test-recording.h"

#include "explain/wo-warnings.h"
#include "read/recording/wo-recording.h"
#include "writer/wc-recorder.h"

#include <ftw.h>
#include <glib/gstdio.h>

/* Made here, since GLib 2.74's isolated folders leak. */
static struct {
  char *root;
  char *recordings;
  char *spool;
} folders;

void wo_test_capture_init(int *argc, char ***argv)
{
  g_test_init(argc, argv, NULL);
  g_unsetenv("WHYOOM_SPOOL");
  g_unsetenv("WHYOOM_RUN_LIST");
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *place)
{
  return remove(path);
}

static void remove_folders(gpointer unused)
{
  nftw(folders.root, remove_file, 8, FTW_DEPTH | FTW_PHYS);
  g_clear_pointer(&folders.root, free);
  g_free(folders.recordings);
  g_free(folders.spool);
}

static void ensure_folders(void)
{
  if (folders.root != NULL)
    return;
  g_autofree char *made = g_dir_make_tmp("whyoom-test-XXXXXX", NULL);
  folders.root = realpath(made, NULL);
  folders.recordings = g_build_filename(folders.root, "recordings", NULL);
  folders.spool = g_build_filename(folders.root, "spool", NULL);
  g_assert_cmpint(g_mkdir(folders.spool, 0700), ==, 0);
  g_setenv("XDG_RUNTIME_DIR", folders.root, TRUE);
  g_test_queue_destroy(remove_folders, NULL);
}

const char *wo_test_folder(void)
{
  ensure_folders();
  return folders.recordings;
}

const char *wo_test_spool_folder(void)
{
  ensure_folders();
  return folders.spool;
}

char *wo_test_recording_path(void)
{
  char path[PATH_MAX];
  g_assert_cmpuint(whyoom_get_path(path, sizeof path), >, 0);
  return g_strdup(path);
}

void wo_test_record(const WcEntry *entry)
{
  if (entry->type == WC_STEP)
    whyoom_step();
  else
    wc_recorder_add(&(WcEvent){*entry});
}

void wo_test_churn(gsize count)
{
  /* Its address is one that no other thread uses. */
  const WhyoomSite site = {"churn.c", "churn", 1};
  for (gsize i = 0; i < count; i++) {
    whyoom_record_alloc(0, &site, 100, 512, NULL, &site);
    whyoom_record_free(0, &site, &site);
  }
}

WcHeader wo_test_read_header(const char *path)
{
  g_autoptr(GError) error = NULL;
  g_autoptr(WoRecording) recording = wo_recording_open_path(path, &error);
  g_assert_no_error(error);
  return recording->header;
}

gboolean wo_test_has_warning(const WoSnapshot *snapshot, const char *code)
{
  g_autoptr(GPtrArray) warnings = wo_warnings_collect(snapshot);
  for (guint i = 0; i < warnings->len; i++) {
    if (g_str_equal(((const WoWarning *)warnings->pdata[i])->code, code))
      return TRUE;
  }
  return FALSE;
}
