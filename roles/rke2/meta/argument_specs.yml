---
argument_specs:
  main:
    short_description: Install, join, reconfigure and upgrade RKE2 nodes
    description:
      - Reads every node, plans across them, and then acts one step at a time. A failure stops all hosts.
      - It needs root, no gathered facts, and Ansible's default (linear) strategy.
    options:
      rke2_version:
        type: str
        description: The release, such as V(v1.33.4+rke2r1). If empty, nodes keep theirs and new ones get the artifacts'.
      rke2_token:
        type: str
        no_log: true
        description: The cluster's secret. If empty, a new cluster gets a random one, and later joiners get it from a server.
      rke2_api_ip:
        type: str
        description: A fixed name or address in front of the servers. Nodes join at it, and it is added to C(tls-san).
      rke2_type:
        type: str
        choices: [server, agent]
        description: The host's role. By default V(server) in the servers' group, and V(agent) elsewhere.
      rke2_cluster_group_name:
        type: str
        description: The group of all nodes. Its hosts with O(rke2_type=server) count as servers.
      rke2_servers_group_name:
        type: str
        description: The group of the servers. It must hold all of them.
      rke2_agents_group_name:
        type: str
        description: The group of the agents.
      rke2_airgap_implementation:
        type: str
        choices: [exists, copy]
        description: Whether the artifacts are on the nodes already, or are copied to those that need them.
      rke2_airgap_copy_sourcepath:
        type: str
        description: The controller's folder with the release's tarball, checksum file and image bundles.
      rke2_artifact_path:
        type: str
        description: The nodes' folder for those files.
      rke2_prefix:
        type: str
        description: Where to install. If empty, the existing install's prefix, else /usr/local, else /opt/rke2.
      rke2_cluster_config:
        type: dict
        description: RKE2's own config keys, for every node.
      rke2_server_config:
        type: dict
        description: Keys for the servers. They win over O(rke2_cluster_config).
      rke2_agent_config:
        type: dict
        description: Keys for the agents. They win over O(rke2_cluster_config).
      rke2_node_config:
        type: dict
        description: Keys for one host. They win over all the others, and null removes a key.
      rke2_registries:
        type: dict
        description: The content of registries.yaml. If empty, that file is left alone.
      rke2_env:
        type: dict
        description: Variables for the unit, such as C(HTTPS_PROXY). If empty, its environment file is left alone.
      rke2_manifests:
        type: dict
        description: File names and contents for the servers' manifests folder. Null removes a file.
      rke2_timeout:
        type: int
        description: Seconds that a node may take to become Ready.
      rke2_ignore:
        type: list
        elements: str
        description: Ids of findings that shall not stop the run before a start.
      rke2_agent_batch_size:
        type: int
        description: How many running agents restart together.
      rke2_allow_downgrade:
        type: bool
        description: Accept a release that is older than a node's.
      rke2_drain_node_during_upgrade:
        type: bool
        description: Drain each node before it restarts, and uncordon it afterwards.
      rke2_drain_timeout:
        type: int
        description: Seconds that a drain may take.
      rke2_quorum_timeout:
        type: int
        description: Seconds to wait until etcd can spare a server that is to restart.
      rke2_snapshot_before_upgrade:
        type: bool
        description: Take an etcd snapshot before the first server changes its release.
      rke2_replace_stale_nodes:
        type: bool
        description: Before a reinstalled node joins, remove the Node, etcd member and node password that it left behind.
      rke2_restart:
        type: bool
        description: Restart every node in the rolling order, even if nothing changed.

  status:
    short_description: Show versions, pending restarts, quorum and certificate days
    options: {}

  diagnose:
    short_description: Explain what is wrong with each node
    options:
      rke2_diagnose_bundles:
        type: str
        description: A folder on the controller that gets a support archive from each node. If empty, none is made.

  snapshot:
    short_description: Save an etcd snapshot on one server
    options:
      rke2_snapshot_name:
        type: str
        description: The start of the snapshot's name; RKE2 adds the node and the time.

  restore:
    short_description: Restore the cluster from a snapshot
    options:
      rke2_restore_snapshot:
        type: str
        required: true
        description: A path on O(rke2_restore_server), a name in its snapshot folder, or an object in the configured S3 bucket.
      rke2_restore_server:
        type: str
        description: The server that restores. If empty, the first.
      rke2_restore_confirm:
        type: bool
        description: Must be true, as all that happened since the snapshot is lost.
      rke2_restore_again:
        type: bool
        description: Restore a snapshot that has been restored before. Give it for one run only.

  remove:
    short_description: Take one node out of the cluster, and uninstall it
    options:
      rke2_remove_node:
        type: str
        required: true
        description: The host's name in the inventory or, if it is gone from there, its node name.
      rke2_delete_data: &delete_data
        type: bool
        description: Must be true for a server, as its datastore and local snapshots are deleted.

  uninstall:
    short_description: Remove RKE2 and its data from the hosts
    options:
      rke2_delete_data: *delete_data
