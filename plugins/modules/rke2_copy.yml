---
DOCUMENTATION:
  module: rke2_copy
  short_description: Copy files to a node that may have no Python
  description:
    - Sends only the files whose SHA-256 differs. A file gets its final name only when it is whole.
    - It runs on the controller, and needs only a shell and coreutils on the node.
  author: The Drover maintainers
  options:
    src:
      description: A folder on the controller, searched for as C(ansible.builtin.copy) does.
      type: path
      required: true
    dest:
      description: The folder on the node.
      type: str
      required: true
    names:
      description: The files of O(src) to send. By default, all.
      type: list
      elements: str
    mode:
      description: The mode of the files that are sent.
      type: str
      choices: ["0600", "0644"]
      default: "0644"
EXAMPLES: |
  - name: Send a release
    rke2_copy:
      src: local_artifacts
      dest: /rke2/artifact
RETURN:
  files:
    description: The paths that were written.
    type: list
    elements: str
    returned: success
