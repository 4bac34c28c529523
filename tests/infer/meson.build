foreach name : ['frames']
  test(
    name,
    executable('test-' + name, 'test-@0@.c'.format(name), dependencies: test_support_dep),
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
