//! Time laid out over columns, with long silences folded away.

use std::cmp::Reverse;

use super::Scope;
use crate::model::{Cancelled, Counts, Part, Picked, UNDATED};
use crate::time::{MINUTE, Nanos};

/// How many columns the sparkline of a row has.
pub const ACTIVITY: usize = 24;
/// A shorter silence is never folded.
const SHORTEST_FOLD: Nanos = 2 * MINUTE;
/// In columns.
const NARROWEST_STRETCH: usize = 3;

/// An unbroken run of time, both ends included, and its columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Stretch {
    pub from: Nanos,
    pub to: Nanos,
    pub column: usize,
    pub width: usize,
}

/// Stretches of time in order, with a fold between each two, that fill so many columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Axis {
    pub stretches: Vec<Stretch>,
    pub width: usize,
}

/// A first and a last time that take in another pair too.
#[inline]
pub fn widened(span: Option<(Nanos, Nanos)>, (from, to): (Nanos, Nanos)) -> (Nanos, Nanos) {
    span.map_or((from, to), |(first, last)| (first.min(from), last.max(to)))
}

impl Axis {
    /// `spans` are the times at which something happened. Each fold takes `fold_width` columns.
    pub fn new(
        spans: impl Iterator<Item = (Nanos, Nanos)>,
        width: usize,
        fold_width: usize,
    ) -> Self {
        let most_folds = width / (2 * (fold_width + NARROWEST_STRETCH));
        let runs = folded(spans, most_folds);
        let mut stretches = Vec::new();
        if width == 0 || runs.is_empty() {
            return Self { stretches, width };
        }
        // By the square root, so that a minute of one log can still be read beside a week of
        // another.
        let weight = |&(from, to): &(Nanos, Nanos)| ((to - from + 1) as f64).sqrt();
        let least = NARROWEST_STRETCH.min(width);
        let mut spare_columns = width - least - (runs.len() - 1) * (fold_width + least);
        let mut weight_left: f64 = runs.iter().map(weight).sum();
        let mut column = 0;
        for run @ &(from, to) in &runs {
            let share = (spare_columns as f64 * weight(run) / weight_left).round() as usize;
            let share = share.min(spare_columns);
            stretches.push(Stretch {
                from,
                to,
                column,
                width: least + share,
            });
            spare_columns -= share;
            weight_left -= weight(run);
            column += least + share + fold_width;
        }
        Self { stretches, width }
    }

    /// For the sparklines of rows that come from these parts.
    pub(super) fn for_activity<'a>(parts: impl Iterator<Item = &'a Part>) -> Self {
        Self::new(parts.flat_map(Part::bursts).copied(), ACTIVITY, 0)
    }

    /// There is none for a time in a fold, or outside the axis.
    #[inline]
    pub fn column_of(&self, time: Nanos) -> Option<usize> {
        let stretch = self
            .stretches
            .iter()
            .find(|stretch| time <= stretch.to)
            .filter(|stretch| stretch.from <= time)?;
        let share = (time - stretch.from) as f64 / (stretch.to - stretch.from + 1) as f64;
        Some(stretch.column + ((share * stretch.width as f64) as usize).min(stretch.width - 1))
    }

    /// The first and the last instant of a column, unless it is part of a fold.
    pub fn span_of(&self, column: usize) -> Option<(Nanos, Nanos)> {
        let stretch = self
            .stretches
            .iter()
            .find(|stretch| (stretch.column..stretch.column + stretch.width).contains(&column))?;
        let start = |step: usize| {
            let length = (stretch.to - stretch.from + 1) as u128;
            stretch.from + (length * step as u128).div_ceil(stretch.width as u128) as Nanos
        };
        let step = column - stretch.column;
        Some((start(step), start(step + 1) - 1))
    }

    /// Its first and last instant.
    pub fn span(&self) -> Option<(Nanos, Nanos)> {
        Some((self.stretches.first()?.from, self.stretches.last()?.to))
    }
}

/// Spans that come mostly in order, with neighbours that no fold could part made into one.
pub(super) fn joined(spans: impl Iterator<Item = (Nanos, Nanos)>) -> Vec<(Nanos, Nanos)> {
    let mut joined: Vec<(Nanos, Nanos)> = Vec::new();
    for (from, to) in spans {
        if let Some((last_from, last_to)) = joined.last_mut()
            && from < *last_to + SHORTEST_FOLD
            && *last_from < to + SHORTEST_FOLD
        {
            *last_from = from.min(*last_from);
            *last_to = to.max(*last_to);
        } else {
            joined.push((from, to));
        }
    }
    joined
}

