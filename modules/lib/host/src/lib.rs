//! Access to a node: files under a root, processes, systemd, the journal and HTTP.
//!
//! Every read has a size limit and every wait a deadline.

pub mod baseline;
pub mod bundle;
pub mod certificate;
pub mod command;
pub mod deadline;
pub mod distribution;
mod error;
pub mod etcd;
pub mod executable;
pub mod http;
pub mod installation;
pub mod journal;
pub mod kube;
pub mod logs;
pub mod mounts;
pub mod net;
pub mod node;
pub mod pods;
pub mod preflight;
pub mod process;
pub mod root;
pub mod settings;
pub mod systemd;
pub mod unit;
pub mod write;

pub use error::{Context, Error, Result};
pub use root::Root;
