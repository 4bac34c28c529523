core_sources += files(
  'wo-alloc-conf.c',
  'wo-allocator.c',
  'wo-replay.c',
  'wo-replay-input.c',
  'wo-allocator-block.c',
  'wo-whatif.c',
)
