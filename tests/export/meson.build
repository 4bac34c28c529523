foreach name : ['export', 'flame-graph']
  test(
    name,
    executable('test-' + name, 'test-@0@.c'.format(name), dependencies: test_support_dep),
    env: test_env,
    protocol: 'tap',
    suite: 'export',
    timeout: 120,
  )
endforeach

foreach name : ['aliases', 'memory', 'output', 'pickle', 'pictures', 'redact', 'report']
  test(
    'export-' + name,
    test_python,
    args: files('test_@0@.py'.format(name)),
    depends: whyoom_cli,
    env: test_env,
    protocol: 'tap',
    suite: 'export',
    timeout: 300,
  )
endforeach
