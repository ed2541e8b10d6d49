#!/usr/bin/env bash
# Builds examples/embed.cpp with clang and libc++, and with MinGW to run under Wine, and compares what they print
# with the program's answer. Run tests/run.sh first. It is apart from that because it installs over a gigabyte.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

model=${1:-examples/models/base-small.safetensors}
# libc++ has the algorithms of C++20's ranges from version 16.
llvm=${LLVM_VERSION:-16}
examples/install_packages.sh "clang-$llvm" "libc++-$llvm-dev" "libc++abi-$llvm-dev" g++-mingw-w64-x86-64-posix wine wine64

work=$(mktemp -d)
export WINEPREFIX=$work/wine WINEDEBUG=-all
trap 'wineserver --kill || true; rm -rf "$work"' EXIT

build/bin/maniera predict "$model" --json | python3 -c '
import json, sys
for move, probability in sorted(json.load(sys.stdin)["policy"].items(), key=lambda item: -item[1])[:5]:
    print(f"{move} {probability:.3f}")' >"$work/expected"

check() {
  for isa in "" avx2 portable; do
    MANIERA_ISA=$isa "$@" "$model" | diff --strip-trailing-cr "$work/expected" -
  done
  local status=0
  "$@" LICENSE 2>"$work/message" || status=$?
  ((status == 1))
  grep -q "not a safetensors file" "$work/message"
}

flags=(-std=c++20 -O2 -fno-exceptions -fno-rtti -pthread -Wall -Wextra -Werror -Iinclude examples/embed.cpp)
"clang++-$llvm" -stdlib=libc++ "${flags[@]}" -o "$work/embed"
check "$work/embed"
"clang++-$llvm" -stdlib=libc++ -std=c++20 -Iinclude tests/embedding/parse_numbers.cpp -o "$work/parse_numbers"
"$work/parse_numbers"
echo "clang $llvm with libc++: passed"

x86_64-w64-mingw32-g++-posix -static "${flags[@]}" -o "$work/embed.exe"
check wine "$work/embed.exe"
echo "MinGW under Wine: passed"
