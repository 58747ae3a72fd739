#!/bin/sh
# Stops both units and every pod. Like RKE2's, it learns the data dir only from RKE2_DATA_DIR.
data_dir=${RKE2_DATA_DIR:-/var/lib/rancher/rke2}

systemctl stop rke2-server.service
systemctl stop rke2-agent.service

for process in /proc/[0-9]*; do
    case $(readlink "$process/exe") in
    # A shim leads the process group of its pod.
    "$data_dir"/data/*/bin/containerd-shim*) kill -9 "-${process#/proc/}" ;;
    esac
done

# A killed process holds its ports for a moment longer.
sleep 0.3

for pod in etcd kube-apiserver; do
    rm -f "$data_dir/agent/pod-manifests/$pod.yaml"
done
exit 0
