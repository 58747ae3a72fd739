//! Each fault of a server or of the way to it recovers, or gives a clear error.

use testkit::{Node, json};

use crate::Site;
use crate::mirror::*;

const DOWNLOAD: &str = "artifact.download";

/// A site whose first download was cut, and the path of its partial file.
fn interrupted() -> (Site, String) {
    let site = Site::new();
    site.mirror.fail(TARBALL, [Fault::Cut]);
    site.fail(json!({"retries": 0}), DOWNLOAD, "was cut");
    site.assert_holds(OLD, &[]);
    site.mirror.take_requests("");
    let partial = format!("dest/{}", site.partials()[0]);
    (site, partial)
}

#[test]
fn a_404_is_not_retried() {
    let site = Site::new();
    site.mirror.fail(TARBALL, [status(404)]);
    site.fail(json!({}), "artifact.missing", "HTTP 404");
    assert_eq!(site.mirror.take_requests(TARBALL).len(), 1);
    assert!(site.names().is_empty());
}

#[test]
fn a_busy_server_is_tried_again_within_limits() {
    let site = Site::new();
    site.mirror.fail(TARBALL, [status(500), status(500)]);
    site.fail(json!({"retries": 1}), DOWNLOAD, "HTTP 500 Internal Server Error; gave up after try 2");
    site.mirror.fail(SUMS, [Fault::Answer("429 Busy\r\nRetry-After: 900".into())]);
    site.fail(json!({"deadline": 600}), DOWNLOAD, "in 900 s, would be past the deadline");
    site.assert_holds(OLD, &[]);

    site.mirror.fail(SUMS, [status(429)]);
    site.mirror.fail(TARBALL, [status(500)]);
    site.succeed(json!({}));
    site.assert_holds(OLD, &[SUMS, TARBALL]);
}

#[test]
fn cuts_and_stalls_resume_while_the_file_grows() {
    let site = Site::new();
    site.mirror.fail(TARBALL, [Fault::Cut, Fault::Stall]);
    site.succeed(json!({"timeout": 2, "retries": 1}));
    site.assert_holds(OLD, &[SUMS, TARBALL]);
    assert!(site.mirror.take_requests(TARBALL)[2].contains(&format!("range: bytes={}-", 2 * BREAK)));
}

#[test]
fn a_stall_ends_at_the_timeout_or_the_deadline() {
    let site = Site::new();
    site.mirror.fail(TARBALL, [Fault::Stall, Fault::Stall]);
    site.fail(json!({"timeout": 2, "retries": 0}), DOWNLOAD, "stalled for 2 s");
    site.fail(json!({"timeout": 600, "deadline": 1}), DOWNLOAD, "the deadline");
    site.assert_holds(OLD, &[]);
}

#[test]
fn the_next_run_resumes_whether_or_not_the_server_can() {
    for fault in [None, Some(Fault::IgnoreRange)] {
        let (site, _) = interrupted();
        site.mirror.fail(TARBALL, fault);
        site.succeed(json!({}));
        site.assert_holds(OLD, &[SUMS, TARBALL]);
        let requests = site.mirror.take_requests(TARBALL);
        assert!(requests.len() == 1 && requests[0].contains(&format!("range: bytes={BREAK}-")));
    }
}

#[test]
fn a_useless_partial_file_is_dropped() {
    for (version, junk) in [(NEW, 10), (OLD, 10), (OLD, 1 << 20)] {
        let (site, partial) = interrupted();
        site.node.write(&partial, vec![0; junk]);
        site.succeed(json!({"version": version, "retries": 0}));
        site.assert_holds(version, &[SUMS, TARBALL]);
        assert!(site.partials().is_empty());
    }
}

#[test]
fn wrong_content_is_refused_and_not_kept() {
    let site = Site::new();
    site.mirror.fail(SUMS, [Fault::Body("<html>Sign in</html>")]);
    site.fail(json!({}), "artifact.format", "holds no digest");
    site.mirror.fail(TARBALL, [Fault::Body("another file")]);
    site.fail(json!({}), "artifact.checksum", TARBALL);
    assert!(site.names().is_empty());
}

#[test]
fn credentials_stay_with_their_server_and_out_of_replies() {
    let (site, other) = (Site::new(), Mirror::plain());
    let options = json!({"url": format!("http://me:hunter2@{}", site.mirror.address())});
    let elsewhere = format!("{}/{}/{TARBALL}?signature=sealed", other.url, OLD.replace('+', "%2B"));
    site.mirror.fail(TARBALL, [redirect(&elsewhere), redirect(TARBALL), redirect(&elsewhere)]);
    other.fail(TARBALL, [status(403)]);
    let reply = site.fail(options.clone(), DOWNLOAD, "HTTP 403").to_string();
    assert!(!reply.contains("hunter2") && !reply.contains("sealed"), "{reply}");

    site.succeed(options);
    site.assert_holds(OLD, &[SUMS, TARBALL]);
    assert_eq!(site.mirror.take_requests("Basic bWU6aHVudGVyMg==").len(), 5);
    let requests = other.take_requests("signature=sealed");
    assert!(requests.len() == 2 && !requests.concat().contains("authorization"));
}

#[test]
fn a_redirect_loop_ends() {
    let site = Site::new();
    site.mirror.fail(SUMS, (0..20).map(|_| redirect(SUMS)));
    site.fail(json!({}), DOWNLOAD, "more than 10 redirects");
}

#[test]
fn a_channel_names_the_release() {
    let site = Site::new();
    site.mirror.fail("stable", [redirect(&format!("/releases/tag/{OLD}"))]);
    site.mirror.fail("v1.34", [Fault::Body("v1.34.1+rke2r1\r\n")]);
    assert_eq!(site.run(json!({"version": null}))["version"], OLD);
    assert!(site.mirror.take_requests("/tag/").is_empty());
    site.succeed(json!({"version": "", "channel": "v1.34"}));
    site.assert_holds(NEW, &[SUMS, TARBALL]);
    site.fail(json!({"version": null, "channel": "stabel"}), "artifact.missing", "/channels/stabel");
}

#[test]
fn a_private_ca_is_trusted_once_given_and_https_is_never_left() {
    let ((mirror, ca), plain) = (Mirror::secure(), Mirror::plain());
    let site = Site { mirror, node: Node::default() };
    site.fail(json!({}), DOWNLOAD, "not signed by the expected CA");

    site.node.write("ca.pem", format!("\u{feff}{}", ca.replace('\n', "\r\n")));
    let options = json!({"ca_file": site.node.path("ca.pem")});
    site.mirror.fail(TARBALL, [redirect(&plain.url)]);
    site.fail(options.clone(), DOWNLOAD, "from https to http://");
    assert!(plain.take_requests("").is_empty());

    site.succeed(options);
    site.assert_holds(OLD, &[SUMS, TARBALL]);
}

#[test]
fn a_proxy_carries_every_request_and_keeps_its_credentials() {
    let site = Site::new();
    let proxy = Mirror::proxy_to(&site.mirror);
    site.succeed(json!({"proxy": format!("me:hunter2@{}", proxy.address())}));
    site.assert_holds(OLD, &[SUMS, TARBALL]);
    assert_eq!(proxy.take_requests("Proxy-Authorization: Basic bWU6aHVudGVyMg==").len(), 2);
    assert!(site.mirror.take_requests("Basic").is_empty());
}
