//! Uninstalling. Units, pods and the network need a running node, and are left to the lab.

use testkit::finding_ids;

use crate::endurance::kill_runs;
use crate::release::*;
use crate::*;

const DATA: &str = "/var/lib/rancher/rke2";

fn absent() -> Value {
    json!({"state": "absent", "delete_data": true})
}

/// A server that has run, below a prefix of its own.
fn server(data_dir: &str) -> Node {
    let node = Node::default();
    node.write("/etc/rancher/rke2/config.yaml", format!("data-dir: {data_dir}\n"));
    assert!(!failed(&node.run(MODULE, with(Release::new(OLD).arguments(), &json!({"prefix": "/opt/rke2"})))));
    let release = format!("{data_dir}/data/v1.33.4-rke2r1-0123456789ab/bin");
    for file in ["server/db/etcd/member/wal/0.wal", "server/token", "server/tls/server-ca.key", "agent/containerd/x"] {
        node.write(&format!("{data_dir}/{file}"), "data");
    }
    for file in ["/var/lib/kubelet/pods/1/x", "/etc/rancher/node/password", "/etc/cni/net.d/a", "/run/drover/a.json"] {
        node.write(file, "data");
    }
    node.write(&format!("{release}/kubectl"), "").write("/etc/default/rke2-server", "RKE2_TOKEN=secret\n");
    node.write("/etc/systemd/system/rke2-server.service.d/drover-other-role.conf", "[Unit]\n");
    node.link("/etc/systemd/system/multi-user.target.wants/rke2-server.service", "../rke2-server.service");
    if data_dir != "/" {
        node.link(&format!("{data_dir}/bin"), &release);
    }
    node
}

fn remaining(node: &Node) -> Vec<String> {
    let paths = node.contents().into_keys().filter(|path| !node.root().join(path).symlink_metadata().unwrap().is_dir());
    paths.map(|path| format!("/{}", path.display())).collect()
}

#[test]
fn everything_of_rke2s_goes_and_nothing_else() {
    for data_dir in [DATA, "/mnt/disk/k8s"] {
        let node = server(data_dir);
        node.write("/usr/local/bin/helm", "").write("/var/log/syslog", "").write(&format!("{data_dir}/agent/new"), "");
        let reply = converge(&node, &absent());
        assert_eq!((&reply["changed"], &reply["findings"]), (&json!(true), &json!([])));
        assert_eq!(remaining(&node), ["/usr/local/bin/helm", "/var/log/syslog"]);
        for folder in [data_dir, "/opt/rke2", "/etc/rancher", "/var/lib/drover"] {
            assert!(!node.path(folder).exists(), "{folder}");
        }
    }
}

#[test]
fn a_datastore_or_a_snapshot_needs_confirmation() {
    let unconfirmed = json!({"state": "absent", "ignore": ["install.data_at_risk"]});
    refuse(&server("/mnt/k8s"), &unconfirmed, &["install.data_at_risk"]);
    for file in ["server/db/snapshots/daily", "server/db/etcd-old-1/member/x", "backups/daily"] {
        let node = installed(OLD);
        node.write("/etc/rancher/rke2/config.yaml", format!("etcd-snapshot-dir: {DATA}/backups\n"));
        node.write(&format!("{DATA}/{file}"), "data");
        refuse(&node, &unconfirmed, &["install.data_at_risk"]);
    }
    let never_joined = installed(OLD);
    never_joined.write(&format!("{DATA}/server/db/etcd/name"), "a").mkdir(&format!("{DATA}/server/db/snapshots"));
    converge(&never_joined, &unconfirmed);
    assert!(remaining(&never_joined).is_empty());
}

#[test]
fn a_data_dir_that_is_shared_loses_only_what_is_rke2s() {
    for data_dir in ["/", "/var", "/srv/apps"] {
        let node = server(data_dir);
        let base = data_dir.trim_end_matches('/');
        let mut theirs =
            ["agent/notes", "data/shop.db", "home/me", "server/logs/web.log"].map(|f| format!("{base}/{f}")).to_vec();
        theirs.iter().for_each(|file| _ = node.write(file, "theirs"));
        if data_dir == "/" {
            node.link("/bin", "usr/bin");
            theirs.insert(1, "/bin".to_owned());
        }
        assert_eq!(finding_ids(&converge(&node, &absent())), ["install.left_behind"]);
        assert_eq!(remaining(&node), theirs);
    }
}

#[test]
fn links_are_removed_and_never_followed() {
    for link in [DATA, "/var/lib/rancher/rke2/server", "/var/lib/kubelet", "/var/lib/kubelet/pods/1/volume"] {
        let node = Node::default();
        node.write_program(BINARY, binary(OLD, ARCH)).write("/srv/precious/db/file", "keep");
        node.link(link, &format!("{}srv/precious", "../".repeat(link.matches('/').count() - 1)));
        converge(&node, &absent());
        assert_eq!(remaining(&node), ["/srv/precious/db/file"], "{link}");
    }
}

#[test]
fn mounts_are_not_entered_though_they_share_the_device() {
    for (data_dir, point) in
        [(DATA, "/var/lib/kubelet/pods/1"), (DATA, "/var/lib/rancher/rke2/server/db"), ("/var", "/var/server")]
    {
        let node = server(data_dir);
        node.write("/srv/precious/token", "keep");
        let reply = run_with_mounts(&node, &format!("mount --bind srv/precious .{point}"), &absent(), "");
        assert!(!failed(&reply) && !node.path("/opt/rke2").exists(), "{reply:#}");
        assert_eq!(node.read("/srv/precious/token"), "keep");
        assert!(data_dir != DATA || reply["findings"][0]["evidence"] == json!([point]), "{reply:#}");
    }
}

#[test]
fn a_disk_that_is_the_data_dir_is_emptied() {
    let node = server(DATA);
    let reply = run_with_mounts(&node, &format!("mount --bind .{DATA} .{DATA}"), &absent(), "");
    assert!(!failed(&reply) && remaining(&node).is_empty(), "{reply:#}");
}

#[test]
fn the_kubelets_folders_stay_if_they_may_be_anothers() {
    let never_had_it = Node::default();
    never_had_it.write("/var/lib/kubelet/config.yaml", "");
    assert_eq!(converge(&never_had_it, &absent())["changed"], false);

    let beside_k3s = server(DATA);
    beside_k3s.write("/usr/local/bin/k3s", "");
    let reply = beside_k3s.run(MODULE, absent());
    assert!(!failed(&reply) && finding_ids(&reply) == ["install.left_behind"], "{reply}");
    // What is left is a K3s node.
    assert_eq!(finding_ids(&beside_k3s.run(MODULE, absent())), ["install.k3s"]);
    assert!(beside_k3s.path("/var/lib/kubelet/pods/1/x").exists() && !beside_k3s.path(DATA).exists());
}

#[test]
fn an_interrupted_uninstall_is_finished_even_without_our_record() {
    let prepare = || {
        let node = server("/mnt/disk/k8s");
        fs::remove_file(node.path(RECORD)).unwrap();
        node
    };
    kill_runs(20, prepare, &absent(), |node| {
        assert!(!failed(&node.run(MODULE, absent())));
        assert_eq!(remaining(node), [""; 0]);
    });
}
