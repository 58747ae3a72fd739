//! Installs that succeed.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use testkit::finding_ids;

use crate::release::*;
use crate::*;

fn staged(component: &str, suffix: &str) -> String {
    format!("{IMAGES}/{}", bundle_name(component, suffix))
}

fn has_version(node: &Node, path: &str, version: &str) -> bool {
    fs::read(node.path(path)).unwrap() == binary(version, ARCH)
}

fn core_and_cilium(version: &str) -> Release {
    Release::bare(version)
        .with(&bundle_name("-core", ".zst"), &zstd(&runtime_images(version)))
        .with(&bundle_name("-cilium", ".gz"), &gzip(&images("cilium:1", ARCH)))
}

/// Puts the files where upstream's installer does, with no record.
fn as_upstream_left_it(version: &str) -> Node {
    let node = installed(version);
    fs::remove_dir_all(node.path("/var/lib/drover")).unwrap();
    node
}

#[test]
fn a_fresh_node_gets_the_release() {
    let (node, release) = (Node::default(), Release::new(OLD));
    let reply = converge(&node, &with(release.arguments(), &json!({"version": " 1.33.4+rke2r1"})));
    assert_eq!(
        (&reply["changed"], &reply["version"], &reply["prefix"]),
        (&json!(true), &json!(OLD), &json!("/usr/local"))
    );
    assert_eq!((&reply["images"], &reply["findings"]), (&json!([staged("", ".zst")]), &json!([])));
    for member in members(binary(OLD, ARCH)).iter().filter(|member| member.kind.is_file()) {
        let path = format!("/usr/local/{}", member.name);
        assert!(fs::read(node.path(&path)).unwrap() == member.content, "{path}");
        assert_eq!(node.mode(&path), if member.name.starts_with("bin/") { 0o755 } else { 0o644 });
    }
    assert!(fs::read(node.path(&staged("", ".zst"))).unwrap() == release.read(&bundle_name("", ".zst")));
}

#[test]
fn split_bundles_go_to_the_configured_data_dir_once_each_and_without_lists() {
    let release = core_and_cilium(OLD)
        .with(&bundle_name("-core", ".gz"), b"never read")
        .with(&format!("rke2-images-core.linux-{ARCH}.txt"), b"docker.io/pulled:1\n");
    let list = fs::read_to_string(release.checksums()).unwrap();
    let list: String = list.lines().map(|line| format!("{} *{}\r\n", line[..64].to_uppercase(), &line[66..])).collect();
    fs::write(release.checksums(), format!("\u{feff}{list}")).unwrap();
    let node = Node::default();
    node.write("/etc/rancher/rke2/config.yaml.d/disk.yaml", "data-dir: /srv/my data\n");
    install(&node, &release);
    assert_eq!(
        names(&node, "/srv/my data/agent/images"),
        [bundle_name("-cilium", ".gz"), bundle_name("-core", ".zst")]
    );
}

#[test]
fn an_upgrade_drops_only_the_superseded_bundles_that_we_staged() {
    let node = installed(OLD);
    node.write(&staged("-multus", ".zst"), "by hand").write(&format!("{IMAGES}/shop.tar"), "by hand");
    let reply = install(&node, &core_and_cilium(NEW));
    assert!(has_version(&node, BINARY, NEW));
    assert_eq!(reply["removed"], json!([staged("", ".zst")]));
    assert_eq!(reply["findings"][0]["evidence"], json!([staged("-multus", ".zst")]));
    assert_eq!(names(&node, IMAGES).len(), 4);
}

#[test]
fn bundles_stay_when_they_leave_src_until_the_release_changes() {
    let node = installed(OLD);
    let reply = install(&node, &Release::bare(OLD));
    assert_eq!((&reply["changed"], &reply["images"]), (&json!(false), &json!([staged("", ".zst")])));
    assert_eq!(finding_ids(&install(&node, &Release::bare(NEW))), ["images.missing"]);
    assert!(names(&node, IMAGES).is_empty());
}

