foreach name : ['broken-traces', 'device', 'replay', 'rows', 'timeline', 'web-viewer-faults']
  test(
    name,
    executable('test-' + name, 'test-@0@.c'.format(name), dependencies: test_support_dep),
    env: test_env,
    protocol: 'tap',
    suite: 'model',
  )
endforeach
