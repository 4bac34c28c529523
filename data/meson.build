datadir = get_option('datadir')
po_dir = meson.project_source_root() / 'po'

install_data('sample.pickle', install_dir: datadir / 'whyoom')

man_page = configure_file(
  input: 'whyoom.1.in',
  output: 'whyoom.1',
  configuration: {'VERSION': meson.project_version()},
)
install_man(man_page)

completion_dir = datadir / 'bash-completion' / 'completions'
install_data('whyoom.bash', rename: 'whyoom', install_dir: completion_dir)

subdir('report')

if not build_gui
  subdir_done()
endif

install_man('whyoom-gtk.1')
# Completions are loaded on demand, by the name of the program.
install_symlink('whyoom-gtk', pointing_to: 'whyoom', install_dir: completion_dir)

schema = files(app_id + '.gschema.xml')
install_data(schema, install_dir: datadir / 'glib-2.0' / 'schemas')

# With GSETTINGS_SCHEMA_DIR set to schema_dir, the viewer runs without being installed.
compiled_schemas = gnome.compile_schemas(build_by_default: true, depend_files: schema)
schema_dir = meson.current_build_dir()

desktop_file = i18n.merge_file(
  type: 'desktop',
  input: app_id + '.desktop.in',
  output: app_id + '.desktop',
  po_dir: po_dir,
  install: true,
  install_dir: datadir / 'applications',
)

metainfo_file = i18n.merge_file(
  input: app_id + '.metainfo.xml.in',
  output: app_id + '.metainfo.xml',
  po_dir: po_dir,
  install: true,
  install_dir: datadir / 'metainfo',
)

mime_file = i18n.merge_file(
  input: app_id + '.mime.xml.in',
  output: app_id + '.xml',
  po_dir: po_dir,
  install: true,
  install_dir: datadir / 'mime' / 'packages',
)

install_subdir('icons', install_dir: datadir)

gnome.post_install(
  glib_compile_schemas: true,
  gtk_update_icon_cache: true,
  update_desktop_database: true,
  update_mime_database: true,
)
