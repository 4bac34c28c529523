# For the comparison with PyTorch's own allocator, in tests/torch.
print_replay = executable('print-replay', 'print-replay.c', dependencies: test_support_dep)

test(
  'whatif-replay',
  executable('test-whatif-replay', 'test-replay.c', dependencies: test_support_dep),
  env: test_env,
  protocol: 'tap',
  suite: 'predict',
  timeout: 180,
)

test(
  'whatif-command',
  test_python,
  args: files('test_command.py'),
  depends: whyoom_cli,
  env: test_env,
  protocol: 'tap',
  suite: 'predict',
  timeout: 180,
)

test(
  'whatif-pages',
  test_python,
  args: files('test_pages.py'),
  depends: whyoom_cli,
  env: test_env,
  protocol: 'tap',
  suite: 'predict',
)

test(
  'whatif-remedies',
  test_python,
  args: files('test_remedies.py'),
  depends: whyoom_cli,
  env: test_env,
  protocol: 'tap',
  suite: 'predict',
)
