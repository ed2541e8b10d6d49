#!/usr/bin/env bash
# Everything that needs a real GPU, unattended and offline, in under 10 minutes. It needs CMake, nvcc and cuDNN
# (PyTorch's copy will do), and for the comparison a Python with PyTorch.
#
# usage: bench/gpu_check.sh [--emulated] [FOLDER FOR THE LOG]
# --emulated tries this script where there is no GPU: tiny models on the emulator, whose timings mean nothing.
set -uo pipefail
emulated=false
[[ ${1:-} != --emulated ]] || { emulated=true; shift; }
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
results=${1:-$root/build-gpu}
python=${PYTHON:-python3}
mkdir -p "$results" || exit
exec > >(tee "$results/gpu_check.log") 2>&1

failed=() skipped=()
# Each part has a limit in seconds, and the last has what is left of the 10 minutes.
part() {
  local name=$1 limit=$2
  shift 2
  echo "== $name (at $SECONDS s)"
  timeout --kill-after 2 "$limit" "$@" || { failed+=("$name"); return 1; }
}

if $emulated; then
  echo "EMULATED: nothing below ran on a GPU"
  program=$root/build/bin/gpu_check_emulated
  size=(tiny) ladder=("$root/build/bin/conv_ladder_emulated" cuda check)
  [[ -x $program ]] || { echo "$program is missing; tests/run.sh builds it"; exit 1; }
else
  nvidia-smi || echo "nvidia-smi finds no GPU"
  cudnn=${CUDNN_ROOT:-$("$python" -c 'import nvidia.cudnn as c; print(list(c.__path__)[0])' 2>/dev/null)}
  # PyTorch's cuDNN needs the libraries beside it.
  libraries=$("$python" -c 'import nvidia, glob; print(*(d for p in nvidia.__path__ for d in glob.glob(p + "/*/lib")), sep=":")' 2>/dev/null)
  export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$libraries
  program=$root/build-gpu/bin/gpu_check
  size=() ladder=("$root/build-gpu/bin/conv_ladder" cuda bf16)
  card=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | head -n 1 | tr -cd 0-9)
  part configure 20 cmake -S "$root" -B "$root/build-gpu" -DMANIERA_CUDA=ON -DMANIERA_BUILD_PROGRAM=OFF \
    -DCUDNN_ROOT="$cudnn" -DNCCL_ROOT="${NCCL_ROOT:-$cudnn/../nccl}" -DMANIERA_CUDA_TARGETS="${card:-90}" &&
    part build 130 cmake --build "$root/build-gpu" --target gpu_check conv_ladder --parallel || exit
fi

part parity 40 "$program" parity "${size[@]}"
part training 40 "$program" training "${size[@]}"
part fused 20 "$program" fused "${size[@]}"
part nccl 20 "$program" nccl "${size[@]}"
if $emulated; then gpus=2; else gpus=$(nvidia-smi --list-gpus | wc -l); fi
if ((gpus > 1)) && command -v mpirun >/dev/null; then
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  part "nccl on $gpus GPUs" 40 mpirun -n "$gpus" "$program" nccl "${size[@]}"
else
  skipped+=("NCCL between GPUs, for want of a second GPU or of MPI")
fi
for tool in memcheck racecheck synccheck; do
  if $emulated || ! command -v compute-sanitizer >/dev/null; then
    skipped+=("compute-sanitizer $tool")
  else
    part "$tool" 45 compute-sanitizer --tool "$tool" --error-exitcode 1 --kernel-name kns=maniera "$program" fused
  fi
done
part ladder 30 "${ladder[@]}"
part "the paper's recipe" 50 "$program" recipe "${size[@]}"
if "$python" -c 'import torch' 2>/dev/null; then
  part timings $((590 - SECONDS)) "$python" -u "$root/bench/compare_gpu.py" "$program" "${size[@]}"
else
  skipped+=("timings, for want of PyTorch")
fi

echo "== done in $SECONDS s"
for name in "${skipped[@]}"; do echo "skipped: $name"; done
for name in "${failed[@]}"; do echo "FAILED: $name"; done
((${#failed[@]} == 0))
