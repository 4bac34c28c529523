pickle_variants = custom_target(
  'pickle-variants',
  output: 'variants',
  command: [
    test_python,
    files('write_variants.py'),
    meson.project_source_root() / 'tests' / 'fixtures',
    '@OUTPUT@',
  ],
  depend_files: files('../support/pickles.py'),
  env: test_env,
  build_by_default: true,
)

read_support_lib = static_library(
  'whyoom-test-read',
  files('wo-test-describe.c', 'wo-test-read.c'),
  dependencies: test_support_dep,
  c_args: '-DWO_VARIANTS="@0@"'.format(pickle_variants.full_path()),
)

foreach name : ['damage', 'fast-paths', 'fields', 'load', 'source-files', 'truncation']
  test(
    name,
    executable(
      'test-' + name,
      'test-@0@.c'.format(name),
      dependencies: test_support_dep,
      link_with: read_support_lib,
    ),
    depends: pickle_variants,
    env: test_env,
    protocol: 'tap',
    suite: 'read',
    timeout: 60,
  )
endforeach
