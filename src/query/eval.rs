//! Evaluating a query on one part: columns first, then a search of its text, then the fields of
//! what is left.

use foldhash::HashMap;

use super::key::Key;
use super::matcher::{Fuzzy, Matcher};
use super::moment::Moment;
use super::order::Order;
use super::search::Search;
use super::term::{Expr, Term, Test};
use crate::kube::Kinds;
use crate::model::{Bits, Part, Text, UNDATED};
use crate::parse::Level;
use crate::time::Nanos;

/// One part, and what is at hand to answer terms about its records. Each method that takes
/// `records` returns those of them that match.
#[derive(Clone, Copy)]
pub struct Evaluation<'a> {
    pub part: &'a Part,
    /// The time of the snapshot's last record.
    pub latest: Nanos,
    /// The records that the findings call harmless.
    pub noise: Option<&'a Bits>,
    /// The records whose pattern the baseline lacks.
    pub new: Option<&'a Bits>,
    /// Without it, the text is read when a term first needs it.
    pub text: Option<&'a Text<'a>>,
}

impl<'a> Evaluation<'a> {
    pub fn new(part: &'a Part) -> Self {
        Self {
            part,
            latest: 0,
            noise: None,
            new: None,
            text: None,
        }
    }

    pub fn needs_text(&self, expr: &Expr) -> bool {
        self.text.is_none() && expr.has(&|term| term.needs_text(self.part))
    }

    /// Those of `records` that meet every condition. The text is read once, and only if some are
    /// left by the time that it is needed.
    pub fn all(&self, conditions: &[Expr], mut records: Bits) -> Bits {
        for (at, condition) in conditions.iter().enumerate() {
            if records.is_empty() {
                break;
            }
            if self.needs_text(condition) {
                return self.all_with_text(&conditions[at..], &records);
            }
            records = self.expr(condition, records);
        }
        records
    }

    fn all_with_text(&self, conditions: &[Expr], records: &Bits) -> Bits {
        let matches = self.part.with_text_of(records, |text| {
            let evaluation = Evaluation {
                text: Some(text),
                ..*self
            };
            evaluation.all(conditions, records.clone())
        });
        matches.unwrap_or_else(|| records.emptied())
    }

    fn any(&self, choices: &[Expr], records: Bits) -> Bits {
        let mut unmatched = records.clone();
        for choice in choices {
            if unmatched.is_empty() {
                break;
            }
            let matched = self.expr(choice, unmatched.clone());
            unmatched = unmatched.without(&matched);
        }
        records.without(&unmatched)
    }

    fn expr(&self, expr: &Expr, records: Bits) -> Bits {
        match expr {
            Expr::Term(term) => self.term(term, records),
            Expr::Not(inner) => records.clone().without(&self.expr(inner, records)),
            Expr::All(conditions) => self.all(conditions, records),
            Expr::Any(choices) => self.any(choices, records),
        }
    }

    fn term(&self, term: &Term, records: Bits) -> Bits {
        match (term, self.text) {
            (Term::Level(order, level), _) => self.level(*order, *level, records),
            (Term::Time(order, moment), _) => self.time(*order, moment, records),
            (Term::Noise, _) => match self.noise {
                Some(noise) => records.and(noise),
                None => records.emptied(),
            },
            (Term::New, _) => match self.new {
                Some(new) => records.and(new),
                None => records.emptied(),
            },
            (Term::Kind(kinds), _) if let Some(facts) = self.part.ready_facts() => {
                facts.among(records, *kinds)
            }
            (Term::Key { key, test, .. }, _) if key.is_indexed(self.part) => {
                self.key_in_index(key, test, records)
            }
            // `all` has read the text for every other term.
            (_, None) => records.emptied(),
            (Term::Kind(kinds), Some(text)) => kind_in_text(*kinds, text, &records),
            (Term::Text { matcher, search }, Some(text)) => {
                anywhere(matcher, search.as_ref(), text, &records)
            }
            (Term::Key { key, test, search }, Some(text)) => {
                searched(text, search.as_ref(), &records, |index| {
                    self.key_passes(key, test, text, index)
                })
            }
            (Term::Fuzzy(fuzzy), Some(text)) => self.fuzzy(fuzzy, text, &records),
        }
    }

    fn level(&self, order: Order, wanted: Level, records: Bits) -> Bits {
        // One bit for each rank that matches. Rank 0 is a record without a level.
        let mut ranks = 0u8;
        for level in Level::ALL {
            if order.holds(level.cmp(&wanted)) {
                ranks |= 2 << level as u8;
            }
        }
        records.passing(self.part.tags(), |tag| ranks >> tag.rank() & 1 == 1)
    }

