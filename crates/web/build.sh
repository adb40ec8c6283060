#!/bin/sh
# Builds the page and the wrapper into target/web, installing a toolchain for WebAssembly if there is none.
set -eu
cd "$(dirname "$0")/../.."
target=wasm32-unknown-unknown
conda=$PWD/.tools/rust-wasm

if [ -d "$(rustc --print sysroot)/lib/rustlib/$target" ]; then
    :
elif [ -d "$conda/lib/rustlib/$target" ]; then
    PATH=$conda/bin:$PATH
elif ! rustup target add $target; then
    echo "rustup cannot add $target, so Rust for it comes from conda-forge, through micromamba." >&2
    micromamba create --yes --quiet --prefix "$conda" --channel conda-forge rust=1.96.0 rust-std-$target=1.96.0
    PATH=$conda/bin:$PATH
fi

# A folder of its own, since another compiler would make Cargo build the workspace's again.
cargo build --locked --config crates/web/wasm.toml --profile web --package ca3-web --target-dir target/wasm
node crates/web/bundle.js target/wasm/$target/web/ca3_web.wasm target/web
