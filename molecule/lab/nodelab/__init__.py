"""A cluster of systemd containers on a closed network, for testing the role."""
