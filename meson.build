project(
  'whyoom',
  'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=release'],
)

app_id = 'io.github.whyoom.Whyoom'
cc = meson.get_compiler('c')
fs = import('fs')
gnome = import('gnome')
i18n = import('i18n')

add_project_arguments(
  cc.get_supported_arguments(
    '-Wno-unused-parameter',
    '-Wno-missing-field-initializers',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wvla',
    '-fno-math-errno',
  ),
  '-D_GNU_SOURCE',
  '-DGETTEXT_PACKAGE="whyoom"',
  '-DG_LOG_DOMAIN="Whyoom"',
  # Debian 12's versions are the floor: newer API is a warning.
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  '-DGDK_VERSION_MIN_REQUIRED=GDK_VERSION_4_8',
  '-DGDK_VERSION_MAX_ALLOWED=GDK_VERSION_4_8',
  '-DADW_VERSION_MIN_REQUIRED=ADW_VERSION_1_2',
  '-DADW_VERSION_MAX_ALLOWED=ADW_VERSION_1_2',
  language: 'c',
)

# First, so that the error names a missing library and not one of its tools.
core_deps = [
  dependency('gio-unix-2.0', version: '>= 2.74'),
  dependency('json-glib-1.0'),
  dependency('libarchive', version: '>= 3.3.3'),
  dependency('pangocairo'),
  dependency('fontconfig'),
  dependency('threads'),
  cc.find_library('m', required: false),
]
gtk_dep = dependency('gtk4', version: '>= 4.8', required: get_option('gui'))
adwaita_dep = dependency('libadwaita-1', version: '>= 1.2', required: get_option('gui'))
source_view_dep = dependency('gtksourceview-5', version: '>= 5.6', required: get_option('gui'))
build_gui = gtk_dep.found() and adwaita_dep.found() and source_view_dep.found()

subdir('libcapture')
subdir('data')
subdir('app')

# The command alone can do without translations, and so without gettext.
catalogs = []
if find_program('msgfmt', required: build_gui or get_option('tests')).found()
  subdir('po')
endif

# All that running Whyoom from the build folder needs, without the tests.
product = [whyoom_cli, capture_lib, python_package, catalogs]
if build_gui
  product += [whyoom_gtk, compiled_schemas]
endif
alias_target('product', product)

if get_option('tests')
  subdir('tests')
endif
