//! One part's matches of every signature, as bursts that join up into episodes.

use std::cell::{LazyCell, OnceCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::bursts::{Kind, Member, OpenBurst, OpenSection, Section, SharedNames, Thread};
use super::readings::{Fault, LazyEntry, Readings};
use super::tally::{Called, Classes, Tally};
use crate::analysis::scan::Collector;
use crate::analysis::signatures::{Purpose, Signature, Signatures, Subject};
use crate::kube::Kinds;
use crate::kube::knowledge::Role;
use crate::kube::milestone::Milestone;
use crate::kube::shape::Shape;
use crate::model::{Bits, Part, Text};
use crate::parse::{Format, Level, unescape};
use crate::text::head;
use crate::time::{MINUTE, Nanos};

/// A longer silence ends an episode of an error that no signature knows.
pub const UNKNOWN_ERROR_GAP: Nanos = 2 * MINUTE;
/// An error's class and endpoint are read from the first records of a burst, and from every so
/// many after those. That bounds the cost of a storm.
const CLASSIFIED_RECORDS: usize = 16;

/// What one part holds of failures.
#[derive(Default)]
pub struct Matches {
    pub sections: Box<[Section]>,
    /// The records that several signatures match, if there are any.
    pub shared: Option<Bits>,
}

/// The records that match a signature's queries.
struct Hits {
    matched: Bits,
    recovered: Bits,
}

/// Collects the matches of these signatures.
pub struct Matcher {
    signatures: Arc<Signatures>,
    pub(super) names: SharedNames,
}

impl Matcher {
    pub fn new(signatures: Arc<Signatures>) -> Self {
        Self {
            signatures,
            names: SharedNames::default(),
        }
    }
}

impl Collector for Matcher {
    type Draft = Matches;
    type Output = Matches;

    const VISITS: Option<Kinds> = None;
    const READS_TEXT: bool = true;

    fn read_text(&self, draft: &mut Matches, part: &Part, text: &Text<'_>, known: &Bits) {
        *draft = collect(self, part, text, known);
    }

    fn finish(&self, draft: Matches, _: &Part) -> Matches {
        draft
    }
}

/// Reads the `known` records of a part.
pub fn collect(matcher: &Matcher, part: &Part, text: &Text<'_>, known: &Bits) -> Matches {
    let signatures = &matcher.signatures;
    let hits = hits(signatures, part, text, known);
    let mut collector = BurstCollector {
        part,
        text,
        section: OpenSection::default(),
        open: HashMap::default(),
        readings: Readings::new(part, text),
    };
    let is_error = Bits::from_column(part.tags(), |tag| tag.is_at_least(Level::Error));
    let mut unknown = is_error
        .and(known)
        .without(&part.facts().having(Kinds::STATUS | Kinds::CLUSTER_TROUBLE));
    // A program's last words are told with its exit.
    let role = part.origin.identity.role();
    if role != Role::Host {
        let is_crash = |index| match part.facts().milestone(index) {
            Some(Milestone::FailedToLaunch) => role != Role::Workload,
            milestone => milestone.is_some_and(Milestone::is_crash),
        };
        unknown = unknown.filtered(|index| !is_crash(index));
    }
    let mut sections = Vec::with_capacity(hits.len() + 1);
    let mut matched = known.emptied();
    let mut shared = known.emptied();
    for (&number, hits) in &hits {
        collector.add_signature(&signatures.all[number], hits);
        sections.extend(collector.close(Kind::Signature(number), &matcher.names));
        shared = hits.matched.clone().and(&matched).or(&shared);
        matched = matched.or(&hits.matched);
    }
    collector.add_unknown(&unknown.without(&matched));
    sections.extend(collector.close(Kind::Unknown, &matcher.names));
    Matches {
        sections: sections.into(),
        shared: (!shared.is_empty()).then_some(shared),
    }
}

/// The records of each query that matches any.
fn matched(
    signatures: &Signatures,
    part: &Part,
    text: &Text<'_>,
    known: &Bits,
) -> Vec<(Purpose, Bits)> {
    let Signatures {
        built_in,
        own,
        passed_over,
        ..
    } = signatures;
    let mut searched = known.clone();
    if !passed_over.is_empty() {
        searched = searched.passing(&part.facts().kinds, |own| !own.contains(*passed_over));
    }
    let mut all = Vec::new();
    for found in built_in.set.evaluate_once(part, text, &searched) {
        all.push((built_in.purposes[found.query], found.records));
    }
    for found in own.set.evaluate(part, text, known) {
        all.push((own.purposes[found.query], found.records));
    }
    all
}

/// By the number of each signature that has any.
fn hits(
    signatures: &Signatures,
    part: &Part,
    text: &Text<'_>,
    known: &Bits,
) -> BTreeMap<usize, Hits> {
    // An audit event's error is the apiserver's own, but its request may quote anything.
    let is_audit = Bits::from_column(part.tags(), |tag| {
        tag.is_in(Format::Audit) & !tag.is_at_least(Level::Error)
    });
    let mut quotes = part
        .facts()
        .having(Kinds::EVENT | Kinds::STATUS)
        .or(&is_audit);
    let mut all = BTreeMap::<usize, Hits>::new();
    for (purpose, records) in matched(signatures, part, text, known) {
        let none = || Hits {
            matched: known.emptied(),
            recovered: known.emptied(),
        };
        let sum = match purpose {
            Purpose::Quotes => &mut quotes,
            Purpose::Match(number) => &mut all.entry(number).or_insert_with(none).matched,
            Purpose::Recovery(number) => &mut all.entry(number).or_insert_with(none).recovered,
        };
        *sum = records.or(sum);
    }
    let of_other_clusters = part.facts().having(Kinds::CLUSTER_TROUBLE);
    let of_any_cluster = part.facts().having(Kinds::CLUSTER_STATE);
    let mut noise = known.emptied();
    for (&number, hits) in &mut all {
        let signature = &signatures.all[number];
        // A managed cluster that does not answer is no failure of this control plane.
        if signature.is_built_in {
            hits.matched = hits.matched.clone().without(&of_other_clusters);
        }
        // Nor is one that goes unnamed, though such errors are still reported as they are.
        if signature.is_built_in && !signature.generic && !signature.needs.is_empty() {
            hits.matched = hits.matched.clone().without(&of_any_cluster);
        }
        if !signature.reads_quotes() {
            hits.matched = hits.matched.clone().without(&quotes);
        }
        if signature.is_always_harmless() {
            hits.matched = hits.matched.clone().without(&noise);
            noise = noise.or(&hits.matched);
        }
    }
    for (_, hits) in all
        .iter_mut()
        .filter(|(number, _)| signatures.all[**number].generic)
    {
        hits.matched = hits.matched.clone().without(&noise);
    }
    all
}

struct BurstCollector<'a> {
    part: &'a Part,
    text: &'a Text<'a>,
    section: OpenSection,
    /// Each thread's latest burst, unless a recovery has closed it.
    open: HashMap<Thread, usize>,
    readings: Readings<'a>,
}

