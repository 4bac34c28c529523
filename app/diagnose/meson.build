core_sources += files(
  'wo-analysis.c',
  'wo-causes.c',
  'wo-diagnosis.c',
  'wo-growth.c',
  'wo-leak-evidence.c',
  'wo-leak-exemptions.c',
  'wo-leak-rules.c',
  'wo-leak-size.c',
  'wo-leak.c',
  'wo-leak-detector.c',
  'wo-rank-choice.c',
  'wo-recommended-setting.c',
)
