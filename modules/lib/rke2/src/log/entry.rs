//! One line, freed of the wrappers that the journal, the kubelet and terminals put around it.

use std::borrow::Cow;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::time::Stamp;

/// The program that wrote a line. The same words mean different things from different programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// The `rke2` process.
    Supervisor,
    /// systemd, about RKE2's unit.
    Systemd,
    Kubelet,
    Containerd,
    Etcd,
    /// Any other static pod.
    Pod,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Supervisor => "rke2",
            Self::Systemd => "systemd",
            Self::Kubelet => "kubelet",
            Self::Containerd => "containerd",
            Self::Etcd => "etcd",
            Self::Pod => "pod",
        }
    }

    /// Whether its lines come in order with those that mark a start. The others are placed by their times.
    pub fn is_unit(self) -> bool {
        matches!(self, Self::Supervisor | Self::Systemd)
    }
}

/// What is known of a stream of lines before it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The journal of RKE2's unit, and nothing else.
    Journal,
    /// One program's own file.
    File(Source),
    /// Anything: each line is judged by its form.
    Pasted,
}

impl Origin {
    /// A guess from the name of a file that a person hands over.
    pub fn of_file(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let named = [Source::Kubelet, Source::Containerd].into_iter().find(|source| {
            name.strip_prefix(source.name()).is_some_and(|rest| rest.starts_with(".log") || rest.starts_with("-2"))
        });
        let in_etcd_pod = path.parent().is_some_and(|folder| folder.ends_with("etcd"))
            && name.starts_with(|c: char| c.is_ascii_digit());
        named.or(in_etcd_pod.then_some(Source::Etcd)).map_or(Self::Pasted, Self::File)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Info,
    Error,
    Fatal,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// `None` for bare text, which anything may have written.
    pub source: Option<Source>,
    pub level: Level,
    pub stamp: Option<Stamp>,
    /// The offset of the node's time zone, where the line shows it.
    pub zone: Option<i64>,
    /// No logger wrote it: it had no level and no time of its own.
    pub is_bare: bool,
    pub text: String,
}

/// The programs whose journal lines are the supervisor's: itself, and the shell that runs its unit's guards.
const SUPERVISORS: [&str; 3] = ["rke2", "k3s", "sh"];

/// How systemd names the units, by file or by description.
pub const UNIT_NAMES: [&str; 6] = [
    "rke2-server.service",
    "rke2-agent.service",
    "k3s.service",
    "k3s-agent.service",
    "Rancher Kubernetes Engine",
    "Lightweight Kubernetes",
];

impl Entry {
    /// `None` for a line of a program that has nothing to do with RKE2.
    pub fn parse(line: &[u8], origin: Origin) -> Option<Self> {
        let line = String::from_utf8_lossy(line);
        let line = without_colours(&line);
        let line = line.trim_matches(|c: char| c <= ' ' || c == '\u{feff}');
        let record = JournalRecord::parse(line);
        let wrapper = record.as_ref().map_or_else(|| Wrapper::parse(line), JournalRecord::wrapper);
        let mut entry = parse_message(wrapper.message);
        entry.source = wrapper.source(&entry, origin)?;
        // The journal's time is finer than the whole seconds in RKE2's own lines.
        entry.stamp = wrapper.stamp.or(entry.stamp);
        Some(entry)
    }
}

#[derive(Default)]
struct Wrapper<'a> {
    program: Option<&'a str>,
    in_pod: bool,
    stamp: Option<Stamp>,
    message: &'a str,
}

impl<'a> Wrapper<'a> {
    fn parse(line: &'a str) -> Self {
        Self::pod(line).or_else(|| Self::syslog(line)).unwrap_or(Self { message: line, ..Self::default() })
    }

    /// `TIME stderr F MESSAGE`
    fn pod(line: &'a str) -> Option<Self> {
        let (time, rest) = line.split_once(' ')?;
        let message = rest.strip_prefix("stderr ").or_else(|| rest.strip_prefix("stdout "))?.get(2..)?;
        Some(Self { program: None, in_pod: true, stamp: Some(Stamp::parse_iso(time)?.0), message })
    }

