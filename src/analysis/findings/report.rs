//! A diagnosis as plain data. `present::findings` puts it into words.

use std::sync::Arc;

use super::outcome::{Outcome, Status};
use crate::analysis::signatures::{Placeholder, Severity, Template};
use crate::kube::error::Endpoint;
use crate::kube::service::Service;
use crate::model::{RecordId, RecordList};
use crate::time::Nanos;

/// Ids count from 1, in the order of these lists.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The most important first.
    pub incidents: Vec<Incident>,
    /// Incident by incident, each cause before its effects, and then the noise.
    pub findings: Vec<Finding>,
    /// The time of the last record that was read.
    pub logs_end: Option<Nanos>,
}

impl Finding {
    /// Whether its cause is inferred from time and place, not from its own words.
    pub fn is_linked_by_time(&self) -> bool {
        self.cause.is_some_and(|(_, basis)| basis == Basis::Time)
    }
}

impl Report {
    pub fn finding(&self, id: usize) -> &Finding {
        &self.findings[id - 1]
    }

    pub fn findings_of(&self, incident: &Incident) -> &[Finding] {
        &self.findings[incident.findings.start - 1..incident.findings.end - 1]
    }

    /// The finding whose sentence is the headline.
    pub fn lead(&self, incident: &Incident) -> &Finding {
        self.finding(incident.findings.start)
    }

    /// Whether the run that worked has all of an incident's findings too.
    pub fn is_in_baseline(&self, incident: &Incident) -> bool {
        let mut findings = self.findings_of(incident).iter();
        findings.all(|finding| finding.is_in_baseline)
    }

    /// The harmless findings that belong to no incident, the loudest first.
    pub fn noise(&self) -> &[Finding] {
        &self.findings[self
            .findings
            .partition_point(|finding| finding.incident.is_some())..]
    }
}

/// Findings that share a root.
#[derive(Clone, Debug)]
pub struct Incident {
    pub id: usize,
    /// The worst of its findings'.
    pub severity: Severity,
    pub status: Status,
    pub is_planned: bool,
    /// It holds the errors that no signature knows, which need not be one fault, nor any.
    pub is_unrecognised: bool,
    /// Their ids. There is at least one.
    pub findings: std::ops::Range<usize>,
    /// Why the first finding is only a symptom. Nothing if it is the root.
    pub gap: Option<Gap>,
    pub nodes: Vec<String>,
    pub start: Nanos,
    /// Nothing while it is ongoing.
    pub end: Option<Nanos>,
}

impl Incident {
    /// The id of the finding that caused the others, if these logs show it.
    pub fn root(&self) -> Option<usize> {
        (self.gap.is_none() && !self.is_unrecognised).then_some(self.findings.start)
    }
}

/// What is missing from the logs, where they show a symptom and not its cause.
#[derive(Clone, Debug)]
pub struct Gap {
    /// The symptom has no times, so no other log can be set against it.
    pub is_undated: bool,
    /// The service that could not be used, and the node where, if that is known.
    pub service: Service,
    pub node: Option<String>,
    /// The programs that give it and whose logs are here, with nothing that explains this.
    pub silent: Vec<Program>,
    /// Their logs end while connections are being refused.
    pub has_gone: bool,
}

/// A program, with what it takes to name several in few words.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Program {
    /// As in `etcd on cp-3`.
    pub name: String,
    pub component: Option<String>,
    pub node: Option<String>,
}

/// One failure, or several that are alike and have the same cause and status.
#[derive(Clone, Debug)]
pub struct Finding {
    pub id: usize,
    pub incident: Option<usize>,
    pub signature: String,
    pub severity: Severity,
    pub title: String,
    /// The name of what failed, and how many others failed alike.
    pub subject: String,
    pub other_subjects: usize,
    pub summary: Template,
    pub blanks: Blanks,
    pub meaning: String,
    pub next: String,
    pub nodes: Vec<String>,
    pub start: Nanos,
    pub end: Nanos,
    pub outcome: Outcome,
    /// The id of the finding that led to it, and how that is known.
    pub cause: Option<(usize, Basis)>,
    /// How many causes lie above it.
    pub depth: usize,
    pub remarks: Vec<Remark>,
    /// The run that worked has it too, and no more mildly.
    pub is_in_baseline: bool,
    /// The few records that show it best, the most telling first.
    pub evidence: Vec<RecordId>,
    /// In the order of their ids.
    pub records: Arc<RecordList>,
}

/// What fills a summary's blanks. All of it is true of the programs and subjects named.
#[derive(Clone, Debug, Default)]
pub struct Blanks {
    pub programs: Vec<Program>,
    pub subjects: Vec<String>,
    /// How many more there are, whose names were not kept.
    pub more_subjects: usize,
    pub count: usize,
    pub span: Nanos,
    /// From its start to its recovery, or to the end of the logs.
    pub open: Nanos,
    pub longest: Option<Nanos>,
    /// Whole, on one line.
    pub last_error: String,
    pub first_error: String,
    /// The last record's message, where its error is a field beside that.
    pub last_message: String,
    pub called: Option<Endpoint>,
    /// The service that was called, and the node at that address.
    pub called_service: Option<Service>,
    pub called_node: Option<String>,
    /// What a derived signature worked out. These come before the others.
    pub derived: Vec<(Placeholder, String)>,
}

/// How a cause is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The effect's own records show it.
    Records,
    /// It was under way at the time, where the effect needed it.
    Time,
}

/// Something more that a reader of a finding should know.
#[derive(Clone, Debug)]
pub enum Remark {
    /// The summary is of the most telling of so many episodes. These others had them too.
    Alike {
        episodes: usize,
        programs: Vec<Program>,
        subjects: Vec<String>,
        /// Where the signature keeps endpoints apart.
        endpoints: Vec<String>,
        /// How many more there are of each, whose names were not kept.
        more_subjects: usize,
        more_endpoints: usize,
    },
    /// How often its container has restarted in its whole life, by its saved status.
    Restarts(u32),
    /// Replicas whose logs cover the time, and show nothing of the kind.
    Unaffected(Vec<Program>),
    /// The largest write that etcd logged as it filled up, with who wrote that object how often.
    LargeWrite {
        object: String,
        bytes: u64,
        writer: Option<(String, usize)>,
    },
}
