#!/usr/bin/env bash
# Fuzzes each parser under ASan and UBSan. FOLDER keeps the program, what it has learnt, and any failing input.
#
# usage: tests/fuzz/run.sh FOLDER [libFuzzer's options, such as -max_total_time=300]
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
mkdir -p "$1" && cd "$1" && shift

if [[ ! -x fuzzer || -n $(find "$here" "$here/../../include" -newer fuzzer -type f) ]]; then
  read -ra libraries <<<"$(pkg-config --cflags --libs libzstd libzip libutf8proc)"
  clang++ -std=c++20 "${OPTIMISE:--O0}" -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -DMANIERA_EXTERN_KERNELS -DFIXTURES="\"$here/../fixtures\"" -Wno-deprecated-declarations -I"$here/unsealed" \
    -I"$here/../../include" "$here/targets.cpp" "${libraries[@]}" -lz -lbz2 -o fuzzer
fi

# Older sanitizers cannot start under the wider address randomisation of newer kernels.
launcher=()
! setarch -R true 2>/dev/null || launcher=(setarch -R)
for target in ${TARGETS:-games sgf fen uci lc0 safetensors pickle torch gallery store}; do
  mkdir -p "corpus/$target"
  MANIERA_FUZZ_TARGET=$target "${launcher[@]}" ./fuzzer -rss_limit_mb=1024 -timeout=60 "$@" "corpus/$target" 2>"$target.log" ||
    { tail -n 40 "$target.log"; exit 1; }
  echo "$target: $(tail -n 1 "$target.log")"
done
