# `./dev test` names a Python that has the jsonschema library.
with_jsonschema = ['-c', 'exec "${WHYOOM_JSONSCHEMA_PYTHON:-python3}" "$0"']

foreach name : ['definitions', 'outputs']
  test(
    'schema_' + name,
    find_program('sh'),
    args: [with_jsonschema, files('test_@0@.py'.format(name))],
    depends: [whyoom_cli, python_package],
    env: test_env + {
      'PYTHONPATH': test_env['PYTHONPATH'] + ':' + meson.project_source_root() / 'tests/jobs',
    },
    protocol: 'tap',
    suite: 'schemas',
    timeout: 300,
  )
endforeach
