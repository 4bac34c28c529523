core_sources += files(
  'wo-packed-table.c',
  'wo-report-device.c',
  'wo-report-extents.c',
  'wo-report-map.c',
  'wo-report-moments.c',
  'wo-report-overview.c',
  'wo-report-page.c',
  'wo-report-series.c',
  'wo-report-symbols.c',
  'wo-report-theme.c',
  'wo-report-words.c',
  'wo-report.c',
)
