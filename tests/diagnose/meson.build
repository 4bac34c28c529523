foreach name : ['leak-rules', 'oom-rules', 'ranks']
  test(
    name,
    executable('test-' + name, 'test-@0@.c'.format(name), dependencies: test_job_dep),
    env: test_env,
    protocol: 'tap',
    suite: 'diagnose',
  )
endforeach

foreach name : ['leaks', 'ooms', 'programs', 'recorded', 'turnover']
  test(
    name,
    test_python,
    args: files('test_@0@.py'.format(name)),
    depends: whyoom_cli,
    env: test_env,
    protocol: 'tap',
    suite: 'diagnose',
    timeout: 180,
  )
endforeach
