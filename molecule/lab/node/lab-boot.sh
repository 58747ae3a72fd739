#!/bin/sh
# Gives a booting node the settings of its lab.
set -eu
config=/opt/lab/config

[ -e /etc/ssh/authorized_keys ] || {
    cp "$config/hosts" /etc/hosts
    install -m 644 "$config/authorized_keys" /etc/ssh/authorized_keys
}
# Nothing has the gateway's address, so the default route is a dead end.
ip route replace default via "$(cat "$config/gateway")" dev eth0

if [ "$(uname -n)" = balancer ]; then
    cp "$config/haproxy.cfg" /etc/haproxy/haproxy.cfg
    systemctl start --no-block haproxy.service
fi
