//! Instants and durations as `i64` nanoseconds, and their text forms.

mod calendar;
pub mod duration;
mod months;
mod period;
mod spelling;
mod stamp;
mod zone;

pub use calendar::{Civil, date, from_system_time, is_leap, now, year_of};
pub use months::{month_in_any_language, month_named};
pub use period::{Period, Periods};
pub use spelling::Spelled;
pub use stamp::{Anchor, LEAP_YEAR, Stamp, Stamps, clock, digits};
pub use zone::Zone;

/// Nanoseconds: since the Unix epoch in UTC for an instant, or the length of a duration.
pub type Nanos = i64;

/// The time of every record in a source that has no times at all. They sort first.
pub const UNDATED: Nanos = 0;

pub const MILLI: Nanos = 1_000_000;
pub const SECOND: Nanos = 1000 * MILLI;
pub const MINUTE: Nanos = 60 * SECOND;
pub const HOUR: Nanos = 60 * MINUTE;
pub const DAY: Nanos = 24 * HOUR;

/// RFC 3339 in UTC, with as many fraction digits as the instant needs, in threes.
pub fn rfc3339(time: Nanos) -> String {
    let mut text = Vec::new();
    write_rfc3339(time, &mut text);
    text.into_iter().map(char::from).collect()
}

#[inline]
pub fn write_rfc3339(time: Nanos, out: &mut Vec<u8>) {
    let civil = Civil::at(time);
    let fraction = match civil.nano {
        0 => 0,
        nano if nano % 1_000_000 == 0 => ".000".len(),
        nano if nano % 1000 == 0 => ".000000".len(),
        _ => ".000000000".len(),
    };
    out.extend_from_slice(&civil.to_ascii()[.."2026-03-14T09:27:00".len() + fraction]);
    out.push(b'Z');
}
