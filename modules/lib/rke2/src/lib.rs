//! What Drover knows about RKE2, as data and pure functions. Nothing here does I/O.

pub mod address;
pub mod arch;
pub mod artifact;
pub mod certificate;
pub mod config;
pub mod distribution;
pub mod env;
pub mod etcd;
pub mod executable;
pub mod faults;
pub mod kube;
pub mod log;
pub mod preflight;
pub mod proxy;
pub mod registries;
pub mod restart;
pub mod secrets;
pub mod service;
pub mod token;
pub mod unit;
pub mod version;
pub mod yaml;

pub use arch::Arch;
pub use distribution::{DataDir, Distribution, K3S, RKE2, Role};
pub use version::{AnyVersion, Version};
