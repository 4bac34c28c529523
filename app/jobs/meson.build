core_sources += capture_runner_sources + files(
  'wo-jobs.c',
  'wo-package.c',
  'wo-process.c',
  'attach/wo-attach-gdb.c',
  'attach/wo-attach-injector.c',
  'attach/wo-attach-preflight.c',
  'attach/wo-attach-python.c',
  'attach/wo-attach-request.c',
  'attach/wo-attach-target.c',
  'attach/wo-attach.c',
  'follow/wo-feed.c',
  'follow/wo-job-status.c',
)
