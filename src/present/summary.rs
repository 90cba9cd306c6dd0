//! One calm row for a record: what matters first, and boilerplate folded away.

use std::borrow::Cow;

use crate::bytes::{find, pieces};
use crate::kube::etcd::{self, Role};
use crate::kube::object::reconcile_key;
use crate::kube::{cluster, event, request};
use crate::parse::{Entry, Format, trace, unescape};
use crate::text::{head, squeeze};
use crate::time::{Nanos, duration};

/// Enough for a wide, wrapped screen. The detail pane and `-o raw` have the rest.
const LONGEST_PIECE: usize = 4000;
/// Shown elsewhere in a row, or said again by another field.
const FOLDED_FIELDS: [&str; 9] = [
    "error",
    "err",
    "errorCauses",
    "errorVerbose",
    "stacktrace",
    "statusStack",
    "v",
    "controller",
    "Request.Name",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Message,
    Duration,
    Subject,
    Error,
    Field,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub pieces: Vec<(Tone, String)>,
    /// Lines of a stack, a trace or a block that the row leaves out.
    pub more_lines: usize,
}

impl Summary {
    pub fn new(entry: &Entry<'_>) -> Self {
        let mut pieces = Vec::new();
        summarise(entry, entry.outline().duration, |tone, text| {
            pieces.push((tone, text.to_owned()));
        });
        Self {
            pieces,
            more_lines: hidden_lines(entry),
        }
    }

    /// The row without its fields.
    pub fn headline(&self) -> String {
        let pieces = self.pieces.iter().filter(|(tone, _)| *tone != Tone::Field);
        pieces
            .map(|(_, text)| text.as_str())
            .collect::<Vec<_>>()
            .join("  ")
    }
}

/// Lends the pieces of a record's summary in order. `took` is the duration among its facets.
pub(super) fn summarise(entry: &Entry<'_>, took: Option<Nanos>, visit: impl FnMut(Tone, &str)) {
    let took = took.map(duration::show).unwrap_or_default();
    let mut summariser = Summariser { visit };
    let done = summariser
        .trace(entry, &took)
        .or_else(|| summariser.request(entry, &took))
        .or_else(|| summariser.etcd(entry, &took))
        .or_else(|| summariser.event(entry))
        .or_else(|| summariser.condition(entry));
    if done.is_none() {
        summariser.anything(entry);
    }
}

/// Has a method for each sort of record, which gives nothing for a record of another sort.
struct Summariser<F> {
    visit: F,
}

impl<F: FnMut(Tone, &str)> Summariser<F> {
    fn add(&mut self, tone: Tone, text: impl AsRef<str>) {
        let text = text.as_ref().trim_ascii();
        if text.is_empty() {
            return;
        }
        let kept = head(text, LONGEST_PIECE);
        let mut line = match find(kept.as_bytes(), 0, b'\n') {
            Some(_) => Cow::Owned(squeeze(kept)),
            None => Cow::Borrowed(kept),
        };
        if kept.len() < text.len() {
            line += "…";
        }
        (self.visit)(tone, &line);
    }

    fn trace(&mut self, entry: &Entry<'_>, took: &str) -> Option<()> {
        let block = entry.trace.as_ref()?;
        let root = trace::root(&entry.message);
        let field = |key| {
            trace::fields(root.fields)
                .find(|(name, _)| *name == key)
                .map_or("", |(_, value)| value)
        };
        self.add(Tone::Message, ["Trace ", root.name].concat());
        self.add(Tone::Duration, took);
        let target = ["url", "key", "name", "webhook"]
            .into_iter()
            .map(field)
            .find(|text| !text.is_empty());
        self.add(
            Tone::Subject,
            [field("verb"), " ", target.unwrap_or(root.fields)].concat(),
        );
        if block.contains(" err:") {
            let steps = trace::Trace::from_entry(entry)?.steps;
            self.add(
                Tone::Error,
                steps
                    .iter()
                    .find_map(|step| step.field("err"))
                    .unwrap_or_default(),
            );
        }
        Some(())
    }

    fn request(&mut self, entry: &Entry<'_>, took: &str) -> Option<()> {
        if !request::is_logged_request(entry) {
            return None;
        }
        let request = request::ApiRequest::read(entry)?;
        let label = if entry.format == Format::Audit {
            "audit"
        } else {
            "HTTP"
        };
        let outcome = match request.code {
            Some(status) if request.is_final() => status.to_string(),
            _ => entry.word("stage").to_owned(),
        };
        self.add(
            Tone::Message,
            format!("{label} {} {outcome}", entry.word("verb")),
        );
        self.add(Tone::Duration, took);
        self.add(Tone::Subject, &request.uri);
        if request.code >= Some(400) {
            self.add(
                Tone::Error,
                entry
                    .lookup("responseStatus.message")
                    .map(|value| value.text())
                    .unwrap_or_default(),
            );
        }
        let agent = request.agent.split(" (").next().unwrap_or_default();
        let has_user = !request.user.is_empty();
        self.add(Tone::Field, if has_user { &request.user } else { agent });
        Some(())
    }

