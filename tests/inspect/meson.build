test(
  'inspect',
  executable('test-inspect', 'test-inspect.c', dependencies: test_support_dep),
  env: test_env,
  protocol: 'tap',
  suite: 'analysis',
)