    fn time(&self, order: Order, moment: &Moment, records: Bits) -> Bits {
        let admits = |time: Nanos| time != UNDATED && moment.admits(order, time, self.latest);
        let is_one_sided = order != Order::Equal && !moment.is_daily();
        match (admits(self.part.earliest), admits(self.part.latest)) {
            (true, true) if is_one_sided => records,
            (false, false) if is_one_sided => records.emptied(),
            _ => records.filtered(|index| admits(self.part.time(index))),
        }
    }

    fn key_in_index(&self, key: &Key, test: &Test, records: Bits) -> Bits {
        if let Some(names) = key.names(self.part) {
            return names.matching(&records, |name| test.passes(name));
        }
        let passes = |index| {
            key.value(self.part, index, None)
                .is_some_and(|value| test.passes(&value))
        };
        match (key, test) {
            (Key::Milestone, _) => self.milestone(test, &records),
            (Key::Duration, Test::Duration(order, wanted)) => {
                self.duration(*order, *wanted, &records)
            }
            _ if !key.is_constant_in(self.part) => records.filtered(passes),
            _ if passes(0) => records,
            _ => records.emptied(),
        }
    }

    fn milestone(&self, test: &Test, records: &Bits) -> Bits {
        let mut answers = HashMap::default();
        let mut matches = records.emptied();
        for (index, milestone) in self.part.facts().milestones() {
            let Some(name) = milestone.name() else {
                continue;
            };
            if *answers.entry(name).or_insert_with(|| test.passes(name)) {
                matches.insert(index);
            }
        }
        matches.and(records)
    }

    fn duration(&self, order: Order, wanted: Nanos, records: &Bits) -> Bits {
        let mut matches = records.emptied();
        for (index, took) in self.part.facts().durations() {
            if order.holds(took.cmp(&wanted)) {
                matches.insert(index);
            }
        }
        matches.and(records)
    }

    #[inline]
    fn key_passes(&self, key: &Key, test: &Test, text: &Text<'_>, index: usize) -> bool {
        let raw = text.raw(index);
        let mut entry = text.entry(index, &raw);
        if key.needs_derived_fields(&entry) {
            entry = entry.with_derived_fields();
        }
        key.has_value(self.part, index, &entry, |value| test.passes(value))
    }

    fn fuzzy(&self, fuzzy: &Fuzzy, text: &Text<'_>, records: &Bits) -> Bits {
        let matches = |name: &str| fuzzy.find(name.as_bytes()).is_some();
        let facts = self.part.facts();
        let by_controller = facts.controllers.matching(records, matches);
        let by_name = by_controller.or(&facts.clusters.matching(records, matches));
        let is_in_message = |index| {
            let raw = text.raw_bytes(index);
            let may_match = fuzzy.find(raw).is_some() || memchr::memchr(b'\\', raw).is_some();
            may_match && matches(&text.entry(index, &text.raw(index)).message)
        };

        // Neighbours nearly always share their component.
        let mut last_component = None;
        let mut component_matches = false;
        records.filtered(|index| {
            let component = self.part.component(index);
            if component != last_component {
                last_component = component;
                component_matches = component.is_some_and(matches);
            }
            by_name.has(index) || component_matches || is_in_message(index)
        })
    }
}

fn kind_in_text(kinds: Kinds, text: &Text<'_>, records: &Bits) -> Bits {
    records.filtered(|index| {
        let raw = text.raw(index);
        text.entry(index, &raw).facets().kinds.intersects(kinds)
    })
}

/// Those of `records` in whose text the matcher finds something.
fn anywhere(matcher: &Matcher, search: Option<&Search>, text: &Text<'_>, records: &Bits) -> Bits {
    let matches = |index| matcher.is_in_record(text.raw_bytes(index));
    if matcher.is_literal() && is_sparse(text, records) {
        return records.filtered(matches);
    }
    searched(text, search, records, matches)
}

/// Those of `records` that pass `test`, which is tried only where `search` finds something.
#[inline]
fn searched(
    text: &Text<'_>,
    search: Option<&Search>,
    records: &Bits,
    test: impl Fn(usize) -> bool,
) -> Bits {
    let Some(search) = search else {
        return records.filtered(test);
    };
    if is_sparse(text, records) {
        let is_found = |index| search.end_in(text.raw_bytes(index), 0).is_some();
        return records.filtered(|index| is_found(index) && test(index));
    }
    let mut matches = records.emptied();
    let mut from = 0;
    while let Some(end) = search.end_in(text.bytes(), from) {
        let index = text.record_at(end - 1);
        if records.has(index) && test(index) {
            matches.insert(index);
        }
        from = text.range(index).end;
    }
    matches
}

/// Whether searching each record is quicker than searching all their text.
fn is_sparse(text: &Text<'_>, records: &Bits) -> bool {
    /// Starting a search costs about as much as searching this many bytes.
    const START_COST: usize = 250;
    records.count() * START_COST < text.bytes().len()
}
