up_from_bindir = []
foreach folder : get_option('bindir').split('/')
  up_from_bindir += '..'
endforeach
core_args = [
  '-DWO_PYTHON_FROM_BINDIR="@0@"'.format('/'.join(up_from_bindir) / python_dir),
  '-DWO_APP_ID="@0@"'.format(app_id),
  '-DWO_VERSION="@0@"'.format(meson.project_version()),
  '-DWO_LOCALEDIR="@0@"'.format(get_option('prefix') / get_option('localedir')),
]

# Each layer uses only those before it. None of these uses GTK.
core_sources = capture_format_sources
subdir('base')
subdir('model')
subdir('read')
subdir('infer')
subdir('query')
subdir('predict')
subdir('diagnose')
subdir('explain')
subdir('jobs')
subdir('plot')
subdir('export')

core_lib = static_library(
  'whyoom-core',
  core_sources,
  report_resources,
  dependencies: core_deps,
  c_args: core_args,
  include_directories: [report_includes, capture_includes],
)
core_dep = declare_dependency(
  link_with: core_lib,
  dependencies: core_deps,
  compile_args: core_args,
  include_directories: [include_directories('.'), capture_includes],
)

subdir('cli')
if build_gui
  subdir('ui')
endif
