desktop_env = test_env + {'WHYOOM_VERSION': meson.project_version()}
desktop_tests = ['completion', 'man', 'manual', 'translations']
desktop_targets = [whyoom_cli, catalogs]
if build_gui
  desktop_tests += ['flatpak', 'metadata', 'mime']
  desktop_targets += [whyoom_gtk, desktop_file, metainfo_file, mime_file, compiled_schemas]
endif

foreach name : desktop_tests
  test(
    name,
    test_python,
    args: files('test_@0@.py'.format(name)),
    env: desktop_env,
    depends: desktop_targets,
    protocol: 'tap',
    suite: 'desktop',
    timeout: 120,
  )
endforeach

if build_gui
  test(
    'install',
    test_python,
    args: files('test_install.py'),
    env: desktop_env + {'WHYOOM_PREFIX': get_option('prefix')},
    depends: desktop_targets,
    protocol: 'tap',
    suite: ['desktop', 'window'],
    # It needs the keyboard focus.
    is_parallel: false,
    timeout: 300,
  )
endif
