//! Each fault gives its finding, and leaves the old install exactly as it was.

use tar::EntryType;
use testkit::finding_ids;

use crate::release::*;
use crate::*;

#[track_caller]
fn refuse_upgrade(release: &Release, ids: &[&str]) -> String {
    refuse(&installed(OLD), &release.arguments(), ids)
}

#[test]
fn a_wrong_or_unlisted_digest() {
    let release = Release::new(NEW);
    fs::write(release.path(&tarball_name()), [release.read(&tarball_name()), gzip(b"")].concat()).unwrap();
    assert!(refuse_upgrade(&release, &["artifact.checksum"]).contains("has the wrong digest"));

    let release = Release::new(NEW);
    fs::write(release.path(&bundle_name("-cilium", ".zst")), zstd(&images("cilium:1", ARCH))).unwrap();
    assert!(refuse_upgrade(&release, &["artifact.checksum"]).contains("is not in the checksum file"));
}

#[test]
fn a_binary_with_the_wrong_digest_is_never_run() {
    let (release, node) = (Release::new(NEW), Node::default());
    let script = format!("#!/bin/sh\ntouch {}\n", node.path("/ran").display());
    fs::write(release.path(&tarball_name()), gzip(&tar(&members(script.into())))).unwrap();
    refuse(&node, &release.arguments(), &["artifact.checksum"]);
}

#[test]
fn a_cut_file_even_if_its_digest_is_listed() {
    // The last layer lies beyond what is unpacked of a zstd bundle.
    let deep = tar(&[manifest(&runtime_tag(NEW)), file("a.tar", vec![0; 30 << 20]), file("b.tar", noise(1, 9000))]);
    let node = installed(OLD);
    for (name, whole) in [
        (tarball_name(), Release::bare(NEW).read(&tarball_name())),
        (bundle_name("-core", ".zst"), zstd(&deep)),
        (bundle_name("-core", ".gz"), gzip(&runtime_images(NEW))),
    ] {
        for length in [whole.len() / 2, whole.len() - 1] {
            let release = Release::bare(NEW).with(&name, &whole[..length]);
            assert!(refuse(&node, &release.arguments(), &["artifact.format"]).contains("cut short"), "{name} {length}");
        }
    }
    let cut_binary = members(binary(NEW, ARCH)[..5000].to_vec());
    assert!(refuse_upgrade(&Release::bare(NEW).with_members(&cut_binary), &["artifact.format"]).contains("cut short"));
}

#[test]
fn content_that_is_not_what_its_name_says() {
    refuse_upgrade(
        &Release::new(NEW).with(&bundle_name("", ".zst"), &gzip(&runtime_images(NEW))),
        &["artifact.format"],
    );
    refuse_upgrade(&Release::new(NEW).with(&tarball_name(), b"<html>"), &["artifact.format"]);
    refuse_upgrade(&Release::new(NEW).with_members(&[file("README", "hello")]), &["artifact.format"]);
    let release = Release::new(NEW).with("list.txt", b"shop:1").with("shop.tar", &tar(&[file("notes", "no images")]));
    let extras = json!({"images": [release.path("list.txt"), release.path("shop.tar")]});
    refuse(&installed(OLD), &with(release.arguments(), &extras), &["artifact.format"; 2]);
}

#[test]
fn a_missing_folder_or_tarball() {
    let release = Release::new(NEW);
    refuse(&Node::default(), &json!({"src": release.path("nowhere")}), &["artifact.missing"]);
    fs::remove_file(release.path(&tarball_name())).unwrap();
    assert!(refuse_upgrade(&release, &["artifact.missing"]).contains(&tarball_name()));
}

#[test]
fn the_wrong_version() {
    let release = Release::bare(OLD);
    let message = refuse(&installed(OLD), &with(release.arguments(), &json!({"version": NEW})), &["artifact.version"]);
    assert!(message.contains(OLD) && message.contains(NEW));
    for stale in [runtime_images(OLD), images("no-runtime:1", ARCH)] {
        refuse_upgrade(&Release::new(NEW).with(&bundle_name("", ".zst"), &zstd(&stale)), &["artifact.version"]);
    }
}

#[test]
fn the_wrong_cpu() {
    refuse_upgrade(&Release::new(NEW).with_members(&members(binary(NEW, OTHER_ARCH))), &["artifact.arch"]);
    let renamed = zstd(&images(&runtime_tag(NEW), OTHER_ARCH));
    refuse_upgrade(&Release::new(NEW).with(&bundle_name("", ".zst"), &renamed), &["artifact.arch"]);
    let release = Release::bare(NEW);
    fs::rename(release.path(&tarball_name()), release.path(&format!("rke2.linux-{OTHER_ARCH}.tar.gz"))).unwrap();
    refuse_upgrade(&release, &["artifact.arch"]);
}

#[test]
fn a_member_outside_the_prefix() {
    let node = installed(OLD);
    let outside = node.path("/etc/escaped").display().to_string();
    let link = |kind, target: &str| Member { kind, ..file("share/door", target) };
    for intruders in [
        vec![file("../../etc/escaped", "x")],
        vec![file("bin/../../../etc/escaped", "x")],
        vec![file(&outside, "x")],
        vec![link(EntryType::Symlink, "../../../etc"), file("share/door/escaped", "x")],
        vec![link(EntryType::Link, &outside)],
    ] {
        let members: Vec<_> = members(binary(NEW, ARCH)).into_iter().chain(intruders).collect();
        let release = Release::new(NEW).with_members(&members);
        assert!(refuse(&node, &release.arguments(), &["artifact.format"]).contains("outside the prefix"));
    }
}

