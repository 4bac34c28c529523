foreach name : ['frames', 'ranks', 'sums']
  test(
    name,
    executable('test-' + name, 'test-@0@.c'.format(name), dependencies: test_support_dep),
    env: test_env,
    protocol: 'tap',
    suite: 'analysis',
  )
endforeach

# The scenarios run on the benchmark's model of the allocator.
scenario_env = test_env + {
  'PYTHONPATH': test_env['PYTHONPATH'] + ':' + meson.project_source_root() / 'tests' / 'bench',
}

foreach name : ['commands', 'leaks', 'loops', 'ooms', 'outcomes', 'programs', 'recorded', 'turnover']
  test(
    name,
    test_python,
    args: files('test_@0@.py'.format(name)),
    depends: whyoom_cli,
    env: scenario_env,
    protocol: 'tap',
    suite: 'analysis',
    timeout: 180,
  )
endforeach
