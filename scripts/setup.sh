#!/usr/bin/env bash
# Installs what building, linting and the lab need, on Debian 12, as root. Does nothing for what is already there.
# All that is not a Debian package goes under $DROVER_CACHE; put its bin/ and venv/bin/ on PATH.
set -euo pipefail

readonly KUBERNETES_VERSION=1.34.3
readonly RUST_VERSION=1.94
readonly OLDEST_ANSIBLE=2.14.18
readonly RATTLER_VERSION=0.30.0
# RKE2 needs etcd 3.5 (listen-client-http-urls, the JSON gateway). Debian 12 and conda-forge have only 3.4.
readonly ETCD_SUITE=trixie
readonly PACKAGES=(
    build-essential ca-certificates createrepo-c debian-archive-keyring gcc-aarch64-linux-gnu git gnupg iproute2
    iptables libc6-dev-arm64-cross mmdebstrap netavark openssh-client podman python3 python3-venv qemu-user-static rpm
    runc shellcheck strace zstd
)

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${DROVER_CACHE:-$HOME/.cache/drover}

say() { echo "setup: $*" >&2; }
die() {
    say "$*"
    exit 1
}

debian_packages() {
    local installed
    installed=$(dpkg-query --show --showformat '${db:Status-Status}\n' "${PACKAGES[@]}" 2>/dev/null | grep -cx installed || true)
    [[ $installed -ge ${#PACKAGES[@]} ]] && return
    [[ $EUID -eq 0 ]] || die "run this as root, to install: ${PACKAGES[*]}"
    say "installing Debian packages"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "${PACKAGES[@]}" >/dev/null
}

python_tools() {
    cmp --silent "$repo/requirements-dev.txt" "$cache/venv/installed.txt" && return
    say "installing Ansible, Molecule and the linters"
    [[ -x $cache/venv/bin/pip ]] || /usr/bin/python3 -m venv "$cache/venv"
    "$cache/venv/bin/pip" install --quiet --requirement "$repo/requirements-dev.txt"
    cp "$repo/requirements-dev.txt" "$cache/venv/installed.txt"
}

oldest_ansible() {
    local venv=$cache/venv-oldest
    [[ -x $venv/bin/ansible-playbook ]] && return
    say "installing ansible-core $OLDEST_ANSIBLE"
    /usr/bin/python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet "ansible-core==$OLDEST_ANSIBLE"
}

# conda_forge PREFIX SPEC...
conda_forge() {
    local prefix=$1
    shift
    say "installing $* from conda-forge"
    rm -rf "$prefix"
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
        return
    fi
    "$cache/venv/bin/pip" install --quiet "py-rattler==$RATTLER_VERSION"
    "$cache/venv/bin/python" - "$prefix" "$@" <<'PYTHON' || die "could not install from conda-forge; put micromamba on PATH and run this again"
import asyncio
import sys

import rattler


async def install(prefix, *specs):
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


asyncio.run(install(*sys.argv[1:]))
PYTHON
}

# link FOLDER PROGRAM...; the links are made last, so they also mark a finished install.
link() {
    local folder=$1 program
    shift
    for program; do ln --symbolic --force "$folder/$program" "$cache/bin/$program"; done
}

kubernetes() {
    local prefix=$cache/kubernetes-$KUBERNETES_VERSION
    [[ $cache/bin/kubelet -ef $prefix/bin/kubelet ]] && return
    conda_forge "$prefix" "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION"
    link "$prefix/bin" kube-apiserver kubectl kubelet
}

etcd() {
    local prefix=$cache/etcd-$ETCD_SUITE tree
    [[ $cache/bin/etcdutl -ef $prefix/etcdutl ]] && return
    say "unpacking etcd from Debian $ETCD_SUITE"
    tree=$(mktemp --directory)
    chmod 755 "$tree"
    mmdebstrap --quiet --variant=extract --include=etcd-server,etcd-client "$ETCD_SUITE" "$tree"
    install -D --target-directory "$prefix" "$tree"/usr/bin/{etcd,etcdctl,etcdutl}
    rm -rf --one-file-system "$tree"
    link "$prefix" etcd etcdctl etcdutl
}

rust() {
    local found prefix=$cache/rust-$RUST_VERSION
    found=$(PATH=$cache/bin:$PATH cargo --version 2>/dev/null | cut -d' ' -f2 || true)
    dpkg --compare-versions "${found:-0}" ge "$RUST_VERSION" && return
    conda_forge "$prefix" "rust=$RUST_VERSION"
    link "$prefix/bin" rustc rustdoc rustfmt cargo-fmt cargo-clippy clippy-driver cargo
}

cross_rust() {
    local target=aarch64-unknown-linux-gnu prefix=$cache/rust-cross
    [[ -d $(PATH=$cache/bin:$PATH rustc --print target-libdir --target $target) || -d $prefix/lib/rustlib/$target ]] && return
    conda_forge "$prefix" "rust=$RUST_VERSION" "rust-std-$target=$RUST_VERSION"
}

mkdir -p "$cache/bin"
exec 9>"$cache/setup.lock"
flock 9
debian_packages
python_tools
oldest_ansible
kubernetes
etcd
rust
cross_rust
