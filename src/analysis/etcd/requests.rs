//! Which of etcd's records describe the same request.

use std::cmp::Reverse;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::record::EtcdRecord;
use crate::kube::etcd::{Operation, Role};
use crate::model::{RecordId, SourceId};
use crate::time::{MILLI, Nanos};

/// Records of one request start or end together, within the rounding of a millisecond clock.
const TOGETHER: Nanos = 2 * MILLI;
/// A warning gives no start, only how long ago that was, and a busy member writes it this late.
const LOGGING_DELAY: Nanos = 50 * MILLI;
/// How many records that start or end together are compared.
const MOST_RIVALS: usize = 64;

/// One request to etcd. It has at least one record, and at most one of each role on its member.
#[derive(Clone, Debug)]
pub struct Request<K = Arc<str>> {
    /// The outermost first, and other members' last.
    pub records: SmallVec<[RecordId; 3]>,
    /// The roles of its own member's records, a bit each.
    roles: u8,
    pub trace: Option<RecordId>,
    pub operation: Operation,
    pub key: Option<K>,
    pub start: Nanos,
    pub end: Nanos,
    pub(super) write_id: Option<u64>,
    pub has_failed: bool,
    /// No other request could have owned one of its records.
    pub is_sure: bool,
}

/// The end of their intervals at which two records of one request agree.
#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Start,
    End,
}

impl Edge {
    fn pick(self, start: Nanos, end: Nanos) -> Nanos {
        match self {
            Self::Start => start,
            Self::End => end,
        }
    }
}

/// How ill a record fits a request, in one word that sorts quickly. The better fit is the lesser.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Misfit(u64);

impl Misfit {
    const LACKS_KEY: u64 = 1 << 63;

    fn new(lacks_key: bool, distance: Nanos) -> Self {
        Self(u64::from(lacks_key) * Self::LACKS_KEY + distance.unsigned_abs())
    }

    fn lacks_key(self) -> bool {
        self.0 >= Self::LACKS_KEY
    }

    fn distance(self) -> u64 {
        self.0 % Self::LACKS_KEY
    }
}

/// A record and a request that it could belong to, each by its place.
#[derive(Clone, Copy)]
struct Pairing {
    misfit: Misfit,
    record: u32,
    request: u32,
}

impl Pairing {
    fn rank(&self) -> u128 {
        u128::from(self.misfit.0) << 64 | u128::from(self.record) << 32 | u128::from(self.request)
    }
}

fn role_bit(role: Role) -> u8 {
    match role {
        Role::Stats => 1,
        Role::Trace => 2,
        _ => 4,
    }
}

impl<K: Clone + PartialEq> Request<K> {
    fn new(record: &EtcdRecord<K>) -> Self {
        Self {
            records: smallvec![record.id],
            roles: role_bit(record.role),
            trace: (record.role == Role::Trace).then_some(record.id),
            operation: record.operation,
            key: record.key.clone(),
            start: record.start,
            end: record.end,
            write_id: record.write_id(),
            has_failed: record.has_failed,
            is_sure: true,
        }
    }

    /// The outermost record.
    pub fn lead(&self) -> RecordId {
        self.records[0]
    }

    /// The log of the member that received it, or that was slowest to apply it.
    pub fn source(&self) -> SourceId {
        self.lead().source
    }

    pub fn duration(&self) -> Nanos {
        self.end - self.start
    }

    /// Only the apply of a write is logged, as on a member that did not receive it.
    pub fn is_bare_apply(&self) -> bool {
        self.roles == role_bit(Role::Apply) && !self.operation.is_read()
    }

    /// Nothing if the record cannot be of this request.
    fn misfit(&self, record: &EtcdRecord<K>, edge: Edge) -> Option<Misfit> {
        let lacks_key = self.key.is_none() || record.key.is_none();
        let is_alike =
            self.operation.could_be(record.operation) && (lacks_key || self.key == record.key);
        // The answer can be held up after the work is done, but the work cannot outlast it.
        let is_inside = record.start >= self.start - TOGETHER && record.end <= self.end + TOGETHER;
        // A write that fails has no other record.
        let is_failed_write = self.has_failed && self.key.is_none();
        let has_role = self.roles & role_bit(record.role) != 0;
        if !is_alike || !is_inside || is_failed_write || has_role {
            return None;
        }
        let between_ends = (record.end - self.end).abs();
        let distance = match edge {
            Edge::Start => (record.start - self.start).abs() + between_ends / 16,
            Edge::End => between_ends,
        };
        Some(Misfit::new(lacks_key, distance))
    }

