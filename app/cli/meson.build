cli_sources = files(
  'main.c',
  'wo-checks.c',
  'wo-command-attach.c',
  'wo-command-diff.c',
  'wo-command-doctor.c',
  'wo-command-explain.c',
  'wo-command-export.c',
  'wo-command-jobs.c',
  'wo-command-memory-viz.c',
  'wo-command-run.c',
  'wo-command-summary.c',
  'wo-command-top.c',
  'wo-command-watch.c',
  'wo-command-whatif.c',
  'wo-command.c',
  'wo-export-job.c',
  'wo-image-options.c',
  'wo-interrupt.c',
  'wo-site-options.c',
  'wo-viewer.c',
)

whyoom_cli = executable('whyoom', cli_sources, dependencies: core_dep, install: true)
