core_sources += files(
  'wo-attach-approach.c',
  'wo-attach-gdb.c',
  'wo-attach-knocker.c',
  'wo-attach-python.c',
  'wo-attach-request.c',
  'wo-attach.c',
  'wo-feed.c',
  'wo-jobs-describe.c',
  'wo-jobs.c',
  'wo-launch.c',
  'wo-process.c',
  'wo-vitals.c',
)
