test(
  'doctor',
  test_python,
  args: files('test_command.py'),
  depends: [whyoom_cli, python_package],
  env: test_env,
  protocol: 'tap',
  suite: 'doctor',
  timeout: 120,
)

test(
  'doctor_checks',
  test_python,
  args: files('test_checks.py'),
  depends: [whyoom_cli, python_package],
  env: test_env + {
    'PYTHONPATH': test_env['PYTHONPATH'] + ':' + meson.project_source_root() / 'tests/torch',
  },
  protocol: 'tap',
  suite: 'torch',
  timeout: 900,
)
