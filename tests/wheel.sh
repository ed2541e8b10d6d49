#!/usr/bin/env bash
# Has pip compile the last commit's Python package from a git URL, makes the wheel portable, and installs and tries it.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

python3 -m venv tools
tools/bin/pip install --quiet auditwheel patchelf
tools/bin/pip wheel --no-deps "git+file://$root#subdirectory=examples/bindings/python"
PATH=$work/tools/bin:$PATH auditwheel repair maniera-*.whl
wc -c maniera-*.whl wheelhouse/*.whl
(($(cat wheelhouse/*.whl | wc -c) < 15000000))

python3 -m venv user
user/bin/pip install --quiet wheelhouse/*.whl
user/bin/maniera simulate --out . --players 2 --games 40
user/bin/python -c '
import maniera
report = maniera.finetune("players/simulated-1.pgn", "me.safetensors", base="shipped")
assert len(maniera.load(report.out).predict().policy) == 20
print(report, maniera.identify("unknown.pgn", "players").ranking[0], sep="\n")'
echo "the wheel: passed"
