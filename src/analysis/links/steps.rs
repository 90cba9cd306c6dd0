//! A record's own timed steps, for a waterfall.

use crate::kube::etcd;
use crate::model::Record;
use crate::parse::trace::Trace;
use crate::parse::{Entry, Format};
use crate::time::{Nanos, duration};

/// How the annotations start in which a slow request's audit event says where its time went.
const LATENCY_PREFIX: &str = "apiserver.latency.k8s.io/";

/// A step of a trace, or a stage of an audit event, on its record's clock.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    pub name: String,
    /// The key, the webhook or the path that it worked on.
    pub subject: String,
    pub error: Option<String>,
    /// The whole is at 0.
    pub depth: usize,
    /// An audit event says how long each stage took, but not when.
    pub start: Option<Nanos>,
    pub duration: Nanos,
    pub is_upper_bound: bool,
    pub is_slowest: bool,
}

/// The whole and then its steps, or nothing for a record that has none.
#[derive(Clone, Debug, Default)]
pub struct Steps {
    pub all: Vec<Step>,
    pub is_cut_short: bool,
}

impl Steps {
    pub fn read(record: &Record) -> Self {
        let entry = record.entry();
        match Trace::from_entry(&entry) {
            Some(trace) => Self::from_trace(record, &entry, &trace),
            None => Self::from_audit_event(record, &entry).unwrap_or_default(),
        }
    }

    fn from_trace(record: &Record, entry: &Entry<'_>, trace: &Trace) -> Self {
        let written = record.part.stamp(record.index);
        let age = written.and_then(|at| {
            etcd::started_before(entry, etcd::Role::Trace, at, &mut Default::default())
        });
        let start = record.time() - age.unwrap_or(trace.duration());
        let slowest = trace.slowest();
        let mut all = Vec::new();
        for (place, step) in trace.steps.iter().enumerate() {
            let subject = ["key", "webhook", "url"]
                .iter()
                .find_map(|key| step.field(key));
            all.push(Step {
                name: step.name.clone(),
                subject: subject.unwrap_or_default().to_owned(),
                error: step.field("err").map(str::to_owned),
                depth: step.depth,
                start: Some(start + step.offset),
                duration: step.duration,
                is_upper_bound: step.is_upper_bound,
                is_slowest: Some(place) == slowest,
            });
        }
        Self {
            all,
            is_cut_short: !trace.is_complete,
        }
    }

    fn from_audit_event(record: &Record, entry: &Entry<'_>) -> Option<Self> {
        if entry.format != Format::Audit {
            return None;
        }
        let took = entry.facets().duration?;
        let annotations = entry.field("annotations")?.members();
        let stages = annotations.filter_map(|(key, value)| {
            let name = key
                .strip_prefix(LATENCY_PREFIX)
                .filter(|name| *name != "total")?;
            Some(Step {
                name: name.to_owned(),
                depth: 1,
                duration: duration::parse(value.as_logged())?,
                ..Step::default()
            })
        });
        let mut all: Vec<Step> = stages.collect();
        all.sort_by_key(|stage| -stage.duration);
        all.first_mut()?.is_slowest = true;
        let whole = Step {
            name: entry.word("verb").to_owned(),
            start: Some(record.time() - took),
            duration: took,
            ..Step::default()
        };
        all.insert(0, whole);
        Some(Self {
            all,
            is_cut_short: false,
        })
    }
}
