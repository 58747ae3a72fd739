//! The signatures. The first row that fits a line decides what it means.

use super::analysis::Context;
use super::describe::{socket_addresses, word_after};
use super::entry::Source::{self, Containerd, Etcd, Kubelet, Pod, Supervisor, Systemd};
use super::entry::{Entry, Level};
use super::signature::Cure::{Never, Passing, Retry};
use super::signature::{Meaning, Signature, Stage, row};
use crate::faults::*;

const RKE2: &[Source] = &[Supervisor];
const UNIT: &[Source] = &[Supervisor, Systemd];
const KUBELET: &[Source] = &[Kubelet];
const ETCD: &[Source] = &[Etcd];
const ANY: &[Source] = &[Supervisor, Systemd, Kubelet, Containerd, Etcd, Pod];

const REFUSED: &str = "not authorized|401 Unauthorized";
const JOINING: &str = "failed to get CA certs|CA cert validation failed";
const OWN_SUPERVISOR: &str = "127.0.0.1:9345|[::1]:9345|127.0.0.1:6443|[::1]:6443";
const KUBELET_ENDS: &str = "command failed|failed to run kubelet|Failed to start ContainerManager";
const GUARDED: &str = "the unit does not start while nm-cloud-setup is enabled";
const NO_LEADER: &str = "etcd has no leader";

