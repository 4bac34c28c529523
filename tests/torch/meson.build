# Only `./dev test --torch` runs this suite; it names the PyTorch to use in the environment.
# Older releases run only these, which cover every way of capturing and what differs by release.
on_each_release = ['endings', 'facts', 'fidelity', 'frameworks', 'paths', 'standin', 'whatif']
on_each_release += ['holder_harmless', 'holder_search']
foreach name : [
  'attach',
  'cases',
  'endings',
  'facts',
  'fidelity',
  'fit',
  'fixtures',
  'forms',
  'frameworks',
  'guide',
  'harmless',
  'holder_harmless',
  'holder_pythons',
  'holder_search',
  'holders',
  'notebook',
  'packaging',
  'paths',
  'profile',
  'recording_api',
  'remedies',
  'reruns',
  'run',
  'snapshot_profiler',
  'standin',
  'whatif',
]
  test(
    name,
    test_python,
    args: files('test_@0@.py'.format(name)),
    depends: [whyoom_cli, python_package, print_replay],
    env: test_env,
    protocol: 'tap',
    suite: name in on_each_release ? ['torch', 'torch-releases'] : 'torch',
    # It keeps two jobs running by itself.
    is_parallel: name != 'cases',
    timeout: name == 'cases' ? 1800 : 900,
  )
endforeach

if build_gui
  test(
    'following',
    executable('test-window', 'test-window.c', link_with: window_support_lib, dependencies: window_deps),
    depends: [whyoom_cli, python_package, compiled_schemas],
    env: window_env,
    protocol: 'tap',
    suite: 'torch',
    is_parallel: false,
    timeout: 900,
  )
endif
