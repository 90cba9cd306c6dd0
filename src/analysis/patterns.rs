//! Records grouped by the shape of their message. Every record is in exactly one pattern.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::Scope;
use super::axis::{ACTIVITY, Axis, widened};
use super::shapes::{self, Counted, MOST_LISTED, ShapeKey, ShapeText};
use super::values::{Value, ranked};
use crate::kube::shape::Shape;
use crate::model::{Cancelled, RecordId, UNDATED};
use crate::parse::Level;
use crate::time::Nanos;

const SAMPLED_RECORDS: usize = 2000;

/// Tells a pattern from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PatternKey {
    Shape(ShapeKey),
    /// The shapes of a level that lie beyond the limit, when they are listed in this order.
    Unlisted {
        level: Option<Level>,
        rarest_first: bool,
    },
}

/// What a pattern's records have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Shape(ShapeText),
    /// Nothing: they have so many different shapes, all beyond the limit.
    Unlisted(usize),
}

/// One shape at one level, and the selected records that have it.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub key: PatternKey,
    pub form: Form,
    pub level: Option<Level>,
    pub count: usize,
    /// The first and the last time.
    pub span: Option<(Nanos, Nanos)>,
    pub activity: [u32; ACTIVITY],
}

impl Pattern {
    fn new(key: PatternKey, form: Form, level: Option<Level>) -> Self {
        Self {
            key,
            form,
            level,
            count: 0,
            span: None,
            activity: [0; ACTIVITY],
        }
    }

    /// Counts one record, which falls in that bucket of the activity.
    #[inline]
    fn add(&mut self, time: Nanos, bucket: Option<usize>) {
        self.count += 1;
        if time != UNDATED {
            self.span = Some(widened(self.span, (time, time)));
            if let Some(bucket) = bucket {
                self.activity[bucket] += 1;
            }
        }
    }

    /// Takes in other records of the same pattern.
    fn absorb(&mut self, more: &Self) {
        self.count += more.count;
        self.span = more.span.map(|span| widened(self.span, span)).or(self.span);
        for (sum, count) in self.activity.iter_mut().zip(more.activity) {
            *sum += count;
        }
    }

    /// What `pattern=` takes. The pattern of shapes beyond the limit has none.
    pub fn id(&self) -> Option<&str> {
        match &self.form {
            Form::Shape(shape) => Some(&shape.id),
            Form::Unlisted(_) => None,
        }
    }
}

/// The shapes that have a pattern each, and how many others each level has.
struct Listing {
    listed: Vec<Counted>,
    unlisted: Vec<(Option<Level>, usize)>,
}

/// Of each level, those that come first. Keys settle ties, so only the records decide.
fn list(scope: &Scope, rarest_first: bool) -> Result<Listing, Cancelled> {
    let mut listed = BTreeMap::<Option<Level>, Vec<Counted>>::new();
    let mut unlisted = BTreeMap::<Option<Level>, usize>::new();
    shapes::count_in_rounds(scope, |share| {
        for shape in share {
            let level = shape.key.level();
            let own = listed.entry(level).or_default();
            own.push(shape);
            if own.len() == 2 * MOST_LISTED {
                *unlisted.entry(level).or_default() += keep_first(own, rarest_first);
            }
        }
    })?;
    for (&level, own) in &mut listed {
        if own.len() > MOST_LISTED {
            *unlisted.entry(level).or_default() += keep_first(own, rarest_first);
        }
    }
    Ok(Listing {
        listed: listed.into_values().flatten().collect(),
        unlisted: unlisted.into_iter().collect(),
    })
}

/// Cuts a list that is over the limit, and returns by how many.
fn keep_first(shapes: &mut Vec<Counted>, rarest_first: bool) -> usize {
    shapes.select_nth_unstable_by_key(MOST_LISTED, |shape| {
        (rank(shape.records as usize, rarest_first), shape.key)
    });
    shapes.drain(MOST_LISTED..).len()
}

fn rank(records: usize, rarest_first: bool) -> usize {
    if rarest_first {
        records
    } else {
        usize::MAX - records
    }
}

