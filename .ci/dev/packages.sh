# shellcheck shell=bash
# Finds what a ./dev command is missing and installs it. Needs are probed directly rather than
# looked up in dpkg, so that tools from elsewhere count and other distributions get a true list.

MISSING=()

# need PACKAGE PROBE...: notes the Debian PACKAGE as missing unless the PROBE command succeeds.
need() {
  local package=$1
  shift
  "$@" &>/dev/null || MISSING+=("$package")
}

# need_program PACKAGE [PROGRAM]
need_program() {
  need "$1" command -v "${2:-$1}"
}

has_font() {
  [[ -n $(fc-list "$1") ]]
}

has_svg_loader() {
  compgen -G '/usr/lib*/gdk-pixbuf-2.0/*/loaders/*svg*' ||
    compgen -G '/usr/lib/*/gdk-pixbuf-2.0/*/loaders/*svg*'
}

probe_core() {
  need_program gcc cc
  need libc6-dev test -e /usr/include/stdio.h
  need_program meson
  need_program ninja-build ninja
  need_program pkgconf pkg-config
  need_program python3
  need_program gettext msgfmt
  need libglib2.0-dev pkg-config --exists gio-2.0
  need libcairo2-dev pkg-config --exists cairo
  need libpango1.0-dev pkg-config --exists pangocairo
  need libjson-glib-dev pkg-config --exists json-glib-1.0
  need libarchive-dev pkg-config --exists libarchive
  need_program fontconfig fc-list
  need fonts-dejavu-core has_font 'DejaVu Sans'
}

probe_gui() {
  need libgtk-4-dev pkg-config --exists gtk4
  need libadwaita-1-dev pkg-config --exists libadwaita-1
  need libgtksourceview-5-dev pkg-config --exists gtksourceview-5
  need_program libxml2-utils xmllint
  need_program shared-mime-info update-mime-database
  need_program desktop-file-utils update-desktop-database
  need_program gtk-update-icon-cache
  need fonts-cantarell has_font Cantarell
  need adwaita-icon-theme test -e /usr/share/icons/Adwaita/index.theme
  need librsvg2-common has_svg_loader
}

probe_ssh() {
  need_program openssh-client ssh
  need openssh-server test -x /usr/sbin/sshd
}

probe_tests() {
  need_program xvfb xvfb-run
  need_program xauth
  need_program xdotool
  need_program dbus-daemon
  need_program libglib2.0-bin gio
  need_program appstream appstreamcli
  need_program flatpak-builder
  need_program chromium
  need_program groff-base groff
  need_program binutils readelf
  need_program strace
  probe_ssh
  need_program gdb
  need_program jq
  need locales test -e /usr/share/i18n/locales/de_DE
}

has_libfuzzer() {
  compgen -G "$(clang -print-runtime-dir)/libclang_rt.fuzzer*"
}

probe_fuzz() {
  need_program clang
  need libclang-rt-dev has_libfuzzer
  need llvm compgen -G '/usr/bin/llvm-symbolizer*'
}

has_python_headers() {
  test -e "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h"
}

probe_torch() {
  need_program git
  need_program gdb
  # Triton compiles an extension module under torch.compile.
  need python3-dev has_python_headers
}

probe_bench() {
  # `command -v` would find the shell's keyword.
  need time type -P time
  probe_ssh
  need_program git
  need_program xvfb xvfb-run
  need_program xauth
}

probe_clang_format() {
  need_program clang-format
}

probe_clang_tidy() {
  need_program clang-tidy
}

probe_shellcheck() {
  need_program shellcheck
}

probe_tidy() {
  need_program tidy
}

probe_venv() {
  need python3-venv python3 -c 'import ensurepip, venv'
}

apt_get() {
  local run=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
  ((EUID == 0)) || run=(sudo "${run[@]}")
  "${run[@]}" "$@" >&2
}

# require GROUP...: makes sure of everything that each probe_GROUP asks for.
require() {
  local group
  MISSING=()
  for group in "$@"; do
    "probe_$group"
  done
  ((${#MISSING[@]} > 0)) || return 0

  if ! command -v apt-get >/dev/null; then
    say "please install your distribution's equivalents of these Debian packages: ${MISSING[*]}"
    exit 1
  fi
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    say "there is no sudo here; please run as root: apt-get install ${MISSING[*]}"
    exit 1
  fi
  say "installing missing packages with apt-get: ${MISSING[*]}"
  apt_get update -qq
  apt_get install -qq --yes --no-install-recommends "${MISSING[@]}"
}

# Debian 12 has no Python with sys.remote_exec. Without micromamba, the tests of it report a skip.
use_new_python() {
  local prefix=$CACHE/python-3.14
  [[ -z ${WHYOOM_PYTHON314-} ]] && command -v micromamba >/dev/null || return 0
  if [[ ! -e $prefix/complete ]]; then
    say "installing Python 3.14 from conda-forge into $prefix"
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
      python=3.14 >&2 || return 0
    touch "$prefix/complete"
  fi
  export WHYOOM_PYTHON314=$prefix/bin/python
  export WHYOOM_TEST_PYTHONS=${WHYOOM_TEST_PYTHONS-$WHYOOM_PYTHON314}
}

# Names a Python with the jsonschema library, for the test of docs/reference/schemas.
use_jsonschema() {
  local version=4.26.0
  local venv=$CACHE/jsonschema-$version
  if [[ ! -e $venv/complete || ! -x $venv/bin/python ]]; then
    require venv
    say "installing jsonschema into $venv"
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "jsonschema==$version" >&2
    touch "$venv/complete"
  fi
  export WHYOOM_JSONSCHEMA_PYTHON=$venv/bin/python
}

# Puts the pinned ruff, mypy and deno on PATH. The environment is named after the pins, so checkouts
# that agree on them share it.
require_python_tools() {
  local pins=$ROOT/.ci/requirements-lint.txt digest venv
  digest=$(sha256sum <"$pins")
  venv=$CACHE/venv-${digest:0:12}
  if [[ ! -e $venv/complete || ! -x $venv/bin/python ]]; then
    require venv
    say "installing ruff, mypy and deno into $venv"
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$pins" >&2
    touch "$venv/complete"
  fi
  PATH=$venv/bin:$PATH
}
