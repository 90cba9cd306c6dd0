//! What one of etcd's records says of a request or an event.

use std::sync::Arc;

use crate::kube::Facets;
use crate::kube::alias::MemberId;
use crate::kube::etcd::{self, Election, EventKind, Operation, Role};
use crate::model::{Part, RecordId};
use crate::parse::Entry;
use crate::time::{Nanos, Stamps};

/// One record's share of a request or an event. It never ends before it starts. `K` stands for
/// its key.
#[derive(Clone, Debug)]
pub struct EtcdRecord<K = Arc<str>> {
    pub id: RecordId,
    pub role: Role,
    pub operation: Operation,
    pub key: Option<K>,
    pub start: Nanos,
    pub end: Nanos,
    pub detail: Detail,
    pub has_failed: bool,
}

/// What only records of one role have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    None,
    /// The id that every member logs when it applies one write.
    WriteId(u64),
    Election(Election),
    /// The member that a heartbeat was late for.
    Peer(MemberId),
}

impl<K> EtcdRecord<K> {
    pub fn read(
        part: &Part,
        index: usize,
        entry: &Entry<'_>,
        facets: &Facets<'_>,
        stamps: &mut Stamps,
        keep_key: impl FnOnce(&str) -> K,
    ) -> Option<Self> {
        let role = facets.etcd_role.or_else(|| etcd::role(entry))?;
        let duration = facets.duration.unwrap_or(0).max(0);
        let stated_age = part
            .stamp(index)
            .and_then(|written| etcd::started_before(entry, role, written, stamps));
        let start = part.time(index) - stated_age.unwrap_or(duration);
        let operation = etcd::operation(entry, role);
        let detail = match role {
            Role::Apply if !operation.is_read() => etcd::write_id(entry).map(Detail::WriteId),
            Role::Event(EventKind::Election) => {
                etcd::election(&entry.message).map(Detail::Election)
            }
            Role::Event(EventKind::Heartbeat) => etcd::heartbeat_peer(entry).map(Detail::Peer),
            _ => None,
        };
        Some(Self {
            id: part.record_id(index),
            role,
            operation,
            key: etcd::key_as(entry, role).map(keep_key),
            start,
            end: start + duration,
            detail: detail.unwrap_or(Detail::None),
            has_failed: etcd::has_failed(entry, role),
        })
    }

    pub fn write_id(&self) -> Option<u64> {
        match self.detail {
            Detail::WriteId(id) => Some(id),
            _ => None,
        }
    }
}
