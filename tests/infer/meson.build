test_job_dep = declare_dependency(
  link_with: static_library('whyoom-test-job', 'wo-test-job.c', dependencies: test_support_dep),
  dependencies: test_support_dep,
)

foreach name : ['frames', 'step-rules']
  test(
    name,
    executable('test-' + name, 'test-@0@.c'.format(name), dependencies: test_job_dep),
    env: test_env,
    protocol: 'tap',
    suite: 'infer',
  )
endforeach

foreach name : ['loops']
  test(
    name,
    test_python,
    args: files('test_@0@.py'.format(name)),
    depends: whyoom_cli,
    env: test_env,
    protocol: 'tap',
    suite: 'infer',
    timeout: 180,
  )
endforeach
