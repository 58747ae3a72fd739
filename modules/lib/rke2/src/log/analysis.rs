//! Folds lines into what is known of the present start.

use std::collections::BTreeMap;
use std::time::Duration;

use memchr::{memchr, memrchr};

use super::describe::{is_loopback, socket_addresses};
use super::entry::{Entry, Level, Origin, Source};
use super::lines::Lines;
use super::matcher::MATCHER;
use super::recent::{Recent, is_complaint};
use super::signature::{Meaning, Stage, Trouble, Weight};
use super::starts::{Sightings, Starts};
use super::table::{IN_GUARD, SIGNATURES};
use super::time::{Clock, Stamp};
use crate::Role;

/// What is known of the node apart from its logs. All of it may be unknown.
#[derive(Clone, Default)]
pub struct Context {
    pub role: Option<Role>,
    pub node_name: Option<String>,
    /// The `server` URL.
    pub server: Option<String>,
    /// If node-ip is set: every value in the config that can name an address to listen on.
    pub listen_settings: Vec<String>,
    /// The unit has the nm-cloud-setup guard, and that service is enabled.
    pub guard_fails: bool,
    /// When a config file was last written, as time since 1970.
    pub configured_at: Option<Duration>,
    pub secrets: Vec<String>,
}

/// The position in one stream of lines.
pub struct Reader {
    origin: Origin,
    lines: Lines,
    /// When the present start began, as far as other streams have shown.
    floor: Option<Stamp>,
    /// The latest of RKE2's own lines with a time was older than that.
    behind: bool,
}

#[derive(Default)]
pub struct Analysis {
    pub(super) context: Context,
    pub(super) clock: Clock,
    /// On a running node: when watching began, and the present.
    pub(super) watched: Option<(Stamp, Stamp)>,
    pub(super) latest: BTreeMap<Source, Stamp>,
    pub(super) starts: Starts,
    /// From the kubelet, containerd and pods.
    pub(super) beside: Sightings,
    pub(super) recent: Recent,
    /// The join address, as an agent's balancer logs it.
    pub(super) balancer_target: Option<String>,
}

impl Analysis {
    pub fn new(context: Context) -> Self {
        Self { context, ..Self::default() }
    }

    /// Tells the time on a running node. Without it, each log's present is its last line.
    pub fn set_now(&mut self, now: Duration) {
        let now = Stamp::of_unix(now);
        self.watched = Some((self.watched.map_or(now, |(since, _)| since), now));
    }

    /// Whether something last written at this time, since 1970, is from before the present start.
    pub fn predates_start(&self, time: Duration) -> bool {
        self.clock.between(Some(Stamp::of_unix(time)), self.starts.current.began).is_some_and(|seconds| seconds > 1.0)
    }

    pub fn reader(&self, origin: Origin) -> Reader {
        Reader { origin, lines: Lines::default(), floor: self.starts.current.began, behind: false }
    }

    /// Takes the next bytes of a stream, cut anywhere.
    pub fn feed(&mut self, reader: &mut Reader, bytes: &[u8]) {
        if reader.origin == Origin::File(Source::Supervisor) {
            reader.floor = self.starts.current.began;
        }
        let mut lines = std::mem::take(&mut reader.lines);
        lines.feed(bytes, &mut |block| self.read_block(reader, block));
        reader.lines = lines;
    }

    pub fn finish(&mut self, mut reader: Reader) {
        std::mem::take(&mut reader.lines).finish(&mut |block| self.read_block(&mut reader, block));
    }

    /// Reads a whole text.
    pub fn read(&mut self, origin: Origin, bytes: &[u8]) {
        let mut reader = self.reader(origin);
        self.feed(&mut reader, bytes);
        self.finish(reader);
    }

    /// Parses the lines that may matter, and the last one, which tells how far the log goes.
    fn read_block(&mut self, reader: &mut Reader, block: &[u8]) {
        let mut rest = block.trim_ascii_end();
        while !rest.is_empty() {
            let (before, after) = rest.split_at(MATCHER.first_notable(rest).unwrap_or(rest.len()));
            let start = memrchr(b'\n', before).map_or(0, |at| at + 1);
            let end = memchr(b'\n', after).map_or(rest.len(), |at| before.len() + at + 1);
            if let Some(entry) = Entry::parse(&rest[start..end], reader.origin) {
                self.read_entry(reader, entry);
            }
            rest = &rest[end..];
        }
    }

    fn read_entry(&mut self, reader: &mut Reader, mut entry: Entry) {
        if self.is_end_of_guard(&entry) {
            entry.text.push_str(IN_GUARD);
        }
        let row = MATCHER.row(&entry, &self.context);
        let signature = row.map(|row| &SIGNATURES[row]);
        let source = entry.source.or_else(|| signature?.from.first().copied()).unwrap_or(Source::Supervisor);
        let meaning = signature.map(|signature| signature.meaning);
        if source.is_unit() && self.is_behind(reader, &entry) {
            return self.read_late(row.zip(meaning), entry);
        }
        self.keep_time(source, &entry);
        if source == Source::Systemd {
            self.follow_systemd(reader, &entry);
        }
        if source.is_unit() && self.starts.current.stopped && !matches!(meaning, Some(Meaning::Start)) {
            // What a process says while it is being stopped is no fault.
            return;
        }
        let is_status = matches!(meaning, Some(Meaning::Trouble(Trouble { weight: Weight::Status, .. })));
        if matches!(meaning, None | Some(Meaning::Trouble(_))) && !is_status && is_complaint(source, &entry) {
            self.recent.record(source, &entry);
        }
        let (stamp, dies) = (entry.stamp, source == Source::Supervisor && entry.level == Level::Fatal);
        match row.zip(meaning) {
            Some((_, Meaning::Start)) => self.begin(|starts| starts.announce(stamp)),
            Some((_, Meaning::Past(stage))) => self.pass(source, stage, stamp),
            Some((_, Meaning::Guard(running))) => self.starts.current.in_guard = running,
            Some((_, Meaning::Balancer)) => self.note_balancer(&entry.text),
            Some((row, Meaning::Trouble(trouble))) => {
                if entry.is_bare && (trouble.stage == Stage::Launch || source == Source::Systemd) {
                    // systemd, the guards and a process with no logger yet have no level to say so with.
                    entry.level = Level::Fatal;
                }
                self.record(row, trouble, source, entry);
            }
            Some((_, Meaning::Noise)) | None => {}
        }
        if dies {
            self.starts.die(stamp);
        }
    }

