//! Secrets are removed, and the words around them are not.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::log::Redactor;

/// `@@` stands for the secret.
const SHAPES: &[&str] = &[
    "joining with K100a1b2c3d::server:@@ now",
    "Authorization: Bearer @@",
    "headers map[Authorization:[Basic @@]]",
    "dial postgres://admin:@@@db:5432/rke2 failed",
    "HTTPS_PROXY=http://user:a/b#@@@proxy:3128",
    "Running rke2 server --token @@ --debug",
    "GET /join?token=@@ 401",
    "failed to validate token: @@",
    "RKE2_AGENT_TOKEN='two words @@'",
    "etcd-s3-secret-key: two words @@",
    "token:@@",
    "token @@",
    "tokn: @@",
    "# password = @@",
    r#"{"auth":"@@","user":"a"}"#,
    r#"msg="config {\"password\": \"a \\\" @@\"}""#,
    "token: >-\n\n  @@\nserver: x",
    "token: \"unclosed\n  @@",
    "agent-token:\n- @@",
    "-----BEGIN EC PRIVATE KEY-----\n@@\n-----END EC PRIVATE KEY-----",
    r#"key="-----BEGIN PRIVATE KEY-----\n@@\n-----END PRIVATE KEY-----""#,
    "jwt eyJhbGciOiJ9.eyJzdWIiOiJ9.@@",
];

#[test]
fn a_secret_is_known_by_its_shape() {
    let redactor = Redactor::new(&[]);
    for shape in SHAPES {
        let clean = redactor.document(&shape.replacen("@@", "Planted-9", 1));
        assert!(!clean.contains("Planted") && clean.contains("********"), "{clean}");
    }
    assert_eq!(redactor.excerpt("with abcdef.0123456789abcdef, then"), "with ********, then");
}

#[test]
fn ordinary_lines_are_left_alone() {
    let redactor = Redactor::new(&["e".into()]);
    for line in [
        REFUSED,
        "failed to validate token: not authorized",
        "token CA hash does not match the Cluster CA certificate hash: 0a != 1b",
        "token-file: /etc/rancher/token",
        "pulling https://registry/v2/etcd@sha256:0a1b",
        "secrets-encryption: true",
        "Running kube-apiserver --anonymous-auth=false --profiling=false",
    ] {
        assert_eq!(redactor.excerpt(line), line);
    }
}

#[test]
fn a_known_secret_reaches_no_finding() {
    let secret = r#"pl"ant\ned"#;
    let context = Context { secrets: vec![secret.into()], ..Context::default() };
    let analysis = analyse_with(context, log(&format!("1 fatal {} {secret} is not authorized", "x".repeat(195))));
    let shown = format!("{:?}{:?}", analysis.findings(), analysis.last_errors());
    assert!(shown.contains("not authorized") && !shown.contains("ant"), "{shown}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_neighbour_saves_a_known_secret(
        around in prop::collection::vec(prop_oneof![prop::sample::select(SHAPES).prop_map(str::to_owned), "[ é\"'\\\\:=.\\n]{0,4}"], 8),
        secret in "[A-Z][!#-)+-~é]{7,20}",
    ) {
        let text = format!("{}{secret}{}", around[..4].concat(), around[4..].concat());
        prop_assert!(!Redactor::new(std::slice::from_ref(&secret)).document(&text).contains(&secret));
    }
}