    /// `TIME HOST PROGRAM[PID]: MESSAGE`, with the time in any of journalctl's forms and any language.
    fn syslog(line: &'a str) -> Option<Self> {
        let (head, message) = line.split_once(": ")?;
        if head.len() > 320 || head.contains(['=', '"']) || parse_klog(line).is_some() {
            return None;
        }
        let mut words = head.split_whitespace();
        let tag = words.next_back()?;
        let is_time = |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.matches(':').count() >= 2;
        let program = match tag.strip_suffix(']').and_then(|tag| tag.split_once('[')) {
            Some((program, pid)) if pid.parse::<u32>().is_ok() && words.clone().count() <= 6 => program,
            _ if words.clone().nth_back(1).is_some_and(is_time) && !head.contains('|') => tag,
            _ => return None,
        };
        let stamp = words.next().and_then(|time| Stamp::parse_iso(time).map(|it| it.0).or(Stamp::parse_unix(time)));
        Some(Self { program: Some(program.trim_matches(['(', ')'])), in_pod: false, stamp, message })
    }

    /// The outer `None` is a stranger's line.
    fn source(&self, entry: &Entry, origin: Origin) -> Option<Option<Source>> {
        let names_unit = || UNIT_NAMES.iter().any(|name| entry.text.contains(name));
        let by_form = entry.source;
        Some(match (self.program, origin) {
            (Some("systemd"), _) if origin == Origin::Journal || names_unit() => Some(Source::Systemd),
            (Some("kubelet"), _) => Some(Source::Kubelet),
            // K3s runs its kubelet within its own process.
            (Some("k3s"), _) if by_form == Some(Source::Kubelet) => by_form,
            (Some(program), _) if origin == Origin::Journal || SUPERVISORS.contains(&program) => {
                Some(by_form.filter(|&source| source == Source::Etcd).unwrap_or(Source::Supervisor))
            }
            (_, Origin::File(source)) => Some(source),
            (Some(_), _) => return None,
            (None, Origin::Journal) => Some(Source::Supervisor),
            (None, _) if self.in_pod => Some(by_form.filter(|&source| source == Source::Etcd).unwrap_or(Source::Pod)),
            (None, _) if by_form.is_none() && names_unit() => Some(Source::Systemd),
            (None, _) => by_form,
        })
    }
}

#[derive(Deserialize)]
struct JournalRecord {
    #[serde(rename = "MESSAGE", deserialize_with = "text_or_bytes")]
    message: String,
    #[serde(rename = "SYSLOG_IDENTIFIER")]
    program: Option<String>,
    #[serde(rename = "__REALTIME_TIMESTAMP", default)]
    time: Value,
}

impl JournalRecord {
    fn parse(line: &str) -> Option<Self> {
        if line.starts_with("\"MESSAGE\"") {
            // One line of `-o json-pretty`.
            return serde_json::from_str(&format!("{{{}}}", line.trim_end_matches(','))).ok();
        }
        (line.starts_with('{') && line.contains("\"MESSAGE\"")).then(|| serde_json::from_str(line).ok())?
    }

    fn wrapper(&self) -> Wrapper<'_> {
        let micros = self.time.as_i64().or_else(|| self.time.as_str()?.parse().ok());
        let program = self.program.as_deref().map(|program| program.trim_matches(['(', ')']));
        Wrapper { program, in_pod: false, stamp: micros.map(Stamp::Epoch), message: self.message.trim() }
    }
}

/// The journal gives a message with colours or invalid UTF-8 as an array of bytes.
fn text_or_bytes<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = match Value::deserialize(deserializer)? {
        Value::String(text) => text,
        other => String::from_utf8_lossy(&serde_json::from_value::<Vec<u8>>(other).unwrap_or_default()).into_owned(),
    };
    Ok(without_colours(&text).into_owned())
}

pub fn without_colours(text: &str) -> Cow<'_, str> {
    if !text.contains('\u{1b}') {
        return Cow::Borrowed(text);
    }
    let mut parts = text.split("\u{1b}[");
    let first = parts.next();
    let after_code = parts.map(|part| part.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, rest)| rest));
    Cow::Owned(first.into_iter().chain(after_code).collect())
}

