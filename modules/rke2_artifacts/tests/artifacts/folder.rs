//! What ends up in the folder.

use std::thread;

use testkit::json;

use crate::Site;
use crate::mirror::*;

#[test]
fn a_second_run_needs_no_network() {
    let site = Site::new();
    let options = json!({"bundles": null, "cni": ["cilium"]});
    let reply = site.run(options.clone());
    assert_eq!((&reply["version"], &reply["files"]), (&json!(OLD), &json!([SUMS, TARBALL, CORE, CILIUM])), "{reply}");
    site.assert_holds(OLD, &[SUMS, TARBALL, CORE, CILIUM]);
    assert_eq!(site.mirror.take_requests("").len(), 4);

    assert!(!site.succeed(options));
    assert!(site.mirror.take_requests("").is_empty());
}

#[test]
fn check_mode_predicts_and_writes_nothing() {
    let site = Site::new();
    for version in [OLD, NEW] {
        let before = site.node.contents();
        let dry = site.run(json!({"version": version, "bundles": null, "_ansible_check_mode": true}));
        assert!(site.node.contents() == before && site.mirror.take_requests(".tar.").is_empty());
        let real = site.run(json!({"version": version, "bundles": null}));
        assert_eq!((&dry["changed"], &dry["files"]), (&json!(true), &real["files"]));
        site.assert_holds(version, &[SUMS, TARBALL, COMBINED]);
        site.mirror.take_requests("");
    }
}

#[test]
fn only_a_damaged_file_is_downloaded_again() {
    let site = Site::new();
    site.succeed(json!({"bundles": [CORE, "core"]}));
    site.mirror.take_requests("");
    site.node.write(&format!("dest/{CORE}"), "damaged");
    assert!(site.succeed(json!({"bundles": ["core"]})));
    site.assert_holds(OLD, &[SUMS, TARBALL, CORE]);
    assert_eq!(site.mirror.take_requests(".tar.").len(), 1);
}

#[test]
fn a_new_release_replaces_the_old_one_wholly_or_not_at_all() {
    let site = Site::new();
    site.succeed(json!({"bundles": ["core", "cilium"]}));
    let upgrade = json!({"version": NEW, "bundles": ["combined"]});
    site.mirror.fail(COMBINED, [status(404)]);
    site.fail(upgrade.clone(), "artifact.missing", "404");
    site.assert_holds(OLD, &[SUMS, TARBALL, CORE, CILIUM]);

    site.mirror.take_requests("");
    assert!(site.succeed(upgrade));
    site.assert_holds(NEW, &[SUMS, TARBALL, COMBINED]);
    assert!(site.mirror.take_requests(TARBALL).is_empty() && site.partials().is_empty());
}

#[test]
fn a_strangers_file_is_kept_and_reported() {
    let site = Site::new();
    site.node.write(&format!("dest/{CORE}"), content(NEW, CORE));
    assert_eq!(testkit::finding_ids(&site.run(json!({}))), ["artifact.checksum"]);
    assert!(testkit::finding_ids(&site.run(json!({"version": NEW}))).is_empty());
    site.assert_holds(NEW, &[SUMS, TARBALL, CORE]);
}

#[test]
fn a_bundle_that_the_release_lacks_stops_the_run_early() {
    let site = Site::new();
    site.fail(json!({"bundles": ["calico"]}), "artifact.missing", "does not list rke2-images-calico");
    assert!(site.node.contents().is_empty());
}

#[test]
fn runs_at_the_same_time_download_once() {
    let site = Site::new();
    thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| site.succeed(json!({}))))));
    site.assert_holds(OLD, &[SUMS, TARBALL]);
    assert_eq!(site.mirror.take_requests(TARBALL).len(), 1);
}
