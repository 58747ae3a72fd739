#!/bin/sh
# Turns a bare Debian tree into a lab node. mmdebstrap runs it with the tree as its argument.
set -eu
tree=${1:?}
here=$(dirname "$0")

install -D -m 755 "$here/lab-boot.sh" "$tree/opt/lab/boot.sh"
install -m 644 "$here/lab-boot.service" "$tree/etc/systemd/system/"
rm -f "$tree/etc/hostname" "$tree/etc/resolv.conf" "$tree/var/lib/dbus/machine-id"
: >"$tree/etc/resolv.conf"
: >"$tree/etc/machine-id"
echo 'deploy ALL=(ALL) NOPASSWD: ALL' >"$tree/etc/sudoers.d/deploy"
printf '%s\n' 'PasswordAuthentication no' 'MaxStartups 100' 'AuthorizedKeysFile /etc/ssh/authorized_keys' \
    >"$tree/etc/ssh/sshd_config.d/lab.conf"
# Debian's rpm keeps its database in the home folder, and its dnf knows no release. These are Red Hat's settings.
install -d "$tree/etc/rpm" "$tree/etc/dnf/vars" "$tree/etc/yum.repos.d"
echo '%_dbpath /var/lib/rpm' >"$tree/etc/rpm/macros"
echo 9 >"$tree/etc/dnf/vars/releasever"

chroot "$tree" sh -eu <<'INSIDE'
useradd --create-home --shell /bin/bash deploy
systemctl --quiet enable lab-boot.service
systemctl --quiet disable haproxy.service keepalived.service
systemctl --quiet mask console-getty.service getty-static.service systemd-logind.service \
    apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service fstrim.timer \
    dev-hugepages.mount sys-fs-fuse-connections.mount sys-kernel-config.mount sys-kernel-debug.mount \
    sys-kernel-tracing.mount proc-sys-fs-binfmt_misc.automount systemd-binfmt.service systemd-sysctl.service
# The kernel is the host's: a node must not load modules into it.
ln -s /bin/true /sbin/modprobe
ln -s /opt/lab/bin/kubectl /opt/lab/bin/etcdctl /usr/bin/
mkdir /root/.kube
ln -s /etc/rancher/rke2/rke2.yaml /root/.kube/config
INSIDE
