foreach name : [
  '__init__.py',
  'blocks.py',
  'checks.py',
  'command.py',
  'cost.py',
  'events.py',
  'job.py',
  'launch.py',
  'machine.py',
  'reader.py',
  'report.py',
  'sampling.py',
  'worker.py',
]
  python_package += fs.copyfile(name, install: true, install_dir: package_dir / '_doctor')
endforeach
