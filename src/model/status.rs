//! How reading is going: progress, live inputs, failures and what was left out.

use std::sync::Arc;

use super::Coverage;
use crate::time::Nanos;

/// An input, and something to say about it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    pub input: String,
    pub text: String,
}

impl std::fmt::Display for Remark {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {}", self.input, self.text)
    }
}

/// How a live input stands, and why. The states that most need attention come first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FeedState {
    Failed(String),
    Reconnecting(String),
    Waiting(String),
    /// A pipe that is open and has sent nothing, which is no cause for concern.
    Silent,
    Ended(String),
    Live,
}

/// An input that can still grow.
#[derive(Clone, Debug, PartialEq)]
pub struct Feed {
    pub name: String,
    pub state: FeedState,
}

impl std::fmt::Display for Feed {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = &self.name;
        match &self.state {
            FeedState::Failed(cause) => write!(out, "stopped: {name}: {cause}"),
            FeedState::Reconnecting(cause) => write!(out, "reconnecting: {name}: {cause}"),
            FeedState::Waiting(reason) => write!(out, "waiting: {name} {reason}"),
            FeedState::Silent => write!(out, "waiting: {name} has sent nothing yet"),
            FeedState::Ended(how) if how.is_empty() => write!(out, "ended: {name}"),
            FeedState::Ended(how) => write!(out, "ended: {name} {how}"),
            FeedState::Live => write!(out, "live: {name}"),
        }
    }
}

/// How the reading of all inputs stands at one moment.
#[derive(Clone, Debug, Default)]
pub struct Status {
    /// How often the loader has had news.
    pub revision: u64,
    /// Tasks that are still reading what was there at the start.
    pub loading: usize,
    /// Tasks that may yet bring records, those that are loading among them.
    pub running: usize,
    pub bytes_read: u64,
    pub bytes_expected: u64,
    pub feeds: Arc<Vec<Feed>>,
    pub failures: Arc<Vec<Remark>>,
    pub skipped: Arc<Vec<Remark>>,
    /// In the order of the inputs.
    pub stores: Arc<Vec<Coverage>>,
}

impl Status {
    /// Whether some store has yet to give its lines of an instant.
    pub fn lacks(&self, time: Nanos) -> bool {
        self.stores.iter().any(|store| store.lacks(time))
    }

    /// Whether an answer may differ from what all the stores' lines would give.
    pub fn is_partial(&self) -> bool {
        self.stores.iter().any(Coverage::is_partial)
    }

    /// How far loading has come, where the whole is known.
    pub fn percent(&self) -> Option<u64> {
        (self.bytes_read * 100)
            .checked_div(self.bytes_expected)
            .map(|percent| percent.min(99))
    }
}
