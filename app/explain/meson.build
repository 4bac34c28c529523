core_sources += files(
  'wo-advice.c',
  'wo-inspect.c',
  'wo-inspection.c',
  'wo-job-end.c',
  'wo-labels.c',
  'wo-sentences.c',
  'wo-setting-notes.c',
  'wo-warnings.c',
  'wo-whatif-sentences.c',
)
