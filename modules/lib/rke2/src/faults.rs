//! Every kind of fault that a module can report. docs/findings.md is generated from this table.

use finding::Fault;

macro_rules! faults {
    ($($name:ident = $id:literal, $cause:literal, $remedy:literal;)*) => {
        $(#[doc = $cause] pub const $name: Fault = Fault { id: $id, cause: $cause, remedy: $remedy };)*
        pub const ALL: &[Fault] = &[$($name),*];
    };
}

faults! {
    CONFIG_SYNTAX = "config.syntax",
        "A config file is not valid YAML, or is no mapping.",
        "Correct the file at the line shown.";
    CONFIG_UNKNOWN_KEY = "config.unknown_key",
        "RKE2 has no such key, and skips it.",
        "Correct the key's spelling, or remove it.";
    CONFIG_WRONG_ROLE = "config.wrong_role",
        "A key that only servers read is set on an agent.",
        "Move the key to the servers' config.";
    CONFIG_DUPLICATE_KEY = "config.duplicate_key",
        "A key stands twice in one file; the last one wins.",
        "Keep one of the two, or write the second as `key+` to append.";
    CONFIG_TYPE = "config.type",
        "RKE2 refuses the value, or turns it into something else.",
        "Give the value the type that the key takes, and quote text that looks like a number.";
    CONFIG_LIST_AS_STRING = "config.list_as_string",
        "Dashes with no space after them turned a list into one string.",
        "Put a space after each dash.";
    CONFIG_OCTAL_MODE = "config.octal_mode",
        "An unquoted mode with a leading zero is read as another mode.",
        "Quote the mode, as in \"0644\".";
    CONFIG_NODE_NAME = "config.node_name",
        "The node name is no RFC 1123 subdomain, so the kubelet cannot register it.",
        "Set node-name to letters, digits, dashes and dots only.";
    CONFIG_NODE_LABEL = "config.node_label",
        "A label or taint is malformed, or is one that a kubelet may not give itself.",
        "Correct it, or set the label through the API after the node has joined.";
    CONFIG_SERVER_URL = "config.server_url",
        "The `server` URL is missing or does not name a supervisor.",
        "Set server to https://ADDRESS:9345.";
    CONFIG_SERVER_IS_SELF = "config.server_is_self",
        "A node with no datastore is told to join itself.",
        "Leave server out on the node that founds the cluster, and point the others at it.";
    CONFIG_TOKEN = "config.token",
        "A joining node has no token, or a malformed one.",
        "Set token to the content of server/token in a server's data dir.";
    CONFIG_TOKEN_CHANGE = "config.token_change",
        "The token is not the one that this server's datastore is encrypted with.",
        "Put the old token back. To change it, use `rke2 token rotate` first.";
    CONFIG_NODE_IP_CHANGE = "config.node_ip_change",
        "The node's address is not the one that its etcd member is registered with.",
        "Put the old node-ip back, or remove the server from the cluster and join it afresh.";
    CONFIG_DATA_DIR_CHANGE = "config.data_dir_change",
        "data-dir leads away from this server's datastore, so it would start empty or found a second cluster.",
        "Put the old data-dir back, or stop RKE2 and its pods and move the folder first.";
    CONFIG_NODE_NAME_CHANGE = "config.node_name_change",
        "A server with a datastore would register as another node than the one that its etcd member belongs to.",
        "Put the old name back, or remove the server from the cluster and join it afresh.";
    CONFIG_ETCD_ENV_IGNORED = "config.etcd_env_ignored",
        "etcd reads only its config file, so ETCD_* variables have no effect.",
        "Use node-ip for etcd's addresses, and etcd-arg for its other settings.";
    CONFIG_ETCD_URL_OVERRIDE = "config.etcd_url_override",
        "etcd-arg changes URLs that RKE2 goes on computing for itself.",
        "Remove these items, and set node-ip instead.";
    CONFIG_CIDR = "config.cidr",
        "Address ranges are malformed, overlap, or mix IP families.",
        "Give cluster-cidr and service-cidr separate ranges of the same IP families as node-ip.";
    CONFIG_VALUE = "config.value",
        "RKE2 exits on this value, or on this pair of keys.",
        "Choose one of the values that the key accepts.";
    CONFIG_REGISTRIES = "config.registries",
        "registries.yaml does not follow its schema.",
        "Correct the entry shown.";
    CONFIG_DANGLING_LINK = "config.dangling_link",
        "A drop-in is a link that leads nowhere, which can make RKE2 skip all of its config.",
        "Remove the link, or restore its target.";
    CONFIG_ENV_OVERRIDDEN = "config.env_overridden",
        "A variable in the unit's environment file does not reach RKE2.",
        "Remove the variable from the file that overrides it.";
    CONFIG_MANIFEST = "config.manifest",
        "A manifest is not valid YAML, or has a name that RKE2 does not apply.",
        "Correct the manifest, and end its name in .yaml, .yml or .json.";

    HOST_NODE_IP_NOT_LOCAL = "host.node_ip_not_local",
        "node-ip is on none of the node's interfaces.",
        "Attach the network, or set node-ip to a local address. A NAT address belongs in node-external-ip.";
    HOST_NO_DEFAULT_ROUTE = "host.no_default_route",
        "The node has no default route, which RKE2 needs even in an air gap.",
        "Add one that leads nowhere: `ip link add dummy0 type dummy; ip link set dummy0 up; ip route add default dev dummy0 metric 1000`.";
    HOST_PORT_IN_USE = "host.port_in_use",
        "Another process listens on a port that RKE2 needs.",
        "Stop that process, or move it to another port.";
    HOST_CGROUPS = "host.cgroups",
        "A cgroup controller that the kubelet needs is off.",
        "Enable it on the kernel command line, and reboot.";
    HOST_NOEXEC = "host.noexec",
        "The data dir, from which RKE2 runs programs, is on a noexec mount.",
        "Mount it with exec, or set data-dir to a folder on another mount.";
    HOST_RESOURCES = "host.resources",
        "The node has too little memory, CPU or disk space.",
        "Free or add what is short.";
    HOST_NM_CLOUD_SETUP = "host.nm_cloud_setup",
        "nm-cloud-setup is enabled, and this release's unit refuses to start beside it.",
        "Disable nm-cloud-setup.service and nm-cloud-setup.timer, and reboot.";
    HOST_FIREWALL = "host.firewall",
        "A firewall service is active, and may block RKE2's ports or clash with the CNI.",
        "Turn it off, or open RKE2's and the CNI's ports.";
    HOST_FAPOLICYD = "host.fapolicyd",
        "fapolicyd has no rule that lets programs run from the data dir.",
        "Add `allow perm=any all : dir=DATA_DIR/` under /etc/fapolicyd/rules.d, and run `fagenrules --load`.";
    HOST_SELINUX = "host.selinux",
        "SELinux is enforcing, and RKE2's policy is not installed.",
        "Install the rke2-selinux package, and set selinux: true.";
    HOST_CIS = "host.cis",
        "The CIS profile needs kernel settings, or an etcd user and group, that are missing.",
        "Apply share/rke2/rke2-cis-sysctl.conf, and on servers create the user and group etcd.";
    HOST_PROXY = "host.proxy",
        "The unit sends traffic for cluster addresses through a proxy.",
        "Add the nodes' network and the join address to NO_PROXY in the unit's environment file.";
    HOST_ACCESS = "host.access",
        "A file, a program or systemd could not be used.",
        "Run as root (become: true), and fix what the message names.";
    HOST_CLOCK = "host.clock",
        "The node's clock is far from the cluster's.",
        "Set the clock, and keep it in step with a time server.";

    JOIN_UNREACHABLE = "join.unreachable",
        "The address in `server` does not answer.",
        "Check that a server is up behind that address, and that this node can reach its port 9345.";
    JOIN_TLS_SAN = "join.tls_san",
        "The join address is not among the names in the supervisor's certificate.",
        "Add it to tls-san on the servers, and restart them.";
    JOIN_TLS_INTERCEPTED = "join.tls_intercepted",
        "A balancer or proxy ends TLS in front of the supervisor, with a certificate of its own.",
        "Make it pass port 9345 through as plain TCP.";
    JOIN_CA_MISMATCH = "join.ca_mismatch",
        "The token belongs to another cluster than the one at the join address.",
        "Use this cluster's token, or correct `server`.";
    JOIN_TOKEN_REJECTED = "join.token_rejected",
        "The cluster does not accept this node's token.",
        "Use the content of server/token, or on agents server/agent-token, from a server's data dir.";
    JOIN_PEER_UNREACHABLE = "join.peer_unreachable",
        "The join address answers, but a port on a server's own address does not.",
        "Open 6443 and 9345 from all nodes to the servers, and 2379 and 2380 between servers in both directions.";
    JOIN_CRITICAL_MISMATCH = "join.critical_mismatch",
        "A setting that all servers must share differs from the cluster's.",
        "Give this server the cluster's value.";
    JOIN_NODE_PASSWORD = "join.node_password",
        "The cluster knows a node of this name with another password.",
        "If the node was reinstalled, delete its old Node from the cluster. Otherwise give it a name of its own.";
    JOIN_STALE_MEMBER = "join.stale_member",
        "etcd still has a member with this server's name, whose data is gone.",
        "Delete the old Node from the cluster, which removes the member.";
    JOIN_SERVER_NOT_READY = "join.server_not_ready",
        "The server at the join address answers, but its own start does not finish.",
        "Run rke2_diagnose on that server.";
    JOIN_BLOCKED = "join.blocked",
        "etcd takes no new member while another is joining or a member is down.",
        "Join servers one at a time, and start or remove the member that is down.";
    ETCD_NO_QUORUM = "etcd.no_quorum",
        "Too few etcd voters are up to elect a leader.",
        "Start the other servers, and check ports 2379 and 2380 between them.";
    ETCD_NOT_READY = "etcd.not_ready",
        "The node's etcd has not answered for minutes.",
        "Read the etcd pod's log under /var/log/pods. After an outage, start the other servers too.";
    ETCD_NO_SPACE = "etcd.no_space",
        "etcd's database has reached its quota, and takes no writes.",
        "Raise quota-backend-bytes in etcd-arg, and restart the servers one at a time.";
    ETCD_ALARM = "etcd.alarm",
        "etcd has raised an alarm, such as CORRUPT, and takes no writes.",
        "Read the etcd pods' logs. Remove a corrupt server and join it afresh, or restore a snapshot.";
    ETCD_MEMBER_DOWN = "etcd.member_down",
        "An etcd member does not answer on port 2379, or cannot serve.",
        "Start that server, or run rke2_diagnose on it. If it is gone for good, remove it from the cluster.";
    ETCD_LEARNER = "etcd.learner",
        "A server has joined etcd, and has no vote yet.",
        "Let it finish. If it does not, check port 2380 between the servers, in both directions.";
    ETCD_NO_SPARE = "etcd.no_spare",
        "etcd would lose its quorum while this server restarts.",
        "Bring those servers back, or remove them from the cluster. Rejoin a reinstalled server first, with --limit.";
    ETCD_UNSAFE_REMOVAL = "etcd.unsafe_removal",
        "Removing the member might leave etcd with no quorum.",
        "Bring the other servers back, or first remove those that are down. If quorum is lost for good, restore a snapshot.";
    ETCD_FILES_NEWER = "etcd.files_newer",
        "CA or credential files in the data dir were changed, and no longer match the datastore.",
        "Move the files that the line lists out of the data dir; RKE2 restores them at its next start.";
    KUBELET_EXITED = "kubelet.exited",
        "The kubelet exits.",
        "Fix what its last words name; kubelet-arg is the usual place.";
    POD_EXITED = "pod.exited",
        "One of RKE2's static pods refuses its flags.",
        "Correct the flag in kube-apiserver-arg, or in the like key of that pod.";
    IMAGES_MISSING = "images.missing",
        "No image bundle holds an image that the node needs, and no registry answers.",
        "Stage the bundles of this release for the chosen CNI and ingress, or configure a registry.";
    CERT_EXPIRED = "cert.expired",
        "A certificate has expired, or will soon.",
        "Restart RKE2 on this node, which renews its certificates.";
    SERVICE_NOT_INSTALLED = "service.not_installed",
        "systemd has no unit for this role.",
        "Install RKE2 on the node, and unmask the unit if it is masked.";
    SERVICE_CONFLICT = "service.conflict",
        "The unit of the other role is active.",
        "Give the node one role: stop and disable the other unit.";
    SERVICE_STOPPED = "service.stopped",
        "The unit is down, and no start is queued.",
        "Start the unit.";
    SERVICE_STARTING = "service.starting",
        "The start is waiting for something that every start waits for.",
        "Give it time. If it lasts, read kubelet.log, containerd.log and the pod's log.";
    SERVICE_CRASH_LOOP = "service.crash_loop",
        "RKE2 keeps exiting, for a reason with no id of its own.",
        "Fix what its last errors name.";
    SERVICE_TIMEOUT = "service.timeout",
        "The deadline passed, for a reason with no id of its own.",
        "Read the last errors. If the node is only slow, allow it more time.";

    ARTIFACT_MISSING = "artifact.missing",
        "A file that the install needs is absent.",
        "Put the release's tarball, checksum file and image bundles into the folder.";
    ARTIFACT_CHECKSUM = "artifact.checksum",
        "A file's digest is wrong, or is not listed.",
        "Copy the file and the checksum file again, from the same release.";
    ARTIFACT_VERSION = "artifact.version",
        "The files hold another release than the one wanted.",
        "Use the files of the wanted release; their names carry no version.";
    ARTIFACT_ARCH = "artifact.arch",
        "The files are for another CPU.",
        "Use the files for this node's CPU.";
    ARTIFACT_FORMAT = "artifact.format",
        "A file is cut short, is not what its suffix says, or has a member outside the prefix.",
        "Copy the file again from the release.";
    ARTIFACT_DOWNLOAD = "artifact.download",
        "The release server, a mirror or a proxy does not deliver a file.",
        "Check the address and the way to it, and run again: the download resumes.";
    INSTALL_METHOD_CONFLICT = "install.method_conflict",
        "RKE2 was installed on this node by another method.",
        "Keep to the node's method, or uninstall first.";
    INSTALL_K3S = "install.k3s",
        "The node has K3s, which Drover checks but does not install, change or turn into RKE2.",
        "Manage it with K3s' own tools. For RKE2, first run k3s-uninstall.sh or k3s-agent-uninstall.sh, which deletes its data.";
    INSTALL_DAMAGED = "install.damaged",
        "The binary is cut short, is for another CPU, or does not run.",
        "Install the release again.";
    INSTALL_EXTRA_COPY = "install.extra_copy",
        "The node has more than one RKE2 binary, so a shell may find another than the unit starts.",
        "Remove the copies that are not in use.";
    INSTALL_DATA_AT_RISK = "install.data_at_risk",
        "An uninstall would delete a datastore or snapshots.",
        "Copy away what you want to keep, with the server's token, and then set delete_data: true.";
    INSTALL_LEFT_BEHIND = "install.left_behind",
        "Something was left in place, because it may not be RKE2's alone or Drover did not put it there.",
        "Remove it by hand if nothing needs it.";
    VERSION_DOWNGRADE = "version.downgrade",
        "The wanted version is older than the node's.",
        "Choose a version that is not older. Going back a minor needs a snapshot from that minor.";
    VERSION_SKEW = "version.skew",
        "The versions would be further apart than Kubernetes allows.",
        "Upgrade one minor at a time, and the servers before the agents.";
    CLUSTER_UNKNOWN_SERVER = "cluster.unknown_server",
        "A server's state is unknown, so founding might make a second cluster.",
        "Make every server reachable and its config readable, and run again.";
    CLUSTER_UNKNOWN_AGENT = "cluster.unknown_agent",
        "An agent's state is unknown, so the run leaves it out.",
        "Make the agent reachable, and run again.";
    CLUSTER_NO_SERVER = "cluster.no_server",
        "Nodes are to join, but no server is up and none may be started.",
        "Include the servers in the run. For a cluster that is managed elsewhere, give its join address and token.";
    CLUSTER_DOWNTIME = "cluster.downtime",
        "With fewer than three servers, etcd loses its quorum whenever one restarts.",
        "Choose a quiet moment; running pods are not affected. Three servers restart with no downtime.";
    CLUSTER_AGENTS_REMAIN = "cluster.agents_remain",
        "No server has a datastore, yet agents belong to a cluster, which founding another would abandon.",
        "Add the missing servers to the inventory, or restore a snapshot. To start over, uninstall the agents.";
    CLUSTER_RESTORE_UNFINISHED = "cluster.restore_unfinished",
        "One server was restored or reset while others still hold the old data: they would run as two clusters.",
        "Run the restore again. After a reset by hand, move server/db/etcd aside on the other servers.";
    CLUSTER_SPLIT = "cluster.split",
        "The servers hold different cluster CAs: they are not one cluster.",
        "Decide which cluster to keep, uninstall the other's servers, and join them afresh.";
    CLUSTER_DUPLICATE_NODE = "cluster.duplicate_node",
        "Two hosts share a node name or an address.",
        "Give each host its own node-name and node-ip.";
    CLUSTER_CONFIG_MISMATCH = "cluster.config_mismatch",
        "The servers differ in a setting that they must share.",
        "Give all servers the same value.";

    API_UNAVAILABLE = "api.unavailable",
        "The Kubernetes API does not answer on this node, or refuses a request.",
        "Run rke2_diagnose on this node, and rke2_cluster_health on a server.";
    NODE_NOT_READY = "node.not_ready",
        "A Node is not Ready.",
        "Run rke2_diagnose on that node. If it is gone for good, remove it from the cluster.";
    NODE_MISSING = "node.missing",
        "The cluster has no Node of this name.",
        "Check the name. A node that was removed registers again when RKE2 restarts on it.";
    NODE_NOT_REMOVED = "node.not_removed",
        "A part of a node was still there at the deadline.",
        "Run again. A Node that stays is held by a finalizer, and RKE2's own needs a running rke2-server.";
    DRAIN_UNMANAGED_POD = "drain.unmanaged_pod",
        "A pod has no controller, so nothing would make it again after an eviction.",
        "Move it yourself, or set force: true to lose it.";
    DRAIN_LOCAL_DATA = "drain.local_data",
        "A pod keeps data in an emptyDir, which an eviction deletes.",
        "Move it yourself, or set delete_emptydir_data: true.";
    DRAIN_BLOCKED = "drain.blocked",
        "Pods cannot be evicted, or do not end.",
        "Add replicas or loosen the disruption budget, or allow more time. The node stays cordoned.";
    SNAPSHOT_MISSING = "snapshot.missing",
        "There is no such snapshot.",
        "Name one that `state: listed` shows, or give the absolute path of a file on the node.";
    SNAPSHOT_DAMAGED = "snapshot.damaged",
        "The file is no etcd snapshot, or is cut short or altered.",
        "Copy it again, or choose another snapshot.";
    SNAPSHOT_FAILED = "snapshot.failed",
        "RKE2 could not save, list or restore a snapshot.",
        "Fix what its last words name, and run again. The server's journal has the details of a save or a list.";
    SNAPSHOT_REFUSED = "snapshot.refused",
        "A restore or a rejoin was not confirmed, or does not fit this node.",
        "Set confirm: true once you are sure: all that was written after the snapshot is lost.";

    CHECK_NO_CAUSE = "check.no_cause",
        "Nothing that was read shows a known fault.",
        "If the node is not well, read its last errors, or pass on the archive that `bundle` writes.";
    CHECK_UNKNOWN = "check.unknown",
        "Something could not be read, so a check did not run.",
        "Run as root on the node itself, or check this by hand.";
}
