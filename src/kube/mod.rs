//! What a record means in Kubernetes: who logged it, what it is about, which request, and what
//! went wrong. No other module looks for those in text.

pub mod alias;
pub mod body;
pub mod cluster;
pub mod component;
mod controller;
pub mod error;
pub mod etcd;
pub mod event;
pub mod fleet;
pub mod instance;
pub mod inventory;
pub mod knowledge;
pub mod launch;
pub mod lookalikes;
pub mod milestone;
pub mod node;
pub mod object;
pub mod request;
pub mod resource;
pub mod run;
pub mod service;
pub mod shape;
pub mod status_error;

use std::borrow::Cow;

use bitflags::bitflags;
use milestone::{Milestone, Step};

use crate::bytes::split_at_text;
use crate::parse::{Entry, Format, Level, Value, part_of, trace};
use crate::time::{MILLI, Nanos, duration};

/// The apiserver's own threshold for tracing a request.
pub const SLOW_REQUEST: Nanos = 500 * MILLI;

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Kinds: u16 {
        const TRACE = 1;
        const SLOW = 1 << 1;
        const EVENT = 1 << 2;
        /// A warning or worse, or a bad state logged at info.
        const PROBLEM = 1 << 3;
        const RECONCILE_ERROR = 1 << 4;
        /// An apiserver trace, httplog line or audit event.
        const REQUEST = 1 << 5;
        /// etcd on a request, a stall, an election or a compaction.
        const ETCD = 1 << 6;
        /// A managed cluster's phase, import state or availability.
        const CLUSTER_STATE = 1 << 7;
        /// It tells of a managed cluster's trouble, and not of the logging program's.
        const CLUSTER_TROUBLE = 1 << 15;
        const MILESTONE = 1 << 8;
        /// The controller was guessed from the name of the logging file.
        const GUESSED_CONTROLLER = 1 << 9;
        /// Made from a saved API object rather than a log line.
        const STATUS = 1 << 10;
    }
}

/// A record of one of these kinds has no controller, event or cluster.
pub const SERVERS_WORK: Kinds = Kinds::REQUEST.union(Kinds::TRACE).union(Kinds::ETCD);

/// The facts that the index keeps about each record. An empty name is an unknown one.
#[derive(Clone, Debug, Default)]
pub struct Facets<'a> {
    pub kinds: Kinds,
    pub controller: Cow<'a, str>,
    pub cluster: &'a str,
    pub duration: Option<Nanos>,
    pub step: Option<Step>,
    /// The index does not keep these two, so they are here only just after the record was read.
    pub etcd_role: Option<etcd::Role>,
    pub said: Option<Said<'a>>,
}

/// What a record says of a managed cluster.
#[derive(Clone, Copy, Debug)]
pub struct Said<'a> {
    pub mention: fleet::Mention<'a>,
    pub change: Option<cluster::Change>,
}

impl<'a> Said<'a> {
    #[inline]
    pub fn read(
        entry: &'a Entry<'_>,
        event: Option<&event::Event<'a>>,
        controller: &str,
    ) -> Option<Self> {
        let mention = fleet::fleets().read(entry, event, controller)?;
        let is_named = !mention.captures.name.is_empty();
        let change = cluster::change(entry, event).filter(|_| is_named);
        Some(Self { mention, change })
    }

    fn kinds(&self) -> Kinds {
        let Self { mention, change } = self;
        let is_named = !mention.captures.name.is_empty();
        let phase = mention.phase();
        let is_trouble = phase.is_some_and(fleet::Phase::is_trouble);
        let has_failed = change.is_some_and(cluster::Change::is_failure);
        let is_bad = change.is_some_and(cluster::Change::is_bad);
        let mut kinds = Kinds::empty();
        kinds.set(Kinds::CLUSTER_STATE, change.is_some() || phase.is_some());
        kinds.set(Kinds::PROBLEM, is_trouble || is_bad);
        kinds.set(
            Kinds::CLUSTER_TROUBLE,
            is_named && (is_trouble || has_failed),
        );
        kinds
    }
}

impl<'a> Entry<'a> {
    pub fn with_derived_fields(mut self) -> Self {
        self.derive_fields();
        self
    }

