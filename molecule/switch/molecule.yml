---
# A lablabs.rke2 user's playbook, variables and running cluster.
scenario:
  test_sequence: [create, verify, destroy]
