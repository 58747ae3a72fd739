use rke2::RKE2;
use testkit::Node;

use super::*;

const PROGRAM: &str = "#!/bin/sh\necho 'rke2 version v1.33.4+rke2r1 (abc)'\n";

fn node_with(binaries: &[&str]) -> Node {
    let node = Node::default();
    for binary in binaries {
        node.write_program(binary, PROGRAM);
    }
    node
}

fn add_unit(node: &Node, dir: &str, command: &str) {
    node.write(&format!("{dir}/rke2-server.service"), format!("[Service]\nExecStart={command}\n"));
}

fn read(node: &Node) -> Installation {
    let root = Root::new(node.root()).unwrap();
    Installation::read(&root, &RKE2, UnitFile::find(&root, &RKE2, Role::Server).unwrap().as_ref()).unwrap()
}

#[test]
fn an_empty_node_has_nothing() {
    assert_eq!(read(&Node::default()), Installation::default());
}

#[test]
fn the_unit_decides_unless_it_names_no_binary_that_exists() {
    for (command, binary) in [
        ("/srv/k8s/bin/rke2 server", "/srv/k8s/bin/rke2"),
        ("/srv/rke2.linux-amd64 server", "/srv/rke2.linux-amd64"),
        ("/usr/bin/env A=1 /srv/k8s/bin/rke2 server --data-dir /srv/rke2", "/srv/k8s/bin/rke2"),
        ("/bin/sh -c 'exec /srv/k8s/bin/rke2 server'", "/srv/k8s/bin/rke2"),
        ("/bin/sh -c 'exec rke2 server --data-dir /srv/k8s/bin/rke2'", "/opt/rke2/bin/rke2"),
        ("/gone/bin/rke2 server", "/opt/rke2/bin/rke2"),
    ] {
        let node = node_with(&["/srv/k8s/bin/rke2", "/srv/rke2.linux-amd64", "/opt/rke2/bin/rke2", "/bin/sh"]);
        add_unit(&node, "/etc/systemd/system", command);
        let found = read(&node);
        assert_eq!(found.binary, Some(binary.into()), "{command}");
        assert_eq!(found.version, "v1.33.4+rke2r1".parse().ok());
    }
}

#[test]
fn copies_are_reported_and_links_are_not() {
    let node = node_with(&["/opt/rke2/bin/rke2", "/usr/bin/rke2"]);
    node.link("/usr/local/bin/rke2", "/opt/rke2/bin/rke2");
    let found = read(&node);
    assert_eq!((found.prefix, found.method), (Some("/opt/rke2".into()), Some(Method::Binary)));
    assert_eq!(found.other_binaries, [Path::new("/usr/bin/rke2")]);
}

#[test]
fn an_rpm_is_known_by_its_unit_or_by_the_database() {
    let node = node_with(&["/usr/bin/rke2"]);
    node.write("/var/lib/rpm/rpmdb.sqlite", "rke2-selinux\0");
    assert_eq!(read(&node).method, Some(Method::Binary));
    node.write("/var/lib/rpm/rpmdb.sqlite", [vec![0; (256 << 10) - 4], b"rke2-common\0".to_vec()].concat());
    assert_eq!(read(&node).method, Some(Method::Rpm));

    let node = node_with(&["/usr/bin/rke2"]);
    add_unit(&node, "/usr/lib/systemd/system", "/usr/bin/rke2 server");
    assert_eq!(read(&node).method, Some(Method::Rpm));
}

#[test]
fn a_tarball_is_no_rpm_whatever_the_database_once_held() {
    for prefix in ["/usr/local", "/usr"] {
        let node = node_with(&[&format!("{prefix}/bin/rke2")]);
        node.write(&format!("{prefix}/lib/systemd/system/rke2-server.env"), "HOME=/root\n");
        node.write("/var/lib/rpm/rpmdb.sqlite", "rke2-selinux\0rke2-common\0");
        let found = read(&node);
        assert_eq!((found.method, found.has_rpm), (Some(Method::Tar), false), "{prefix}");
    }
}