#[rustfmt::skip]
pub static SIGNATURES: &[Signature] = &[
    // How far a start has come.
    row(RKE2, &["Starting rke2 v|Starting rke2 agent|Starting k3s v|Starting k3s agent"]).means(Meaning::Start),
    row(RKE2, &["rke2 is up and running|k3s is up and running|agent is up and running"]).means(Meaning::Past(Stage::Up)),
    row(RKE2, &["etcd data store connection OK|etcd server is now running"]).means(Meaning::Past(Stage::Etcd)),
    row(RKE2, &["containerd is now running|Running kubelet "]).means(Meaning::Past(Stage::Runtime)),
    row(RKE2, &["Pulling runtime image|Running containerd |Server node token is available", "!failed"]).means(Meaning::Past(Stage::Admit)),
    row(KUBELET, &["Started kubelet"]).means(Meaning::Past(Stage::Runtime)),
    row(KUBELET, &["Successfully registered node"]).means(Meaning::Past(Stage::Register)),
    row(ETCD, &["elected leader|ready to serve client requests"]).means(Meaning::Past(Stage::Etcd)),
    row(RKE2, &["server to load balancer|Running load balancer|Updated load balancer"]).means(Meaning::Balancer),
    row(UNIT, &["+ /usr/bin/systemctl is-enabled|+ systemctl is-enabled", "nm-cloud-setup"]).means(Meaning::Guard(true)),
    row(UNIT, &["Failed to get unit file state for nm-cloud-setup"]).means(Meaning::Guard(false)),

    // What a server says about its clients, and failures that a start goes on from.
    row(RKE2, &["Node password rejected"]).cause(JOIN_NODE_PASSWORD, Stage::Admit, Never, "the cluster rejects this node's password"),
    row(ANY, &["Sending HTTP|unable to verify password|Failed to authenticate request|Unable to authenticate the request"]),
    row(ANY, &["TLS handshake error|remote error: tls: bad certificate|rejected connection"]).when(is_not_fatal),
    row(RKE2, &["Unable to reconcile with|Skipping cluster configuration validation"]).when(is_not_fatal),
    row(RKE2, &["not running in CIS mode|does not include a CA hash"]),

    // Configuration.
    row(RKE2, &["registries.yaml", "yaml: line|unmarshal"]).cause(CONFIG_REGISTRIES, Stage::Admit, Never, "RKE2 cannot read registries.yaml"),
    row(RKE2, &["yaml: line", "!manifest|chart"]).when(is_last_words).cause(CONFIG_SYNTAX, Stage::Launch, Never, "a config file is not valid YAML"),
    row(RKE2, &["encrypted with different token"]).cause(CONFIG_TOKEN_CHANGE, Stage::Admit, Never, "the datastore was made with another token"),
    row(RKE2, &["token is required"]).cause(CONFIG_TOKEN, Stage::Launch, Never, "no token is set"),
    row(RKE2, &["invalid token format|invalid token CA hash length"]).cause(CONFIG_TOKEN, Stage::Launch, Never, "the token is malformed"),
    row(RKE2, &["invalid token"]).when(is_last_words).cause(CONFIG_TOKEN, Stage::Launch, Never, "the token is malformed"),
    row(RKE2, &["--server is required"]).cause(CONFIG_SERVER_URL, Stage::Launch, Never, "`server` is not set"),
    row(RKE2, &["only https:// URLs are supported"]).cause(CONFIG_SERVER_URL, Stage::Launch, Never, "`server` is no https URL"),
    row(RKE2, &["must share the same IP version|invalid cluster-cidr|invalid service-cidr"]).cause(CONFIG_CIDR, Stage::Admit, Never, "RKE2 refuses the address ranges"),
    row(RKE2, &["invalid value provided|invalid flag use|cannot perform cluster-reset while|snapshot path does not exist"])
        .cause(CONFIG_VALUE, Stage::Launch, Never, "RKE2 refuses a value in its config"),
    row(RKE2, &["invalid value |invalid boolean value ", " for flag -| for -"]).cause(CONFIG_TYPE, Stage::Launch, Never, "a value in the config has the wrong type"),
    row(RKE2, &["not a member of the etcd cluster"]).cause(CONFIG_NODE_IP_CHANGE, Stage::Etcd, Never, "etcd knows this server under another address"),
    row(RKE2, &["newer than datastore"]).cause(ETCD_FILES_NEWER, Stage::Admit, Never, "files in the data dir differ from the datastore's copies"),
    row(RKE2, &["Adding member "]).when(adds_invalid_name).cause(CONFIG_NODE_NAME, Stage::Up, Never, "the node name is no RFC 1123 subdomain"),
    row(RKE2, &["Handling backend connection request ["]).when(connects_invalid_name).cause(CONFIG_NODE_NAME, Stage::Up, Never, "the node name is no RFC 1123 subdomain"),
    row(KUBELET, &["node-labels|node labels|register-with-taints", "invalid|unknown|failed to validate", "!deprecated"])
        .cause(CONFIG_NODE_LABEL, Stage::Runtime, Never, "the kubelet refuses a label or taint"),
    row(KUBELET, &["register node", "metadata.labels|metadata.taints|spec.taints|not allowed to set the following labels"])
        .cause(CONFIG_NODE_LABEL, Stage::Register, Never, "the API refuses a label or taint of this node"),
    row(KUBELET, &["lowercase RFC 1123 subdomain", "register node|spec.nodeName|ensure lease|Lease.coordination|CSINode|err=\"Node \""])
        .cause(CONFIG_NODE_NAME, Stage::Register, Never, "the node name is no RFC 1123 subdomain"),
    row(KUBELET, &["lowercase RFC 1123 subdomain", "Invalid value: \"etcd-|Invalid value: \"kube-apiserver-|Invalid value: \"kube-proxy-", "manifest|mirror pod"])
        .cause(CONFIG_NODE_NAME, Stage::Register, Never, "the node name is no RFC 1123 subdomain"),

    // The host.
    row(&[Etcd, Pod, Supervisor], &["bind: cannot assign requested address"]).when(binds_configured_address)
        .cause(HOST_NODE_IP_NOT_LOCAL, Stage::Etcd, Never, "an address to listen on is on none of the node's interfaces"),
    row(&[Supervisor, Etcd], &["address already in use"]).cause(HOST_PORT_IN_USE, Stage::Etcd, Never, "a port is in use"),
    row(KUBELET, &["address already in use", ":10250: |:10248: "]).cause(HOST_PORT_IN_USE, Stage::Up, Retry, "a port is in use"),
    row(&[Pod], &["address already in use", ":2379: |:2380: |:2381: |:6443: |:10257: |:10258: |:10259: "]).cause(HOST_PORT_IN_USE, Stage::Up, Retry, "a port is in use"),
    row(RKE2, &["no default routes found|unable to select an IP from default routes"]).cause(HOST_NO_DEFAULT_ROUTE, Stage::Admit, Never, "the node has no default route"),
    row(RKE2, &["failed to find memory cgroup|failed to find cpu cgroup|failed to find cpuset cgroup|failed to find pids cgroup"]).when(is_last_words)
        .cause(HOST_CGROUPS, Stage::Runtime, Never, "a cgroup controller is off"),
    row(KUBELET, &["not run on a host using cgroup v1"]).cause(HOST_CGROUPS, Stage::Runtime, Never, "this kubelet needs cgroup v2, and the node runs v1"),
    row(RKE2, &["fork/exec |exec: ", "permission denied"]).cause(HOST_NOEXEC, Stage::Up, Never, "RKE2 may not run the programs in its data dir"),
    row(RKE2, &["fork/exec |exec: ", "operation not permitted"]).cause(HOST_FAPOLICYD, Stage::Up, Never, "a policy forbids the programs in the data dir"),
    row(&[Containerd, Kubelet], &["/bin/runc: operation not permitted|/bin/containerd-shim-runc-v2: operation not permitted"])
        .cause(HOST_FAPOLICYD, Stage::Run, Retry, "a policy forbids the programs in the data dir"),
    row(&[Supervisor, Etcd], &["no space left on device", "!inotify|snapshot"]).cause(HOST_RESOURCES, Stage::Up, Retry, "a disk is full"),
    row(&[Kubelet, Containerd], &["no space left on device", "!inotify|pod=|container"]).when(is_error).hint(HOST_RESOURCES, "a disk is full"),
    row(&[Systemd], &["result 'oom-kill'"]).cause(HOST_RESOURCES, Stage::Up, Retry, "RKE2 was killed for want of memory"),
    row(RKE2, &["not running in context"]).hint(HOST_SELINUX, "RKE2 does not run in its SELinux context"),
    row(RKE2, &["invalid kernel parameter value"]).cause(HOST_CIS, Stage::Launch, Never, "kernel settings of the CIS profile are missing"),
    row(KUBELET, &["invalid kernel flag"]).cause(HOST_CIS, Stage::Up, Never, "kernel settings that the kubelet may not change are wrong"),
    row(RKE2, &["unknown user etcd|unknown group etcd"]).cause(HOST_CIS, Stage::Launch, Never, "the user or group etcd is missing"),
    row(UNIT, &[IN_GUARD]).cause(HOST_NM_CLOUD_SETUP, Stage::Launch, Never, GUARDED),
    row(UNIT, &["nm-cloud-setup.service (code=exited, status=1/FAILURE)"]).cause(HOST_NM_CLOUD_SETUP, Stage::Launch, Never, GUARDED),
    row(UNIT, &["rke2-server is running!|rke2-agent is running!", "!echo "]).cause(SERVICE_CONFLICT, Stage::Launch, Never, "the start was skipped: the other role's unit runs"),
    row(UNIT, &[".service not found|.service could not be found|.service is masked", "Unit rke2-|Unit k3s"]).cause(SERVICE_NOT_INSTALLED, Stage::Launch, Never, "systemd has no such unit"),
    row(&[Systemd], &["Main process exited", "status=203/EXEC"]).cause(SERVICE_NOT_INSTALLED, Stage::Launch, Never, "systemd cannot run the unit's executable"),

    // Images come before joining, because registries refuse and time out in the same words as servers.
    row(RKE2, &["failed to get runtime image"]).cause(IMAGES_MISSING, Stage::Runtime, Never, "no bundle holds the runtime image, and it cannot be pulled"),
    row(RKE2, &["no local image available"]).cause(IMAGES_MISSING, Stage::Admit, Passing(60.0), "no bundle holds the runtime image").alarms_in_excerpt(),
    row(RKE2, &["Failed to process image event|Error encountered while importing"]).hint(IMAGES_MISSING, "an image bundle or list was not imported"),
    row(KUBELET, &["ErrImagePull|ImagePullBackOff", "kube-system/etcd-|kube-system/kube-apiserver-|kube-system/kube-proxy-|kube-system/rke2-canal-|\
        kube-system/cilium-|kube-system/kube-flannel-|calico-system/calico-node-|kube-system/helm-install-rke2-|kube-system/rke2-ingress-nginx-|kube-system/rke2-traefik-"])
        .cause(IMAGES_MISSING, Stage::Run, Passing(120.0), "an image of one of RKE2's own pods is in no bundle, and cannot be pulled"),
    row(KUBELET, &["failed to get sandbox image"]).cause(IMAGES_MISSING, Stage::Run, Passing(120.0), "the pause image is in no bundle, and cannot be pulled"),

    // Certificates. The kubelet also meets those of registries and workloads.
    row(RKE2, &["current time", " is before ", "!webhook|pull"]).cause(HOST_CLOCK, Stage::Up, Retry, "the node's clock is before the start of a certificate"),
    row(RKE2, &["current time", " is after ", "!webhook|pull|snapshot"]).cause(CERT_EXPIRED, Stage::Up, Retry, "a certificate has expired"),
    row(KUBELET, &["current time", " is before ", "127.0.0.1:6443|127.0.0.1:6444", "!webhook"]).cause(HOST_CLOCK, Stage::Register, Retry, "the node's clock is before the start of the API's certificate"),
    row(KUBELET, &["current time", " is after ", "127.0.0.1:6443|127.0.0.1:6444", "!webhook"]).cause(CERT_EXPIRED, Stage::Register, Retry, "the API's certificate has expired"),

    // Joining.
    row(RKE2, &["token CA hash does not match"]).cause(JOIN_CA_MISMATCH, Stage::Trust, Never, "the token is another cluster's"),
    row(RKE2, &[JOINING, "certificate is valid for|not valid for any names|contain any IP SANs"]).cause(JOIN_TLS_SAN, Stage::Trust, Never, "the supervisor's certificate does not name the join address"),
    row(RKE2, &["CA cert validation failed", "unknown authority"]).cause(JOIN_TLS_INTERCEPTED, Stage::Trust, Never, "the join address shows a certificate that is not the cluster's"),
    row(RKE2, &["failed to get CA certs|/cacerts", "Unauthorized|not authorized|403 Forbidden|404 Not Found|HTTP response to HTTPS client", "!proxyconnect"])
        .cause(CONFIG_SERVER_URL, Stage::Trust, Never, "what answers at `server` is no supervisor; the API's port 6443 answers like this"),
    row(RKE2, &[JOINING, "proxyconnect|/cacerts\": Forbidden|Proxy Authentication Required"]).cause(HOST_PROXY, Stage::Reach, Retry, "the join goes through a proxy, which fails"),
    row(RKE2, &[JOINING, OWN_SUPERVISOR]).when(is_fatal).cause(CONFIG_SERVER_IS_SELF, Stage::Reach, Never, "a server with no datastore tries to join itself"),
    row(RKE2, &[JOINING, OWN_SUPERVISOR]).status(Stage::Admit, "RKE2 waits for its own supervisor"),
    row(RKE2, &[JOINING]).cause(JOIN_UNREACHABLE, Stage::Reach, Passing(60.0), "the join address does not answer").alarms_in_excerpt(),
    row(RKE2, &[REFUSED]).when(is_fatal).cause(JOIN_TOKEN_REJECTED, Stage::Admit, Never, "the cluster rejects the token"),
    row(RKE2, &[REFUSED, "retrieve agent configuration|retrieve configuration|validate connection|validate token|/config: |/server-bootstrap", "!127.0.0.1:9345|127.0.0.1:6443/v1-k3s"])
        .cause(JOIN_TOKEN_REJECTED, Stage::Admit, Never, "the cluster rejects the token"),
    row(RKE2, &["critical configuration mismatched"]).cause(JOIN_CRITICAL_MISMATCH, Stage::Admit, Never, "a setting differs from the cluster's"),
    row(RKE2, &["critical configuration value mismatch"]).cause(JOIN_CRITICAL_MISMATCH, Stage::Admit, Never, "a setting differs from the cluster's"),
    row(RKE2, &["duplicate node name found"]).cause(JOIN_STALE_MEMBER, Stage::Etcd, Never, "etcd already has a member with this node's name"),
    row(RKE2, &["etcd cluster join failed", "deadline exceeded|timeout|connection refused|no route to host"])
        .symptom(JOIN_PEER_UNREACHABLE, Stage::Etcd, Retry, "the other servers' etcd does not answer on port 2379"),
    row(RKE2, &["promoted from learner|rpc not supported for learner"]).symptom(JOIN_PEER_UNREACHABLE, Stage::Etcd, Passing(90.0), "this etcd member is still a learner; it needs port 2380 open in both directions"),
    row(RKE2, &["stalled at RaftAppliedIndex|Removed learner"]).hint(JOIN_PEER_UNREACHABLE, "a joining server's etcd makes no progress; it needs port 2380 open in both directions"),
    row(&[Etcd, Pod], &["failed to get cluster response|could not get cluster response", "timeout|deadline exceeded|connection refused|no route to host"])
        .symptom(JOIN_PEER_UNREACHABLE, Stage::Etcd, Passing(60.0), "etcd cannot reach a peer on port 2380"),
    row(RKE2, &["Waiting for other members to finish joining"]).symptom(JOIN_BLOCKED, Stage::Etcd, Passing(360.0), "etcd takes no new member now"),
    row(RKE2, &["Waiting to retrieve etcd cluster member list"]).symptom(JOIN_SERVER_NOT_READY, Stage::Etcd, Passing(180.0), "the server at the join address gives no etcd member list"),
    row(RKE2, &["runtime core not ready", "!/readyz|127.0.0.1:9345|127.0.0.1:6443/v1-k3s"]).symptom(JOIN_SERVER_NOT_READY, Stage::Admit, Passing(300.0), "the server at the join address is not ready"),

    // Running.
    row(&[Supervisor, Etcd], &["etcdserver: no leader"]).symptom(ETCD_NO_QUORUM, Stage::Etcd, Passing(60.0), NO_LEADER).alarms_in_excerpt(),
    row(ETCD, &["no leader|is starting a new election|failed to publish local member"]).symptom(ETCD_NO_QUORUM, Stage::Etcd, Passing(60.0), NO_LEADER),
    row(&[Etcd, Supervisor], &["database space exceeded"]).cause(ETCD_NO_SPACE, Stage::Up, Passing(30.0), "etcd's database is at its quota").alarms_in_excerpt(),
    row(KUBELET, &["failed to parse kubelet flag|failed to validate kubelet|failed to load kubelet config|Error: unknown flag"]).symptom(KUBELET_EXITED, Stage::Runtime, Never, "the kubelet exits"),
    row(KUBELET, &[KUBELET_ENDS, "!pod=|probe|containerID"]).when(is_error).symptom(KUBELET_EXITED, Stage::Runtime, Retry, "the kubelet exits"),
    row(&[Pod], &["Error: unknown flag: --|Error: invalid argument \""]).cause(POD_EXITED, Stage::Run, Retry, "a static pod refuses a flag"),
    row(RKE2, &["Kubelet exited", "!signal: terminated|context canceled"]).symptom(KUBELET_EXITED, Stage::Up, Retry, "the kubelet exits; the reason is in kubelet.log"),
    row(RKE2, &["Failed waiting for static pods to sync|failed to wait for API server to become ready", "!context canceled"]).when(is_fatal)
        .symptom(SERVICE_TIMEOUT, Stage::Up, Retry, "RKE2 gave up waiting for its control plane"),

    // What every start waits for.
    row(RKE2, &["Failed to test etcd connection|Failed to test data store connection", "!connection refused"])
        .symptom(ETCD_NOT_READY, Stage::Etcd, Passing(300.0), "the node's etcd does not answer"),
    row(RKE2, &["Pod for etcd not synced|Waiting for etcd server"]).status(Stage::Etcd, "RKE2 waits for its etcd pod"),
    row(RKE2, &["127.0.0.1:2379", "connection refused"]).status(Stage::Etcd, "RKE2 waits for its etcd pod"),
    row(RKE2, &["Waiting for cri connection|Waiting for containerd startup"]).status(Stage::Runtime, "RKE2 waits for containerd"),
    row(RKE2, &["Importing images from|Pulling images from"]).status(Stage::Runtime, "RKE2 imports images"),
    row(RKE2, &["/readyz|runtime core not ready|Waiting for API server|Pod for kube-apiserver not synced"]).when(is_not_fatal).status(Stage::Up, "RKE2 waits for the API server"),
    row(ANY, &["127.0.0.1:2379", "connection refused"]),
];

