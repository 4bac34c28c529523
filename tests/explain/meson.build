foreach name : ['blame-tree', 'frame-words', 'inspect']
  test(
    name,
    executable('test-' + name, 'test-@0@.c'.format(name), dependencies: test_support_dep),
    env: test_env,
    protocol: 'tap',
    suite: 'explain',
  )
endforeach

foreach name : ['fixes', 'outcomes', 'rank_findings', 'source_lines', 'wording']
  test(
    name,
    test_python,
    args: files('test_@0@.py'.format(name)),
    depends: whyoom_cli,
    env: test_env,
    protocol: 'tap',
    suite: 'explain',
    timeout: 180,
  )
endforeach
