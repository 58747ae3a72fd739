---
DOCUMENTATION:
  module: rke2_fetch
  short_description: Read a secret file from a node that may have no Python
  description:
    - Writes the file to the controller with mode 0600 or, on a task with C(no_log), returns it.
    - Give a task that fetches a secret C(no_log) in any case, as Ansible prints what travels at C(-vvv).
    - It runs on the controller, and needs only a shell and coreutils on the node.
  author: The Drover maintainers
  options:
    src:
      description: The file on the node.
      type: str
      required: true
    dest:
      description: The file on the controller. Without it, the task must have C(no_log).
      type: path
    server:
      description: For a kubeconfig, the URL of the API as the controller reaches it.
      type: str
EXAMPLES: |
  - name: Get a kubeconfig
    rke2_fetch:
      src: /etc/rancher/rke2/rke2.yaml
      dest: ~/.kube/rke2.yaml
      server: https://rke2.example.org:6443
    no_log: true
RETURN:
  content:
    description: The file, in base64.
    type: str
    returned: when O(dest) is not given
  dest:
    description: The file on the controller.
    type: str
    returned: when O(dest) is given