#[test]
fn nothing_in_src_is_deleted_or_overwritten() {
    // src is the images folder, in which an earlier run staged a bundle that has a successor now.
    let node = Node::default();
    install(&node, &Release::bare(OLD).with(&bundle_name("", ".gz"), &gzip(&runtime_images(OLD))));
    let release = Release::new(NEW);
    for entry in fs::read_dir(release.folder()).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), node.path(IMAGES).join(entry.file_name())).unwrap();
    }
    let before = names(&node, IMAGES);
    converge(&node, &json!({"src": node.path(IMAGES)}));
    assert_eq!(names(&node, IMAGES), before);

    // The images folder links to the old release's file.
    let node = Node::default();
    node.write("/srv/old.tar.zst", "old").link(&staged("", ".zst"), "/srv/old.tar.zst");
    install(&node, &release);
    assert_eq!(node.read("/srv/old.tar.zst"), "old");
    assert!(!node.path(&staged("", ".zst")).is_symlink());
}

#[test]
fn a_data_dir_under_another_name_keeps_its_bundles() {
    let node = installed(OLD);
    node.link("/data", "var/lib/rancher/rke2");
    let reply = converge(&node, &with(Release::new(OLD).arguments(), &json!({"data_dir": "/data/"})));
    assert_eq!(reply["changed"], false);
    assert_eq!(names(&node, IMAGES), [bundle_name("", ".zst")]);
}

#[test]
fn damaged_and_missing_files_are_repaired() {
    let (node, release) = (installed(OLD), Release::new(OLD));
    let whole = files(&node);
    let flip_last_byte = |path: PathBuf| {
        let mut content = fs::read(&path).unwrap();
        *content.last_mut().unwrap() ^= 1;
        fs::write(path, content).unwrap();
    };
    for path in [BINARY, &staged("", ".zst"), "/usr/local/lib/systemd/system/rke2-agent.service"] {
        for damage in [flip_last_byte, |path| fs::remove_file(path).unwrap(), |path| fs::write(path, "").unwrap()] {
            damage(node.path(path));
            assert_eq!(install(&node, &release)["changed"], true);
            assert!(files(&node) == whole, "{path}");
        }
    }
    fs::set_permissions(node.path(BINARY), Permissions::from_mode(0o644)).unwrap();
    install(&node, &release);
    assert_eq!(node.mode(BINARY), 0o755);
    node.write(RECORD, "{garbled");
    assert_eq!(install(&node, &release)["changed"], false);
}

#[test]
fn what_upstream_installed_is_left_as_it_is() {
    let node = as_upstream_left_it(OLD);
    let inode = || node.path(BINARY).metadata().unwrap().ino();
    let before = inode();
    assert_eq!(install(&node, &Release::new(OLD))["changed"], false);
    assert_eq!(inode(), before);
    assert_eq!(install(&node, &core_and_cilium(NEW))["removed"], json!([]));

    let node = as_upstream_left_it(OLD);
    fs::remove_file(node.path(&staged("", ".zst"))).unwrap();
    node.write(&staged("", ""), runtime_images(OLD));
    let gzipped = Release::bare(OLD).with(&bundle_name("", ".gz"), &gzip(&runtime_images(OLD)));
    assert_eq!(install(&node, &gzipped)["changed"], false);
    assert_eq!(names(&node, IMAGES), [bundle_name("", "")]);
}

#[test]
fn settings_in_a_units_environment_file_survive_an_upgrade() {
    let (node, environment) = (installed(OLD), "/usr/local/lib/systemd/system/rke2-server.env");
    node.write(environment, "HOME=/root\nNO_PROXY=.example\n");
    install(&node, &Release::new(NEW));
    assert!(node.read(environment).contains("NO_PROXY"));
}

