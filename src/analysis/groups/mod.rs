//! Records or API requests in groups by any fields, with each group's counts and latencies.

mod grouping;
mod jump;
mod population;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use grouping::Membership;
pub use grouping::{GroupId, Grouping};
pub use jump::Jump;
pub use population::{Population, Unit};

use super::Scope;
use super::axis::{ACTIVITY, Axis, widened};
use super::etcd::Spread;
use super::requests::{Coverage, Requests, requests};
use crate::model::{Bits, Cancelled, Counts, Position, UNDATED};
use crate::parse::Level;
use crate::query::{Fields, Vocabulary, field_term};
use crate::text::head;
use crate::time::Nanos;

/// Only the largest groups are listed. Their numbers are exact however many others there are.
pub const MOST_GROUPS: usize = 10_000;
/// In bytes. Longer values are told apart, but shown cut short.
const LONGEST_VALUE: usize = 1000;

/// The records, or the requests, that have the same values. There is at least one.
#[derive(Clone, Debug)]
pub struct Group {
    pub id: GroupId,
    /// One for each field, or nothing where its records lack it.
    pub values: Vec<Option<String>>,
    is_cut_short: bool,
    pub count: usize,
    /// Records at the level of error or above, or requests with a 5xx status.
    pub errors: u32,
    /// Requests with the status 429.
    pub throttled: u32,
    /// Requests with the status 401 or 403.
    pub denied: u32,
    /// Of those that have a duration.
    pub latency: Spread,
    /// The first and the last time, unless none has one.
    pub span: Option<(Nanos, Nanos)>,
    /// On an axis that all groups share. A throttled or denied request is a warning.
    pub activity: [Counts; ACTIVITY],
    /// Sought among requests only.
    pub jump: Option<Jump>,
}

impl Group {
    /// The terms of a query for its records, unless a value is too long for one.
    pub fn terms(&self, fields: &Fields) -> Option<String> {
        let mut terms = Vec::new();
        for (field, value) in fields.all().iter().zip(&self.values) {
            terms.push(match value {
                Some(value) => field_term(&field.name, "=", Some(value)),
                None => format!("-has:{}", field_term(&field.name, "", None)),
            });
        }
        (!self.is_cut_short).then(|| terms.join(" "))
    }
}

/// The largest groups of a population, the largest first.
#[derive(Clone, Debug)]
pub struct Table {
    pub unit: Unit,
    pub fields: Fields,
    pub groups: Vec<Group>,
    /// The records or requests, in listed groups or not.
    pub total: usize,
    /// The groups, listed or not.
    pub group_count: usize,
    /// Of all the query's requests.
    pub coverage: Coverage,
    pub absent: Vec<AbsentField>,
}

/// A field that nothing in the population has.
#[derive(Clone, Debug, PartialEq)]
pub struct AbsentField {
    pub name: String,
    /// If it seems to be misspelt, the names that are most like it.
    pub nearest: Vec<String>,
}

pub fn table(
    scope: &Scope,
    population: &Population,
    grouping: &Grouping,
) -> Result<Table, Cancelled> {
    let requests = match population.unit {
        Unit::Record => None,
        Unit::Request => {
            grouping.read_with_requests(scope)?;
            Some(requests(scope)?)
        }
    };
    let whole = requests.as_ref().map_or(scope, |requests| &requests.scope);
    let scope = population.keep_groups(whole)?;
    let membership = grouping.membership(&scope)?;
    let (largest, spans) =
        rayon::join(|| largest_groups(&scope, &membership), || whole.spans(true));
    let (largest, group_count) = largest?;
    let tabulator = Tabulator {
        scope: &scope,
        requests: requests.as_ref(),
        // The axis is the same at every depth, so that a group's part looks like a part of it.
        axis: Axis::new(spans.into_iter(), ACTIVITY, 0),
    };
    let mut groups = tabulator.groups(&largest, &membership, grouping)?;
    groups.sort_by(|one, other| {
        let by_count = other.count.cmp(&one.count);
        by_count.then_with(|| one.values.cmp(&other.values))
    });
    let is_whole = !groups.is_empty() && groups.len() == group_count;
    let absent = is_whole.then(|| absent_fields(&scope, &grouping.fields, &groups));
    Ok(Table {
        unit: population.unit,
        fields: grouping.fields.clone(),
        groups,
        total: scope.selection.count,
        group_count,
        coverage: requests.map(|all| all.coverage).unwrap_or_default(),
        absent: absent.unwrap_or_default(),
    })
}

