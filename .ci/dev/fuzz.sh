# shellcheck shell=bash
# ./dev fuzz: libFuzzer under ASan and UBSan, in build/fuzz. tests/fuzz/write_seeds.py makes the
# seeds. In an input of the target `recording`, <pad> stands for zeros up to the next chunk.

FUZZ_TARGETS=(pickle json wrappers recording remote)
FUZZ_SECONDS=${WHYOOM_FUZZ_SECONDS:-600}
QUICK_FUZZ_RUNS=3000

build_fuzzer() {
  local compiler=clang
  require core fuzz
  ! command -v ccache >/dev/null || compiler="ccache clang"
  CC=$compiler configure_in fuzz -Dgui=disabled -Doptimization=1 -Ddebug=true \
    '-Db_sanitize=address,undefined' -Db_lundef=false -Dc_args=-fsanitize=fuzzer-no-link
  ninja -C "$ROOT/build/fuzz" tests/fuzz/fuzzer tests/fuzz/seeds >&2
}

# run_fuzzer TARGET CORPUS OPTION...: what it fails on lands in build/fuzz/failures.
run_fuzzer() {
  local target=$1 corpus=$2 dir=$ROOT/build/fuzz
  shift 2
  say "fuzzing $target"
  mkdir -p "$corpus" "$dir/failures"
  # The memory limits are what the reader allows a small file, and ASan's share on top.
  # Leaks are looked for once, at the exit: Pango's caches would set off a search after most inputs.
  # With so much code covered, entropic scheduling would take more time than the inputs do.
  WHYOOM_FUZZ_TARGET=$target G_DEBUG=fatal-warnings LC_ALL=C.UTF-8 XDG_CACHE_HOME=$dir/cache \
    "$dir/tests/fuzz/fuzzer" -dict="$ROOT/tests/fuzz/words.dict" \
    -artifact_prefix="$dir/failures/$target-" \
    -timeout=60 -malloc_limit_mb=512 -rss_limit_mb=2048 -detect_leaks=0 -entropic=0 \
    -print_final_stats=1 -print_funcs=0 "$@" "$corpus" "$dir/tests/fuzz/seeds/$target"
}

command_fuzz() {
  local target is_quick=false status=0
  if [[ ${1-} == --quick ]]; then
    is_quick=true
    shift
  fi
  (($# > 0)) || set -- "${FUZZ_TARGETS[@]}"
  for target in "$@"; do
    [[ " ${FUZZ_TARGETS[*]} " == *" $target "* ]] ||
      usage_error "unknown target '$target'; the targets are: ${FUZZ_TARGETS[*]}"
  done

  build_fuzzer
  export_sanitizer_options
  ASAN_OPTIONS+=:malloc_context_size=8
  rm -rf "$ROOT/build/fuzz/quick-corpus"
  for target in "$@"; do
    if $is_quick; then
      run_fuzzer "$target" "$ROOT/build/fuzz/quick-corpus/$target" \
        -seed=1 -runs="$QUICK_FUZZ_RUNS" -verbosity=0 || status=$?
    else
      run_fuzzer "$target" "$ROOT/build/fuzz/corpus/$target" \
        -max_total_time="$FUZZ_SECONDS" || status=$?
    fi
  done
  return "$status"
}
