# shellcheck shell=bash
# ./dev wheel and ./dev test --wheel. conda-forge provides a compiler and libraries for an old glibc.

WHEEL_GLIBC=2.28
WHEEL_TARGET=x86_64-conda-linux-gnu

# create_for_old_glibc PREFIX ARG...: an environment whose programs run on that glibc.
create_for_old_glibc() {
  CONDA_OVERRIDE_GLIBC=$WHEEL_GLIBC micromamba create --quiet --yes --override-channels \
    --channel conda-forge --prefix "$@" >&2
}

# Sets WHEEL_TOOLS. The environment is named after the pins, so checkouts that agree share it.
require_wheel_tools() {
  local pins=$ROOT/manylinux/packages.txt digest folder
  if [[ $(uname -m) != x86_64 ]] || ! command -v micromamba >/dev/null; then
    say "the wheel needs an x86-64 machine with micromamba on the PATH"
    exit 1
  fi
  digest=$(sha256sum <"$pins")
  folder=$(realpath --canonicalize-missing "$CACHE/wheel-${digest:0:12}")
  WHEEL_TOOLS=$folder/tools
  [[ ! -e $folder/complete ]] || return 0

  say "installing a compiler and libraries from conda-forge into $folder (about 2 GB)"
  rm -rf "$folder"
  # The licences are only in the unpacked packages, which `micromamba clean` must not take away.
  CONDA_PKGS_DIRS=$folder/packages create_for_old_glibc "$WHEEL_TOOLS" --file "$pins"
  # The shared libarchive would bring libxml2 and ICU, for formats that Whyoom does not read.
  sed -i 's/-larchive$/-l:libarchive.a -lbz2 -lcrypto -llzma -lz -lzstd/' \
    "$WHEEL_TOOLS/lib/pkgconfig/libarchive.pc"
  touch "$folder/complete"
}

# with_wheel_tools COMMAND...: with none of this machine's compiler settings or libraries.
with_wheel_tools() {
  env --ignore-environment PATH="$WHEEL_TOOLS/bin:/usr/bin:/bin" TMPDIR="${TMPDIR:-/tmp}" \
    CC="$WHEEL_TARGET-cc" STRIP="$WHEEL_TARGET-strip" PYTHONNOUSERSITE=1 \
    LDFLAGS="-Wl,--as-needed -Wl,-rpath,$WHEEL_TOOLS/lib" "$@"
}

command_wheel() {
  local plain=$ROOT/build/wheel
  (($# == 0)) || usage_error "wheel does not take '$*'"
  require_wheel_tools
  rm -rf "$plain" "$ROOT"/dist/whyoom-*manylinux*.whl
  mkdir -p "$plain"
  say "compiling, with the output in $plain/log"
  # By way of the sdist, so that nothing is left over from another build.
  with_wheel_tools python -m build --no-isolation --skip-dependency-check --outdir "$plain" \
    "$ROOT" &>"$plain/log" || {
    tail -n 30 "$plain/log" >&2
    exit 1
  }
  with_wheel_tools python "$ROOT/manylinux/bundle.py" "$plain"/*.whl "$ROOT/dist" \
    --platform "manylinux_${WHEEL_GLIBC/./_}_x86_64"
}

# A Python for the bare root, which can import the PyTorch of the tests. Sets WHYOOM_BARE_PYTHON.
use_bare_python() {
  local version
  version=$("$WHYOOM_TORCH_PYTHON" -c 'import sysconfig; print(sysconfig.get_python_version())')
  export WHYOOM_BARE_PYTHON=$CACHE/python-$version-glibc-$WHEEL_GLIBC
  [[ ! -e $WHYOOM_BARE_PYTHON/complete ]] || return 0
  say "installing Python $version from conda-forge into $WHYOOM_BARE_PYTHON"
  rm -rf "$WHYOOM_BARE_PYTHON"
  create_for_old_glibc "$WHYOOM_BARE_PYTHON" "python=$version" libstdcxx
  touch "$WHYOOM_BARE_PYTHON/complete"
}

# build_old_standin FOLDER: the stand-in for the wheel's glibc.
build_old_standin() (
  # shellcheck disable=SC2317 # build_standin calls it.
  cc() {
    "$WHEEL_TOOLS/bin/$WHEEL_TARGET-cc" "$@" -Wno-error
  }
  build_standin "${TORCH_VERSIONS[0]}" "$1"
)

probe_wheel_tests() {
  need_program bubblewrap bwrap
}

test_wheel() {
  command_wheel "$@"
  require wheel_tests
  require_torch "${TORCH_VERSIONS[0]}"
  pause_jobs_at_exit "${TORCH_VERSIONS[0]}"
  export WHYOOM_TORCH_PYTHON=$CACHE/torch-${TORCH_VERSIONS[0]}/bin/python
  export WHYOOM_STANDIN=$ROOT/build/wheel/standin/libcuda.so.1
  export WHYOOM_SYSROOT=$WHEEL_TOOLS/$WHEEL_TARGET/sysroot
  use_bare_python
  build_old_standin "${WHYOOM_STANDIN%/*}"
  PYTHONPATH=$ROOT/tests/support python3 -B "$ROOT/tests/wheel/test_wheel.py"
}