/// What decides whether a group is listed. Of equally large ones, those seen first are.
#[derive(Clone, Copy)]
struct Size {
    count: u32,
    /// How many groups were seen before it.
    turn: u32,
}

/// The groups to list, and how many there are in all.
fn largest_groups(
    scope: &Scope,
    membership: &Membership<'_>,
) -> Result<(Vec<GroupId>, usize), Cancelled> {
    let mut sizes = HashMap::<GroupId, Size>::default();
    for at in 0..scope.snapshot.parts.len() {
        scope.cancel.check()?;
        membership.each_in_part(at, |_, group| {
            let turn = sizes.len() as u32;
            sizes.entry(group).or_insert(Size { count: 0, turn }).count += 1;
        });
    }
    let group_count = sizes.len();
    let mut sizes: Vec<(GroupId, Size)> = sizes.into_iter().collect();
    if group_count > MOST_GROUPS {
        sizes.select_nth_unstable_by_key(MOST_GROUPS, |(_, size)| (Reverse(size.count), size.turn));
        sizes.truncate(MOST_GROUPS);
    }
    Ok((sizes.into_iter().map(|(id, _)| id).collect(), group_count))
}

/// A group in the making.
struct Tally {
    group: Group,
    durations: Vec<Nanos>,
    earliest: Position,
}

impl Tally {
    fn new(id: GroupId, position: Position) -> Self {
        Self {
            group: Group {
                id,
                values: Vec::new(),
                is_cut_short: false,
                count: 0,
                errors: 0,
                throttled: 0,
                denied: 0,
                latency: Spread::default(),
                span: None,
                activity: Default::default(),
                jump: None,
            },
            durations: Vec::new(),
            earliest: position,
        }
    }

    /// Takes in other records of the same group.
    fn absorb(&mut self, more: Self) {
        let group = &mut self.group;
        group.count += more.group.count;
        group.errors += more.group.errors;
        group.throttled += more.group.throttled;
        group.denied += more.group.denied;
        if let Some(span) = more.group.span {
            group.span = Some(widened(group.span, span));
        }
        for (sum, counts) in group.activity.iter_mut().zip(more.group.activity) {
            *sum += counts;
        }
        self.durations.extend(more.durations);
        self.earliest = self.earliest.min(more.earliest);
    }
}

/// What it takes to sum up the groups of a scope.
struct Tabulator<'a> {
    scope: &'a Scope,
    /// Where requests are counted rather than records.
    requests: Option<&'a Requests>,
    axis: Axis,
}

