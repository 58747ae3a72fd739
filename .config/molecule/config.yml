---
# What every scenario shares: a lab of its own, the role, and pytest as the verifier.
prerun: false
dependency:
  name: galaxy
  enabled: false
ansible:
  cfg:
    defaults:
      callback_result_format: yaml
      display_skipped_hosts: false
      roles_path: ${MOLECULE_PROJECT_DIRECTORY}/roles
  playbooks:
    create: ../shared/create.yml
    converge: ../../playbooks/site.yml
    destroy: ../shared/destroy.yml
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/.lab/${MOLECULE_SCENARIO_NAME}/inventory.yml
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory.yml
verifier:
  name: testinfra
  options:
    # The tests of a scenario are one story: each begins where the last one ended.
    x: true
    v: true
    durations: "0"
scenario:
  test_sequence: [create, converge, verify, destroy]