/// The time from one record to the next.
struct Silence {
    from: Nanos,
    to: Nanos,
}

impl Silence {
    fn length(&self) -> Nanos {
        self.to - self.from
    }
}

/// The runs that are left when at most `most` long silences are cut out.
fn folded(spans: impl Iterator<Item = (Nanos, Nanos)>, most: usize) -> Vec<(Nanos, Nanos)> {
    let mut spans: Vec<_> = spans.filter(|&(from, _)| from != UNDATED).collect();
    spans.sort_unstable();
    let Some(&(first, mut last)) = spans.first() else {
        return Vec::new();
    };
    let mut silences = Vec::new();
    for (from, to) in spans {
        if from - last >= SHORTEST_FOLD {
            silences.push(Silence {
                from: last,
                to: from,
            });
        }
        last = last.max(to);
    }

    // A silence is folded if it is over a quarter of what would be left to show.
    silences.sort_by_key(|silence| Reverse(silence.length()));
    let mut shown = last - first;
    let mut folds = Vec::new();
    for silence in silences.into_iter().take(most) {
        shown -= silence.length();
        if silence.length() * 4 <= shown {
            break;
        }
        folds.push(silence);
    }

    folds.sort_by_key(|fold| fold.from);
    let mut runs = Vec::new();
    let mut start = first;
    for fold in folds {
        runs.push((start, fold.from));
        start = fold.to;
    }
    runs.push((start, last));
    runs
}

/// The selected records of each column.
pub fn histogram(scope: &Scope, axis: &Axis) -> Result<Vec<Counts>, Cancelled> {
    let mut columns = vec![Counts::default(); axis.width];
    let Some((from, to)) = axis.span() else {
        return Ok(columns);
    };
    for (part, picked) in scope.snapshot.parts.iter().zip(&scope.selection.parts) {
        scope.cancel.check()?;
        if part.latest >= from && part.earliest <= to {
            count_part(&mut columns, axis, part, picked);
        }
    }
    Ok(columns)
}

fn count_part(columns: &mut [Counts], axis: &Axis, part: &Part, picked: &Picked) {
    /// Finding a column's ends in a part costs about as much as placing this many records.
    const SEARCH_COST: usize = 200;
    let records = picked.counts.records as usize;
    match (axis.column_of(part.earliest), axis.column_of(part.latest)) {
        (Some(first), Some(last)) if first == last => columns[first] += picked.counts,
        (Some(first), Some(last)) if records > (last - first) * SEARCH_COST => {
            for (counts, column) in columns[first..=last].iter_mut().zip(first..) {
                if let Some((from, to)) = axis.span_of(column) {
                    *counts += picked.counts_during(part, from, to);
                }
            }
        }
        _ => {
            for index in picked.bits.iter() {
                if let Some(column) = axis.column_of(part.time(index)) {
                    columns[column].add(part.tags()[index]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::time::{DAY, SECOND};

    #[test]
    fn days_of_silence_are_folded_and_a_short_pause_is_not() {
        let spans = [
            (DAY, DAY + MINUTE),
            (DAY + 90 * SECOND, DAY + 2 * MINUTE),
            (4 * DAY, 4 * DAY + 2 * MINUTE),
        ];
        let axis = Axis::new(spans.into_iter(), 86, 6);
        let laid: Vec<_> = axis
            .stretches
            .iter()
            .map(|stretch| (stretch.column, stretch.width))
            .collect();
        assert_eq!(laid, [(0, 40), (46, 40)]);
        assert_eq!(axis.column_of(2 * DAY), None);
        assert_eq!(axis.span_of(42), None);
    }

    proptest! {
        #[test]
        fn every_time_falls_in_a_column_that_spans_it(
            times in prop::collection::vec(1..9 * DAY, 1..12),
            width in 1..200usize,
        ) {
            let axis = Axis::new(times.iter().map(|&time| (time, time)), width, 6);
            for time in times {
                let column = axis.column_of(time).unwrap();
                let (from, to) = axis.span_of(column).unwrap();
                prop_assert!(column < width && (from..=to).contains(&time));
            }
        }
    }
}
