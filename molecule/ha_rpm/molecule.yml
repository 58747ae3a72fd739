---
# A fixed address, and nodes that get RKE2 as RPMs. The tests build the cluster, a part at a time.
scenario:
  test_sequence: [create, verify, destroy]
