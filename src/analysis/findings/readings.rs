//! What failing records say, read once for a record and its repeats, and where that is exact, once
//! for all the lookalikes of a model.

use std::cell::RefCell;
use std::ops::Range;

use foldhash::HashMap;

use crate::kube::error::{Endpoint, ErrorClass, error_text};
use crate::kube::lookalikes::Place;
use crate::kube::object::{ReconcileRequest, reconcile_key};
use crate::model::{Part, Text};
use crate::parse::Entry;
use crate::text::range_in;

/// When so many models have been read, they are all forgotten.
const MOST_MODELS: usize = 4096;

/// A record that is parsed when it is first asked for, since a repeat needs no parsing.
pub type LazyEntry<'a, 'raw> = &'a dyn Fn() -> &'a Entry<'raw>;

/// What one record's error says.
#[derive(Clone)]
pub struct Fault {
    pub class: Option<ErrorClass>,
    pub called: Option<Endpoint>,
}

impl Fault {
    fn read(entry: &Entry<'_>) -> Self {
        let error = error_text(entry);
        Self {
            class: ErrorClass::of_record(entry, &error),
            called: Endpoint::called_in(&error),
        }
    }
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

/// What holds for all the lookalikes of one model, as far as it has been asked for.
#[derive(Default)]
struct ModelReading {
    fault: Option<Fault>,
    request: Option<RequestPlace>,
}

fn with_model_reading<T>(model: Place, read: impl FnOnce(&mut ModelReading) -> T) -> T {
    // Each thread has its own models.
    thread_local!(static BY_MODEL: RefCell<HashMap<Place, ModelReading>> = RefCell::default());
    BY_MODEL.with_borrow_mut(|by_model| {
        if by_model.len() == MOST_MODELS {
            by_model.clear();
        }
        read(by_model.entry(model).or_default())
    })
}

/// Reads one part's records.
pub struct Readings<'a> {
    part: &'a Part,
    text: &'a Text<'a>,
    /// By the index of the original.
    faults: HashMap<usize, Fault>,
}

impl<'a> Readings<'a> {
    pub fn new(part: &'a Part, text: &'a Text<'a>) -> Self {
        let faults = HashMap::default();
        Self { part, text, faults }
    }

    pub fn fault(&mut self, index: usize, entry: LazyEntry<'_, '_>) -> &Fault {
        let original = self.text.repeats().original(index);
        self.faults.entry(original).or_insert_with(|| {
            let Some(model) = self.text.model(index) else {
                return Fault::read(entry());
            };
            with_model_reading(model, |shared| {
                if let Some(known) = &shared.fault {
                    return known.clone();
                }
                let fault = Fault::read(entry());
                // A lookalike would have called its own cluster.
                let cluster = self.part.facts().clusters.get(index);
                let call = fault.called.as_ref().zip(cluster);
                if call.is_none_or(|(called, cluster)| !called.host.contains(cluster)) {
                    shared.fault = Some(fault.clone());
                }
                fault
            })
        })
    }

    /// The same as [`reconcile_key`].
    pub fn object(&self, index: usize, entry: LazyEntry<'_, '_>) -> String {
        let by_place = |shared: &mut ModelReading| {
            if shared.request.is_none() {
                shared.request = RequestPlace::find(entry());
            }
            Some(shared.request.as_ref()?.read(&self.text.raw(index))?.key())
        };
        let model = self.text.model(index);
        let key = model.and_then(|model| with_model_reading(model, by_place));
        key.unwrap_or_else(|| reconcile_key(entry()))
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
            log += &failure(time, "hosts", name, "dial tcp 10.0.0.1:443: i/o timeout");
        }
        let snapshot = load(&[("log", &log)]);
        let part = &snapshot.parts[0];
        let parsed = Cell::new(0);
        let compare = |text: &Text<'_>| {
            assert!(part.classify(text, |_, _| ()));
            let mut readings = Readings::new(part, text);
            for index in 0..part.len() {
                let raw = text.raw(index);
                let entry = text.entry(index, &raw);
                let is_parsed = Cell::new(false);
                let lazy = || {
                    is_parsed.set(true);
                    &entry
                };
                let fault = readings.fault(index, &lazy).clone();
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
            "the first three, and those that call their own cluster"
        );
    }
}
