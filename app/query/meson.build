core_sources += files(
  'wo-attribute-keys.c',
  'wo-diff.c',
  'wo-line-pairs.c',
  'wo-ooms.c',
  'wo-query.c',
  'wo-search.c',
)
