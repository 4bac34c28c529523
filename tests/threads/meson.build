# Any test joins `./dev test --threads` by naming this suite and depending on test_support_dep.
workers_test = executable(
  'test-workers',
  'test-workers.c',
  c_args: '-DWO_HAS_THREAD_SANITIZER=@0@'.format(has_thread_sanitizer.to_int()),
  dependencies: test_support_dep,
)
test('workers', workers_test, env: test_env, protocol: 'tap', suite: 'threads', timeout: 120)

if build_gui
  test(
    'latest-request',
    executable(
      'test-latest-request',
      'test-latest-request.c',
      dependencies: [test_support_dep, ui_dep],
    ),
    env: test_env,
    protocol: 'tap',
    suite: 'threads',
  )
  test(
    'viewer-workers',
    executable(
      'test-viewer-workers',
      'test-viewer-workers.c',
      link_with: window_support_lib,
      dependencies: window_deps,
    ),
    env: window_env,
    depends: [compiled_schemas, test_job],
    protocol: 'tap',
    suite: 'threads',
    is_parallel: false,
    timeout: 300,
  )
endif
