core_sources += files(
  'wo-address-table.c',
  'wo-error.c',
  'wo-installation.c',
  'wo-interner.c',
  'wo-json.c',
  'wo-memory.c',
  'wo-ordered-map.c',
  'wo-parallel.c',
  'wo-size.c',
  'wo-sort.c',
  'wo-text.c',
  'wo-vector.c',
)
