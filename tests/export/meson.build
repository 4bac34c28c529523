foreach name : ['export', 'flame-graph']
  test(
    name,
    executable('test-' + name, 'test-@0@.c'.format(name), dependencies: test_support_dep),
    env: test_env,
    protocol: 'tap',
    suite: 'export',
    timeout: 120,
  )
endforeach

foreach name : ['aliases', 'memory', 'output', 'pickle', 'pictures', 'ranks', 'redact', 'report', 'report_tree']
  test(
    'export-' + name.replace('_', '-'),
    test_python,
    args: files('test_@0@.py'.format(name)),
    depends: whyoom_cli,
    env: test_env,
    protocol: 'tap',
    suite: 'export',
    timeout: 300,
  )
endforeach

report_reference = executable(
  'report-reference',
  'report-reference.c',
  dependencies: test_support_dep,
)
test(
  'export-report-agreement',
  test_python,
  args: files('test_report_agreement.py'),
  depends: [whyoom_cli, report_reference],
  env: test_env + {'WHYOOM_REPORT_REFERENCE': report_reference.full_path()},
  protocol: 'tap',
  suite: 'export',
  timeout: 300,
)
