---
- name: Take over the cluster that the tests built by hand
  hosts: k8s_cluster
  become: true
  gather_facts: false
  vars:
    rke2_additional_sans: [rke2.lab]
    k8s_node_label: [tier=lab]
    rke2_server_options:
      - 'write-kubeconfig-mode: "0640"'
      - etcd-snapshot-retention: 9
    rke2_agent_options: ["node-taint:", "  - pool=batch:NoSchedule"]
    rke2_kubelet_arg: [--config=/etc/rancher/rke2/kubelet-config.yaml]
    rke2_kubelet_config: {maxPods: 150}
    rke2_environment_options: [NO_PROXY=.lab, 'GOGC="80"']
    rke2_custom_registry_mirrors:
      - {name: registry.invalid, endpoint: ["https://mirror.invalid"], rewrite: '"^a/(.*)": "b/$1"'}
    rke2_custom_registry_configs:
      - {endpoint: '"mirror.invalid"', config: {auth: {username: lab, password: planted-registry-secret}}}
    rke2_ingress_nginx_values: {controller: {replicaCount: 2}}
    rke2_custom_manifests: [files/team.yaml]
    rke2_static_pods: [files/pod.yaml]
    rke2_conditional_image_imports: true
  roles:
    - role: rke2
