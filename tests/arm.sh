#!/usr/bin/env bash
# Compiles the portable kernels for 64-bit Arm as $1, looks for NEON in them, and runs the checks under qemu.
set -euo pipefail
tests=$(dirname "${BASH_SOURCE[0]}")

aarch64-linux-gnu-g++ -std=c++20 -O1 -fexpensive-optimizations -Wall -Wextra -Werror -static -pthread -I "$tests/../include" \
  "$tests/unit/checks_main.cpp" -o "$1"
vector_multiply_adds=$(aarch64-linux-gnu-objdump -d "$1" | grep -cE 'fmla\s+v[0-9]+\.4s')
echo "$vector_multiply_adds NEON multiply-adds"
((vector_multiply_adds > 100))
# The emulated processor has the dot product, so int8 must not fall to its twin.
qemu-aarch64 -cpu neoverse-n1 "$1" | tee /dev/stderr | grep -c '^CPU, portable, int8' >/dev/null
