executable('bench-forecast', 'bench-forecast.c', dependencies: core_dep)
executable('bench-open', 'bench-open.c', dependencies: core_dep)
executable('bench-ranking', 'bench-ranking.c', dependencies: core_dep)
executable('bench-record', 'bench-record.c', dependencies: capture_dep)
executable('bench-redraw', 'bench-redraw.c', dependencies: core_dep)
executable('bench-replay', 'bench-replay.c', dependencies: core_dep)
if build_gui
  executable('bench-live', 'bench-live.c', dependencies: [test_job_dep, ui_dep])
endif
