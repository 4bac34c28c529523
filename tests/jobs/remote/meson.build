test(
  'mirror',
  executable('test-mirror', 'test-mirror.c', dependencies: test_job_dep),
  depends: test_job,
  env: test_env + {'XDG_CACHE_HOME': meson.current_build_dir() / 'cache'},
  protocol: 'tap',
  suite: 'jobs',
  timeout: 120,
)
test(
  'remote',
  test_python,
  args: files('test_remote.py'),
  depends: [whyoom_cli, python_package, test_job],
  env: test_env + {
    'PYTHONPATH': test_env['PYTHONPATH'] + ':' + meson.current_source_dir() / '..',
    'WHYOOM_TEST_JOB': test_job.full_path(),
  },
  protocol: 'tap',
  suite: 'jobs',
  timeout: 180,
)
