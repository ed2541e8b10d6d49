#!/usr/bin/env bash
# Installs what building maniera needs, and any further Debian packages named as arguments, if they are missing.
set -euo pipefail

wanted=(g++ cmake ninja-build pkg-config zlib1g-dev libzstd-dev libbz2-dev libminizip-dev libutf8proc-dev libcli11-dev
  nlohmann-json3-dev libcurl4-openssl-dev libssl-dev ca-certificates "$@")
if ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu; assuming that you have the equivalents of: ${wanted[*]}" >&2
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
