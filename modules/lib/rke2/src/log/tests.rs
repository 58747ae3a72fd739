mod forms;
mod history;
mod secrets;
mod signatures;

use finding::{Finding, Severity};

use super::{Analysis, Context, Origin};

/// Turns lines of the form `SECONDS PROGRAM TEXT` into a log. A level in the program's place means RKE2.
fn log(script: &str) -> String {
    let render = |line: &str| {
        let mut words = line.trim().splitn(3, ' ');
        let (seconds, program, text) = (words.next()?.parse::<u32>().ok()?, words.next()?, words.next()?);
        let clock = format!("{:02}:{:02}:{:02}", 10 + seconds / 3600, seconds / 60 % 60, seconds % 60);
        let time = format!("2026-03-02T{clock}Z");
        Some(match program {
            "systemd" | "sh" | "nginx" => format!("{time} cp-1 {program}[1]: {text}\n"),
            "kubelet" => format!("E0302 {clock}.500000     901 kubelet.go:12] {text}\n"),
            "containerd" => format!("time=\"2026-03-02T{clock}.500000001Z\" level=error msg={text:?}\n"),
            "etcd" => format!("{time} stderr F {{\"level\":\"warn\",\"msg\":{text:?}}}\n"),
            "pod" => format!("{time} stderr F {text}\n"),
            level => format!("{time} cp-1 rke2[811]: time=\"{time}\" level={level} msg={text:?}\n"),
        })
    };
    script.lines().filter(|line| !line.trim().is_empty()).map(|line| render(line).unwrap()).collect()
}

fn analyse_with(context: Context, text: impl AsRef<[u8]>) -> Analysis {
    let mut analysis = Analysis::new(context);
    analysis.read(Origin::Pasted, text.as_ref());
    analysis
}

fn analyse(script: &str) -> Analysis {
    analyse_with(Context::default(), log(script))
}

/// The ids of errors and warnings.
fn ids(findings: Vec<Finding>) -> Vec<&'static str> {
    findings.iter().filter(|finding| finding.severity != Severity::Info).map(|finding| finding.id).collect()
}

fn alarms(script: &str) -> Vec<&'static str> {
    ids(analyse(script).findings())
}

/// One line of a script, every five seconds.
fn repeated(seconds: std::ops::RangeInclusive<u32>, line: &str) -> String {
    seconds.step_by(5).map(|second| format!("\n{second} {line}\n")).collect()
}

const START: &str = "0 info Starting rke2 v1.33.4+rke2r1 (0a1b2c3d)\n";
const REFUSED: &str = r#"failed to get CA certs: Get "https://192.0.2.12:9345/cacerts": dial tcp 192.0.2.12:9345: connect: connection refused"#;