#[test]
fn all_problems_come_in_one_pass_and_leave_no_folder() {
    let release = Release::bare(NEW)
        .with(&bundle_name("-core", ".zst"), &zstd(&runtime_images(OLD)))
        .with(&bundle_name("-canal", ".zst"), b"");
    fs::remove_file(release.checksums()).unwrap();
    let arguments = with(release.arguments(), &json!({"ignore": ["artifact.missing", "artifact.format"]}));
    refuse(&Node::default(), &arguments, &["artifact.missing", "artifact.format", "artifact.version"]);
}

#[test]
fn a_waived_finding_returns_without_its_waiver() {
    let (node, release) =
        (Node::default(), Release::new(NEW).with(&bundle_name("", ".zst"), &zstd(&runtime_images(OLD))));
    converge(&node, &with(release.arguments(), &json!({"ignore": ["artifact.version"]})));
    refuse(&node, &release.arguments(), &["artifact.version"]);
}

#[test]
fn a_full_disk() {
    let release = Release::new(NEW);
    // Room for the old install and for one of the two large files; then room, but too few inodes.
    for limit in ["size=2200k", "nr_inodes=28"] {
        for arguments in [in_check_mode(&release.arguments()), release.arguments()] {
            let (old, after) = (installed(OLD), Node::default());
            let mount =
                format!("mount -t tmpfs -o {limit} none \"$PWD\"; cd \"$PWD\"; cp -a {}/. .", old.root().display());
            let copy_out = format!("cp -a . {}", after.root().display());
            let reply = run_with_mounts(&Node::default(), &mount, &arguments, &copy_out);
            if limit.starts_with("size") || arguments == release.arguments() {
                assert!(failed(&reply) && finding_ids(&reply)[0] == "host.resources", "{reply:#}");
            }
            assert!(after.contents() == old.contents(), "{limit}");
        }
    }
}

#[test]
fn a_downgrade_unless_it_is_allowed() {
    let (node, release) = (installed(NEW), Release::new(OLD));
    refuse(&node, &release.arguments(), &["version.downgrade"]);
    refuse(&node, &with(release.arguments(), &json!({"version": OLD})), &["version.downgrade"]);

    // With the binary and the record gone, the data dir still says what ran.
    fs::remove_file(node.path(BINARY)).unwrap();
    fs::remove_file(node.path(RECORD)).unwrap();
    node.link("/var/lib/rancher/rke2/bin", "/var/lib/rancher/rke2/data/v1.33.5-rke2r1-0123456789ab/bin");
    refuse(&node, &release.arguments(), &["version.downgrade"]);
    assert_eq!(converge(&node, &with(release.arguments(), &json!({"allow_downgrade": true})))["version"], OLD);
}

#[test]
fn an_rpm_install() {
    let (node, release) = (Node::default(), Release::new(NEW));
    node.write_program("/usr/bin/rke2", binary(OLD, ARCH));
    node.write("/usr/lib/systemd/system/rke2-agent.service", "[Service]\nExecStart=/usr/bin/rke2 agent\n");
    for arguments in [release.arguments(), json!({"state": "absent", "delete_data": true})] {
        refuse(&node, &arguments, &["install.method_conflict"]);
    }
}

#[test]
fn an_rpm_over_a_tarball_or_with_the_bundles_of_another_release() {
    let (node, release) = (Node::default(), Release::new(NEW));
    let for_rpm = |version| with(release.arguments(), &json!({"method": "rpm", "version": version}));
    refuse(&node, &for_rpm(OLD), &["artifact.version"]);
    node.write_program("/usr/local/bin/rke2", binary(OLD, ARCH));
    refuse(&node, &for_rpm(NEW), &["install.method_conflict"]);
}

#[test]
fn a_unit_that_would_go_on_starting_another_binary() {
    let (node, release) = (Node::default(), Release::new(NEW));
    node.write("/etc/systemd/system/rke2-server.service", "[Service]\nExecStart=/opt/rke2/bin/rke2 server\n");
    refuse(&node, &with(release.arguments(), &json!({"prefix": "/usr/local"})), &["install.method_conflict"]);
}

#[test]
fn a_prefix_that_is_no_plain_path() {
    let release = Release::new(NEW);
    for prefix in ["/opt/my rke2", "/opt/100%", "/opt/$HOSTILE", "/opt/a\nb", "opt", "/opt/../etc", "/"] {
        assert!(
            refuse(&Node::default(), &with(release.arguments(), &json!({"prefix": prefix})), &[]).contains("prefix")
        );
    }
}

#[test]
fn a_config_that_hides_the_data_dir() {
    let (node, release) = (installed(OLD), Release::new(NEW));
    node.write("/etc/rancher/rke2/config.yaml", "data-dir: [/srv\n");
    for arguments in [release.arguments(), json!({"state": "absent"})] {
        assert!(refuse(&node, &arguments, &["config.syntax"]).contains("data_dir option"));
    }
    converge(&node, &with(release.arguments(), &json!({"data_dir": "/srv"})));
}

#[test]
fn a_k3s_node_is_neither_installed_over_nor_cleaned() {
    let node = testkit::k3s::server();
    node.write("/var/lib/kubelet/pods/a/data", "a");
    let before = node.contents();
    for arguments in [json!({"src": node.path("/usr")}), json!({"state": "absent", "delete_data": true})] {
        let reply = node.run(MODULE, arguments);
        assert!(failed(&reply) && testkit::finding_ids(&reply) == ["install.k3s"], "{reply}");
        assert!(node.contents() == before);
    }
}