impl BurstCollector<'_> {
    /// Ends the section of one kind, unless it is empty, and begins the next.
    fn close(&mut self, kind: Kind, names: &SharedNames) -> Option<Section> {
        self.open.clear();
        let section = std::mem::take(&mut self.section);
        let is_empty = section.bursts.is_empty() && section.recoveries.is_empty();
        (!is_empty).then(|| section.close(kind, self.part, names))
    }

    fn add_signature(&mut self, signature: &Signature, hits: &Hits) {
        let conditions = signature.verdicts.iter().map(|verdict| &verdict.records);
        let conditions = conditions.chain(signature.caused_by.iter().map(|cause| &cause.condition));
        let repeats = self.text.repeats();
        let originals = OnceCell::new();
        let mut shares: Vec<Option<Bits>> = conditions
            .map(|query| {
                let query = query.as_ref()?;
                let narrow = |records: &Bits| query.narrow(self.part, self.text, records.clone());
                let share = if signature.is_built_in {
                    let found = narrow(originals.get_or_init(|| repeats.originals(&hits.matched)));
                    repeats.with_repeats(&found).and(&hits.matched)
                } else {
                    narrow(&hits.matched)
                };
                (!share.is_empty()).then_some(share)
            })
            .collect();
        while shares.last().is_some_and(Option::is_none) {
            shares.pop();
        }
        self.section.shares = shares;
        let is_classified = !signature.is_always_harmless();
        let mut subjects = HashMap::default();
        for index in self.in_time_order(&hits.matched.clone().or(&hits.recovered)) {
            let is_match = hits.matched.has(index);
            let text = self.text;
            let raw = LazyCell::new(|| text.raw(index));
            let entry = LazyCell::new(|| text.entry(index, &raw));
            let entry = &|| &*entry;
            let subject = || self.subject(signature, index, entry);
            let subject = match signature.is_built_in && !signature.subject.is_empty() {
                true => subjects
                    .entry(repeats.original(index))
                    .or_insert_with(subject)
                    .clone(),
                false => subject(),
            };
            let thread = Thread {
                subject,
                endpoint: (signature.per_endpoint && is_match)
                    .then(|| self.readings.fault(index, entry).called.clone())
                    .flatten(),
                ..self.thread(index)
            };
            if !is_match {
                self.add_recovery(thread, index);
                continue;
            }
            let burst = self.add_record(thread, index, signature.gap.0);
            if is_classified {
                self.classify(burst, index, entry);
            }
        }
    }

    fn add_unknown(&mut self, errors: &Bits) {
        let mut shape = Shape::default();
        let mut keys = HashMap::default();
        for index in self.in_time_order(errors) {
            let text = self.text;
            let raw = LazyCell::new(|| text.raw(index));
            let entry = LazyCell::new(|| text.entry(index, &raw));
            let original = text.repeats().original(index);
            let key = *keys.entry(original).or_insert_with(|| {
                let cluster = self.part.facts().clusters.get(index).unwrap_or_default();
                shape.read(&entry, cluster);
                shape.key(None)
            });
            let thread = Thread {
                shape: Some(key),
                ..self.thread(index)
            };
            let burst = self.add_record(thread, index, UNKNOWN_ERROR_GAP);
            self.classify(burst, index, &|| &entry);
        }
    }

    fn add_recovery(&mut self, thread: Thread, index: usize) {
        // One that names no subject is the whole program's.
        if thread.subject.is_none() {
            self.open.clear();
        }
        self.open.remove(&thread);
        self.section.recoveries.push((thread, index as u16));
    }

    /// Returns the number of its burst.
    fn add_record(&mut self, thread: Thread, index: usize, gap: Nanos) -> usize {
        let start = Tally::of_record(self.part, index).start;
        let bursts = &mut self.section.bursts;
        let is_near = |&open: &usize| start - bursts[open].last <= gap;
        let open = self.open.get(&thread).copied().filter(is_near);
        let number = open.unwrap_or_else(|| {
            self.open.insert(thread.clone(), bursts.len());
            bursts.push(OpenBurst {
                thread,
                records: 0,
                last: 0,
                classes: Classes::default(),
                called: Called::default(),
            });
            bursts.len() - 1
        });
        bursts[number].records += 1;
        bursts[number].last = self.part.time(index);
        self.section.members.push(Member {
            burst: number as u16,
            index: index as u16,
        });
        number
    }

    /// Notes the error of the record that was last added to a burst.
    fn classify(&mut self, burst: usize, index: usize, entry: LazyEntry<'_, '_>) {
        let earlier = usize::from(self.section.bursts[burst].records) - 1;
        if earlier < CLASSIFIED_RECORDS || earlier.is_multiple_of(CLASSIFIED_RECORDS) {
            let Fault { class, called } = self.readings.fault(index, entry).clone();
            let burst = &mut self.section.bursts[burst];
            burst.classes.insert(class);
            burst.called.insert(called);
        }
    }

    fn in_time_order(&self, records: &Bits) -> impl Iterator<Item = usize> + use<> {
        let mut order = Vec::with_capacity(records.count());
        order.extend(records.iter().map(|index| (self.part.time(index), index)));
        order.sort_unstable();
        order.into_iter().map(|(_, index)| index)
    }

    fn thread(&self, index: usize) -> Thread {
        Thread {
            is_embedded: self
                .part
                .origin
                .is_embedded(self.part.tags()[index].format()),
            ..Thread::default()
        }
    }

    /// The first name that the signature's subjects give.
    fn subject(
        &self,
        signature: &Signature,
        index: usize,
        entry: LazyEntry<'_, '_>,
    ) -> Option<Arc<str>> {
        const LONGEST_NAME: usize = 253;
        let kept = |name: &str| (!name.is_empty()).then(|| Arc::from(head(name, LONGEST_NAME)));
        signature.subject.iter().find_map(|subject| match subject {
            Subject::Fixed(name) => kept(name),
            Subject::Key(key) if key.is_indexed(self.part) => {
                kept(&key.value(self.part, index, None)?)
            }
            Subject::Key(key) => {
                let entry = entry().clone().with_derived_fields();
                kept(&key.value(self.part, index, Some(&entry))?)
            }
            Subject::Captured(regex) => {
                let raw = self.text.raw(index);
                let decoded = unescape(&raw);
                let groups = regex.get()?.captures(&decoded)?;
                kept(groups.iter().skip(1).flatten().next()?.as_str())
            }
            Subject::Object => kept(&self.readings.object(index, entry)),
        })
    }
}
