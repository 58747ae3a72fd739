//! Kills at random moments, and what a large bundle costs.

use std::io::Write;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::release::*;
use crate::*;

fn start(node: &Node, arguments: &Value) -> Child {
    let mut child = Command::new(MODULE).arg("-").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let arguments = with(json!({"root": node.root()}), arguments).to_string();
    child.stdin.take().unwrap().write_all(arguments.as_bytes()).unwrap();
    child
}

/// Kills `count` runs on fresh nodes, each at a seeded share of the time that a whole run takes, and hands each node
/// to `check`. A run that ends before its kill does not count, and shortens the estimate.
pub fn kill_runs(count: usize, prepare: impl Fn() -> Node, arguments: &Value, mut check: impl FnMut(&Node)) {
    let (node, mut killed) = (prepare(), 0);
    let began = Instant::now();
    assert!(start(&node, arguments).wait().unwrap().success());
    let mut whole_run = began.elapsed();
    for share in noise(7, 20 * count) {
        let node = prepare();
        let mut child = start(&node, arguments);
        sleep(whole_run * u32::from(share) / 256);
        child.kill().unwrap();
        if child.wait().unwrap().code().is_some() {
            whole_run = whole_run * 9 / 10;
            continue;
        }
        check(&node);
        killed += 1;
        if killed == count {
            return;
        }
    }
    panic!("only {killed} runs lived long enough to be killed");
}

#[test]
fn fifty_kills_are_each_repaired_by_the_next_run() {
    let old_release = Release::new(OLD);
    let release = Release::bare(NEW)
        .with(&bundle_name("-core", ".zst"), &zstd(&runtime_images(NEW)))
        .with(&bundle_name("-canal", ".zst"), &zstd(&images("canal:1", ARCH)));
    let run =
        |node: Node, release: &Release| (!failed(&node.run(MODULE, release.arguments()))).then_some(node).unwrap();
    let (old, new) = (files(&run(Node::default(), &old_release)), files(&run(Node::default(), &release)));
    let binary = PathBuf::from(&BINARY[1..]);

    kill_runs(
        50,
        || run(Node::default(), &old_release),
        &release.arguments(),
        |node| {
            let mut visible = files(node);
            visible.retain(|path, _| path.extension().is_none_or(|suffix| suffix != "drover-staged"));
            for (path, content) in &visible {
                assert!([&old, &new].iter().any(|whole| whole.get(path) == Some(content)), "{path:?} is partial");
            }
            if visible[&binary] == new[&binary] {
                assert!(
                    new.iter().all(|(path, content)| visible.get(path) == Some(content)),
                    "the binary came too early"
                );
            }
            let is_unfinished = node.read(RECORD).contains("\"unfinished\": true");
            assert!(visible == old || visible == new || is_unfinished);

            let reply = node.run(MODULE, release.arguments());
            assert!(!failed(&reply) && files(node) == new, "{reply:#}");
            assert_eq!(names(node, "/var/lib/drover"), ["install.json"]);
            assert_eq!(node.run(MODULE, release.arguments())["changed"], false);
        },
    );
}

/// A run's peak memory and the bytes that it read, as the kernel counted them.
fn cost(node: &Node, arguments: &Value) -> (usize, usize) {
    let mut child = start(node, arguments);
    let proc = PathBuf::from(format!("/proc/{}", child.id()));
    let field = |file: &str, name: &str| -> Option<String> {
        let text = fs::read_to_string(proc.join(file)).unwrap();
        Some(text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.to_owned())
    };
    let mut peak = 0;
    while field("status", "State:").unwrap() != "Z" {
        peak = field("status", "VmHWM:").map_or(peak, |kib| kib.parse::<usize>().unwrap() << 10);
        sleep(Duration::from_millis(1));
    }
    let read = field("io", "rchar:").unwrap().parse().unwrap();
    assert!(child.wait().unwrap().success());
    (peak, read)
}

#[test]
fn a_large_bundle_is_read_once_in_little_memory_and_then_never_again() {
    // With the manifest last the whole bundle is unpacked, which fills the decoder's window.
    let bundle = zstd(&tar(&[file("layer.tar", noise(3, 100 << 20)), manifest(&runtime_tag(OLD))]));
    let (node, release) = (Node::default(), Release::bare(OLD).with(&bundle_name("", ".zst"), &bundle));
    let (peak, read) = cost(&node, &release.arguments());
    assert!((32 << 20..64_000_000).contains(&peak), "peak memory: {peak}");
    assert!((bundle.len()..bundle.len() + (1 << 20)).contains(&read), "read: {read}");
    let (_, read) = cost(&node, &release.arguments());
    assert!(read < 1 << 20, "read again: {read}");
}
