---
# The years after day one: upgrades, outages, lost servers, removal and restore.
scenario:
  test_sequence: [create, converge, verify, destroy]
