core_sources += files(
  'wo-blame.c',
  'wo-diff.c',
  'wo-flame.c',
  'wo-line-pairs.c',
  'wo-search.c',
)
