window_deps = [test_job_dep, ui_dep, dependency('gtk4-x11')]
window_support_lib = static_library(
  'whyoom-window-test-support',
  files('wo-test-input.c', 'wo-test-window.c'),
  dependencies: window_deps,
)

window_env = test_env + {
  'GSETTINGS_SCHEMA_DIR': schema_dir,
  'GSK_RENDERER': 'cairo',
  # GDK would load Mesa all the same, which leaks and is unloaded before it can be named for it.
  'GDK_DEBUG': 'gl-disable',
  'GTK_A11Y': 'test',
  # Nothing of the desktop that the tests may be run from: no bus, portal, style or recent files.
  'DBUS_SESSION_BUS_ADDRESS': 'disabled:',
  'GIO_USE_VFS': 'local',
  'GIO_USE_VOLUME_MONITOR': 'unix',
  'XDG_CONFIG_HOME': meson.current_build_dir() / 'config',
  'XDG_DATA_HOME': meson.current_build_dir() / 'data',
}

foreach name : ['blame', 'compare', 'every-page', 'explaining', 'file-chooser', 'files', 'cursor-query', 'forms', 'live', 'notifications', 'periods', 'plots', 'ranks', 'remote', 'report', 'source', 'whatif']
  program = executable(
    'test-' + name,
    'test-@0@.c'.format(name),
    link_with: window_support_lib,
    dependencies: window_deps,
  )
  test(
    'window-' + name,
    program,
    env: window_env + (name == 'file-chooser' ? {'LSAN_OPTIONS': 'detect_leaks=0'} : {}),
    depends: [compiled_schemas, test_job, whyoom_cli],
    protocol: 'tap',
    suite: 'ui',
    # They share one pointer and one keyboard focus.
    is_parallel: false,
    timeout: 300,
  )
  if name == 'every-page'
    test(
      'window-hidpi',
      program,
      args: ['-p', '/every-page/oom_leak.pickle'],
      env: window_env + {'GDK_SCALE': '2'},
      depends: compiled_schemas,
      protocol: 'tap',
      suite: 'ui',
      is_parallel: false,
      timeout: 300,
    )
  endif
endforeach

header_test = executable(
  'test-header',
  'test-header.c',
  link_with: window_support_lib,
  dependencies: window_deps,
)
foreach language : ['en', 'de']
  test(
    'window-header-' + language,
    header_test,
    env: window_env + {'LC_ALL': 'C.UTF-8', 'LANGUAGE': language},
    depends: [compiled_schemas, catalogs],
    protocol: 'tap',
    suite: 'ui',
    is_parallel: false,
    timeout: 300,
  )
endforeach

jobs_test = executable(
  'test-jobs',
  'test-jobs.c',
  link_with: window_support_lib,
  dependencies: window_deps,
)
foreach name, variables : {'jobs': {}, 'jobs-in-flatpak': {'FLATPAK_ID': app_id}}
  test(
    'window-' + name,
    jobs_test,
    env: window_env + variables,
    depends: [compiled_schemas, python_package],
    protocol: 'tap',
    suite: 'ui',
    is_parallel: false,
    timeout: 300,
  )
endforeach
