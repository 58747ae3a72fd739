#!/usr/bin/env bash
# Writes what follows from the Rust source: each module's docs and plugin files, and the findings page.
# Run it as `make docs`. Usage: generate.sh MODULE...
set -euo pipefail
cd "$(dirname "$0")/.."

for module; do
    "library/$module" --ansible-doc >"library/$module.yml"
    ln --symbolic --force drover.py "plugins/action/$module.py"
    ln --symbolic --force "../../library/$module.yml" plugins/modules/
done

# ansible-doc lists a module only if it has a Python file.
for sidecar in plugins/modules/*.yml; do
    echo '"""Lets ansible-doc list this module. Its docs are beside it, and its action plugin runs it."""' \
        >"${sidecar%.yml}.py"
done

cargo run --quiet --locked --package rke2 --example findings_page >docs/findings.md