    /// Adds the fields that are buried in text: those of a trace's root and a legacy event, and
    /// etcd's key.
    pub fn derive_fields(&mut self) {
        let mut found: Vec<(&'static str, &str)> = Vec::new();
        if self.trace.is_some() {
            let root = trace::root(&self.message);
            found.push(("trace", root.name));
            found.extend(trace::fields(root.fields).filter(|(_, value)| !value.is_empty()));
        } else if let Some(event) = event::legacy(&self.message) {
            found.extend([
                ("type", event.severity),
                ("reason", event.reason),
                ("kind", event.kind),
            ]);
            found.extend([("namespace", event.namespace), ("name", event.name)]);
        } else if let Some(wait) = throttled_for(&self.message) {
            found.push(("delay", wait));
        } else if let Some(key) = etcd::key(self).filter(|_| self.field("key").is_none()) {
            found.push(("key", key));
        }
        if found.is_empty() {
            return;
        }
        let found: Vec<_> = found
            .into_iter()
            .map(|(key, text)| (key, Value::Text(part_of(&self.message, text))))
            .collect();
        self.fields.extend(found);
    }

    #[inline]
    pub fn facets(&self) -> Facets<'_> {
        let mut kinds = Kinds::empty();
        kinds.set(Kinds::STATUS, self.format == Format::Status);
        let etcd_role = etcd::role(self);
        let duration = self.classify(etcd_role, &mut kinds);
        let is_slow_work = kinds.contains(Kinds::ETCD | Kinds::SLOW);
        let step = if is_slow_work { None } else { Step::read(self) };
        let milestone = step.map(|step| step.milestone);
        kinds.set(
            Kinds::MILESTONE,
            milestone.and_then(Milestone::name).is_some(),
        );
        if self.level >= Some(Level::Warn) || self.tells_of_a_bad_state(milestone) {
            kinds |= Kinds::PROBLEM;
        }
        if kinds.intersects(SERVERS_WORK) {
            return Facets {
                kinds,
                duration,
                step,
                etcd_role,
                ..Facets::default()
            };
        }
        let event = event::read(self);
        if let Some(event) = &event {
            kinds |= if event.severity == "Warning" {
                Kinds::EVENT | Kinds::PROBLEM
            } else {
                Kinds::EVENT
            };
        }
        let controller = controller::name(self, &mut kinds);
        let said = Said::read(self, event.as_ref(), &controller);
        if let Some(said) = &said {
            kinds |= said.kinds();
        }
        Facets {
            kinds,
            controller,
            cluster: said.as_ref().map_or("", |said| said.mention.captures.name),
            duration,
            step,
            etcd_role,
            said,
        }
    }

    /// Of its facets only the controller and the duration, which are all that a row shows.
    #[inline]
    pub fn outline(&self) -> Facets<'_> {
        let mut kinds = Kinds::empty();
        let mut facets = Facets {
            duration: self.classify(etcd::role(self), &mut kinds),
            ..Facets::default()
        };
        if !kinds.intersects(SERVERS_WORK) {
            facets.controller = controller::name(self, &mut kinds);
        }
        facets
    }

    /// Notes the kinds that go with timed work, and returns the time that it took.
    #[inline]
    fn classify(&self, etcd_role: Option<etcd::Role>, kinds: &mut Kinds) -> Option<Nanos> {
        if let Some(block) = &self.trace {
            *kinds |= Kinds::TRACE | Kinds::REQUEST;
            if request::is_long_running_trace(self) {
                return None;
            }
            *kinds |= Kinds::SLOW;
            return trace::total(block);
        }
        if let Some(role) = etcd_role {
            *kinds |= role.kinds(self.level);
            return etcd::duration(self, role);
        }
        if request::is_logged_request(self) {
            let duration = request::duration(self);
            kinds.set(Kinds::SLOW, duration >= Some(SLOW_REQUEST));
            kinds.set(Kinds::PROBLEM, self.word("resp").starts_with('5'));
            *kinds |= Kinds::REQUEST;
            return duration;
        }
        kinds.set(
            Kinds::SLOW,
            throttled_for(&self.message).is_some()
                || self.message == "Waited before sending request",
        );
        let is_work = |key: &str| {
            matches!(
                key,
                "took" | "duration" | "elapsed" | "latency" | "elapsedTime" | "time spent"
            )
        };
        self.fields
            .iter()
            .filter(|(key, _)| is_work(key))
            .find_map(|(_, value)| duration::parse(value.as_logged()))
    }

    #[inline]
    fn tells_of_a_bad_state(&self, milestone: Option<Milestone>) -> bool {
        if milestone.is_some_and(|one| one == Milestone::LostLease || one.is_crash()) {
            return true;
        }
        let message = &*self.message;
        match message.as_bytes().first() {
            Some(b'r') if message.starts_with("raft.node: ") => message.contains(" lost leader "),
            _ => {
                (self.caller.starts_with("healthz.go:") || self.caller.starts_with("healthz/"))
                    && message.contains("check failed")
            }
        }
    }
}

/// The wait in `Waited for 1.04s due to client-side throttling`.
#[inline]
fn throttled_for(message: &str) -> Option<&str> {
    let rest = message
        .strip_prefix("Waited for ")
        .or_else(|| message.strip_prefix("Throttling request took "))?;
    rest.split([' ', ','])
        .next()
        .filter(|wait| duration::parse(wait).is_some())
}

/// The text between two marks.
pub fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(split_at_text(split_at_text(text, before)?.1, after)?.0)
}
