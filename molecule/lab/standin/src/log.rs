//! Log lines as logrus and klog write them, and the retry loop that repeats them.

use anyhow::{Error, Result};
use std::fmt::Display;
use std::time::{Duration, Instant};
use time::OffsetDateTime;

pub const POLL: Duration = Duration::from_millis(200);

fn clock(time: OffsetDateTime) -> String {
    format!("{:02}:{:02}:{:02}", time.hour(), time.minute(), time.second())
}

pub fn rfc3339(time: OffsetDateTime) -> String {
    format!("{}T{}Z", time.date(), clock(time))
}

pub fn now() -> String {
    rfc3339(OffsetDateTime::now_utc())
}

/// The time with that many digits after the seconds, up to nine.
pub fn precise_now(digits: usize) -> String {
    let time = OffsetDateTime::now_utc();
    format!("{}T{}.{:.digits$}Z", time.date(), clock(time), format!("{:09}", time.nanosecond()))
}

fn line(level: &str, message: impl Display) {
    let text = format!("time=\"{}\" level={level} msg={:?}\n", now(), message.to_string());
    eprint!("{text}");
}

pub fn info(message: impl Display) {
    line("info", message);
}

pub fn warning(message: impl Display) {
    line("warning", message);
}

pub fn error(message: impl Display) {
    line("error", message);
}

pub fn fatal(error: &Error) -> ! {
    line("fatal", format!("Error: {error:#}"));
    std::process::exit(1)
}

pub fn klog(level: char, source: &str, message: impl Display) -> String {
    let time = OffsetDateTime::now_utc();
    let (month, day, micros) = (u8::from(time.month()), time.day(), time.microsecond());
    format!("{level}{month:02}{day:02} {}.{micros:06} {:7} {source}] {message}\n", clock(time), std::process::id())
}

/// Tries for ever, as RKE2 does. It tries far more often than RKE2, but complains only as often.
pub fn retry<T>(complaint_seconds: u64, complain: impl Fn(String), mut step: impl FnMut() -> Result<T>) -> T {
    let start = Instant::now();
    let mut next_complaint = start;
    loop {
        match step() {
            Ok(value) => return value,
            Err(error) if Instant::now() >= next_complaint => {
                complain(format!("{error:#}"));
                next_complaint = Instant::now() + Duration::from_secs(complaint_seconds);
            }
            Err(_) => {}
        }
        std::thread::sleep((start.elapsed() / 50).clamp(POLL, 5 * POLL));
    }
}