    fn absorb(&mut self, record: &EtcdRecord<K>) {
        self.records.push(record.id);
        self.roles |= role_bit(record.role);
        if record.role == Role::Trace {
            self.trace = Some(record.id);
        }
        self.operation = record.operation;
        self.write_id = self.write_id.or(record.write_id());
        if self.key.is_none() {
            self.key.clone_from(&record.key);
        }
        self.has_failed |= record.has_failed;
        if record.end - record.start > self.duration() {
            self.start = record.start;
            self.end = record.end;
        }
    }
}

/// The requests of one member's records, in order of their starts.
pub fn merge(records: &[&EtcdRecord]) -> Vec<Request> {
    let mut requests = merge_in_any_order(records.iter().copied());
    requests.sort_by_key(|request| request.start);
    requests
}

pub(super) fn merge_in_any_order<'a, K: Clone + PartialEq + 'a>(
    records: impl ExactSizeIterator<Item = &'a EtcdRecord<K>>,
) -> Vec<Request<K>> {
    let mut requests = Vec::with_capacity(records.len());
    let mut traces = Vec::new();
    let mut reads = Vec::new();
    let mut writes = Vec::new();
    for record in records {
        match record.role {
            Role::Stats => requests.push(Request::new(record)),
            Role::Trace => traces.push(record),
            Role::Apply if record.operation.is_read() => reads.push(record),
            Role::Apply => writes.push(record),
            Role::ReadLoop | Role::Event(_) => {}
        }
    }
    let mut by_start = Order::new(Edge::Start);
    let traces = join(&mut requests, &traces, &mut by_start, TOGETHER);
    requests.extend(traces.into_iter().map(Request::new));
    let reads = join(&mut requests, &reads, &mut by_start, TOGETHER);
    let reads = join(&mut requests, &reads, &mut by_start, LOGGING_DELAY);
    requests.extend(reads.into_iter().map(Request::new));
    // A write's warning times the apply alone, which is the last thing that the request does.
    let writes = join(&mut requests, &writes, &mut Order::new(Edge::End), TOGETHER);
    requests.extend(writes.into_iter().map(Request::new));
    requests
}

/// Some requests' places, each with the time of one edge and in that order.
struct Order {
    edge: Edge,
    times: Vec<(Nanos, usize)>,
}

impl Order {
    fn new(edge: Edge) -> Self {
        let times = Vec::new();
        Self { edge, times }
    }

    /// The requests are the last time's and perhaps more. Few have moved, so this is quick.
    fn update<K>(&mut self, requests: &[Request<K>]) {
        let known = self.times.len();
        self.times
            .extend((known..requests.len()).map(|place| (0, place)));
        for (time, place) in &mut self.times {
            *time = self.edge.pick(requests[*place].start, requests[*place].end);
        }
        sort_nearly_sorted(&mut self.times[..known]);
        sort_nearly_sorted(&mut self.times[known..]);
        self.times.sort();
    }
}

/// By insertion, for as long as that is cheap. The standard sort gains only from long runs.
fn sort_nearly_sorted(times: &mut [(Nanos, usize)]) {
    let mut moves_left = 8 * times.len();
    for next in 1..times.len() {
        let item = times[next];
        let mut place = next;
        while place > 0 && times[place - 1] > item {
            times[place] = times[place - 1];
            place -= 1;
        }
        times[place] = item;
        let Some(left) = moves_left.checked_sub(next - place) else {
            return;
        };
        moves_left = left;
    }
}

/// Gives each record to the request that it fits best, one to one, and returns the rest.
fn join<'a, K: Clone + PartialEq>(
    requests: &mut [Request<K>],
    records: &[&'a EtcdRecord<K>],
    order: &mut Order,
    within: Nanos,
) -> Vec<&'a EtcdRecord<K>> {
    let mut chosen: Vec<Option<Pairing>> = vec![None; records.len()];
    let mut is_taken = vec![false; requests.len()];
    for pairing in pairings(requests, records, order, within) {
        let record = pairing.record as usize;
        let request = pairing.request as usize;
        if is_taken[request] {
            continue;
        }
        let Some(best) = chosen[record] else {
            chosen[record] = Some(pairing);
            is_taken[request] = true;
            requests[request].absorb(records[record]);
            continue;
        };
        if best.misfit.lacks_key() && pairing.misfit.distance() <= 2 * best.misfit.distance() {
            requests[best.request as usize].is_sure = false;
        }
    }
    let unpaired = records
        .iter()
        .zip(chosen)
        .filter(|(_, pairing)| pairing.is_none());
    unpaired.map(|(record, _)| *record).collect()
}

