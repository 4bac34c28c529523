cli_tests = [
  'amplification',
  'cells',
  'commands',
  'errors',
  'facts',
  'figures',
  'fit',
  'forms',
  'holders',
  'json',
  'limits',
  'moments',
  'near_misses',
  'profiles',
  'truncated',
  'warnings',
  'wrappers',
]
foreach name : cli_tests
  test(
    name,
    test_python,
    args: files('test_@0@.py'.format(name)),
    depends: [whyoom_cli, python_package],
    env: test_env,
    protocol: 'tap',
    suite: 'cli',
    timeout: 120,
  )
endforeach
