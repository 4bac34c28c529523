# shellcheck shell=bash
# ./dev test --torch: PyTorch from its wheels, and the stand-in CUDA runtime built to match.

read -ra TORCH_VERSIONS <<<"${WHYOOM_TORCH_VERSIONS:-2.16.0 2.11.0 2.5.1}"
FRAMEWORKS=(transformers==5.27.1 accelerate==1.16.0 peft==0.22.0 lightning==2.6.6 timm==1.0.32)
OLDEST_FOR_FRAMEWORKS=2.11
NOTEBOOK=(ipython==9.19.1 ipykernel==7.4.0 jupyter_client==8.10.0)
# The oldest and the newest Python, each with a PyTorch that conda-forge has built for it.
CPU_TORCHES=(3.9:2.7.1 3.14:2.10.0)

# require_torch VERSION: installs it into $CACHE/torch-VERSION, once.
require_torch() {
  local venv=$CACHE/torch-$1
  [[ ! -e $venv/complete || ! -x $venv/bin/python ]] || return 0
  require venv
  say "installing PyTorch $1 into $venv (about 5 GB)"
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir --no-compile \
    "torch==$1" numpy >&2
  # Compiles only the modules that training imports. The tests themselves write no bytecode.
  env -u PYTHONDONTWRITEBYTECODE "$venv/bin/python" -c 'import torch._dynamo, torch.profiler'
  touch "$venv/complete"
}

# require_frameworks VERSION: adds them to that PyTorch, unless they no longer support it.
require_frameworks() {
  local venv=$CACHE/torch-$1
  [[ $1 == "$(printf '%s\n' "$1" "$OLDEST_FOR_FRAMEWORKS" | sort -V | tail -n 1)" ]] || return 0
  ! grep -qsxFe "${FRAMEWORKS[*]}" "$venv/frameworks" || return 0
  say "installing ${FRAMEWORKS[*]} into $venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir --no-compile \
    "torch==$1" "${FRAMEWORKS[@]}" >&2
  env -u PYTHONDONTWRITEBYTECODE "$venv/bin/python" \
    -c 'import lightning, peft, timm; from transformers import Trainer'
  echo "${FRAMEWORKS[*]}" >"$venv/frameworks"
}

# require_notebook VERSION: adds a Jupyter kernel to that PyTorch, if it is the first.
require_notebook() {
  local venv=$CACHE/torch-$1
  [[ $1 == "${TORCH_VERSIONS[0]}" ]] || return 0
  ! grep -qsxFe "${NOTEBOOK[*]}" "$venv/notebook" || return 0
  say "installing ${NOTEBOOK[*]} into $venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir --no-compile \
    "${NOTEBOOK[@]}" >&2
  env -u PYTHONDONTWRITEBYTECODE "$venv/bin/python" -c 'import ipykernel.kernelapp, IPython.terminal.ipapp'
  echo "${NOTEBOOK[*]}" >"$venv/notebook"
}

# standin_flags VERSION: sets STANDIN_FLAGS, with the CUDA headers that came with that PyTorch.
standin_flags() {
  local folder packages=("$CACHE/torch-$1"/lib/python3*/site-packages)
  STANDIN_FLAGS=(-std=c11 -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter -Wmissing-prototypes)
  # NVIDIA's wheels leave out the crt/ headers that their own include. Triton's has them.
  for folder in "${packages[0]}"/{nvidia/*,triton/backends/nvidia}/include; do
    STANDIN_FLAGS+=(-isystem "$folder")
  done
}

# build_standin VERSION FOLDER
build_standin() {
  standin_flags "$1"
  mkdir -p "$2"
  # The aliases of IGNORING_ARGUMENTS differ in type on purpose.
  cc "${STANDIN_FLAGS[@]}" -Werror -Wno-attribute-alias -O2 -g -fPIC -shared -pthread \
    -Wl,-soname,libcuda.so.1 -Wl,-Bsymbolic -Wl,-rpath,\$ORIGIN \
    -o "$2/libcuda.so.1" "$ROOT"/tests/torch/standin/*.c -ldl
  ln -sf libcuda.so.1 "$2/libnvidia-ml.so.1"
}

# Autograd's thread frees Python objects just after backward() has returned. If a busy machine holds
# it up until Python is shutting down, the job aborts, with or without Whyoom.
pause_jobs_at_exit() {
  local packages=("$CACHE/torch-$1"/lib/python3*/site-packages)
  echo 'import atexit, time; atexit.register(time.sleep, 0.05)' >"${packages[0]}/pause_at_exit.pth"
}

# use_torch VERSION: gets it and its stand-in ready, and names both in the environment.
use_torch() {
  require_torch "$1"
  require_frameworks "$1"
  require_notebook "$1"
  pause_jobs_at_exit "$1"
  export WHYOOM_TORCH_PYTHON=$CACHE/torch-$1/bin/python
  export WHYOOM_STANDIN=$ROOT/build/standin/$1/libcuda.so.1
  build_standin "$1" "${WHYOOM_STANDIN%/*}"
}

# Without micromamba, the tests on other Pythons report a skip.
use_cpu_torches() {
  local pair prefix pythons=()
  [[ -z ${WHYOOM_CPU_TORCH_PYTHONS+set} ]] && command -v micromamba >/dev/null || return 0
  for pair in "${CPU_TORCHES[@]}"; do
    prefix=$CACHE/python-${pair%:*}-torch-${pair#*:}
    if [[ ! -e $prefix/complete ]]; then
      say "installing Python ${pair%:*} and PyTorch from conda-forge into $prefix (about 1 GB)"
      rm -rf "$prefix"
      micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
        "python=${pair%:*}" "pytorch=${pair#*:}=cpu_generic*" >&2
      env -u PYTHONDONTWRITEBYTECODE "$prefix/bin/python" -c 'import torch._dynamo.testing'
      touch "$prefix/complete"
    fi
    pythons+=("$prefix/bin/python")
  done
  export WHYOOM_CPU_TORCH_PYTHONS=${pythons[*]}
}

# test_torch [ARG...]: runs the torch suite on the first version and its part `torch-releases` on
# the others, and keeps a log for each. With arguments, each version gets the same.
test_torch() {
  local version suite=torch status=0
  require tests torch
  build_release
  use_cpu_torches
  for version in "${TORCH_VERSIONS[@]}"; do
    use_torch "$version"
    say "testing with PyTorch $version"
    test_in release --no-rebuild --suite "$suite" --timeout-multiplier=3 \
      --logbase "testlog-torch-$version" "$@" || status=$?
    (($# > 0)) || suite=torch-releases
  done
  return "$status"
}
