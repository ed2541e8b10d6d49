#!/usr/bin/env bash
# Installs what building maniera needs, and any further Debian packages named as arguments, if they are missing:
# by apt-get, or their equivalents by Homebrew.
set -euo pipefail

wanted=(g++ cmake ninja-build pkg-config zlib1g-dev libzstd-dev libbz2-dev libzip-dev libutf8proc-dev libcli11-dev
  nlohmann-json3-dev libcurl4-openssl-dev libssl-dev ca-certificates "$@")

# The Homebrew formula for a Debian package; nothing for what macOS has, or has no use for.
formula() {
  case $1 in
    cmake | zstd | stockfish) echo "$1" ;;
    gnugo) echo gnu-go ;;
    ninja-build) echo ninja ;;
    pkg-config) echo pkgconf ;;
    libzstd-dev) echo zstd ;;
    libzip-dev) echo libzip ;;
    libutf8proc-dev) echo utf8proc ;;
    libcli11-dev) echo cli11 ;;
    nlohmann-json3-dev) echo nlohmann-json ;;
    libssl-dev) echo openssl@3 ;;
    catch2) echo catch2 ;;
    libbenchmark-dev) echo google-benchmark ;;
    python3-venv) echo python@3 ;;
    libclang-rt-dev) echo llvm ;;
    libopenmpi-dev) echo open-mpi ;;
  esac
}

if ! command -v apt-get >/dev/null; then
  if ! command -v brew >/dev/null; then
    echo "There is neither apt-get nor Homebrew; assuming that you have the equivalents of: ${wanted[*]}" >&2
    exit 0
  fi
  for package in "${wanted[@]}"; do
    name=$(formula "$package")
    [[ -z $name ]] || brew list --versions "$name" >/dev/null || brew install "$name" >&2
  done
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo "${as_root[@]}")
fi
echo "Installing ${missing[*]}" >&2
# One unreachable third-party source fails the update but need not stop the install.
"${as_root[@]}" apt-get update -qq >&2 || true
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
