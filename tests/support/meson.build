test_support_lib = static_library(
  'whyoom-test-support',
  files(
    'wo-test-allocator.c',
    'wo-test-build.c',
    'wo-test-files.c',
    'wo-test-invariants.c',
    'wo-test-random.c',
    'wo-test-tsan.c',
  ),
  dependencies: core_dep,
  include_directories: include_directories('..'),
  c_args: '-DWO_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
)

# Without these, nothing refers to wo-test-tsan.c and it is not linked.
has_thread_sanitizer = get_option('b_sanitize').contains('thread')
annotated_functions = [
  'g_atomic_rc_box_release_full',
  'g_cond_wait',
  'g_mutex_lock',
  'g_mutex_unlock',
  'g_once_init_enter',
  'g_once_init_leave',
  'g_task_new',
  'g_task_run_in_thread',
]
wrap_args = []
foreach name : has_thread_sanitizer ? annotated_functions : []
  wrap_args += ['-Wl,--wrap=' + name, '-Wl,--undefined=__wrap_' + name]
endforeach

test_support_dep = declare_dependency(
  link_args: wrap_args,
  link_with: test_support_lib,
  dependencies: core_dep,
  include_directories: include_directories('..'),
)
