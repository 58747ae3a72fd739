#!/usr/bin/env bash
# Packs the collection and the plain roles, with the executables that are built, into dist/. Run it as `make dist`.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(sed -n 's/^version: //p' galaxy.yml)
stage=$(mktemp --directory)
trap 'rm -rf "$stage"' EXIT
rm -rf dist

# Only tracked files, so that no build folder or inventory is ever packed.
mkdir "$stage/collection"
git ls-files -z | tar --null --files-from - --create | tar --extract --directory "$stage/collection"
cp -r plugins/executables "$stage/collection/plugins/"
ansible-galaxy collection build --output-path dist "$stage/collection" </dev/null

role=$stage/rke2
cp -r "$stage/collection/roles/rke2" "$role"
rm "$role/action_plugins"
cp -r "$stage/collection/plugins/action" "$role/action_plugins"
cp -r plugins/executables "$stage/collection/library" LICENSE README.md "$role/"
for sidecar in "$role"/library/*.yml; do
    ln --symbolic "../executables/$(basename "$sidecar" .yml)_x86_64" "${sidecar%.yml}"
done
tar --create --gzip --owner 0 --group 0 --file "dist/drover-rke2-role-$version.tar.gz" \
    --directory "$stage" rke2 --directory "$stage/collection/roles" rke2_vip

cd dist
sha256sum -- *.tar.gz | tee SHA256SUMS
