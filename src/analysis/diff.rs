//! What differs between a run that worked and one that did not.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::baseline::length;
use super::patterns::Form;
use super::shapes::{self, Counted, MOST_LISTED};
use super::{Scope, clusters, etcd, milestones};
use crate::model::Cancelled;
use crate::parse::Level;
use crate::time::{MILLI, Nanos, SECOND};

/// A pattern is more or less frequent if its rate changes this many times over.
const RATE_FACTOR: f64 = 4.0;
/// Start-up lines come once however long the run is, so the count must change too.
const COUNT_FACTOR: f64 = 1.5;
/// Fewer records than this are chance.
const ENOUGH_RECORDS: usize = 10;

/// How the bad run differs from the good one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    New,
    Gone,
    More,
    Fewer,
    Later,
    Earlier,
    Slower,
    Faster,
    /// Both runs have the message, but the good one at this other level.
    Level {
        good: Option<Level>,
    },
}

/// Something that is measured in both runs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// How many records have a pattern.
    Pattern { form: Form, level: Option<Level> },
    /// How long after the first record a component first reached a milestone.
    Milestone {
        component: String,
        name: String,
        /// It is one that a healthy run never reaches.
        is_mishap: bool,
    },
    /// How long the requests took that etcd logged as slow.
    EtcdRequests { percentile: u8 },
    /// The median time that a managed cluster took to import.
    ImportTime,
}

impl Subject {
    pub fn level(&self) -> Option<Level> {
        match self {
            Self::Pattern { level, .. } => *level,
            _ => None,
        }
    }

    /// Whether it stands for all the shapes beyond the limit.
    pub fn is_unlisted(&self) -> bool {
        matches!(
            self,
            Self::Pattern {
                form: Form::Unlisted(_),
                ..
            }
        )
    }
}

/// What a subject measures in one run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    Records(usize),
    Time(Nanos),
    /// It has no time in this run. A pattern that a run lacks has 0 records instead.
    Absent,
}

/// A subject whose amounts differ by more than chance.
#[derive(Clone, Debug)]
pub struct Difference {
    pub change: Change,
    pub subject: Subject,
    pub good: Amount,
    pub bad: Amount,
}

impl Difference {
    pub fn is_increase(&self) -> bool {
        match self.change {
            Change::Level { good } => good < self.subject.level(),
            Change::New | Change::More | Change::Later | Change::Slower => true,
            Change::Gone | Change::Fewer | Change::Earlier | Change::Faster => false,
        }
    }
}

/// The most important first.
pub fn differences(good: &Scope, bad: &Scope) -> Result<Vec<Difference>, Cancelled> {
    let length_ratio = length(&bad.snapshot) as f64 / length(&good.snapshot) as f64;
    for scope in [good, bad] {
        scope.analyst.shapes.expect_use();
        scope.analyst.clusters.signals.expect_use();
    }
    let timings = timing_differences(&timings(good)?, &timings(bad)?);
    let changes = shape_changes(&shapes::count(good)?, &shapes::count(bad)?, length_ratio);
    let mut differences = pattern_differences(good, bad, changes)?;
    differences.extend(timings);
    differences.sort_by(|one, other| one.subject.cmp(&other.subject));
    differences.sort_by_key(|difference| {
        let (importance, records) = importance(difference);
        let level = difference.subject.level();
        let is_a_sum = difference.subject.is_unlisted();
        (importance, Reverse(level), is_a_sum, Reverse(records))
    });
    Ok(differences)
}

/// A shape whose records differ between the runs, before its text is read.
#[derive(Clone, Copy)]
struct ShapeChange {
    change: Change,
    /// As the bad run has it, unless it is gone.
    shape: Counted,
    good: u32,
    bad: u32,
}

/// Compares every shape of two runs, which are each in the order of their keys.
fn shape_changes(mut good: &[Counted], mut bad: &[Counted], length_ratio: f64) -> Vec<ShapeChange> {
    let next_message = |shapes: &[Counted]| Some(shapes.first()?.key.message());
    let mut changes = Vec::new();
    while let Some(message) = [good, bad].into_iter().filter_map(next_message).min() {
        let good = take_message(&mut good, message);
        let bad = take_message(&mut bad, message);
        if let Some(change) = level_change(good, bad) {
            changes.push(change);
            continue;
        }
        let gone = good.iter().filter(|shape| records_like(shape, bad) == 0);
        for shape in bad.iter().chain(gone) {
            let good = records_like(shape, good);
            let bad = records_like(shape, bad);
            if let Some(change) = frequency_change(good as usize, bad as usize, length_ratio) {
                changes.push(ShapeChange {
                    change,
                    shape: *shape,
                    good,
                    bad,
                });
            }
        }
    }
    changes
}

