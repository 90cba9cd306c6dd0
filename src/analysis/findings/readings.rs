//! What a part's failing records say, read once for each record and its repeats, and where that
//! is exact, once for its lookalikes too.

use std::ops::Range;

use foldhash::HashMap;

use crate::kube::error::{Endpoint, ErrorClass, error_text};
use crate::kube::object::{ReconcileRequest, reconcile_key};
use crate::model::Text;
use crate::parse::Entry;
use crate::text::range_in;

/// A record that is parsed when it is first asked for, since a repeat needs no parsing.
pub type LazyEntry<'a, 'raw> = &'a dyn Fn() -> &'a Entry<'raw>;

/// What one record's error says.
#[derive(Clone)]
pub struct Fault {
    pub class: Option<ErrorClass>,
    pub called: Option<Endpoint>,
}

/// Where a record's [`ReconcileRequest`] lies. Lookalikes differ in length only by their times.
struct RequestPlace {
    record_length: usize,
    namespace: Range<usize>,
    name: Range<usize>,
}

impl RequestPlace {
    fn find(entry: &Entry<'_>) -> Option<Self> {
        let request = ReconcileRequest::read(entry)?;
        Some(Self {
            record_length: entry.raw.len(),
            namespace: range_in(entry.raw, request.namespace)?,
            name: range_in(entry.raw, request.name)?,
        })
    }

    fn read<'a>(&self, lookalike: &'a str) -> Option<ReconcileRequest<'a>> {
        let piece = |range: &Range<usize>| {
            if range.is_empty() {
                return Some("");
            }
            let start = (range.start + lookalike.len()).checked_sub(self.record_length)?;
            lookalike.get(start..start + range.len())
        };
        Some(ReconcileRequest {
            namespace: piece(&self.namespace)?,
            name: piece(&self.name)?,
        })
    }
}

/// What has been read of one part's records.
pub struct Readings<'a> {
    text: &'a Text<'a>,
    /// By the index of the original.
    faults: HashMap<usize, Fault>,
    /// These two go by the first of the lookalikes. An endpoint may hold the cluster's name, so
    /// only the class of an error without one is shared.
    classes: HashMap<usize, Option<ErrorClass>>,
    requests: HashMap<usize, RequestPlace>,
}

impl<'a> Readings<'a> {
    pub fn new(text: &'a Text<'a>) -> Self {
        Self {
            text,
            faults: HashMap::default(),
            classes: HashMap::default(),
            requests: HashMap::default(),
        }
    }

    pub fn fault(&mut self, index: usize, entry: LazyEntry<'_, '_>) -> Fault {
        let first = self.text.lookalikes().original(index);
        if let Some(&class) = self.classes.get(&first) {
            return Fault {
                class,
                called: None,
            };
        }
        let original = self.text.repeats().original(index);
        if let Some(known) = self.faults.get(&original) {
            return known.clone();
        }
        let error = error_text(entry());
        let fault = Fault {
            class: ErrorClass::of_record(entry(), &error),
            called: Endpoint::called_in(&error),
        };
        if fault.called.is_some() {
            self.faults.insert(original, fault.clone());
        } else {
            self.classes.insert(first, fault.class);
        }
        fault
    }

    /// The same as [`reconcile_key`].
    pub fn object(&mut self, index: usize, entry: LazyEntry<'_, '_>) -> String {
        let first = self.text.lookalikes().original(index);
        if let Some(place) = self.requests.get(&first)
            && let Some(request) = place.read(&self.text.raw(index))
        {
            return request.key();
        }
        self.requests
            .extend(RequestPlace::find(entry()).map(|place| (first, place)));
        reconcile_key(entry())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::loader::testing::load;

    #[test]
    fn a_lookalike_is_read_as_it_would_be_alone() {
        let failure = |time: &str, namespace: &str, name: &str, error: &str| {
            format!(
                "2026-03-14T09:27:{time}Z\tERROR\tReconciler error\t\
                 {{\"controller\": \"import-controller\", \"controllerKind\": \"ManagedCluster\", \
                 \"ManagedCluster\": {{\"name\":\"{name}\"}}, \"namespace\": \"{namespace}\", \
                 \"name\": \"{name}\", \"error\": \"{error}, and it will be tried again in a while\"}}\n"
            )
        };
        let mut log = String::new();
        for (time, name) in [("01.5", "vm01"), ("02.25", "vm02"), ("03.125", "vm03")] {
            log += &failure(time, "", name, "the object has been modified");
            log += &failure(
                time,
                "",
                name,
                &format!("dial tcp api.{name}:6443: refused"),
            );
            log += &failure(time, "hosts", name, "i/o timeout");
        }
        let snapshot = load(&[("log", &log)]);
        let part = &snapshot.parts[0];
        let parsed = Cell::new(0);
        let compare = |text: &Text<'_>| {
            assert!(part.classify(text, |_, _| ()));
            let mut readings = Readings::new(text);
            for index in 0..part.len() {
                let raw = text.raw(index);
                let entry = text.entry(index, &raw);
                let is_parsed = Cell::new(false);
                let lazy = || {
                    is_parsed.set(true);
                    &entry
                };
                let fault = readings.fault(index, &lazy);
                let error = error_text(&entry);
                assert_eq!(fault.class, ErrorClass::of_record(&entry, &error));
                assert_eq!(fault.called, Endpoint::called_in(&error));
                assert_eq!(readings.object(index, &lazy), reconcile_key(&entry));
                parsed.set(parsed.get() + usize::from(is_parsed.get()));
            }
        };
        part.with_text(0..part.len(), compare).unwrap();
        assert_eq!(
            parsed.get(),
            5,
            "the first three, and those with an endpoint"
        );
    }
}
