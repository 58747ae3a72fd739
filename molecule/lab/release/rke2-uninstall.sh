#!/bin/sh
# Removes the stand-in with all its data. Like RKE2's, it leaves the Node and the etcd member in the cluster.
prefix=${INSTALL_RKE2_ROOT:-/usr/local}
data_dir=${RKE2_DATA_DIR:-/var/lib/rancher/rke2}

"$prefix/bin/rke2-killall.sh"
for unit in rke2-server rke2-agent; do
    systemctl disable "$unit.service"
    systemctl reset-failed "$unit.service"
    rm -f "/etc/systemd/system/$unit.service" "$prefix/lib/systemd/system/$unit.service" "$prefix/lib/systemd/system/$unit.env"
done
systemctl daemon-reload

rm -rf "$prefix/share/rke2" /etc/rancher/rke2 /etc/rancher/node /var/log/pods /var/lib/kubelet "$data_dir"
rmdir /etc/rancher /var/lib/rancher 2>/dev/null
rm -f "$prefix/bin/rke2" "$prefix/bin/rke2-killall.sh" "$prefix/bin/rke2-uninstall.sh"
