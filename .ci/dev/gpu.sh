# shellcheck shell=bash
# ./dev test --gpu: the PyTorch suite on real GPUs. Such a machine may have no network, display or
# meson, so this installs nothing and runs the test programs itself.
#
# To try this mode without a GPU, preload the stand-in from outside, with STANDIN_DEVICES=1 and
# STANDIN_CAPACITY_MIB=81920.

GPU_PROGRAM_TIMEOUT=1800

# Prints PyTorch's version and the number of GPUs, or else why there is nothing to test on.
GPU_PROBE='
import importlib.util, sys
if importlib.util.find_spec("torch") is None:
    print("no", sys.executable, "has no PyTorch; name another in WHYOOM_TORCH_PYTHON")
else:
    import torch
    if torch.cuda.is_available():
        print(torch.__version__, torch.cuda.device_count())
    else:
        print("no PyTorch", torch.__version__, "sees no GPU")
'

# Sets WHYOOM_BUILD, unless it is set: to a new build if the tools are here, else to an existing one.
choose_gpu_build() {
  local name
  [[ -z ${WHYOOM_BUILD-} ]] || return 0
  MISSING=()
  probe_core
  if ((${#MISSING[@]} == 0)); then
    build_in no-gui -Dgui=disabled
    WHYOOM_BUILD=$ROOT/build/no-gui
    return
  fi
  for name in no-gui release; do
    if [[ -x $ROOT/build/$name/app/cli/whyoom ]]; then
      say "using build/$name as it is, since building needs: ${MISSING[*]}"
      WHYOOM_BUILD=$ROOT/build/$name
      return
    fi
  done
  say "there is no build, and building needs: ${MISSING[*]}"
  say "run ./dev build --no-gui on a machine like this one, or name a build in WHYOOM_BUILD"
  exit 1
}

# As in tests/meson.build.
export_gpu_test_environment() {
  WHYOOM_BUILD=$(realpath "$WHYOOM_BUILD")
  export WHYOOM_BUILD WHYOOM_SOURCE=$ROOT WHYOOM_CLI=$WHYOOM_BUILD/app/cli/whyoom
  export G_DEBUG=fatal-warnings LANGUAGE='' LC_ALL=C.UTF-8 PYTHONDONTWRITEBYTECODE=1
  export PYTHONPATH=$ROOT/tests/support:$ROOT/tests/torch
  # The tests use at most two, and must leave the others alone.
  if ((WHYOOM_GPUS > 2)); then
    WHYOOM_GPUS=2
    CUDA_VISIBLE_DEVICES=$(cut -d, -f1,2 <<<"${CUDA_VISIBLE_DEVICES:-0,1}")
    export CUDA_VISIBLE_DEVICES
  fi
  export WHYOOM_GPUS WHYOOM_GPU_TORCH WHYOOM_TORCH_PYTHON
}

list_gpu_programs() {
  echo doctor doctor_checks following
  basename -s .py "$ROOT"/tests/torch/test_*.py | sed 's/^test_//'
}

# run_gpu_program NAME: prints TAP.
run_gpu_program() {
  local path=$ROOT/tests/torch/test_$1.py
  case $1 in
    doctor)
      "$WHYOOM_CLI" doctor -- "$WHYOOM_TORCH_PYTHON" >&2 && echo "ok 1 whyoom doctor"
      return
      ;;
    following)
      echo "ok 1 following # SKIP needs GTK and a display"
      return
      ;;
    packaging)
      echo "ok 1 packaging # SKIP pip would download setuptools"
      return
      ;;
    doctor_checks) path=$ROOT/tests/doctor/test_checks.py ;;
  esac
  timeout --foreground "$GPU_PROGRAM_TIMEOUT" "$WHYOOM_TORCH_PYTHON" -u "$path"
}

# run_gpu_programs NAME...: one at a time, since they measure the GPU's free memory.
run_gpu_programs() {
  local name line passed=0 failed=0 skipped=0 failed_before
  for name in "$@"; do
    echo "# $name"
    failed_before=$failed
    while IFS= read -r line; do
      case $line in
        "ok "*"# SKIP"*) skipped=$((skipped + 1)) ;;
        "ok "*) passed=$((passed + 1)) ;;
        "not ok "*) failed=$((failed + 1)) ;;
        "# exited "*) ((failed > failed_before)) || failed=$((failed + 1)) ;;
      esac
      echo "$line"
    done < <(run_gpu_program "$name" </dev/null || echo "# exited with status $?")
  done
  echo "$passed passed, $failed failed, $skipped skipped"
  ((failed == 0))
}

# test_gpu [PROGRAM...]
test_gpu() {
  local programs name found
  read -rd '' -a programs < <(list_gpu_programs) || true
  for name in "$@"; do
    [[ " ${programs[*]} " == *" $name "* ]] || usage_error "'$name' is not one of: ${programs[*]}"
  done
  (($# > 0)) || set -- "${programs[@]}"

  name=${WHYOOM_TORCH_PYTHON:-python3}
  if ! WHYOOM_TORCH_PYTHON=$(command -v "$name"); then
    say "there is no $name; name a Python with PyTorch in WHYOOM_TORCH_PYTHON"
    exit 1
  fi
  # Jobs run in other folders. A virtual environment's link must stay a link.
  WHYOOM_TORCH_PYTHON=$(realpath --no-symlinks "$WHYOOM_TORCH_PYTHON")
  found=$("$WHYOOM_TORCH_PYTHON" -c "$GPU_PROBE" | tail -n 1)
  if [[ $found == "no "* ]]; then
    echo "SKIP the GPU tests: ${found#no }"
    return
  fi
  read -r WHYOOM_GPU_TORCH WHYOOM_GPUS <<<"$found"

  choose_gpu_build
  export_gpu_test_environment
  run_gpu_programs "$@"
}