/// Splits off the shapes of one message, which has one for each of its levels.
fn take_message<'a>(shapes: &mut &'a [Counted], message: u64) -> &'a [Counted] {
    let is_its_own = |shape: &&Counted| shape.key.message() == message;
    let (own, rest) = shapes.split_at(shapes.iter().take_while(is_its_own).count());
    *shapes = rest;
    own
}

fn records_like(shape: &Counted, among: &[Counted]) -> u32 {
    let same = among.iter().find(|other| other.key == shape.key);
    same.map_or(0, |same| same.records)
}

/// For a message that both runs have, but not at the same levels.
fn level_change(good: &[Counted], bad: &[Counted]) -> Option<ShapeChange> {
    let only_in = |own: &[Counted], other: &[Counted]| {
        let mut shapes = own.iter().copied();
        shapes.rfind(|shape| records_like(shape, other) == 0)
    };
    // The gravest level that only one run has, or else its gravest.
    let before = only_in(good, bad).or(good.last().copied())?;
    let after = only_in(bad, good).or(bad.last().copied())?;
    (before.key != after.key).then_some(ShapeChange {
        change: Change::Level {
            good: before.key.level(),
        },
        shape: after,
        good: before.records,
        bad: after.records,
    })
}

/// Of each change and level, the shapes with the most records are listed and the rest summed up.
fn pattern_differences(
    good: &Scope,
    bad: &Scope,
    mut changes: Vec<ShapeChange>,
) -> Result<Vec<Difference>, Cancelled> {
    let kind = |one: &ShapeChange| (one.change, one.shape.key.level());
    changes.sort_unstable_by_key(|one| (kind(one), Reverse(one.good.max(one.bad)), one.shape.key));
    let mut listed: Vec<ShapeChange> = Vec::new();
    let mut differences = Vec::new();
    for alike in changes.chunk_by(|one, next| kind(one) == kind(next)) {
        let (first, rest) = alike.split_at(alike.len().min(MOST_LISTED));
        listed.extend(first);
        if !rest.is_empty() {
            differences.push(summed(rest, Form::Unlisted(rest.len())));
        }
    }
    let (gone, present): (Vec<_>, Vec<_>) = listed.into_iter().partition(|one| one.bad == 0);
    for (scope, changes) in [(good, gone), (bad, present)] {
        let mut texts = shapes::texts(scope, changes.iter().map(|one| one.shape).collect())?;
        for change in changes {
            if let Some(text) = texts.remove(&change.shape.key) {
                differences.push(summed(&[change], Form::Shape(text)));
            }
        }
    }
    Ok(differences)
}

/// `alike` has one change and level, and is not empty.
fn summed(alike: &[ShapeChange], form: Form) -> Difference {
    Difference {
        change: alike[0].change,
        subject: Subject::Pattern {
            form,
            level: alike[0].shape.key.level(),
        },
        good: Amount::Records(alike.iter().map(|one| one.good as usize).sum()),
        bad: Amount::Records(alike.iter().map(|one| one.bad as usize).sum()),
    }
}

/// The times that a run has. Of a milestone that was reached several times, the first counts.
fn timings(scope: &Scope) -> Result<BTreeMap<Subject, Amount>, Cancelled> {
    let mut amounts = BTreeMap::new();
    let requests = etcd::summary(scope)?.all;
    for step in milestones::milestones(scope)?.reached {
        let subject = Subject::Milestone {
            component: step.component.to_string(),
            name: step.name().to_owned(),
            is_mishap: step.is_mishap(),
        };
        amounts.entry(subject).or_insert(Amount::Time(step.elapsed));
    }
    if requests.count > 0 {
        for (percentile, time) in [(50, requests.p50), (99, requests.p99)] {
            amounts.insert(Subject::EtcdRequests { percentile }, Amount::Time(time));
        }
    }
    let clusters = clusters::board(scope)?.clusters;
    let mut imports: Vec<Nanos> = clusters.iter().filter_map(|one| one.import_time).collect();
    imports.sort_unstable();
    if let Some(&median) = imports.get(imports.len() / 2) {
        amounts.insert(Subject::ImportTime, Amount::Time(median));
    }
    Ok(amounts)
}

