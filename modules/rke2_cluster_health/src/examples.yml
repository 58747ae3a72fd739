- name: Look at the cluster
  rke2_cluster_health:
  register: health

- name: Wait until etcd can spare this server
  rke2_cluster_health:
    require: spare
    timeout: 300
