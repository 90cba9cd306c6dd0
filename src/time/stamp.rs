//! Timestamps as logs write them, which may lack a zone or a year.

use super::calendar::{YEARS, date, is_leap};
use super::{DAY, HOUR, MINUTE, Nanos, SECOND, year_of};

/// The length of the year in which yearless times are counted. It has a 29 February.
pub const LEAP_YEAR: Nanos = 366 * DAY;
/// With the letter or the space after it.
const DATE_LENGTH: usize = "2026-03-14T".len();
const MONTH_STARTS: [i64; 13] = [0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335, 366];

/// How much a timestamp says about where it lies, the most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Anchor {
    Utc,
    /// A date and a time in an unknown zone.
    Local,
    /// Time since the start of an unknown year, in an unknown zone.
    Yearless,
}

/// A time as it was logged. `anchor` says what `nanos` counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub nanos: Nanos,
    pub anchor: Anchor,
}

impl Stamp {
    pub fn utc(nanos: Nanos) -> Self {
        Self {
            nanos,
            anchor: Anchor::Utc,
        }
    }

    pub fn local(nanos: Nanos) -> Self {
        Self {
            nanos,
            anchor: Anchor::Local,
        }
    }

    #[inline(always)]
    pub fn yearless(month: u32, day: u32, clock: Nanos) -> Option<Self> {
        let start = MONTH_STARTS.get(month.checked_sub(1)? as usize)?;
        let end = MONTH_STARTS.get(month as usize)?;
        let ordinal = start + i64::from(day.checked_sub(1)?);
        (ordinal < *end).then_some(Self {
            nanos: ordinal * DAY + clock,
            anchor: Anchor::Yearless,
        })
    }

    /// A yearless time placed in `year`. Values outside the year reach into the years around it.
    pub fn in_year(yearless: Nanos, year: i32) -> Nanos {
        let year = (i64::from(year) + yearless.div_euclid(LEAP_YEAR)) as i32;
        let year = year.clamp(*YEARS.start(), *YEARS.end());
        let within = yearless.rem_euclid(LEAP_YEAR);
        let skipped = if within >= MONTH_STARTS[2] * DAY && !is_leap(year) {
            DAY
        } else {
            0
        };
        date(year, 1, 1).unwrap_or_default() + within - skipped
    }

    /// The year that puts a yearless time nearest to `near`.
    pub fn nearest_year(yearless: Nanos, near: Nanos) -> i32 {
        let middle = year_of(near) - yearless.div_euclid(LEAP_YEAR) as i32;
        (middle - 1..=middle + 1)
            .min_by_key(|&year| (Self::in_year(yearless, year) - near).abs())
            .unwrap_or(middle)
    }

    #[inline]
    pub fn is_leap_day(yearless: Nanos) -> bool {
        const MARCH: Nanos = MONTH_STARTS[2] * DAY;
        // Every record is asked, and nearly all lie in the first year.
        let within = match yearless {
            0..LEAP_YEAR => yearless,
            _ => yearless.rem_euclid(LEAP_YEAR),
        };
        (MARCH - DAY..MARCH).contains(&within)
    }

    /// Reads `2026-03-14T09:27:01.25Z` and its relatives from the start of `text`, and returns its
    /// length too.
    #[inline]
    pub fn read(text: &[u8]) -> Option<(Self, usize)> {
        Self::read_on(day_in(text.first_chunk()?)?, text)
    }

    /// The same once its date has been read.
    #[inline(always)]
    fn read_on(day: Nanos, text: &[u8]) -> Option<(Self, usize)> {
        let (time, length) = clock(&text[DATE_LENGTH..])?;
        let local = day + time;
        let end = DATE_LENGTH + length;
        Some(match zone_suffix(&text[end..]) {
            Some((offset, length)) => (Self::utc(local - offset), end + length),
            None => (Self::local(local), end),
        })
    }

    /// Reads a Unix time in seconds, milliseconds, microseconds or nanoseconds, told apart by size.
    pub fn epoch(text: &str) -> Option<Self> {
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (
                mantissa,
                exponent.parse::<usize>().ok().filter(|&power| power < 20)?,
            ),
            None => (text, 0),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        // Digit by digit, since a float cannot hold an instant to the nanosecond.
        let padding = match whole.len() + exponent {
            9..=11 => 9,
            12..=14 => 6,
            15..=17 => 3,
            18..=19 => 0,
            _ => return None,
        };
        let all = whole
            .bytes()
            .chain(fraction.bytes())
            .chain(std::iter::repeat(b'0'));
        let nanos = all
            .take(whole.len() + exponent + padding)
            .try_fold(0i64, |sum, digit| {
                digit.is_ascii_digit().then_some(())?;
                sum.checked_mul(10)?.checked_add(i64::from(digit - b'0'))
            })?;
        (nanos < date(*YEARS.end(), 1, 1)?).then_some(Self::utc(nanos))
    }

    /// Reads a field's value as a timestamp of either kind.
    pub fn parse(text: &str) -> Option<Self> {
        Self::read(text.as_bytes())
            .map(|(stamp, _)| stamp)
            .or_else(|| Self::epoch(text))
    }
}

/// The start of the day in `2026-03-14T`.
#[inline(always)]
fn day_in(text: &[u8; DATE_LENGTH]) -> Option<Nanos> {
    let has_separators = matches!(text[4], b'-' | b'/')
        && text[7] == text[4]
        && matches!(text[10], b'T' | b' ' | b't');
    if !has_separators {
        return None;
    }
    date(
        digits(&text[..4])? as i32,
        digits(&text[5..7])?,
        digits(&text[8..10])?,
    )
}

/// Reads one stamp after another, and their date only when it changes.
#[derive(Default)]
pub struct Stamps {
    last: Option<([u8; DATE_LENGTH], Nanos)>,
}