/// Every way that a record could belong to a request. Of rivals, the best comes first.
fn pairings<K: Clone + PartialEq>(
    requests: &[Request<K>],
    records: &[&EtcdRecord<K>],
    order: &mut Order,
    within: Nanos,
) -> Vec<Pairing> {
    if records.is_empty() {
        return Vec::new();
    }
    order.update(requests);
    let (edge, by_time) = (order.edge, &order.times);
    let mut pairings = Vec::with_capacity(records.len());
    let mut of_record = vec![0u32; records.len()];
    let mut of_request = vec![0u32; requests.len()];
    let mut earlier = 0;
    for (place, record) in records.iter().enumerate() {
        let own = edge.pick(record.start, record.end);
        earlier = count_before(by_time, own, earlier);
        let (before, after) = by_time.split_at(earlier);
        let is_near = |(time, _): &&(Nanos, usize)| (time - own).abs() <= within;
        let before = before.iter().rev().take(MOST_RIVALS).take_while(is_near);
        let after = after.iter().take(MOST_RIVALS).take_while(is_near);
        for &(_, request) in before.chain(after) {
            if let Some(misfit) = requests[request].misfit(record, edge) {
                of_record[place] += 1;
                of_request[request] += 1;
                pairings.push(Pairing {
                    misfit,
                    record: place as u32,
                    request: request as u32,
                });
            }
        }
    }
    // Order matters only where a record or a request has a choice.
    let has_no_rival = |one: &Pairing| {
        of_record[one.record as usize] == 1 && of_request[one.request as usize] == 1
    };
    let mut contested = 0;
    for place in 0..pairings.len() {
        if !has_no_rival(&pairings[place]) {
            pairings.swap(contested, place);
            contested += 1;
        }
    }
    pairings[..contested].sort_unstable_by_key(Pairing::rank);
    pairings
}

/// How many of some sorted times come before one. Records are nearly in order, so the answer is
/// mostly near that for the record before.
fn count_before(times: &[(Nanos, usize)], time: Nanos, guess: usize) -> usize {
    const NEAR: usize = 16;
    let is_before = |(own, _): &(Nanos, usize)| *own < time;
    let from = guess.saturating_sub(NEAR);
    let near = &times[from..times.len().min(guess + NEAR)];
    match near.partition_point(is_before) {
        count if count > 0 && count < near.len() => from + count,
        _ => times.partition_point(is_before),
    }
}

/// What tells whether a request is another member's account of the same write.
pub(super) trait Account: Copy {
    fn source(self) -> SourceId;

    /// The fuller account is the lesser.
    fn brevity(self) -> (bool, Reverse<Nanos>);

    fn has_same_key(self, other: Self) -> bool;
}

impl Account for &Request {
    fn source(self) -> SourceId {
        self.lead().source
    }

    fn brevity(self) -> (bool, Reverse<Nanos>) {
        (self.is_bare_apply(), Reverse(self.duration()))
    }

    fn has_same_key(self, other: Self) -> bool {
        self.key == other.key
    }
}

/// A write's id, and the place of its request.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed(4))]
pub(super) struct Write {
    pub id: u64,
    pub place: u32,
}

/// Every member applies a write, and each slow one logs it under the same id. Visits the place of
/// the fullest account with that of each other.
pub(super) fn each_repeat<A: Account>(
    account_at: impl Fn(usize) -> A,
    mut writes: Vec<Write>,
    mut visit: impl FnMut(usize, usize),
) {
    let account = |write: &Write| account_at(write.place as usize);
    writes.sort_unstable();
    for same in writes.chunk_by_mut(|one, next| one.id == next.id) {
        same.sort_by_key(|write| account(write).brevity());
        for write in &same[1..] {
            let fullest = account(&same[0]);
            let other = account(write);
            if other.has_same_key(fullest) && other.source() != fullest.source() {
                visit(same[0].place as usize, write.place as usize);
            }
        }
    }
}

/// The fullest account of each write takes in the others.
pub fn join_across_members(requests: &mut Vec<Request>) {
    let write = |(request, place): (&Request, u32)| {
        Some(Write {
            id: request.write_id?,
            place,
        })
    };
    let writes = requests.iter().zip(0..).filter_map(write).collect();
    let mut repeats = Vec::new();
    each_repeat(
        |place| &requests[place],
        writes,
        |fullest, other| repeats.push((fullest, other)),
    );
    for (fullest, other) in repeats {
        let records = std::mem::take(&mut requests[other].records);
        requests[fullest].records.extend(records);
    }
    requests.retain(|request| !request.records.is_empty());
}
