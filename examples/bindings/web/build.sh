#!/usr/bin/env bash
# Builds the ES module and the page into build/web: maniera.mjs, maniera.wasm, their types, and index.html.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../../.." && pwd)
"$root/examples/install_packages.sh"
source "$here/tools.sh"
out=$root/build/web built=$root/build/web-parts/built
mkdir -p "$out" "$built/include"
cd "$built"

if [[ ! -f runtime.mjs || -n $(find "$root/include" "$here/../c" "$here"/*.{cpp,h,sh} -newer runtime.mjs -type f) ]]; then
  # Of the system's headers, only these suit WebAssembly.
  ln -sfn "$(pkg-config --variable=includedir nlohmann_json | grep . || echo /usr/include)/nlohmann" include/nlohmann
  version=$(sed -n 's/^project(maniera VERSION \([0-9.]*\).*/\1/p' "$root/CMakeLists.txt")
  flags=(-std=c++20 -msimd128 -fwasm-exceptions -Wall -Wextra -Wshadow ${MANIERA_WERROR:+-Werror} -DNDEBUG -I"$root/include" -I"$here"
    -isystem include -DMANIERA_EXTERN_KERNELS -DMANIERA_NO_ARCHIVES -DMANIERA_VERSION="\"$version\"")
  em++ "${flags[@]}" -O2 -c "$root/examples/kernels.cpp" -o kernels.o &
  em++ "${flags[@]}" -Oz -c "$here/module.cpp" -o module.o
  wait $!
  exports=$(grep -ohE '^(maniera_status|const char\*|extern "C".*\*) maniera_[a-z_]+' "$here"/../c/{boundary,play,memory}.cpp "$here/module.cpp" |
    sed 's/.* /,_/' | tr -d '\n')
  em++ -Os -msimd128 -fwasm-exceptions module.o kernels.o -o runtime.mjs --no-entry -sENVIRONMENT=web,worker -sFILESYSTEM=0 \
    -sALLOW_MEMORY_GROWTH -sALLOW_TABLE_GROWTH -sWASM_BIGINT -sSTACK_SIZE=1MB -sDYNAMIC_EXECUTION=0 \
    -sINCOMING_MODULE_JS_API=wasmBinary,locateFile -sEXPORTED_FUNCTIONS="_calloc,_free$exports" \
    -sEXPORTED_RUNTIME_METHODS=HEAPU8,UTF8ToString,stringToNewUTF8,addFunction,removeFunction
fi

cp -r "$here"/*.mjs "$here/page" .
cp runtime.wasm maniera.wasm
bundle() { NODE_PATH=.. esbuild --bundle --minify --target=es2022 --log-level=error "$@"; }
bundle maniera.mjs --format=esm --outfile="$out/maniera.mjs"
install -m 644 maniera.wasm "$out"
tsc --project "$here" --noEmit false --declaration --emitDeclarationOnly --outDir types
cp types/{maniera,call}.d.mts "$here/runtime.d.mts" "$out"

# A page that is opened from a disk cannot start a worker that is a module.
bundle page/worker.mjs --format=iife --outfile=worker.txt
bundle page/main.mjs --format=esm --loader:.wasm=binary --outfile=page.js
base64 <"$root/examples/models/base-small.safetensors" >model.txt
sed -e '/^@STYLE@$/{r page/style.css' -e 'd;}' -e '/^@SCRIPT@$/{r page.js' -e 'd;}' -e '/^@MODEL@$/{r model.txt' -e 'd;}' \
  page/index.html >"$out/index.html"
echo "Built $out" >&2
