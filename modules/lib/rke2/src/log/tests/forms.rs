//! A log gives one answer, however it was saved and however it is cut.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::log::lines::{LINE_LIMIT, Lines};

fn forms() -> Vec<String> {
    let logrus = format!("time=\"2026-03-02T10:15:04Z\" level=fatal msg={REFUSED:?}");
    let coloured = format!("\u{1b}[31mFATA\u{1b}[0m[0003] {REFUSED}");
    let prefixes = [
        "",
        "Mar 02 10:15:04 cp-1 rke2[811]: ",
        "Mar  2 10:15:04 cp-1 rke2: ",
        "mars 02 10:15:04.123456 cp-1 k3s[811]: ",
        "2026-03-02T10:15:04+0000 cp-1 rke2[811]: ",
        "Mon 2026-03-02 10:15:04 UTC cp-1 rke2[811]: ",
        "1772446504.000000 cp-1 rke2[811]: ",
        "[   12.345678] cp-1 rke2[811]: ",
        "  > ",
    ];
    let mut forms: Vec<_> = prefixes.iter().map(|prefix| format!("{prefix}{logrus}")).collect();
    let record = json!({"__REALTIME_TIMESTAMP": "1772446504000000", "SYSLOG_IDENTIFIER": "rke2", "MESSAGE": logrus});
    forms.extend([
        record.to_string(),
        format!("{record:#}"),
        json!({"MESSAGE": coloured.as_bytes()}).to_string(),
        coloured,
    ]);
    forms
}

fn encodings(text: &str) -> [Vec<u8>; 6] {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let after_junk = [b"\xff\x00\x9c\n", text.as_bytes()].concat();
    [
        text.into(),
        after_junk,
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        utf16(text, u16::to_le_bytes),
        windows.into(),
    ]
}

fn in_chunks(bytes: &[u8], size: usize) -> Analysis {
    let mut analysis = Analysis::default();
    let mut reader = analysis.reader(Origin::Pasted);
    bytes.chunks(size).for_each(|chunk| analysis.feed(&mut reader, chunk));
    analysis.finish(reader);
    analysis
}

#[test]
fn every_form_and_encoding_gives_the_same_finding() {
    for form in forms() {
        for (bytes, size) in encodings(&form).iter().flat_map(|bytes| [(bytes, 1), (bytes, 4096)]) {
            let analysis = in_chunks(bytes, size);
            assert_eq!(analysis.deaths(), 1, "{form}");
            assert_eq!(analysis.findings()[0].evidence, [format!("rke2: {REFUSED}")], "{form}");
        }
    }
}

#[test]
fn an_endless_line_is_cut_between_words_and_the_next_is_read() {
    let (mut lines, mut blocks) = (Lines::default(), Vec::new());
    let text = format!("short {}\nnext\n", "x".repeat(5 * LINE_LIMIT));
    lines.feed(text.as_bytes(), &mut |block| blocks.extend_from_slice(block));
    assert_eq!(blocks, b"short\nnext\n");
}

#[test]
fn only_the_last_distinct_errors_are_kept() {
    let script: String = (1..500).map(|length| format!("1 error failure {}\n", "x".repeat(length))).collect();
    let errors = analyse(&script).last_errors();
    assert!(errors.len() == 6 && errors.iter().all(|line| line.len() < 420));
}

/// Pieces of real lines, which reach further into the parser than random bytes.
fn pieces() -> impl Strategy<Value = String> {
    let lines =
        forms().join(" ") + &log(&format!("{START}1 kubelet é\n1 etcd no leader\n1 systemd Starting k3s.service"));
    let words: Vec<_> = lines.split_inclusive([' ', ':', '[', '"']).map(str::to_owned).collect();
    prop::collection::vec(prop_oneof![4 => prop::sample::select(words), 1 => "[\\n\\\\é0-9\u{1b}.-]{1,3}"], 0..80)
        .prop_map(|it| it.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn junk_raises_no_alarm(bytes in prop::collection::vec(any::<u8>(), 0..2000), size in 1..500_usize) {
        prop_assert!(in_chunks(&bytes, size).findings().is_empty());
    }

    #[test]
    fn mangled_lines_do_not_hide_a_fault_after_them(text in pieces()) {
        let fault = log("3000 info Starting rke2 v1\n3001 fatal token CA hash does not match");
        let analysis = analyse_with(Context::default(), format!("{text}\n{fault}"));
        prop_assert!(analysis.last_errors().iter().all(|line| !line.contains(char::is_control)));
        prop_assert_eq!(analysis.findings()[0].id, "join.ca_mismatch");
    }

    #[test]
    fn the_answer_does_not_depend_on_the_chunks(size in 1..700_usize, form in 0..6_usize) {
        let text = log(&format!("{START}{}\n90 info 🦀", repeated(1..=80, &format!("error 🦀 {REFUSED}"))));
        prop_assert_eq!(in_chunks(&encodings(&text)[form], size).findings(), analyse_with(Context::default(), text).findings());
    }
}
