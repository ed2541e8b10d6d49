#!/usr/bin/env bash
# Installs what is missing, builds everything in build/, and runs all tests.
# Tests that need real data look in $MANIERA_DATA and say so if they are skipped.
#
# usage: tests/run.sh [--quick | --web] [CMake's options]
# --quick builds and tests only the program and the suites of the models and the units.
# --web adds the browser's build and its tests, which need Emscripten and Chromium.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

targets=(all) suites=. marks=""
if [[ ${1-} == --quick ]]; then
  shift
  targets=(maniera_program go_tool model_tests unit_tests_asan) suites="model_tests|unit_tests_asan" marks="not slow"
elif [[ ${1-} == --web ]]; then
  shift
  export MANIERA_WEB=1
fi

# The first release's headers, which a test reads, include minizip.
packages=(catch2 libbenchmark-dev python3-venv stockfish gnugo git clang libclang-rt-dev libopenmpi-dev openmpi-bin zstd
  libminizip-dev python3-dev)
[[ $(uname -m) != x86_64 ]] || packages+=(g++-aarch64-linux-gnu qemu-user)
[[ -z ${MANIERA_WEB-} ]] || packages+=(chromium)
examples/install_packages.sh "${packages[@]}"
# These wait for downloads or use one core for much of their time, so they run beside the build.
prepare() {
  if ! cmp -s tests/requirements.txt build/venv/requirements.txt; then
    python3 -m venv build/venv
    build/venv/bin/pip install --quiet --disable-pip-version-check -r tests/requirements.txt
    cp tests/requirements.txt build/venv/
  fi
  [[ -z ${MANIERA_WEB-} ]] || examples/bindings/web/build.sh
}
prepare &
preparing=$!

[[ -f build/build.ninja || -f build/Makefile ]] || export CMAKE_GENERATOR=Ninja
cmake -S . -B build -DMANIERA_BUILD_TESTS=ON -DMANIERA_CUDA=AUTO "$@"
cores=$(nproc 2>/dev/null || sysctl -n hw.ncpu)
cmake --build build --parallel "$cores" --target "${targets[@]}"
ctest --test-dir build -R "$suites" --output-on-failure --no-tests=error --parallel "$cores"
wait $preparing
build/venv/bin/pytest -q -rs -p no:cacheprovider -n "$cores" --dist loadfile --no-loadscope-reorder \
  --durations 10 -m "$marks" tests
