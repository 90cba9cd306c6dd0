//! Which group each record is in. Only a hash of its values is kept, so a field that is different
//! in every record costs no more than any other.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::quality::RandomState;
use rayon::prelude::*;
use smallvec::SmallVec;

use crate::analysis::Scope;
use crate::kube::Kinds;
use crate::model::{Bits, Cancelled, Memo, Part};
use crate::parse::Entry;
use crate::query::{Fields, Key};

/// A value for each field, or nothing where the record lacks it.
pub(super) type Values<'a> = [Option<Cow<'a, str>>];

/// Stands for a group's values, within one [`Grouping`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupId(u64);

/// A record of a part, in one group.
#[derive(Clone, Copy)]
#[repr(Rust, packed(2))]
struct Member {
    group: GroupId,
    index: u16,
}

/// The groups of those of a part's records that were ever asked about.
struct PartMembers {
    read: Bits,
    members: Vec<Member>,
}

impl PartMembers {
    /// Another thread may have read some of the same records meanwhile.
    fn add(&mut self, read: Bits, mut members: Vec<Member>) {
        members.retain(|member| !self.read.has(member.index.into()));
        self.members.reserve_exact(members.len());
        self.members.extend(members);
        self.read = read.or(&self.read);
    }
}

/// Some fields, and the groups that they put records in. It reads no record twice, whatever the
/// query and however the logs grow.
pub struct Grouping {
    pub fields: Fields,
    /// Its seed is random, so that log text cannot be made to collide.
    hasher: RandomState,
    parts: Memo<Mutex<PartMembers>>,
}

/// The groups of a scope's selected records, which have all been read.
pub(super) struct Membership<'a> {
    scope: &'a Scope,
    /// One for each of the snapshot's parts.
    parts: Vec<Arc<Mutex<PartMembers>>>,
}

impl Membership<'_> {
    /// Visits the selected records of the part at a place, once for each group that they are in.
    pub fn each_in_part(&self, at: usize, mut visit: impl FnMut(usize, GroupId)) {
        let selected = &self.scope.selection.parts[at].bits;
        for member in &locked(&self.parts[at]).members {
            if selected.has(member.index.into()) {
                visit(member.index.into(), member.group);
            }
        }
    }
}

fn locked(part: &Mutex<PartMembers>) -> MutexGuard<'_, PartMembers> {
    part.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Grouping {
    pub fn new(fields: Fields) -> Arc<Self> {
        Arc::new(Self {
            fields,
            hasher: RandomState::default(),
            parts: Memo::default(),
        })
    }

    pub(super) fn membership<'a>(&self, scope: &'a Scope) -> Result<Membership<'a>, Cancelled> {
        let snapshot = &scope.snapshot;
        snapshot.read_facts(&scope.cancel)?;
        let parts = self.kept(scope)?;
        parts.par_iter().enumerate().try_for_each(|(at, kept)| {
            scope.cancel.check()?;
            self.extend(kept, &snapshot.parts[at], &scope.selection.parts[at].bits);
            Ok(())
        })?;
        Ok(Membership { scope, parts })
    }

    /// What is known of each of a scope's parts.
    fn kept(&self, scope: &Scope) -> Result<Vec<Arc<Mutex<PartMembers>>>, Cancelled> {
        self.parts.each(&scope.snapshot, &scope.cancel, |_, part| {
            Mutex::new(PartMembers {
                read: Bits::none(part.len()),
                members: Vec::new(),
            })
        })
    }

    /// Groups the selected requests in the scan that finds them, which saves reading them twice.
    pub(super) fn read_with_requests(&self, scope: &Scope) -> Result<(), Cancelled> {
        // Other keys may need what the scan has yet to find.
        let fields = self.fields.all();
        if !fields.iter().all(|field| matches!(field.key, Key::Api(_))) {
            return Ok(());
        }
        scope.analyst.requests.expect_use();
        let parts = self.kept(scope)?;
        parts.par_iter().enumerate().try_for_each(|(at, kept)| {
            scope.cancel.check()?;
            let part = &scope.snapshot.parts[at];
            let selected = &scope.selection.parts[at].bits;
            let mut read = selected.emptied();
            let mut members = Vec::new();
            scope.scan_if_new(part, |record| {
                let index = record.index;
                if record.facets.kinds.contains(Kinds::REQUEST) && selected.has(index) {
                    let values = self.values(part, index, Some(record.entry));
                    read.insert(index);
                    members.push(Member {
                        group: self.id(&values),
                        index: index as u16,
                    });
                }
            });
            locked(kept).add(read, members);
            Ok(())
        })
    }

    fn values<'a>(
        &self,
        part: &'a Part,
        index: usize,
        entry: Option<&'a Entry<'_>>,
    ) -> SmallVec<[Option<Cow<'a, str>>; 4]> {
        let mut values = SmallVec::new();
        for field in self.fields.all() {
            values.push(field.key.value(part, index, entry));
        }
        values
    }

    fn id(&self, values: &Values<'_>) -> GroupId {
        GroupId(self.hasher.hash_one(values))
    }

    /// The lock is not held while text is read, since a key may wait for the pool.
    fn extend(&self, kept: &Mutex<PartMembers>, part: &Part, wanted: &Bits) {
        let unread = wanted.clone().without(&locked(kept).read);
        if unread.is_empty() {
            return;
        }
        let mut members = Vec::with_capacity(unread.count());
        self.each_group(part, &unread, |index, group, _| {
            let index = index as u16;
            members.push(Member { group, index });
        });
        locked(kept).add(unread, members);
    }

    /// Visits some records, once for each group that they are in.
    pub(super) fn each_group(
        &self,
        part: &Part,
        records: &Bits,
        mut visit: impl FnMut(usize, GroupId, &Values<'_>),
    ) {
        let fields = self.fields.all();
        let about = fields.iter().position(|field| field.key == Key::About);
        let mut visit_record = |index: usize, entry: Option<&Entry<'_>>| {
            let mut visit_group = |values: &Values<'_>| visit(index, self.id(values), values);
            let mut values = self.values(part, index, entry);
            visit_group(&values);
            // A record that names several objects is in the group of each.
            if let Some((at, entry)) = about.zip(entry) {
                for object in Key::About.values(part, index, entry).into_iter().skip(1) {
                    values[at] = Some(object.into());
                    visit_group(&values);
                }
            }
        };
        if fields.iter().all(|field| field.key.is_indexed(part)) {
            for index in records.iter() {
                visit_record(index, None);
            }
            return;
        }
        let derives_fields = fields.iter().any(|one| !matches!(one.key, Key::Api(_)));
        part.each_entry(records, |index, entry| {
            if derives_fields {
                entry.derive_fields();
            }
            visit_record(index, Some(entry));
        });
    }

    /// The same scope with only one group's records.
    pub(super) fn narrow(&self, scope: &Scope, id: GroupId) -> Result<Scope, Cancelled> {
        let membership = self.membership(scope)?;
        Ok(scope.narrowed(|at, _, selected| {
            let mut kept = selected.emptied();
            membership.each_in_part(at, |index, group| {
                if group == id {
                    kept.insert(index);
                }
            });
            kept
        }))
    }
}
