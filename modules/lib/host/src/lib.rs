//! Access to a node: files under a root, processes, systemd, the journal and HTTP.
//!
//! Every read has a size limit and every wait a deadline.

pub mod command;
mod error;
pub mod root;
pub mod unit;
pub mod write;

pub use error::{Context, Error, Result};
pub use root::Root;
