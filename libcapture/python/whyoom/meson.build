# The package is laid out whole in the build folder too, so that `whyoom run` works from there.
package_dir = python_dir / 'whyoom'
python_package = []
foreach name : [
  '__init__.py',
  '__main__.py',
  '_allocators.py',
  '_ask_command.py',
  '_attach.py',
  '_cell_variables.py',
  '_cells.py',
  '_census.py',
  '_command.py',
  '_dumps.py',
  '_ending.py',
  '_fact_hooks.py',
  '_fallback.py',
  '_gradient_reads.py',
  '_holder_ipython.py',
  '_holder_paths.py',
  '_holder_roots.py',
  '_holder_search.py',
  '_holder_watch.py',
  '_holders.py',
  '_injected.py',
  '_library.py',
  '_modules.py',
  '_notebook.py',
  '_notebook_answers.py',
  '_notebook_folder.py',
  '_notebook_view.py',
  '_oom_observer.py',
  '_options.py',
  '_profile.py',
  '_profile_snapshot.py',
  '_profile_stacks.py',
  '_rank.py',
  '_recorder.py',
  '_recording.py',
  '_report.py',
  '_runner.py',
  '_snapshot_profiler.py',
  '_source.py',
  '_tensors.py',
  '_torch_hooks.py',
  '_training_setup.py',
  'py.typed',
]
  python_package += fs.copyfile(name, install: true, install_dir: package_dir)
endforeach

# Python cannot load a library that was built with sanitizers.
python_package += shared_module(
  'whyoom-capture',
  capture_sources + capture_runner_sources,
  override_options: ['b_sanitize=none'],
  install_dir: package_dir,
  kwargs: capture_options,
)
subdir('_boot')
subdir('_doctor')
