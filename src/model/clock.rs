//! Placing times that lack a year or a zone.

use super::chunk::Chunk;
use super::evidence::{Basis, Ends, Evidence};
use crate::time::{Anchor, DAY, LEAP_YEAR, Nanos, Stamp, UNDATED, Zone, is_leap, year_of};

/// Years and zones that the user gave: for the sources whose names contain a text, or with an empty
/// text for all.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub years: Vec<(String, i32)>,
    pub zones: Vec<(String, Zone)>,
}

fn most_specific<'a, T>(overrides: &'a [(String, T)], source: &str) -> Option<&'a T> {
    overrides
        .iter()
        .filter(|(part, _)| source.contains(part))
        .max_by_key(|(part, _)| part.len())
        .map(|(_, value)| value)
}

/// A source's year and zone, and what they rest on.
#[derive(Clone, Debug, PartialEq)]
pub struct Calendar {
    /// That of its first yearless record.
    pub year: i32,
    pub year_basis: Basis,
    pub zone: Zone,
    pub zone_basis: Basis,
}

impl Calendar {
    /// `elsewhere` holds instants from the sources that know their year. `modified` is the file's
    /// date. `journal_zone` is what other programs show of the journal that holds this one.
    pub fn infer(
        source: &str,
        evidence: &Evidence,
        overrides: &Overrides,
        elsewhere: &[Nanos],
        modified: Nanos,
        journal_zone: Option<Nanos>,
    ) -> Self {
        let borrowed = journal_zone.filter(|_| !evidence.has_foreign_wrapper);
        let shown = evidence
            .zone()
            .or(borrowed.map(|offset| (Basis::OtherSource, offset)));
        let (zone_basis, zone) = match (most_specific(&overrides.zones, source), shown) {
            (Some(zone), _) => (Basis::Flag, zone.clone()),
            (_, Some((basis, offset))) => (basis, Zone::Fixed(offset)),
            _ => (Basis::Default, Zone::default()),
        };
        let given = most_specific(&overrides.years, source).map(|&year| (Basis::Flag, year));
        let (year_basis, year) = match (evidence.yearless, given.or(evidence.year)) {
            (None, _) => (Basis::Default, 1970),
            (_, Some(known)) => known,
            (Some(ends), None) => guess_year(ends, evidence.has_leap_day, elsewhere, modified),
        };
        Self {
            year,
            year_basis,
            zone,
            zone_basis,
        }
    }
}

/// The year of a source that says nothing of it: the nearest to another source, or the file's.
fn guess_year(
    times: Ends<Nanos>,
    has_leap_day: bool,
    elsewhere: &[Nanos],
    modified: Nanos,
) -> (Basis, i32) {
    let is_possible = |year: i32| {
        !has_leap_day || is_leap(year) || (is_leap(year + 1) && times.last >= LEAP_YEAR)
    };
    let nearest = elsewhere
        .iter()
        .map(|&near| (Stamp::nearest_year(times.first, near), near))
        .filter(|&(year, _)| is_possible(year))
        .min_by_key(|&(year, near)| (Stamp::in_year(times.first, year) - near).abs());
    if let Some((year, _)) = nearest {
        return (Basis::OtherSource, year);
    }
    // A log ends before its file's date, give or take a zone.
    let fits =
        |&year: &i32| is_possible(year) && Stamp::in_year(times.last, year) <= modified + DAY;
    let latest = (1970..=year_of(modified) + 1).rev().find(fits);
    (Basis::FileDate, latest.unwrap_or(1970))
}

/// Turns one chunk's logged times into instants.
#[derive(Clone, Debug, PartialEq)]
pub struct Clock {
    year: i32,
    zone: Zone,
    /// For the records before the chunk's first time.
    pub leading: Nanos,
    /// What to add to the times of each [`Anchor`], unless a leap day or a change of clocks falls
    /// among them.
    shifts: [Option<Nanos>; 3],
}

impl Clock {
    pub fn new(chunk: &Chunk, year: i32, zone: Zone) -> Self {
        let mut clock = Self {
            year,
            zone,
            leading: UNDATED,
            shifts: [None; 3],
        };
        for anchor in [Anchor::Utc, Anchor::Local, Anchor::Yearless] {
            let Some((earliest, latest)) = chunk.extents[anchor as usize] else {
                continue;
            };
            let shift = |time| clock.work_out(time, anchor) - time;
            let is_even = anchor == Anchor::Utc
                || (latest - earliest < 30 * DAY && shift(earliest) == shift(latest));
            clock.shifts[anchor as usize] = is_even.then(|| shift(earliest));
        }
        clock
    }

    pub fn runs_by(&self, year: i32, zone: &Zone) -> bool {
        self.year == year && self.zone == *zone
    }

    #[inline(always)]
    pub fn place(&self, time: Nanos, anchor: Option<Anchor>) -> Nanos {
        let Some(anchor) = anchor else {
            return self.leading;
        };
        match self.shifts[anchor as usize] {
            Some(shift) => time + shift,
            None => self.work_out(time, anchor),
        }
    }

    /// Whether placing keeps the order of times.
    pub fn is_even(&self, anchor: Anchor) -> bool {
        self.shifts[anchor as usize].is_some()
    }

    #[cold]
    fn work_out(&self, time: Nanos, anchor: Anchor) -> Nanos {
        match anchor {
            Anchor::Utc => time,
            Anchor::Local => self.zone.to_utc(time),
            Anchor::Yearless => self.zone.to_utc(Stamp::in_year(time, self.year)),
        }
    }
}
