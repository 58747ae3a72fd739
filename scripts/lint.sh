#!/usr/bin/env bash
# Lints all code, tests included. Run it as `make lint`.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fmt --all --check
cargo clippy --locked --workspace --all-targets -- -D warnings

readonly STANDIN=molecule/lab/standin/Cargo.toml
cargo fmt --manifest-path $STANDIN --check
cargo clippy --locked --manifest-path $STANDIN --target-dir target/standin --all-targets -- -D warnings

ruff format --check .
ruff check .
mypy
git grep -lE '^#!(/usr/bin/env bash|/bin/(ba)?sh)' -- ':!*.rs' ':!*.md' | xargs shellcheck
ansible-lint --offline </dev/null
