# shellcheck shell=bash
# ./dev lint and ./dev format. Every function here runs in the root of the checkout.

# The slowest comes last.
LINT_CHECKS=(clang-format layers shellcheck ruff ruff-format mypy report potfiles translations
  clang-tidy)

# list_files PATTERN...: the project's files whose names match, tracked or not.
list_files() {
  local pattern
  for pattern in "$@"; do
    find . \( -path ./build -o -path './.*' ! -path './.ci*' \) -prune \
      -o -type f -name "$pattern" -printf '%P\n'
  done | LC_ALL=C sort
}

# extract_strings ARG...: prints a template, with the keywords of Meson's "glib" preset.
extract_strings() {
  local keywords=(_ N_ 'C_:1c,2' 'NC_:1c,2' 'g_dngettext:2,3' 'g_dpgettext2:2c,3')
  xgettext --from-code=UTF-8 "${keywords[@]/#/--keyword=}" --output=- "$@"
}

# xgettext itself decides, since it writes nothing for a file without translatable strings.
list_translatable_files() {
  local file strings
  for file in $(list_files '*.[ch]' '*.ui' '*.desktop.in' '*.xml.in' | grep -E '^(app|data)/'); do
    strings=$(extract_strings "$file")
    [[ -z $strings ]] || echo "$file"
  done
}

# Everything but tests; the benchmarks are programs in their own right.
list_python_sources() {
  list_files '*.py' | awk '!/^tests\// || /^tests\/bench\//'
}

lint_clang_format() {
  require clang_format
  list_files '*.[ch]' | xargs --no-run-if-empty clang-format --dry-run --Werror
}

# run_clang_tidy ARG...: on each file named on standard input.
run_clang_tidy() {
  xargs --no-run-if-empty --replace --max-procs="$(nproc)" clang-tidy --quiet {} "$@" 2>&1 |
    sed -E '/^[0-9]+ warnings? generated\.$/d'
}

lint_clang_tidy() {
  local standin=tests/torch/standin/ status=0
  require clang_tidy
  # The build provides the compile commands and the generated headers.
  build_release product
  list_files '*.c' | grep -v "^$standin" |
    run_clang_tidy -p build/release --extra-arg=-Wno-error || status=$?
  # The stand-in is built outside Meson, against the headers that come with PyTorch.
  require_torch "${TORCH_VERSIONS[0]}"
  standin_flags "${TORCH_VERSIONS[0]}"
  list_files '*.c' | grep "^$standin" | run_clang_tidy -- "${STANDIN_FLAGS[@]}" || status=$?
  return "$status"
}

lint_layers() {
  python3 .ci/check_layers.py
}

lint_shellcheck() {
  require shellcheck
  list_files '*.sh' '*.bash' | xargs shellcheck --external-sources dev .ci/run
}

lint_ruff() {
  require_python_tools
  ruff check --quiet .
}

lint_ruff_format() {
  require_python_tools
  ruff format --quiet --diff .
}

lint_mypy() {
  require_python_tools
  list_python_sources | xargs mypy
}

# run_deno ARG...: in the folder of the HTML report's sources. It is only a checker here.
run_deno() {
  require_python_tools
  (cd data/report && DENO_NO_UPDATE_CHECK=1 DENO_DIR=$ROOT/build/cache/deno deno --quiet "$@")
}

lint_report() {
  require tidy
  run_deno fmt --check
  run_deno lint
  run_deno check main.js
  # The script fills the empty elements.
  tidy -quiet -errors --drop-empty-elements no data/report/report.html
}

lint_potfiles() {
  local expected
  require core gui
  expected=$(list_translatable_files)
  if ! diff --unified --label po/POTFILES --label expected po/POTFILES - <<<"$expected"; then
    say "po/POTFILES is out of date: run ./dev pot"
    return 1
  fi
}

# msgcmp names each string that is missing, fuzzy or empty.
lint_translations() {
  local catalog status=0
  require core gui
  for catalog in po/*.po; do
    extract_strings --files-from=po/POTFILES | msgcmp "$catalog" - || status=$?
  done
  ((status == 0)) || say "a catalog has gaps: run ./dev pot, then translate"
  return "$status"
}

# Each check gets its own process: `set -e` has no effect in a function whose status is tested.
run_lint_checks() {
  local check failed=()
  for check in "$@"; do
    "$ROOT/dev" lint "$check" || failed+=("$check")
  done
  if ((${#failed[@]} > 0)); then
    say "failed: ${failed[*]}"
    return 1
  fi
}

command_lint() {
  cd "$ROOT" || return
  (($# > 0)) || set -- "${LINT_CHECKS[@]}"
  if [[ $1 == --list ]]; then
    printf '%s\n' "${LINT_CHECKS[@]}"
  elif (($# > 1)); then
    run_lint_checks "$@"
  elif [[ " ${LINT_CHECKS[*]} " == *" $1 "* ]]; then
    say "checking $1"
    "lint_${1//-/_}"
  else
    usage_error "unknown check '$1'; the checks are: ${LINT_CHECKS[*]}"
  fi
}

command_format() {
  cd "$ROOT" || return
  require clang_format
  require_python_tools
  list_files '*.[ch]' | xargs --no-run-if-empty clang-format -i
  ruff check --quiet --select=I --fix .
  ruff format --quiet .
  run_deno fmt
}
