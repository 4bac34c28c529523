test_python = find_program('python3')

# Messages are compared in English, and a GLib warning fails the test that caused it.
test_env = {
  'WHYOOM_SOURCE': meson.project_source_root(),
  'WHYOOM_BUILD': meson.project_build_root(),
  'WHYOOM_CLI': whyoom_cli.full_path(),
  'G_DEBUG': 'fatal-warnings',
  'GSETTINGS_BACKEND': 'memory',
  'LANGUAGE': '',
  'LC_ALL': 'C.UTF-8',
  'PYTHONDONTWRITEBYTECODE': '1',
  # The scenarios run on the benchmark's model of the allocator.
  'PYTHONPATH': meson.current_source_dir() / 'support' + ':' + meson.current_source_dir() / 'bench',
}

subdir('support')

subdir('base')
subdir('model')
subdir('read')
subdir('cli')
subdir('schemas')
subdir('plot')
subdir('infer')
subdir('query')
subdir('predict')
subdir('diagnose')
subdir('explain')
subdir('jobs/follow')
if build_gui
  subdir('ui')
endif
subdir('threads')
subdir('export')
subdir('fuzz')
subdir('desktop')
subdir('capture')
subdir('python')
subdir('jobs')
subdir('jobs/remote')
subdir('torch')
subdir('doctor')
subdir('bench')