fn timing_differences(
    good: &BTreeMap<Subject, Amount>,
    bad: &BTreeMap<Subject, Amount>,
) -> Vec<Difference> {
    let mut differences = Vec::new();
    let new = bad.keys().filter(|subject| !good.contains_key(subject));
    for subject in good.keys().chain(new) {
        let good = *good.get(subject).unwrap_or(&Amount::Absent);
        let bad = *bad.get(subject).unwrap_or(&Amount::Absent);
        if let Some(change) = timing_change(subject, good, bad) {
            differences.push(Difference {
                change,
                subject: subject.clone(),
                good,
                bad,
            });
        }
    }
    differences
}

fn timing_change(subject: &Subject, good: Amount, bad: Amount) -> Option<Change> {
    use Amount::{Absent, Time};

    match (subject, good, bad) {
        (Subject::Milestone { .. }, Absent, _) => Some(Change::New),
        (Subject::Milestone { is_mishap, .. }, ..) if *is_mishap => None,
        (Subject::Milestone { .. }, _, Absent) => Some(Change::Gone),
        (_, Time(good), Time(bad)) => time_change(subject, good, bad),
        _ => None,
    }
}

/// `length_ratio` is how many times as long the bad run is.
fn frequency_change(good: usize, bad: usize, length_ratio: f64) -> Option<Change> {
    let count_ratio = bad as f64 / good as f64;
    let rate_ratio = count_ratio / length_ratio;
    if good == 0 {
        Some(Change::New)
    } else if bad == 0 {
        Some(Change::Gone)
    } else if good.max(bad) < ENOUGH_RECORDS {
        None
    } else if count_ratio >= COUNT_FACTOR && rate_ratio >= RATE_FACTOR {
        Some(Change::More)
    } else if count_ratio <= 1.0 / COUNT_FACTOR && rate_ratio <= 1.0 / RATE_FACTOR {
        Some(Change::Fewer)
    } else {
        None
    }
}

/// A time has changed if it has doubled or halved, and by enough to notice.
fn time_change(subject: &Subject, good: Nanos, bad: Nanos) -> Option<Change> {
    let noticeable = match subject {
        Subject::EtcdRequests { .. } => 100 * MILLI,
        Subject::ImportTime => 10 * SECOND,
        _ => 2 * SECOND,
    };
    if (bad - good).abs() < noticeable.max(good.min(bad)) {
        return None;
    }
    Some(match subject {
        Subject::Milestone { .. } if bad > good => Change::Later,
        Subject::Milestone { .. } => Change::Earlier,
        _ if bad > good => Change::Slower,
        _ => Change::Faster,
    })
}

/// The kinds of difference, the most telling first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Importance {
    NewError,
    MilestoneOfOneRun,
    MoreTrouble,
    Delay,
    MoreRecords,
    FewerRecords,
    Speedup,
}

/// Also returns the number of records that ranks it among its kind.
fn importance(difference: &Difference) -> (Importance, usize) {
    let level = difference.subject.level();
    let change = match difference.change {
        Change::Level { good } if good < level => Change::New,
        change => change,
    };
    match (change, difference.good, difference.bad) {
        (Change::New, _, Amount::Records(bad)) if level >= Some(Level::Error) => {
            (Importance::NewError, bad)
        }
        (Change::New | Change::More, _, Amount::Records(bad)) if level >= Some(Level::Warn) => {
            (Importance::MoreTrouble, bad)
        }
        (Change::New | Change::More, _, Amount::Records(bad)) => (Importance::MoreRecords, bad),
        (_, Amount::Records(good), _) => (Importance::FewerRecords, good),
        (Change::New | Change::Gone, ..) => (Importance::MilestoneOfOneRun, 0),
        (Change::Later | Change::Slower, ..) => (Importance::Delay, 0),
        _ => (Importance::Speedup, 0),
    }
}
