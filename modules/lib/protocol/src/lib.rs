//! Ansible's binary module protocol: arguments, coercion, check mode, diff, secrets and the one reply.

mod module;

pub use module::{About, Diff, Failure, Module, Plan, Run, Secret};

/// Runs module `M` as the process's command line asks.
pub fn main<M: Module>() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
