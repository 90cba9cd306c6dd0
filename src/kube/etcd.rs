//! What etcd says about its requests and its troubles.

use super::alias::MemberId;
use super::error::Endpoint;
use super::{Kinds, between};
use crate::bytes::{is, position, split_at_byte, split_at_last_text, split_at_text, starts_with};
use crate::parse::{Entry, Format, Level, trace};
use crate::time::{Nanos, Stamp, Stamps, duration};

/// What a record tells of. Up to three describe one request: an apply warning, a trace and stats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Apply,
    Trace,
    Stats,
    /// The trace of a batch of reads waiting for raft, which is no request itself.
    ReadLoop,
    Event(EventKind),
}

/// What can happen to a member apart from its requests, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EventKind {
    Fsync,
    Election,
    Heartbeat,
    ReadIndex,
    Defragmentation,
    Compaction,
}

impl EventKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fsync => "fsync",
            Self::Election => "election",
            Self::Heartbeat => "heartbeat",
            Self::ReadIndex => "read-index",
            Self::Defragmentation => "defragmentation",
            Self::Compaction => "compaction",
        }
    }

    /// Whether it is planned work rather than trouble.
    pub fn is_maintenance(self) -> bool {
        matches!(self, Self::Defragmentation | Self::Compaction)
    }
}

/// How the records of each event start, in etcd 3.5 and before. An election's start with an id.
const EVENT_MESSAGES: [(&str, EventKind); 9] = [
    ("slow fdatasync", EventKind::Fsync),
    ("sync duration of ", EventKind::Fsync),
    ("waiting for ReadIndex response", EventKind::ReadIndex),
    ("timed out waiting for read index", EventKind::ReadIndex),
    ("leader failed to send out heartbeat", EventKind::Heartbeat),
    ("failed to send out heartbeat", EventKind::Heartbeat),
    ("finished scheduled compaction", EventKind::Compaction),
    (
        "finished defragmenting directory",
        EventKind::Defragmentation,
    ),
    ("defragmented", EventKind::Defragmentation),
];

/// The result of an election, as one member logs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Election {
    pub term: u32,
    pub leader: MemberId,
    /// This is the winner's own record of winning.
    pub is_by_winner: bool,
}

/// What a request asked of etcd.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Range,
    /// A transaction that only reads.
    ReadTxn,
    Put,
    Txn,
    Delete,
    Compact,
    Lease,
    Other,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Range => "range",
            Self::ReadTxn | Self::Txn => "txn",
            Self::Put => "put",
            Self::Delete => "delete",
            Self::Compact => "compact",
            Self::Lease => "lease",
            Self::Other => "other",
        }
    }

    pub fn is_read(self) -> bool {
        matches!(self, Self::Range | Self::ReadTxn)
    }

    pub fn direction(self) -> &'static str {
        if self.is_read() { "read" } else { "write" }
    }

    /// Request stats do not say whether a transaction wrote.
    pub fn could_be(self, other: Self) -> bool {
        self == other
            || matches!(
                (self, other),
                (Self::Txn, Self::ReadTxn) | (Self::ReadTxn, Self::Txn)
            )
    }
}

impl Role {
    pub(super) fn kinds(self, level: Option<Level>) -> Kinds {
        match self {
            Self::Trace | Self::ReadLoop => Kinds::ETCD | Kinds::TRACE | Kinds::SLOW,
            Self::Event(
                EventKind::Election | EventKind::Compaction | EventKind::Defragmentation,
            ) => Kinds::ETCD,
            _ if level == Some(Level::Debug) => Kinds::ETCD,
            _ => Kinds::ETCD | Kinds::SLOW,
        }
    }
}

#[inline]
pub fn role(entry: &Entry<'_>) -> Option<Role> {
    if !matches!(entry.format, Format::Json | Format::Capnslog | Format::Zap) {
        return None;
    }
    let message = &*entry.message;
    match message {
        "apply request took too long" => Some(Role::Apply),
        "request stats" => Some(Role::Stats),
        _ if trace::is_etcd_trace(entry) => match trace_operation(entry) {
            "linearizableReadLoop" => Some(Role::ReadLoop),
            _ => Some(Role::Trace),
        },
        _ if entry.format == Format::Capnslog && message.contains(" took too long (") => {
            Some(Role::Apply)
        }
        _ if election(message).is_some() => Some(Role::Event(EventKind::Election)),
        _ => {
            let found = EVENT_MESSAGES
                .iter()
                .find(|(start, _)| message.starts_with(start));
            found.map(|(_, kind)| Role::Event(*kind))
        }
    }
}