#[test]
fn another_prefix_gets_rewritten_units_and_is_kept() {
    let (node, unit) = (Node::default(), "/etc/systemd/system/rke2-server.service");
    converge(&node, &with(Release::new(OLD).arguments(), &json!({"prefix": "/srv/k8s/"})));
    assert!(node.read(unit).ends_with("=-/srv/k8s/lib/systemd/system/%N.env\nExecStart=/srv/k8s/bin/rke2 server\n"));
    assert!(node.read("/srv/k8s/bin/rke2-uninstall.sh").contains("PREFIX=/srv/k8s"));
    assert_eq!(names(&node, "/srv/k8s/lib/systemd/system"), ["rke2-agent.env", "rke2-server.env"]);

    // Only the unit still knows the prefix.
    fs::remove_file(node.path("/srv/k8s/bin/rke2")).unwrap();
    fs::remove_file(node.path(RECORD)).unwrap();
    assert_eq!(install(&node, &Release::new(NEW))["prefix"], "/srv/k8s");
    assert!(has_version(&node, "/srv/k8s/bin/rke2", NEW) && !node.path("/usr").exists());
}

#[test]
fn a_move_to_the_default_prefix_takes_our_old_files_along() {
    let (node, release) = (Node::default(), Release::new(OLD));
    for prefix in ["/opt/rke2", "/usr/local"] {
        assert_eq!(converge(&node, &with(release.arguments(), &json!({"prefix": prefix})))["findings"], json!([]));
    }
    assert!(files(&node) == files(&installed(OLD)));
}

#[test]
fn a_mounted_or_read_only_usr_local_is_avoided() {
    for mount in ["mount -t tmpfs none usr/local", "mount --bind -o ro usr usr"] {
        let node = Node::default();
        node.mkdir("/usr/local");
        assert_eq!(run_with_mounts(&node, mount, &Release::new(OLD).arguments(), "")["prefix"], "/opt/rke2");
        assert!(has_version(&node, "/opt/rke2/bin/rke2", OLD));
    }
}

#[test]
fn a_masked_unit_stays_masked_and_comes_once_it_is_unmasked() {
    let (node, release, unit) = (Node::default(), Release::new(OLD), "/etc/systemd/system/rke2-agent.service");
    let arguments = with(release.arguments(), &json!({"prefix": "/opt/rke2"}));
    node.link(unit, "/dev/null");
    converge(&node, &arguments);
    assert!(node.path(unit).is_symlink() && !node.path("/dev").exists());
    fs::remove_file(node.path(unit)).unwrap();
    converge(&node, &arguments);
    assert!(node.read(unit).contains("/opt/rke2/bin/rke2 agent"));
}

#[test]
fn a_binary_without_build_info_is_asked_for_its_version() {
    let script = format!("#!/bin/sh\necho 'rke2 version {NEW} (abc)'\n");
    assert_eq!(install(&installed(OLD), &Release::new(NEW).with_members(&members(script.into())))["version"], NEW);
}

#[test]
fn extra_archives_are_staged_as_they_are_and_follow_their_source() {
    let (node, release) = (Node::default(), Release::bare(OLD));
    let arguments = with(release.arguments(), &json!({"images": [release.path("shop.tgz")]}));
    for tag in ["shop:1", "shop:2"] {
        fs::write(release.path("shop.tgz"), gzip(&images(tag, OTHER_ARCH))).unwrap();
        assert_eq!(converge(&node, &arguments)["images"], json!([format!("{IMAGES}/shop.tgz")]));
        assert!(fs::read(node.path(IMAGES).join("shop.tgz")).unwrap() == release.read("shop.tgz"));
    }
}

#[test]
fn an_unfinished_install_and_its_litter_are_dealt_with() {
    let (node, release) = (installed(OLD), Release::new(OLD));
    node.write(RECORD, node.read(RECORD).replace("\"unfinished\": false", "\"unfinished\": true"));
    assert_eq!(install(&node, &release)["changed"], true);
    let litter = format!("{}.drover-staged", staged("-core", ".zst"));
    node.write(&litter, "half");
    assert_eq!(install(&node, &release)["removed"], json!([litter]));
    assert!(files(&node) == files(&installed(OLD)));
}