/// What is added to systemd's line about a failed command, when that command is the guard.
pub const IN_GUARD: &str = " [in the nm-cloud-setup guard]";

fn is_fatal(entry: &Entry, _: &Context) -> bool {
    entry.level == Level::Fatal
}

fn is_not_fatal(entry: &Entry, _: &Context) -> bool {
    entry.level != Level::Fatal
}

fn is_error(entry: &Entry, _: &Context) -> bool {
    entry.level >= Level::Error
}

/// Fatal, or printed with no time and no level, as RKE2 does before its logger is set up.
fn is_last_words(entry: &Entry, _: &Context) -> bool {
    entry.level == Level::Fatal || entry.is_bare
}

fn is_invalid_name(name: &str) -> bool {
    !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
}

/// A joining server logs `Adding member NAME=URL` about itself.
fn adds_invalid_name(entry: &Entry, _: &Context) -> bool {
    word_after(&entry.text, "Adding member ")
        .and_then(|word| word.split_once('='))
        .is_some_and(|it| is_invalid_name(it.0))
}

/// A server logs a connection from every node, so only its own name counts.
fn connects_invalid_name(entry: &Entry, context: &Context) -> bool {
    let name = word_after(&entry.text, "request [").map(|word| word.trim_end_matches(']'));
    name.is_some_and(|name| is_invalid_name(name) && context.node_name.as_deref() == Some(name))
}

/// After node-ip is corrected, the kubelet may run the old etcd pod once more before RKE2 replaces it.
fn binds_configured_address(entry: &Entry, context: &Context) -> bool {
    let is_configured = |address: &str| {
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
        context.listen_settings.iter().any(|setting| setting.contains(host))
    };
    context.listen_settings.is_empty() || socket_addresses(&entry.text).any(is_configured)
}
