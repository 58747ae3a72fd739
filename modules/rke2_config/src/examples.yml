- name: Configure a server that joins through a balancer
  drover.rke2.rke2_config:
    role: server
    config:
      server: https://rke2.example.org:9345
      token: "{{ vault_rke2_token }}"
      tls-san: [rke2.example.org]
      write-kubeconfig-mode: "0640"
    registries:
      mirrors:
        docker.io:
          endpoint: [https://mirror.example.org]

- name: Add one manifest and remove another, leaving the config alone
  drover.rke2.rke2_config:
    manifests:
      team.yaml:
        apiVersion: v1
        kind: Namespace
        metadata:
          name: team
      old.yaml: null