impl Tabulator<'_> {
    fn groups(
        &self,
        listed: &[GroupId],
        membership: &Membership<'_>,
        grouping: &Grouping,
    ) -> Result<Vec<Group>, Cancelled> {
        let snapshot = &self.scope.snapshot;
        let rows: HashMap<GroupId, usize> = listed.iter().copied().zip(0..).collect();
        let no_tallies = || -> Vec<Option<Tally>> { listed.iter().map(|_| None).collect() };
        let shares = snapshot.in_shares(|places| {
            let mut tallies = no_tallies();
            for at in places {
                self.scope.cancel.check()?;
                membership.each_in_part(at, |index, id| {
                    if let Some(&row) = rows.get(&id) {
                        let position = snapshot.position(at, index);
                        let tally = tallies[row].get_or_insert_with(|| Tally::new(id, position));
                        self.add(tally, position);
                    }
                });
            }
            Ok(tallies)
        })?;
        let mut tallies = no_tallies();
        for share in shares {
            for (sum, more) in tallies.iter_mut().zip(share) {
                match (sum.as_mut(), more) {
                    (Some(sum), Some(more)) => sum.absorb(more),
                    (None, more) => *sum = more,
                    (Some(_), None) => {}
                }
            }
        }

        // A group's values are read back from one of its records.
        let mut examples = BTreeMap::<usize, Bits>::new();
        for Tally { earliest, .. } in tallies.iter().flatten() {
            let none = || Bits::none(snapshot.parts[earliest.part].len());
            let records = examples.entry(earliest.part).or_insert_with(none);
            records.insert(earliest.index);
        }
        for (at, records) in examples {
            self.scope.cancel.check()?;
            grouping.each_group(&snapshot.parts[at], &records, |_, id, values| {
                if let Some(tally) = rows.get(&id).and_then(|&row| tallies[row].as_mut()) {
                    set_values(&mut tally.group, values);
                }
            });
        }
        // Text that can no longer be read is reported as its source's failure.
        let tallies = tallies.into_iter().flatten();
        let named = tallies.filter(|tally| !tally.group.values.is_empty());
        Ok(named.map(|tally| self.finish(tally)).collect())
    }

    fn add(&self, tally: &mut Tally, position: Position) {
        let part = &self.scope.snapshot.parts[position.part];
        let group = &mut tally.group;
        let level = match self.requests {
            None => part.tags()[position.index].level(),
            Some(requests) => match requests.code(position.part, position.index) {
                Some(500..600) => Some(Level::Error),
                Some(429) => {
                    group.throttled += 1;
                    Some(Level::Warn)
                }
                Some(401 | 403) => {
                    group.denied += 1;
                    Some(Level::Warn)
                }
                _ => None,
            },
        };
        let counts = Counts {
            records: 1,
            warnings: u32::from(level == Some(Level::Warn)),
            errors: u32::from(level >= Some(Level::Error)),
        };
        group.count += 1;
        group.errors += counts.errors;
        let time = position.time;
        if time != UNDATED {
            group.span = Some(widened(group.span, (time, time)));
        }
        if let Some(column) = self.axis.column_of(time) {
            group.activity[column] += counts;
        }
        tally
            .durations
            .extend(part.facts().duration(position.index));
        tally.earliest = tally.earliest.min(position);
    }

    fn finish(&self, mut tally: Tally) -> Group {
        // A client seems to start when the log of its apiserver does, which is no jump.
        let part = &self.scope.snapshot.parts[tally.earliest.part];
        let since = self.requests.and_then(|all| all.logged_since(part));
        Group {
            latency: Spread::new(&mut tally.durations),
            jump: since.and_then(|since| jump::find(&tally.group.activity, &self.axis, since)),
            ..tally.group
        }
    }
}

fn set_values(group: &mut Group, values: &grouping::Values<'_>) {
    let shown = |value: &str| match head(value, LONGEST_VALUE) {
        whole if whole.len() == value.len() => whole.to_owned(),
        start => format!("{start}…"),
    };
    group.values = Vec::from_iter(values.iter().map(|value| value.as_deref().map(shown)));
    group.is_cut_short = values.iter().flatten().any(|one| one.len() > LONGEST_VALUE);
}

fn absent_fields(scope: &Scope, fields: &Fields, groups: &[Group]) -> Vec<AbsentField> {
    let mut absent = Vec::new();
    for (at, field) in fields.all().iter().enumerate() {
        if groups.iter().any(|group| group.values[at].is_some()) {
            continue;
        }
        let mut nearest = Vec::new();
        if field.key.field().is_some() {
            let vocabulary = Vocabulary::sample(&scope.snapshot);
            if !vocabulary.has(&field.name) {
                let names = vocabulary.nearest_names(&field.name);
                nearest.extend(names.into_iter().map(str::to_owned));
            }
        }
        let name = field.name.clone();
        absent.push(AbsentField { name, nearest });
    }
    absent
}
