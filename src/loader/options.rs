//! What the loader is asked to read, and how.

use std::path::PathBuf;

use super::prefilter::Prefilter;
use super::store::{StoreInput, StoreRequest};
use crate::model::Overrides;
use crate::source::kube::Kubectl;
use crate::source::sniff::is_packed;

/// One thing that the user named.
#[derive(Clone, Debug)]
pub enum Input {
    Path(PathBuf),
    Stdin,
    /// A line for the shell.
    Command(String),
    Kube(Kubectl),
    Store(StoreInput),
    /// The logs that are built in.
    Demo,
    /// A name and a log that is in memory already.
    Text(String, Vec<u8>),
}

impl Input {
    /// Whether it is one file that is not packed, and so is cheap to read twice.
    pub fn is_a_plain_file(&self) -> bool {
        matches!(self, Self::Path(path) if path.is_file() && !is_packed(path))
    }

    /// The same for every spelling of a path, whether or not it exists yet.
    pub(super) fn absolute_path(&self) -> Option<PathBuf> {
        let Self::Path(path) = self else {
            return None;
        };
        path.canonicalize()
            .or_else(|_| std::path::absolute(path))
            .ok()
    }
}

/// What holds for all of a loader's inputs.
#[derive(Clone)]
pub struct Options {
    pub follows: bool,
    /// Keep back a live record that may still grow, for a reader that cannot take back its output.
    pub holds_open_records: bool,
    pub prefilter: Option<Prefilter>,
    pub stores: StoreRequest,
    pub overrides: Overrides,
    pub spool_folder: PathBuf,
    /// In bytes.
    pub spool_limit: u64,
    /// In bytes of text.
    pub chunk_size: usize,
}

impl Options {
    /// For text that is all there already. A live log's last chunk is read again as it grows, while
    /// larger ones hold more repeats, are spooled quicker, and still fit a core's cache.
    pub(super) fn bulk_chunk_size(&self) -> usize {
        self.chunk_size * 4
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            follows: false,
            holds_open_records: false,
            prefilter: None,
            stores: StoreRequest::default(),
            overrides: Overrides::default(),
            spool_folder: std::env::temp_dir(),
            spool_limit: 16 << 30,
            chunk_size: 128 << 10,
        }
    }
}
