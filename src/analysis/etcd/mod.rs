//! etcd's logged slow requests, each counted once, and the stalls and elections among them.
//!
//! `record` reads each record, and `stored` keeps it. `requests` and `events` merge those that
//! tell of one thing. `batches` does so for whole logs, into the packs (`pack`) that `slow` holds.
//! `latency` sums them up, and `tracks` lays them along a time axis.

mod batches;
pub mod events;
mod latency;
mod pack;
pub mod record;
pub mod requests;
mod results;
mod slow;
mod stored;
#[cfg(test)]
mod tests;
pub mod tracks;

pub use events::Event;
pub use latency::{Latency, Member, Spread, latency, scan, summary};
pub use pack::SlowRequest;
pub use record::EtcdRecord;
pub use requests::Request;
pub(super) use results::Elections;
pub use results::{elections, results};
pub(super) use stored::EtcdRecords;

pub use crate::kube::etcd::EventKind;
