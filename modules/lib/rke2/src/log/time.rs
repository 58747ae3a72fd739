//! The times in log lines, and how far apart they are.

use std::ops::Range;

const MICROS: i64 = 1_000_000;
const DAY: i64 = 86_400 * MICROS;

/// All values are microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamp {
    Epoch(i64),
    /// klog's: the node's own time of day, with no year and no zone.
    Local {
        month: i64,
        day: i64,
        time: i64,
    },
    /// A terminal's: since the process began.
    Elapsed(i64),
}

impl Stamp {
    pub fn of_unix(time: std::time::Duration) -> Self {
        Self::Epoch(i64::try_from(time.as_micros()).unwrap_or(0))
    }

    /// `2026-03-02T10:15:01.5+01:00`. Also gives the zone's offset.
    pub fn parse_iso(text: &str) -> Option<(Self, i64)> {
        if text.get(4..5)? != "-" || text.get(10..11)? != "T" {
            return None;
        }
        let date = days(number(text, 0..4)?, number(text, 5..7)?, number(text, 8..10)?);
        let (time, zone) = time_of_day(text.get(11..)?)?;
        let minutes = || number(zone, zone.len().saturating_sub(2)..zone.len());
        let offset = match zone.get(..1)? {
            "Z" => 0,
            "+" => (number(zone, 1..3)? * 60 + minutes()?) * 60 * MICROS,
            "-" => (number(zone, 1..3)? * 60 + minutes()?) * -60 * MICROS,
            _ => return None,
        };
        Some((Self::Epoch(date * DAY + time - offset), offset))
    }

    /// `1772446501.123456`
    pub fn parse_unix(text: &str) -> Option<Self> {
        let (micros, rest) = fraction(text.get(10..)?);
        Some(Self::Epoch(number(text, 0..10)? * MICROS + micros)).filter(|_| rest.is_empty())
    }

    /// `0302 10:15:01.123456`
    pub fn parse_klog(text: &str) -> Option<Self> {
        let (time, _) = time_of_day(text.get(4..)?.strip_prefix(' ')?)?;
        Some(Self::Local { month: number(text, 0..2)?, day: number(text, 2..4)?, time })
    }

    pub fn elapsed(seconds: u32) -> Self {
        Self::Elapsed(i64::from(seconds) * MICROS)
    }
}

/// What is needed to place klog's times: RKE2's own lines carry the node's zone.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    pub zone: i64,
}

impl Clock {
    /// Seconds from one stamp to the other; `None` if one is missing or they cannot be compared.
    pub fn between(self, from: Option<Stamp>, to: Option<Stamp>) -> Option<f64> {
        use Stamp::{Elapsed, Epoch, Local};
        let micros = match (from?, to?) {
            (Epoch(from), Epoch(to)) | (Elapsed(from), Elapsed(to)) => to.saturating_sub(from),
            (Epoch(from), Local { month, day, time }) => self.since(from, month, day, time),
            (Local { .. }, Epoch(_)) => return self.between(to, from).map(|seconds| -seconds),
            (Local { month, day, time }, Local { .. }) => {
                return self.between(Some(Epoch(days(2001, month, day) * DAY + time - self.zone)), to);
            }
            _ => return None,
        };
        Some(micros as f64 / MICROS as f64)
    }

    pub fn is_before(self, first: Option<Stamp>, second: Option<Stamp>) -> bool {
        self.between(first, second).is_some_and(|seconds| seconds > 0.0)
    }

    /// Takes the year that puts the local time nearest to `epoch`.
    fn since(self, epoch: i64, month: i64, day: i64, time: i64) -> i64 {
        let year = 1970 + (epoch / DAY).clamp(0, 3_000_000) * 400 / 146_097;
        let distance = |year| (days(year, month, day) * DAY + time - self.zone).saturating_sub(epoch);
        (year - 1..=year + 1).map(distance).min_by_key(|micros| micros.unsigned_abs()).unwrap_or(0)
    }
}

fn number(text: &str, digits: Range<usize>) -> Option<i64> {
    text.get(digits)?.bytes().try_fold(0, |sum, byte| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0')))
}

fn time_of_day(text: &str) -> Option<(i64, &str)> {
    let seconds = (number(text, 0..2)? * 60 + number(text, 3..5)?) * 60 + number(text, 6..8)?;
    let (micros, rest) = fraction(text.get(8..)?);
    Some((seconds * MICROS + micros, rest))
}

fn fraction(text: &str) -> (i64, &str) {
    let Some(digits) = text.strip_prefix('.') else { return (0, text) };
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    let length = (digits.len() - rest.len()).min(6);
    (number(digits, 0..length).unwrap_or(0) * 10_i64.pow(6 - length as u32), rest)
}

/// Days since 1970, with years counted from March so that the leap day comes last.
fn days(year: i64, month: i64, day: i64) -> i64 {
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719_469
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_names_the_same_moment() {
        let moment = Stamp::parse_unix("1772446501.250000");
        for text in ["2026-03-02T10:15:01.25Z", "2026-03-02T07:15:01.250000999-03:00", "2026-03-02T15:45:01.25+0530"] {
            assert_eq!(Stamp::parse_iso(text).map(|(stamp, _)| stamp), moment, "{text}");
        }
    }

    #[test]
    fn a_klog_time_takes_the_zone_and_the_nearest_year() {
        let (start, zone) = Stamp::parse_iso("2027-01-01T00:00:05-03:00").unwrap();
        assert_eq!(Clock { zone }.between(Some(start), Stamp::parse_klog("1231 23:59:55.000000")), Some(-10.0));
    }
}
