core_sources += files(
  'wo-facts.c',
  'wo-frames.c',
  'wo-loop-candidates.c',
  'wo-loop-rejections.c',
  'wo-loop.c',
  'wo-phases.c',
  'wo-roles.c',
  'wo-site-clues.c',
  'wo-sites.c',
  'wo-steps.c',
  'wo-texts.c',
  'wo-unnamed-roles.c',
)
