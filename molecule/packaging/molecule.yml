---
# The packed forms outside the checkout, on old and new Ansible, and the cache on the nodes. Needs `make dist`.
scenario:
  test_sequence: [create, verify, destroy]
