//! Ansible's binary module protocol: arguments, coercion, check mode, diff, secrets and the one reply.
//!
//! A module implements [`Module`] and calls [`main`]; `examples/echo.rs` is a whole one.

mod arguments;
mod cli;
mod coerce;
mod docs;
mod mask;
mod module;
mod output;
mod python;
mod reply;
mod report;
mod runner;
mod spec;
mod typed;
mod validate;

pub use module::{About, Diff, Failure, Module, Plan, Run, Secret};
pub use runner::main;
