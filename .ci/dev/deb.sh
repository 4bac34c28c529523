# shellcheck shell=bash
# ./dev deb: the Debian packages, and their test in a clean Debian root.

# Whatever a command mounts or starts under this ends with it.
DEB_ISOLATED=(unshare --mount --pid --fork --kill-child --mount-proc)

probe_deb() {
  need build-essential dpkg-query --listfiles build-essential
  need_program debhelper dh
}

probe_deb_test() {
  need_program lintian
  need_program mmdebstrap
  need_program xvfb xvfb-run
  need_program xauth
  need_program xdotool
}

# Debhelper writes into the source folder and its parent, so it gets a copy.
build_debs() (
  require core gui deb
  work=$(mktemp --directory)
  trap 'rm -rf "$work"' EXIT
  mkdir "$work/whyoom"
  tar --create --directory "$ROOT" --exclude='./.*' --exclude=./build --exclude=./dist . |
    tar --extract --directory "$work/whyoom"
  cd "$work/whyoom" || exit
  DEB_BUILD_OPTIONS="noautodbgsym terse ${DEB_BUILD_OPTIONS-}" \
    dpkg-buildpackage --build=binary --no-sign >&2
  mkdir -p "$ROOT/dist"
  rm -f "$ROOT"/dist/*whyoom*.deb
  mv "$work"/*.deb "$ROOT/dist"
  ls "$ROOT"/dist/*whyoom*.deb
)

command_deb() {
  (($# == 0)) || usage_error "deb takes no arguments"
  build_debs
}

# require_bare_root SUITE TARBALL: makes it once, from the Debian sources that this machine uses.
require_bare_root() {
  local sources
  [[ ! -e $2 ]] || return 0
  say "making a bare Debian root, $2"
  apt_get update -qq
  # shellcheck disable=SC2016  # These are apt's variables.
  sources=$(apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Identifier: Packages' 'Origin: Debian' 'Component: main' | sort --unique)
  mkdir -p "$CACHE"
  "${DEB_ISOLATED[@]}" mmdebstrap --quiet --variant=apt --include=eatmydata --format=tar \
    "$1" "$2.partial" - <<<"$sources"
  mv "$2.partial" "$2"
}

test_deb() (
  local suite tarball reason
  (($# == 0)) || usage_error "test --deb takes no arguments"
  require deb_test
  build_debs
  say "running lintian"
  lintian --allow-root --fail-on error,warning "$ROOT"/dist/*whyoom*.deb

  if ! reason=$("${DEB_ISOLATED[@]}" true 2>&1); then
    echo "SKIP the test in a clean root, which needs root and namespaces: $reason"
    return
  fi
  # The packages depend on the libraries of the release that built them.
  suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  tarball=$CACHE/debian-$suite.tar
  require_bare_root "$suite" "$tarball"
  folder=$(mktemp --directory)
  trap 'rm -rf --one-file-system "$folder"' EXIT
  tar --extract --file "$tarball" --directory "$folder" --exclude='./dev/*'
  xvfb-run --auto-servernum --server-args='-screen 0 1920x1200x24 -nolisten tcp -noreset' \
    "${DEB_ISOLATED[@]}" python3 -B "$ROOT/tests/deb/test_package.py" "$folder"
)
