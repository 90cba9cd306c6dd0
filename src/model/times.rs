//! A column of times or durations, in four bytes each where that loses nothing.

use crate::time::Nanos;

const MICRO: u64 = 1000;

pub enum Times {
    /// Most loggers write no finer than microseconds, and a busy log fills a chunk within the hour.
    /// Durations are often finer, but lie within seconds of each other.
    Narrow {
        least: Nanos,
        unit: u32,
        units: Box<[u32]>,
    },
    Wide(Box<[Nanos]>),
}

impl Times {
    pub fn new(times: &[Nanos]) -> Self {
        let least = times.iter().copied().min().unwrap_or(0);
        let narrow = Self::in_units::<MICRO>(times, least);
        let narrow = narrow.or_else(|| Self::in_units::<1>(times, least));
        narrow.unwrap_or_else(|| Self::Wide(times.into()))
    }

    fn in_units<const UNIT: u64>(times: &[Nanos], least: Nanos) -> Option<Self> {
        let count = |time: &Nanos| (time.abs_diff(least) / UNIT) as u32;
        let is_exact = |time: &Nanos| u64::from(count(time)) * UNIT == time.abs_diff(least);
        times.iter().all(is_exact).then(|| Self::Narrow {
            least,
            unit: UNIT as u32,
            units: times.iter().map(count).collect(),
        })
    }

    pub fn to_vec(&self) -> Vec<Nanos> {
        match self {
            Self::Narrow { least, unit, units } => {
                let time = |&count: &u32| least + Nanos::from(count) * Nanos::from(*unit);
                units.iter().map(time).collect()
            }
            Self::Wide(times) => times.to_vec(),
        }
    }

    #[inline]
    pub fn at(&self, index: usize) -> Nanos {
        match self {
            Self::Narrow { least, unit, units } => {
                least + Nanos::from(units[index]) * Nanos::from(*unit)
            }
            Self::Wide(times) => times[index],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::{DAY, HOUR};

    #[test]
    fn times_come_back_exactly_however_they_are_kept() {
        for (times, is_narrow) in [
            ([DAY + 2007, DAY + 7, DAY + HOUR + 7], true),
            ([DAY, DAY + 1, DAY], true),
            ([DAY, DAY + 1, DAY + HOUR], false),
            ([DAY, DAY + 2 * HOUR, DAY], false),
            ([-DAY, 0, Nanos::MAX], false),
        ] {
            let column = Times::new(&times);
            assert_eq!(matches!(column, Times::Narrow { .. }), is_narrow);
            assert_eq!([0, 1, 2].map(|index| column.at(index)), times);
        }
    }
}