    fn etcd(&mut self, entry: &Entry<'_>, took: &str) -> Option<()> {
        let role = etcd::role(entry).filter(|_| !took.is_empty())?;
        let operation = || etcd::operation(entry, role);
        let label = match role {
            Role::Apply => ["slow ", operation().direction()].concat(),
            Role::Trace => ["trace ", operation().name()].concat(),
            Role::Stats => ["request stats ", operation().name()].concat(),
            Role::ReadLoop => "trace linearizableReadLoop".to_owned(),
            Role::Event(etcd::EventKind::Fsync) => "slow fdatasync".to_owned(),
            Role::Event(_) => return None,
        };
        self.add(Tone::Message, label);
        self.add(Tone::Duration, took);
        self.add(Tone::Subject, etcd::key_as(entry, role).unwrap_or_default());
        self.add(Tone::Error, entry.error().unwrap_or_default());
        if role == Role::Stats && etcd::has_failed(entry, role) {
            self.add(Tone::Field, "no key logged");
        }
        if let Some(trace) = trace::Trace::from_entry(entry)
            && let Some(slowest) = trace.slowest()
        {
            self.add(Tone::Field, &trace.steps[slowest].name);
        }
        Some(())
    }

    fn event(&mut self, entry: &Entry<'_>) -> Option<()> {
        let event = event::read(entry)?;
        self.add(
            Tone::Message,
            format!("{} {}", event.severity, event.reason),
        );
        // A legacy event's object is mostly the controller's own Deployment.
        if entry.message == "Event occurred" {
            let is_namespaced = !event.namespace.is_empty() && event.namespace != event.name;
            self.add(
                Tone::Subject,
                if is_namespaced {
                    format!("{}/{}", event.namespace, event.name)
                } else {
                    event.name.into()
                },
            );
        }
        let note = if entry.message == "Event occurred" {
            unescape(event.note)
        } else {
            event.note.into()
        };
        self.add(
            if event.severity == "Warning" {
                Tone::Error
            } else {
                Tone::Message
            },
            note,
        );
        Some(())
    }

    fn condition(&mut self, entry: &Entry<'_>) -> Option<()> {
        let condition = cluster::condition(&entry.message)?;
        let verb = if condition.failure.is_some() {
            "could not be set to"
        } else {
            "is"
        };
        self.add(
            Tone::Message,
            format!(
                "cluster {} {verb} {}",
                condition.cluster,
                condition.state.name()
            ),
        );
        self.add(Tone::Error, condition.failure.unwrap_or_default());
        self.add(
            if condition.state == cluster::State::ImportFailed {
                Tone::Error
            } else {
                Tone::Field
            },
            condition.note,
        );
        Some(())
    }

    fn anything(&mut self, entry: &Entry<'_>) {
        let error = entry.error();
        let is_reconcile = entry.message == "Reconciler error";
        // Newer Kubernetes puts the substance of these in the error alone.
        if !(entry.message == "Unhandled Error" && error.is_some()) {
            self.add(Tone::Message, &entry.message);
        }
        if is_reconcile {
            self.add(Tone::Subject, reconcile_key(entry));
        }
        self.add(Tone::Error, error.unwrap_or_default());
        if entry.message.len() == entry.raw.len() {
            return;
        }
        for (key, value) in entry
            .fields
            .iter()
            .filter(|(key, _)| !FOLDED_FIELDS.contains(key))
        {
            let is_shown_already = is_reconcile && matches!(*key, "name" | "namespace");
            if !is_shown_already && !value.as_logged().is_empty() {
                self.add(Tone::Field, [key, "=", &value.text()].concat());
            }
        }
    }
}

/// Counted from the meaning, not the line ends, so that a collapsed record shows the same.
pub(super) fn hidden_lines(entry: &Entry<'_>) -> usize {
    match (&entry.trace, &entry.stack) {
        (Some(block), _) => block.matches("Trace[").count().saturating_sub(1),
        (_, Some(stack)) => stack.as_logged().matches(".go:").count() * 2,
        _ => pieces(entry.raw, b'\n').count() - 1,
    }
}
