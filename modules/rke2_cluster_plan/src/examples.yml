- name: Plan from states that were registered as `node`
  rke2_cluster_plan:
    version: v1.33.4+rke2r1
    nodes:
      - {name: cp-1, role: server, state: "{{ hostvars['cp-1'].node }}"}
      - {name: worker-1, role: agent, state: "{{ hostvars['worker-1'].node }}"}
  run_once: true
  register: plan
