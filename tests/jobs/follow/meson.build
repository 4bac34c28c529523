test_job = executable('job', 'job.c', dependencies: [capture_dep, dependency('glib-2.0')])
test_job_dep = declare_dependency(
  link_with: static_library(
    'whyoom-test-job',
    'wo-test-job.c',
    c_args: '-DWO_TEST_JOB_PROGRAM="@0@"'.format(test_job.full_path()),
    dependencies: test_support_dep,
  ),
  dependencies: test_support_dep,
)

test(
  'feed',
  executable('test-feed', 'test-feed.c', dependencies: test_job_dep),
  depends: test_job,
  env: test_env,
  protocol: 'tap',
  suite: ['jobs', 'threads'],
  timeout: 120,
)
test(
  'watch',
  test_python,
  args: files('test_watch.py'),
  depends: [whyoom_cli, test_job],
  env: test_env + {'WHYOOM_TEST_JOB': test_job.full_path()},
  protocol: 'tap',
  suite: 'jobs',
  timeout: 120,
)
