capture_includes = include_directories('.')

# What the viewer shares with the library: reading the format, copying and thinning.
capture_format_sources = files(
  'format/wc-copy.c',
  'format/wc-entry.c',
  'format/wc-exit.c',
  'format/wc-map.c',
  'format/wc-read.c',
  'format/wc-thin-moments.c',
  'format/wc-thin-pieces.c',
  'format/wc-thin.c',
)

# For the command and the Python package.
capture_runner_sources = files(
  'runner/wc-run-list.c',
  'runner/wc-runner.c',
  'runner/wc-signal-probe.c',
  'runner/wc-spawn.c',
)

capture_sources = capture_format_sources + files(
  'holders/wc-heap.c',
  'holders/wc-holders.c',
  'holders/wc-objects.c',
  'holders/wc-schedule.c',
  'holders/wc-search.c',
  'hooks/wc-census-results.c',
  'hooks/wc-census.c',
  'hooks/wc-python-api.c',
  'hooks/wc-python.c',
  'hooks/wc-symbol-hooks.c',
  'hooks/wc-torch-autograd.c',
  'hooks/wc-torch-cpu.c',
  'hooks/wc-torch-cuda.c',
  'hooks/wc-torch-facts.c',
  'hooks/wc-torch-pinned.c',
  'hooks/wc-torch-ranges.c',
  'hooks/wc-torch-shapes.c',
  'whyoom.c',
  'writer/wc-background.c',
  'writer/wc-driver.c',
  'writer/wc-nvml.c',
  'writer/wc-facts.c',
  'writer/wc-file.c',
  'writer/wc-growth.c',
  'writer/wc-message.c',
  'writer/wc-output-path.c',
  'writer/wc-recorder.c',
  'writer/wc-searches.c',
  'writer/wc-spool.c',
  'writer/wc-store.c',
  'writer/wc-symbols.c',
  'writer/wc-thread.c',
)
capture_deps = [dependency('threads'), dependency('dl')]

# PyTorch keeps pointers into the library, so it is never unloaded.
capture_options = {
  # The headers of glibc 2.17 lack these two.
  'c_args': ['-fexceptions', '-DF_OFD_SETLK=37', '-DXFS_SUPER_MAGIC=0x58465342'],
  'link_args': '-Wl,-z,nodelete',
  'dependencies': capture_deps,
  'include_directories': capture_includes,
  'gnu_symbol_visibility': 'hidden',
  'install': true,
}
capture_lib = shared_library(
  'whyoom-capture',
  capture_sources,
  soversion: 0,
  kwargs: capture_options,
)
capture_dep = declare_dependency(link_with: capture_lib, include_directories: capture_includes)

install_headers('whyoom.h')
import('pkgconfig').generate(
  capture_lib,
  name: 'whyoom-capture',
  description: 'Records an allocator\'s events for the Whyoom viewer',
)

# In a folder of its own, since the job may use any Python.
python_dir = get_option('libdir') / 'whyoom' / 'python'
subdir('python/whyoom')
