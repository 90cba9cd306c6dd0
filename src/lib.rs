//! ktrail, a terminal log explorer for Kubernetes control planes.
//!
//! The library exists for the binary and the fuzz targets; the command line is the interface.
//! `docs/architecture.md` says what each module does, and which it may import.

mod analysis;
mod bytes;
mod cli;
mod export;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod kube;
mod loader;
mod model;
mod notes;
mod parse;
mod present;
mod query;
mod saved;
mod settings;
mod sieve;
mod source;
mod store;
mod text;
mod time;
mod tui;

/// Runs the program on the process's arguments.
pub fn main() -> std::process::ExitCode {
    cli::main().into()
}
