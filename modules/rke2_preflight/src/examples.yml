- name: Check a config and the host before anything is changed
  rke2_preflight:
    role: server
    checks: [config, host]
    version: v1.33.5+rke2r1
    config:
      cni: cilium
      tls-san: [rke2.example.org]
    keep: [server, token]

- name: Check that this node can join, with the files that it has
  rke2_preflight:
    checks: [join]
    ignore: [host.proxy]
