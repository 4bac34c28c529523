plot_support_lib = static_library(
  'whyoom-plot-test-support',
  files('wo-test-canvas.c', 'wo-test-plot.c'),
  dependencies: test_support_dep,
)

foreach name : [
  'capacity',
  'chart',
  'every-view',
  'groups',
  'long-lived',
  'labels',
  'overlay',
  'painting',
  'palette',
  'prediction',
  'largest',
  'segment-map',
  'stacking',
  'viewport',
  'web-viewer-faults',
]
  test(
    'plot-' + name,
    executable(
      'test-' + name,
      'test-@0@.c'.format(name),
      link_with: plot_support_lib,
      dependencies: test_support_dep,
    ),
    env: test_env,
    protocol: 'tap',
    suite: 'plot',
    timeout: 120,
  )
endforeach