fn parse_message(message: &str) -> Entry {
    let known = parse_logrus(message).or_else(|| parse_terminal(message)).or_else(|| parse_klog(message));
    known.or_else(|| parse_zap(message)).unwrap_or_else(|| {
        let level = match message.split_once(':').map(|(word, _)| word) {
            Some("panic" | "fatal error") => Level::Fatal,
            Some("Error" | "error") => Level::Error,
            _ => Level::Info,
        };
        Entry { source: None, level, stamp: None, zone: None, is_bare: true, text: unescape(message) }
    })
}

fn level(name: &str) -> Option<Level> {
    match name {
        "fatal" | "panic" | "FATA" | "PANI" | "F" => Some(Level::Fatal),
        "error" | "ERRO" | "E" => Some(Level::Error),
        "info" | "warn" | "warning" | "debug" | "INFO" | "WARN" | "DEBU" | "I" | "W" => Some(Level::Info),
        _ => None,
    }
}

/// `time="TIME" level=info msg="TEXT" key=value`, wherever a copy has cut its start.
fn parse_logrus(message: &str) -> Option<Entry> {
    let (head, rest) = message.split_once("level=").filter(|(head, _)| head.len() < 120 && !head.contains("] "))?;
    let (name, rest) = rest.split_once(" msg=")?;
    let time = head.rsplit_once("time=").map(|(_, time)| time.trim_matches(['"', ' ']));
    let (stamp, zone) = time.and_then(Stamp::parse_iso).unzip();
    // containerd writes nanoseconds, and RKE2 whole seconds.
    let is_containerd = time.is_some_and(|time| time.contains('.') && time.len() >= 28);
    let source = if is_containerd { Source::Containerd } else { Source::Supervisor };
    let text = rest.strip_prefix('"').map_or(rest, |quoted| quoted.strip_suffix('"').unwrap_or(quoted));
    Some(Entry { source: Some(source), level: level(name)?, stamp, zone, is_bare: false, text: unescape(text) })
}

/// `INFO[0007] TEXT`
fn parse_terminal(message: &str) -> Option<Entry> {
    let level = level(message.get(..4)?)?;
    let (time, text) = message.get(4..)?.strip_prefix('[')?.split_once(']')?;
    let stamp = time.parse().ok().map(Stamp::elapsed).or_else(|| Some(Stamp::parse_iso(time)?.0));
    Some(Entry {
        source: Some(Source::Supervisor),
        level,
        stamp,
        zone: None,
        is_bare: false,
        text: unescape(text.trim()),
    })
}

/// `E0302 10:15:01.123456 1234 file.go:12] TEXT`
fn parse_klog(message: &str) -> Option<Entry> {
    let (level, stamp) = (level(message.get(..1)?)?, Stamp::parse_klog(message.get(1..)?)?);
    let text = unescape(message.split_once("] ")?.1);
    Some(Entry { source: Some(Source::Kubelet), level, stamp: Some(stamp), zone: None, is_bare: false, text })
}

/// etcd's JSON, which the etcd client within RKE2 writes as well.
fn parse_zap(message: &str) -> Option<Entry> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Record {
        level: String,
        ts: Value,
        logger: String,
        msg: String,
        error: Option<String>,
    }
    let record: Record = message.starts_with('{').then(|| serde_json::from_str(message).ok())??;
    Some(Entry {
        source: Some(if record.logger == "etcd-client" { Source::Supervisor } else { Source::Etcd }),
        level: level(&record.level)?,
        stamp: record.ts.as_str().and_then(Stamp::parse_iso).map(|(stamp, _)| stamp),
        zone: None,
        is_bare: false,
        text: record.error.map_or(record.msg.clone(), |error| format!("{}: {error}", record.msg)),
    })
}

/// Undoes the quoting, which nests, of quotes and line breaks.
pub fn unescape(text: &str) -> String {
    let mut parts = text.split('\\');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts.filter(|part| !part.is_empty()) {
        match part.strip_prefix(['n', 't']) {
            Some(rest) => plain.extend([" ", rest]),
            None if part.starts_with('"') => plain.push_str(part),
            None => plain.extend(["\\", part]),
        }
    }
    plain
}
