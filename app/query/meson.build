core_sources += files(
  'wo-attribute-keys.c',
  'wo-block-order.c',
  'wo-diff.c',
  'wo-filter.c',
  'wo-inputs.c',
  'wo-line-pairs.c',
  'wo-line-totals.c',
  'wo-ooms.c',
  'wo-peaks.c',
  'wo-period.c',
  'wo-query.c',
  'wo-search.c',
)
