python_stuck = executable(
  'python-stuck',
  'python-stuck.c',
  export_dynamic: true,
  override_options: ['b_sanitize=none'],
)

foreach name : ['attach', 'listing', 'refusals']
  test(
    name,
    test_python,
    args: files('test_@0@.py'.format(name)),
    depends: [whyoom_cli, python_package, python_stuck],
    env: test_env,
    protocol: 'tap',
    suite: 'jobs',
    timeout: 180,
  )
endforeach
