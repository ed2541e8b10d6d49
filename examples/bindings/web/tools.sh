# Source this to have Emscripten, esbuild, tsc, ESLint and Node on PATH. Unless you have them all, it installs them
# from conda-forge into build/web-tools, which takes 2 GB.
web_tools=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../.." && pwd)/build/web-tools
if [[ ! -x $web_tools/bin/em++ ]] && ! hash em++ esbuild tsc node 2>/dev/null; then
  if ! command -v micromamba >/dev/null; then
    echo "The browser's build needs Emscripten 3.1.58 or later, esbuild and TypeScript on PATH, or micromamba to install them." >&2
    exit 1
  fi
  # conda-forge's Emscripten 4.0.9 comes with a Binaryen that is too old for it.
  micromamba create --yes --quiet --prefix "$web_tools" --channel conda-forge \
    emscripten=3.1.58 esbuild=0.28 typescript=5.9 eslint=10 >&2
fi
# conda-forge's tsc and eslint find themselves by this.
[[ ! -d $web_tools ]] || export CONDA_PREFIX=$web_tools PATH=$web_tools/bin:$PATH
