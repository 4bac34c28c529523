# Linked statically, so that the tests reach what the shared library hides.
capture_static_lib = static_library(
  'whyoom-test-capture',
  capture_sources,
  c_args: capture_options['c_args'],
  dependencies: capture_deps,
  include_directories: capture_includes,
)
capture_support_lib = static_library(
  'whyoom-test-recording',
  files('wo-test-recording.c', 'wo-test-trace.c'),
  dependencies: test_support_dep,
)

wrapped_calls = {
  'concurrency': ['-Wl,--wrap=wc_python_stack,--wrap=wc_python_stack_and_calls'],
  'copies': ['-Wl,--wrap=clock_gettime'],
  'endings': ['-Wl,--wrap=madvise,--wrap=rename'],
}

foreach name : ['api', 'concurrency', 'copies', 'endings', 'repeats', 'room', 'thinning']
  test(
    name,
    executable(
      'test-' + name,
      'test-@0@.c'.format(name),
      dependencies: test_support_dep,
      link_with: [capture_support_lib, capture_static_lib],
      link_args: wrapped_calls.get(name, []),
    ),
    env: test_env,
    protocol: 'tap',
    suite: name in ['concurrency', 'repeats'] ? ['capture', 'threads'] : ['capture'],
    timeout: name in ['copies', 'room'] ? 300 : 120,
  )
endforeach

capture_job = executable('job', 'job.c', dependencies: core_dep, link_with: capture_static_lib)

foreach name : ['format', 'library', 'limits', 'long_runs', 'runners', 'stacks']
  test(
    name,
    test_python,
    args: files('test_@0@.py'.format(name)),
    depends: [whyoom_cli, capture_job, capture_lib, python_package],
    env: test_env,
    protocol: 'tap',
    suite: 'capture',
    timeout: 180,
  )
endforeach
