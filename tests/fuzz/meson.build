exercise_lib = static_library(
  'whyoom-exercise',
  files('wo-exercise-recording.c', 'wo-exercise-remote.c', 'wo-exercise.c'),
  dependencies: test_support_dep,
)

fuzz_seeds = custom_target(
  'fuzz-seeds',
  output: 'seeds',
  command: [test_python, files('write_seeds.py'), '@OUTPUT@'],
  depend_files: files(
    'remote_seeds.py',
    '../read/write_variants.py',
    '../support/pickles.py',
    '../support/profiles.py',
    '../support/recordings.py',
    '../support/wrappers.py',
  ),
  env: test_env,
  build_by_default: true,
)

test(
  'fuzz-inputs',
  executable(
    'test-inputs',
    'test-inputs.c',
    c_args: [
      '-DWO_SEEDS="@0@"'.format(fuzz_seeds.full_path()),
      '-DWO_FINDINGS="@0@"'.format(meson.current_source_dir() / 'findings'),
    ],
    dependencies: test_support_dep,
    link_with: exercise_lib,
  ),
  depends: fuzz_seeds,
  env: test_env + {'XDG_CACHE_HOME': meson.current_build_dir() / 'cache'},
  protocol: 'tap',
  suite: 'fuzz',
  timeout: 120,
)

# Compiled in every build, so that it is linted, but only ./dev fuzz can link it.
fuzzer_lib = static_library('whyoom-fuzzer', 'fuzzer.c', dependencies: test_support_dep)
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable(
    'fuzzer',
    dependencies: test_support_dep,
    link_whole: fuzzer_lib,
    link_with: exercise_lib,
    link_args: '-fsanitize=fuzzer',
  )
endif