    /// systemd does not say which of a unit's commands has failed: only the order of the lines does.
    fn is_end_of_guard(&self, entry: &Entry) -> bool {
        let attempt = &self.starts.current;
        entry.source == Some(Source::Systemd)
            && (attempt.in_guard || (self.context.guard_fails && !attempt.announced))
            && entry.text.to_ascii_lowercase().contains("control process exited")
    }

    /// RKE2's own times are cut to whole seconds.
    fn is_behind(&self, reader: &mut Reader, entry: &Entry) -> bool {
        if let (Some(Stamp::Epoch(_)), Some(seconds)) = (entry.stamp, self.clock.between(entry.stamp, reader.floor)) {
            reader.behind = seconds >= 1.0 && reader.origin != Origin::Journal;
        }
        reader.behind
    }

    /// With `log` set, an attempt's last words can be read after the journal has shown the next one begin.
    fn read_late(&mut self, meaning: Option<(usize, Meaning)>, entry: Entry) {
        let Some(previous) = &mut self.starts.previous else { return };
        if !self.clock.between(entry.stamp, previous.began).is_some_and(|seconds| seconds < 1.0) {
            return;
        }
        if entry.level == Level::Fatal {
            self.recent.record(Source::Supervisor, &entry);
        }
        if let Some((row, Meaning::Trouble(trouble))) = meaning {
            previous.sightings.record(row, trouble, Source::Supervisor, entry, self.clock);
        }
    }

    fn keep_time(&mut self, source: Source, entry: &Entry) {
        if let (Source::Supervisor, Some(zone)) = (source, entry.zone) {
            self.clock.zone = zone;
        }
        let Some(stamp) = entry.stamp else { return };
        self.latest.insert(source, stamp);
        if source == Source::Kubelet {
            // A kubelet that refuses its flags says so with no time. One that logs has got past that.
            self.beside.forget(|sighting| sighting.source == source && sighting.last.is_none());
        }
    }

    fn follow_systemd(&mut self, reader: &Reader, entry: &Entry) {
        let other = self.context.role.map(Role::other).filter(|_| reader.origin != Origin::Journal);
        if other.is_some_and(|role| {
            [format!("-{role}.service"), format!("({role})")].iter().any(|it| entry.text.contains(it))
        }) {
            return;
        }
        if entry.text.starts_with("Starting ") {
            self.begin(|starts| starts.follow_systemd(entry));
        } else if entry.text.starts_with("Started ") {
            // The unit is of the type `notify`, so this is RKE2's own word.
            self.pass(Source::Supervisor, Stage::Up, entry.stamp);
        } else {
            self.starts.follow_systemd(entry);
        }
    }

    fn begin(&mut self, change: impl FnOnce(&mut Starts)) {
        change(&mut self.starts);
        self.forget_beside(Stage::Run, self.starts.current.began);
        if self.starts.previous.is_none() {
            self.recent.0.retain(|complaint| !complaint.source.is_unit());
        }
    }

    fn pass(&mut self, source: Source, stage: Stage, stamp: Option<Stamp>) {
        if !source.is_unit() {
            return self.beside.forget(|sighting| sighting.source == source && sighting.trouble.stage <= stage);
        }
        self.starts.pass(stage, stamp);
        if stage == Stage::Up && !self.starts.current.died {
            self.forget_beside(stage, stamp);
            self.recent.0.retain(|complaint| !complaint.source.is_unit());
        }
    }

    /// Lines that were read before this moment are older than it, unless their times say otherwise.
    fn forget_beside(&mut self, stage: Stage, moment: Option<Stamp>) {
        let clock = self.clock;
        self.beside.forget(|sighting| sighting.trouble.stage <= stage && !clock.is_before(moment, sighting.last));
    }

    fn record(&mut self, row: usize, trouble: Trouble, source: Source, entry: Entry) {
        if !source.is_unit() {
            return self.beside.record(row, trouble, source, entry, self.clock);
        }
        // To be refused by a server, a node must have reached it.
        match (trouble.stage, trouble.weight) {
            (Stage::Trust, Weight::Cause) => self.starts.pass(Stage::Reach, entry.stamp),
            (Stage::Admit, Weight::Cause | Weight::Symptom) => self.starts.pass(Stage::Trust, entry.stamp),
            _ => {}
        }
        self.starts.current.sightings.record(row, trouble, source, entry, self.clock);
    }

    fn note_balancer(&mut self, text: &str) {
        if !text.contains("api-server") && (self.balancer_target.is_none() || text.contains("default")) {
            let target = socket_addresses(text).filter(|address| !is_loopback(address)).last().map(str::to_owned);
            self.balancer_target = target.or(self.balancer_target.take());
        }
    }
}