impl Stamps {
    /// The same as [`Stamp::read`].
    #[inline(always)]
    pub fn read(&mut self, text: &[u8]) -> Option<(Stamp, usize)> {
        let date = text.first_chunk()?;
        let day = match &self.last {
            Some((last, day)) if last == date => *day,
            _ => self.last.insert((*date, day_in(date)?)).1,
        };
        Stamp::read_on(day, text)
    }
}

/// The value of a short run of decimal digits.
#[inline(always)]
pub fn digits(text: &[u8]) -> Option<u32> {
    text.iter().try_fold(0u32, |sum, byte| {
        byte.is_ascii_digit()
            .then(|| sum.wrapping_mul(10).wrapping_add(u32::from(byte - b'0')))
    })
}

/// A word with this in each of its bytes.
const fn each(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// Reads `hh:mm:ss[.fraction]` as time since midnight, and returns its length too. Digits are read
/// eight at a time.
#[inline(always)]
pub fn clock(text: &[u8]) -> Option<(Nanos, usize)> {
    const COLONS: u64 = u64::from_le_bytes([0, 0, 0xff, 0, 0, 0xff, 0, 0]);
    let above_nine = |word: u64| (((word & each(0x7f)) + each(0x76)) | word) & each(0x80);
    let word = u64::from_le_bytes(*text.first_chunk()?) ^ u64::from_le_bytes(*b"00:00:00");
    let [hour, _, _, minute, _, _, second, _] = word
        .wrapping_mul(10)
        .wrapping_add(word >> 8)
        .to_le_bytes()
        .map(Nanos::from);
    if above_nine(word) | (word & COLONS) != 0 || hour > 23 || minute > 59 || second > 60 {
        return None;
    }
    let whole = (hour * 3600 + minute * 60 + second) * SECOND;
    let [b'.' | b',', fraction @ ..] = &text[8..] else {
        return Some((whole, 8));
    };
    let padded = || std::array::from_fn(|at| fraction.get(at).copied().unwrap_or(0));
    let word =
        u64::from_le_bytes(fraction.first_chunk().copied().unwrap_or_else(padded)) ^ each(b'0');
    let count = above_nine(word).trailing_zeros() as usize / 8;
    if count == 0 {
        return Some((whole, 8));
    }
    let word = word & (u64::MAX >> (64 - 8 * count));
    let pairs = (word * 10 + (word >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    let nanos = whole + ((fours & 0xffff) * 100_000 + (fours >> 32) * 10) as Nanos;
    Some(match fraction.get(8) {
        Some(ninth @ b'0'..=b'9') if count == 8 => (nanos + Nanos::from(ninth - b'0'), 18),
        _ => (nanos, 9 + count),
    })
}

/// Reads `+01:00` or `+0100`.
pub(super) fn offset(text: &[u8]) -> Option<(Nanos, usize)> {
    let (sign, hours, minutes, length) = match *text {
        [sign @ (b'+' | b'-'), a, b, b':', c, d, ..] => (sign, [a, b], [c, d], 6),
        [sign @ (b'+' | b'-'), a, b, c, d, ..] => (sign, [a, b], [c, d], 5),
        _ => return None,
    };
    let hours = digits(&hours).filter(|&hours| hours < 24)?;
    let minutes = digits(&minutes)?;
    let size = Nanos::from(hours) * HOUR + Nanos::from(minutes) * MINUTE;
    Some((if sign == b'-' { -size } else { size }, length))
}

#[inline]
fn zone_suffix(text: &[u8]) -> Option<(Nanos, usize)> {
    match text {
        [b'Z' | b'z', ..] => Some((0, 1)),
        [b' ', b'U', b'T', b'C', ..] => Some((0, 4)),
        [b' ', rest @ ..] => offset(rest).map(|(offset, length)| (offset, length + 1)),
        _ => offset(text),
    }
}

#[cfg(test)]
mod tests {
    use super::super::rfc3339;
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_instant() {
        for text in [
            "2026-03-14T09:27:01.25Z",
            "2026-03-14T10:27:01.250000000+01:00",
            "2026-03-14T10:27:01,250+0100",
            "2026/03/14 04:27:01.25 -0500",
            "1773480421.25",
            "1773480421250",
            "1.77348042125e+09",
            "1773480421250000",
        ] {
            assert_eq!(
                rfc3339(Stamp::parse(text).unwrap().nanos),
                "2026-03-14T09:27:01.250Z",
                "{text}"
            );
        }
    }

    #[test]
    fn impossible_times_are_refused() {
        for text in [
            "2026-02-30T00:00:00Z",
            "2026-03-14T25:00:00Z",
            "0001-01-01T00:00:00Z",
            "12",
            "1e400",
            "",
        ] {
            assert_eq!(Stamp::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_run_of_stamps_is_read_as_each_is_alone() {
        let mut stamps = Stamps::default();
        for text in [
            "2026-02-28T23:59:59Z",
            "2026-02-28T23:59:60+01:00",
            "2026-02-28T25:00:00Z",
            "2026-02-29T00:00:00Z",
            "2026-03-01T00:00:00.5",
            "2026-03-01T",
        ] {
            let text = text.as_bytes();
            assert_eq!(stamps.read(text), Stamp::read(text));
        }
    }

    #[test]
    fn a_yearless_march_does_not_shift_in_a_common_year() {
        let march = Stamp::yearless(3, 1, 0).unwrap().nanos;
        assert_eq!(rfc3339(Stamp::in_year(march, 2023)), "2023-03-01T00:00:00Z");
        assert_eq!(
            rfc3339(Stamp::in_year(march + LEAP_YEAR, 2023)),
            "2024-03-01T00:00:00Z"
        );
    }
}
