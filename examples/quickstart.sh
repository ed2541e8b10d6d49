#!/usr/bin/env bash
# From a PGN file to a personal Maia: installs what is missing, builds, fine-tunes and compares.
set -euo pipefail

if (($# < 3)); then
  cat >&2 <<USAGE
usage: $0 GAMES PLAYER MAIA [options of maniera finetune]
  GAMES   a PGN file (plain, gzip or zstd) or a folder of them
  PLAYER  the player's name in those games
  MAIA    a folder of the official maia-*.pb.gz networks, or one of them
The model is saved as PLAYER.safetensors in the current folder, unless you give --out.
USAGE
  exit 2
fi
games=$1 player=$2 base=$3
shift 3
for input in "$games" "$base"; do
  [[ -e $input || $input == - ]] || { echo "maniera: cannot open $input: No such file or directory" >&2; exit 1; }
done
out=(--out "./${player//[^[:alnum:]_-]/_}.safetensors")
for option in "$@"; do
  [[ $option != --out && $option != --out=* ]] || out=()
done

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
"$root/examples/install_packages.sh" </dev/null
# Compiling for a GPU takes a minute, so it is left out where there is none.
if nvidia-smi >/dev/null 2>&1; then cuda=AUTO; else cuda=OFF; fi
[[ -f $root/build/build.ninja || -f $root/build/Makefile ]] ||
  cmake -S "$root" -B "$root/build" -G Ninja -DMANIERA_CUDA=$cuda >&2
cmake --build "$root/build" --target maniera_program >&2
exec "$root/build/bin/maniera" finetune --player="$player" --base "$base" "${out[@]}" "$@" -- "$games"
