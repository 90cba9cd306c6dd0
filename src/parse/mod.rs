//! Bytes to records: strip wrappers, find record boundaries, read each format, and draw facts from the result.
//!
//! Everything here is a pure function of its input.

mod entry;
mod escape;
pub mod facts;
mod formats;
mod level;
mod pairs;
mod scan;
pub mod shape;
pub mod split;
pub mod stack;
pub mod summary;
pub mod trace;
pub mod unwrap;

pub use entry::{Entry, Value};
pub use escape::unescape;
pub use formats::{Format, Head};
pub use level::Level;