/// Whether the text after a record's time is that of a trace or of request stats. They say when
/// the work began, so no two are the same.
#[inline(always)]
pub fn states_its_times(after_time: &[u8]) -> bool {
    starts_with(after_time, br#","caller":"traceutil/trace.go"#)
        || starts_with(after_time, br#","caller":"v3rpc/interceptor.go"#)
}

fn trace_operation<'a>(entry: &'a Entry<'_>) -> &'a str {
    split_at_byte(&entry.message, b' ')
        .map_or_else(|| entry.word("operation"), |(_, operation)| operation)
}

/// Reads `X became leader at term N`, or another member's `raft.node: … leader … X at term N`.
pub fn election(message: &str) -> Option<Election> {
    if !message.ends_with(|last: char| last.is_ascii_digit()) {
        return None;
    }
    let (before, term) = split_at_last_text(message, " at term ")?;
    let winner = before.strip_suffix(" became leader");
    let is_announced = before.starts_with("raft.node: ")
        && (before.contains(" elected leader ") || before.contains(" changed leader "));
    let ends_in_leader = winner.or(is_announced.then_some(before))?;
    Some(Election {
        term: term.parse().ok()?,
        leader: MemberId::parse(ends_in_leader.rsplit(' ').next()?)?,
        is_by_winner: winner.is_some(),
    })
}

/// The raising or the disarming of an alarm, which every member logs.
#[derive(Clone, Debug)]
pub struct Alarm {
    /// `NOSPACE` or `CORRUPT`.
    pub name: Box<str>,
    /// The member that is out of space, or whose data differs.
    pub member: MemberId,
    pub is_raised: bool,
}

pub fn alarm(entry: &Entry<'_>) -> Option<Alarm> {
    let is_raised = match &*entry.message {
        "alarm raised" => true,
        "alarm disarmed" => false,
        _ => return None,
    };
    Some(Alarm {
        name: entry.word("alarm").into(),
        member: MemberId::parse(entry.word("from"))?,
        is_raised,
    })
}

/// The member that a late heartbeat was for.
pub fn heartbeat_peer(entry: &Entry<'_>) -> Option<MemberId> {
    let in_text = || between(&entry.message, ", to ", ")");
    let in_field = entry.field("to").map(|peer| peer.as_logged());
    MemberId::parse(in_field.or_else(in_text)?)
}

/// The address that a request came from, which request stats give.
pub fn client(entry: &Entry<'_>) -> Option<Endpoint> {
    Endpoint::parse(entry.word("remote"), None)
}

/// How long the work took.
pub fn duration(entry: &Entry<'_>, role: Role) -> Option<Nanos> {
    let message = &*entry.message;
    let in_text = || match role {
        Role::Apply => message.rsplit_once(" took too long (")?.1.split(')').next(),
        Role::Event(EventKind::Fsync) => between(message, "duration of ", ","),
        Role::Event(EventKind::Compaction) => between(message, "(took ", ")"),
        _ => None,
    };
    match role {
        Role::Trace | Role::ReadLoop => entry.duration_in("duration"),
        Role::Stats => entry.duration_in("time spent"),
        _ => entry
            .duration_in("took")
            .or_else(|| duration::parse(in_text()?)),
    }
}

/// The protobuf text of a request, with whatever escapes it was logged with.
fn request_text<'a>(entry: &'a Entry<'_>) -> &'a str {
    match entry.format {
        Format::Capnslog => &entry.message,
        _ => entry
            .field("request")
            .or_else(|| entry.field("request content"))
            .map_or("", |value| value.as_logged()),
    }
}

/// The first key that a request's record names.
pub fn key<'a>(entry: &'a Entry<'_>) -> Option<&'a str> {
    key_as(entry, role(entry)?)
}

/// The key of a write that a member could not apply, as when its database is full.
pub fn refused_key<'a>(entry: &'a Entry<'_>) -> Option<&'a str> {
    (entry.message == "failed to apply request").then(|| key_as(entry, Role::Apply))?
}

/// A request's first key, for a caller that knows the record's role.
pub fn key_as<'a>(entry: &'a Entry<'_>, role: Role) -> Option<&'a str> {
    let key = match role {
        Role::Trace => {
            let mut pairs = entry.word("detail").strip_prefix('{')?;
            // So starts a transaction's, which names no key.
            if pairs.starts_with("read_only:") {
                return None;
            }
            loop {
                let (pair, rest) = split_at_byte(pairs, b';')?;
                let pair = pair.trim_ascii_start();
                match pair
                    .strip_prefix("range_begin:")
                    .or(pair.strip_prefix("key:"))
                {
                    Some(key) => break key,
                    None => pairs = rest,
                }
            }
        }
        Role::Apply | Role::Stats => {
            let text = request_text(entry);
            let (_, after) = split_at_text(text, "key:")?;
            after.trim_start_matches([' ', '\\']).strip_prefix('"')?
        }
        _ => return None,
    };
    // A later page of a list starts at the last key plus an escaped NUL, which is left out.
    let is_end = |[block]: [_; 1]| is(block, b'\\') | is(block, b'"');
    let end = position(key.as_bytes(), 0, [0], is_end).unwrap_or(key.len());
    (end > 0).then(|| &key[..end])
}

pub fn operation(entry: &Entry<'_>, role: Role) -> Operation {
    let name = match role {
        Role::Trace => trace_operation(entry),
        Role::Stats => {
            let method = entry.word("response type");
            split_at_last_text(method, "/").map_or(method, |(_, name)| name)
        }
        _ => {
            let prefix = if entry.format == Format::Capnslog {
                &entry.message
            } else {
                entry.word("prefix")
            };
            match prefix.strip_prefix("read-only ") {
                Some(rest) if rest.starts_with("txn") => return Operation::ReadTxn,
                Some(_) => return Operation::Range,
                None => after_header(request_text(entry)),
            }
        }
    };
    match name {
        "range" | "Range" => Operation::Range,
        "transaction" if only_reads(entry.word("detail")) => Operation::ReadTxn,
        "transaction" | "txn" | "Txn" => Operation::Txn,
        "put" | "Put" => Operation::Put,
        "delete_range" | "DeleteRange" => Operation::Delete,
        "compact" | "Compact" | "compaction" => Operation::Compact,
        _ if name.starts_with("lease") || name.starts_with("Lease") => Operation::Lease,
        _ => Operation::Other,
    }
}

fn only_reads(detail: &str) -> bool {
    !detail.starts_with("{read_only:false") && split_at_text(detail, "read_only:true").is_some()
}

/// `txn` in `header:<ID:1 > txn:<…`
fn after_header(request: &str) -> &str {
    let rest = request.split_once(['>', '}']).map_or("", |(_, rest)| rest);
    rest.trim_ascii_start()
        .split(':')
        .next()
        .unwrap_or_default()
}

/// The id that every member logs for one write.
pub fn write_id(entry: &Entry<'_>) -> Option<u64> {
    let (_, header) = split_at_text(request_text(entry), "header:")?;
    let (_, id) = split_at_text(header, "ID:")?;
    let id = id.trim_ascii_start();
    let digits = id.bytes().take_while(u8::is_ascii_digit).count();
    id[..digits].parse().ok()
}

/// How long before the record was written the work started, where the record says so.
pub fn started_before(
    entry: &Entry<'_>,
    role: Role,
    written: Stamp,
    stamps: &mut Stamps,
) -> Option<Nanos> {
    let start = match role {
        Role::Stats => entry.word("start time"),
        Role::Apply => return None,
        _ => entry.word("start"),
    };
    let (start, _) = stamps.read(start.as_bytes())?;
    (start.anchor == written.anchor).then_some(written.nanos - start.nanos)
}

/// Whether the request failed. Request stats show it only by leaving a write's content out.
pub fn has_failed(entry: &Entry<'_>, role: Role) -> bool {
    match role {
        Role::Stats => {
            entry.word("request content").is_empty() && operation(entry, role) == Operation::Txn
        }
        _ if entry.format == Format::Capnslog => entry.message.contains("with result \"error:"),
        _ => entry.field("error").is_some(),
    }
}
