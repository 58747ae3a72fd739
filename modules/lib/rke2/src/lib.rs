//! What Drover knows about RKE2, as data and pure functions. Nothing here does I/O.

pub mod arch;
pub mod distribution;
pub mod env;
pub mod faults;
pub mod unit;
pub mod version;

pub use arch::Arch;
pub use distribution::{Distribution, RKE2, Role};
pub use version::Version;
