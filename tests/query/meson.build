foreach name : ['filter', 'line-totals', 'period', 'query', 'sums']
  test(
    name,
    executable('test-' + name, 'test-@0@.c'.format(name), dependencies: test_support_dep),
    env: test_env,
    protocol: 'tap',
    suite: 'query',
  )
endforeach
