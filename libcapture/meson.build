capture_includes = include_directories('.')

# What the viewer shares with the library: reading the format, and thinning.
capture_format_sources = files(
  'wc-entry.c',
  'wc-exit.c',
  'wc-map.c',
  'wc-read.c',
  'wc-thin-moments.c',
  'wc-thin-pieces.c',
  'wc-thin.c',
)

capture_sources = capture_format_sources + files(
  'wc-copy.c',
  'wc-driver.c',
  'wc-ending.c',
  'wc-file.c',
  'wc-fold.c',
  'wc-keeper.c',
  'wc-linking.c',
  'wc-place.c',
  'wc-python.c',
  'wc-recorder.c',
  'wc-session.c',
  'wc-store.c',
  'wc-symbols.c',
  'wc-torch-cpu.c',
  'wc-torch-cuda.c',
  'whyoom.c',
)
capture_deps = [dependency('threads'), dependency('dl')]

# PyTorch keeps pointers into the library, so it is never unloaded.
capture_options = {
  # The headers of glibc 2.17 lack these two.
  'c_args': ['-fexceptions', '-DF_OFD_SETLK=37', '-DXFS_SUPER_MAGIC=0x58465342'],
  'link_args': '-Wl,-z,nodelete',
  'dependencies': capture_deps,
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