/// The commonest first, or the rarest. Of two that are as common, the worse comes first.
pub fn patterns(scope: &Scope, rarest_first: bool) -> Result<Vec<Pattern>, Cancelled> {
    let listing = list(scope, rarest_first)?;
    let mut patterns = Vec::new();
    for (key, text) in shapes::texts(scope, listing.listed)? {
        let form = Form::Shape(text);
        patterns.push(Pattern::new(PatternKey::Shape(key), form, key.level()));
    }
    for (level, shapes) in listing.unlisted {
        let key = PatternKey::Unlisted {
            level,
            rarest_first,
        };
        patterns.push(Pattern::new(key, Form::Unlisted(shapes), level));
    }
    add_records(scope, &mut patterns, rarest_first)?;
    patterns.sort_unstable_by(|one, other| {
        let order = |pattern: &Pattern| (rank(pattern.count, rarest_first), Reverse(pattern.level));
        (order(one), &one.form, one.key).cmp(&(order(other), &other.form, other.key))
    });
    Ok(patterns)
}

fn add_records(
    scope: &Scope,
    patterns: &mut [Pattern],
    rarest_first: bool,
) -> Result<(), Cancelled> {
    let rows: HashMap<PatternKey, usize> = patterns.iter().map(|one| one.key).zip(0..).collect();
    let row_of = |&key: &ShapeKey| {
        let unlisted = PatternKey::Unlisted {
            level: key.level(),
            rarest_first,
        };
        let own = rows.get(&PatternKey::Shape(key));
        own.or_else(|| rows.get(&unlisted)).copied()
    };
    let axis = Axis::for_activity(scope.selected().map(|(part, _)| part));
    let by_part = scope.collect_all(&scope.analyst.shapes)?;
    let shares = scope.snapshot.in_shares(|places| {
        let mut share = patterns.to_vec();
        for at in places {
            scope.cancel.check()?;
            let part = &scope.snapshot.parts[at];
            let shapes = &by_part[at];
            let rows: Vec<Option<usize>> = shapes.keys.iter().map(row_of).collect();
            let first_bucket = axis.column_of(part.earliest);
            let only_bucket = first_bucket.filter(|_| first_bucket == axis.column_of(part.latest));
            for index in scope.selection.parts[at].bits.iter() {
                if let Some(row) = shapes.number(index).and_then(|number| rows[number]) {
                    let time = part.time(index);
                    share[row].add(time, only_bucket.or_else(|| axis.column_of(time)));
                }
            }
        }
        Ok(share)
    })?;
    for share in shares {
        for (pattern, more) in patterns.iter_mut().zip(&share) {
            pattern.absorb(more);
        }
    }
    Ok(())
}

/// The selected records of one pattern.
pub fn records(scope: &Scope, pattern: PatternKey) -> Result<Scope, Cancelled> {
    let mut listed = HashSet::default();
    if let PatternKey::Unlisted { rarest_first, .. } = pattern {
        listed.extend(list(scope, rarest_first)?.listed.iter().map(|one| one.key));
    }
    let is_its_own = |key: ShapeKey| match pattern {
        PatternKey::Shape(own) => key == own,
        PatternKey::Unlisted { level, .. } => key.level() == level && !listed.contains(&key),
    };
    let by_part = scope.collect_all(&scope.analyst.shapes)?;
    Ok(scope.narrowed(|at, _, selected| by_part[at].matching(is_its_own).and(selected)))
}

/// What some of a pattern's records show.
#[derive(Default)]
pub struct Sample {
    /// The commonest values behind each mask.
    pub masks: Vec<Vec<Value>>,
    pub records: usize,
    pub example: Option<RecordId>,
}

pub fn sample(scope: &Scope, pattern: &Pattern) -> Result<Sample, Cancelled> {
    let mut sample = Sample::default();
    let mut masks: Vec<HashMap<String, usize>> = Vec::new();
    let mut shape = Shape::keeping_values();
    let step = pattern.count.div_ceil(SAMPLED_RECORDS).max(1);
    let mut passed = 0usize;
    for (part, selected) in records(scope, pattern.key)?.selected() {
        scope.cancel.check()?;
        let sampled = selected.filtered(|_| {
            passed += 1;
            passed.is_multiple_of(step)
        });
        part.each_entry(&sampled, |index, entry| {
            shape.read(entry, part.facts().clusters.get(index).unwrap_or_default());
            masks.resize_with(masks.len().max(shape.values().len()), HashMap::default);
            for (value, counts) in shape.values().iter().zip(&mut masks) {
                *counts.entry(value.clone()).or_default() += 1;
            }
            sample.records += 1;
            sample.example.get_or_insert(part.record_id(index));
        });
    }
    sample.masks = masks.into_iter().map(ranked).collect();
    Ok(sample)
}
