---
# Day one: an air-gapped HA install behind a balancer.
scenario:
  test_sequence: [create, verify empty, converge, idempotence, verify, destroy]
