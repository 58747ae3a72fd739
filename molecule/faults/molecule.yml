---
# Faults made for real, each named before the start and after it. The tests run the role themselves.
scenario:
  test_sequence: [create, verify, destroy]
