report_resources = gnome.compile_resources(
  'wo-report-resources',
  'report.gresource.xml',
  c_name: 'wo_report',
)
report_includes = include_directories('.')
