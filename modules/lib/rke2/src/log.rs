//! Reading a node's logs for the reason that it does not start.
//!
//! Bytes become lines ([`Lines`]), lines become entries, and entries are looked up in one table of signatures. An
//! [`Analysis`] keeps one sighting for each row of that table, so its memory does not grow with the log.

mod analysis;
mod describe;
mod entry;
mod lines;
mod matcher;
mod recent;
mod redact;
mod signature;
mod starts;
mod table;
#[cfg(test)]
mod tests;
mod time;
mod verdict;

pub use analysis::{Analysis, Context, Reader};
pub use entry::{Origin, Source};
pub use lines::{Lines, decode};
pub use redact::Redactor;
