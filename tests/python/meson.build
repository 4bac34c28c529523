foreach name : ['command', 'profilers']
  test(
    name,
    test_python,
    args: files('test_@0@.py'.format(name)),
    depends: [whyoom_cli, python_package],
    env: test_env + {
      'PYTHONPATH': test_env['PYTHONPATH'] + ':' + meson.project_source_root() / 'libcapture/python',
    },
    protocol: 'tap',
    suite: 'python',
    timeout: 120,
  )
endforeach
