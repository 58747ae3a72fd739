#!/usr/bin/env bash
# Builds static executables into plugins/executables/, and this machine's also into library/. Run it as `make build`.
# Usage: build.sh ARCH PROFILE MODULE...
set -euo pipefail
cd "$(dirname "$0")/.."

arch=$1 profile=$2
shift 2
target=$arch-unknown-linux-gnu
variable=CARGO_TARGET_$(tr a-z- A-Z_ <<<"$target")
output=${CARGO_TARGET_DIR:-target}

if [[ $arch != "$(uname -m)" ]]; then
    export "${variable}_LINKER=$arch-linux-gnu-gcc"
    if [[ ! -d $(rustc --print target-libdir --target "$target") ]]; then
        # The toolchain from scripts/setup.sh. It may be another release, so it builds in a folder of its own.
        PATH=$DROVER_CACHE/rust-cross/bin:$PATH
        output=$output/cross
    fi
fi

# With --target, these reach our executables but not build scripts and macros, which cannot be static.
flags="-C target-feature=+crt-static"
[[ $profile != release ]] || flags+=" -C force-unwind-tables=no"
export "${variable}_RUSTFLAGS=$flags"
cargo build --locked --profile "$profile" --target "$target" --target-dir "$output" "${@/#/--package=}"

for module; do
    install -D "$output/$target/$profile/$module" "plugins/executables/${module}_$arch"
    [[ $arch != "$(uname -m)" ]] || install "$output/$target/$profile/$module" library/
done
