//! Which start a line belongs to, and what each start has shown.

use std::collections::BTreeMap;

use super::entry::{Entry, Level, Source};
use super::signature::{Cure, Stage, Trouble};
use super::time::{Clock, Stamp};

/// Seconds without a repeat, after which a line that repeats while its cause lasts is taken to have stopped.
pub const QUIET: f64 = 60.0;

/// All the lines of one program that fit one row.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub trouble: Trouble,
    pub source: Source,
    pub first: Option<Stamp>,
    pub last: Option<Stamp>,
    pub count: u64,
    /// The start died of it.
    pub fatal: bool,
    /// The latest wordings, newest last.
    pub texts: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Sightings(BTreeMap<(usize, Source), Sighting>);

impl Sightings {
    const WORDINGS: usize = 3;

    pub fn record(&mut self, row: usize, trouble: Trouble, source: Source, entry: Entry, clock: Clock) {
        let (first, last) = (entry.stamp, entry.stamp);
        let new = || Sighting { trouble, source, first, last, count: 0, fatal: false, texts: Vec::new() };
        let sighting = self.0.entry((row, source)).or_insert_with(new);
        if trouble.cure != Cure::Never && clock.between(sighting.last, last).is_some_and(|gap| gap > QUIET) {
            *sighting = new();
        }
        sighting.last = last;
        sighting.count += 1;
        sighting.fatal |= source.is_unit() && entry.level == Level::Fatal;
        sighting.texts.retain(|text| !super::recent::is_repeat(text, &entry.text));
        sighting.texts.push(entry.text);
        if sighting.texts.len() > Self::WORDINGS {
            sighting.texts.remove(0);
        }
    }

    pub fn forget(&mut self, is_history: impl Fn(&Sighting) -> bool) {
        self.0.retain(|_, sighting| !is_history(sighting));
    }

    pub fn iter(&self) -> impl Iterator<Item = &Sighting> {
        self.0.values()
    }

    /// Adds the counts of the attempt before, which ended in the same way.
    fn continue_from(&mut self, earlier: &Self) {
        for (key, sighting) in &mut self.0 {
            if let Some(earlier) = earlier.0.get(key) {
                sighting.count += earlier.count;
                sighting.first = earlier.first;
            }
        }
    }
}

/// One run of the process, from systemd's "Starting" to its exit.
#[derive(Clone, Debug, Default)]
pub struct Attempt {
    /// Its beginning is in the log.
    pub witnessed: bool,
    /// The process has logged its own first line.
    pub announced: bool,
    pub began: Option<Stamp>,
    pub past: Option<Stage>,
    pub up_at: Option<Stamp>,
    pub died: bool,
    /// Someone asked for it to stop.
    pub stopped: bool,
    pub ended: Option<Stamp>,
    /// The nm-cloud-setup guard is the last thing that ran.
    pub in_guard: bool,
    pub sightings: Sightings,
}

impl Attempt {
    pub fn is_up(&self) -> bool {
        self.past >= Some(Stage::Up)
    }
}

#[derive(Debug, Default)]
pub struct Starts {
    pub current: Attempt,
    /// The attempt before, if it died and nobody has asked for a new start since.
    pub previous: Option<Attempt>,
    /// Attempts in a row that died before they were up.
    pub deaths: u32,
    restart_scheduled: bool,
}

impl Starts {
    /// Follows systemd's lines. It announces an automatic restart first; a start without that notice was asked for.
    pub fn follow_systemd(&mut self, entry: &Entry) {
        let text = entry.text.as_str();
        if text.contains("Scheduled restart job") || text.contains("scheduling restart") {
            self.die(entry.stamp);
            self.restart_scheduled = true;
        } else if text.starts_with("Starting ") {
            self.begin(entry.stamp, self.restart_scheduled);
        } else if (text.starts_with("Stopping ") || text.starts_with("Stopped ")) && !self.restart_scheduled {
            self.current.stopped = true;
            self.current.ended = self.current.ended.or(entry.stamp);
        } else if text.contains("Main process exited") || text.contains("Failed with result") {
            self.die(entry.stamp);
        }
    }

    /// RKE2's own first line. Without systemd's lines, a start that follows a death is taken to be automatic.
    pub fn announce(&mut self, stamp: Option<Stamp>) {
        let current = &self.current;
        if !current.witnessed || current.announced || current.died || current.stopped {
            self.begin(stamp, true);
        }
        self.current.announced = true;
        self.current.in_guard = false;
        self.current.began = self.current.began.or(stamp);
    }

    fn begin(&mut self, began: Option<Stamp>, automatic: bool) {
        let ended = std::mem::replace(&mut self.current, Attempt { witnessed: true, began, ..Attempt::default() });
        self.restart_scheduled = false;
        self.previous = (automatic && ended.died && !ended.stopped).then_some(ended);
        if self.previous.is_none() {
            self.deaths = 0;
        }
    }

    pub fn die(&mut self, stamp: Option<Stamp>) {
        if self.current.died || self.current.stopped {
            return;
        }
        self.current.died = true;
        self.current.ended = stamp;
        self.deaths = self.deaths.saturating_add(1);
        if let Some(previous) = self.previous.take() {
            self.current.sightings.continue_from(&previous.sightings);
        }
    }

    pub fn pass(&mut self, stage: Stage, stamp: Option<Stamp>) {
        self.current.past = self.current.past.max(Some(stage));
        self.current.sightings.forget(|sighting| sighting.trouble.stage <= stage && !sighting.fatal);
        if stage == Stage::Up {
            (self.current.up_at, self.previous, self.deaths) = (stamp.or(self.current.up_at), None, 0);
        }
    }
}
