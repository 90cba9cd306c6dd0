//! Go's duration strings, and durations for people.

use super::{DAY, HOUR, MILLI, MINUTE, Nanos, SECOND};
use crate::bytes::starts_with;

/// Longer values are refused, so that arithmetic on instants cannot overflow.
const LONGEST: Nanos = 3650 * DAY;

/// Longest spelling first. The odd ones are what `µ` becomes in the wrong code page.
const UNITS: [(&str, Nanos); 12] = [
    ("ms", MILLI),
    ("s", SECOND),
    ("µs", 1000),
    ("ns", 1),
    ("m", MINUTE),
    ("h", HOUR),
    ("d", DAY),
    ("us", 1000),
    ("μs", 1000),
    ("┬╡s", 1000),
    ("Âµs", 1000),
    ("\u{fffd}s", 1000),
];

/// Reads `850ns`, `12.5µs` or `1m2.5s`. A bare number is not a duration.
pub fn parse(text: &str) -> Option<Nanos> {
    parse_millis(text.as_bytes()).or_else(|| parse_any(text))
}

/// Nearly every logged duration is like `146.788326ms`, which takes one pass and no division.
#[inline(always)]
fn parse_millis(text: &[u8]) -> Option<Nanos> {
    const SCALES: [Nanos; 7] = [MILLI, 100_000, 10_000, 1000, 100, 10, 1];
    let number = text
        .strip_suffix(b"ms")
        .filter(|number| number.len() <= 10)?;
    let mut value = 0;
    let mut decimals = None;
    for (at, &byte) in number.iter().enumerate() {
        match byte {
            b'0'..=b'9' => value = value * 10 + Nanos::from(byte - b'0'),
            b'.' if decimals.is_none() && at > 0 => decimals = Some(number.len() - 1 - at),
            _ => return None,
        }
    }
    let scale = SCALES.get(decimals.unwrap_or(0))?;
    (!number.is_empty()).then_some(value * scale)
}

fn parse_any(text: &str) -> Option<Nanos> {
    let (sign, mut rest) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let mut total: Nanos = 0;
    loop {
        let (whole, after) = digits_of(rest);
        let (fraction, after) = after.strip_prefix('.').map_or(("", after), digits_of);
        let (name, unit) = UNITS
            .iter()
            .find(|(name, _)| starts_with(after.as_bytes(), name.as_bytes()))?;
        total = total
            .checked_add(scaled(whole, fraction, *unit)?)
            .filter(|total| *total <= LONGEST)?;
        rest = &after[name.len()..];
        if rest.is_empty() {
            return Some(sign * total);
        }
    }
}

/// The digits that start a text, and the rest.
#[inline(always)]
fn digits_of(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The digits before and after a point, of which there must be some.
#[inline(always)]
fn scaled(whole: &str, fraction: &str, unit: Nanos) -> Option<Nanos> {
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut count: Nanos = 0;
    for digit in whole.bytes() {
        count = count
            .checked_mul(10)?
            .checked_add(Nanos::from(digit - b'0'))?;
    }
    let mut total = count.checked_mul(unit).filter(|&total| total <= LONGEST)?;
    let mut place = unit.cast_unsigned();
    for digit in fraction.bytes() {
        place /= 10;
        total += Nanos::from(digit - b'0') * place.cast_signed();
    }
    Some(total)
}

/// About three significant digits: `640ms`, `5.00s`, `1m40s`, `3d4h`.
pub fn show(duration: Nanos) -> String {
    let pair = |large: Nanos, large_name, small: Nanos, small_name| {
        let rounded = (duration + small / 2) / small * small;
        match rounded % large / small {
            0 => format!("{}{large_name}", rounded / large),
            rest => format!("{}{large_name}{rest}{small_name}", rounded / large),
        }
    };
    let seconds = duration as f64 / SECOND as f64;
    match duration {
        ..0 => format!("-{}", show(duration.saturating_neg())),
        0 => "0ms".to_owned(),
        1..999_500 => format!("{:.0}µs", seconds * 1e6),
        999_500..999_500_000 => format!("{}ms", (seconds * 1e3).round_ties_even() as u32),
        999_500_000..9_995_000_000 => format!("{seconds:.2}s"),
        9_995_000_000..59_950_000_000 => format!("{seconds:.1}s"),
        59_950_000_000..HOUR => pair(MINUTE, 'm', SECOND, 's'),
        HOUR..DAY => pair(HOUR, 'h', MINUTE, 'm'),
        _ => pair(DAY, 'd', HOUR, 'h'),
    }
}

/// The largest unit alone, for a label with no room: `3d`, `9h`, `40s`.
pub fn show_roughly(duration: Nanos) -> String {
    let units = [(DAY, 'd'), (HOUR, 'h'), (MINUTE, 'm'), (SECOND, 's')];
    match units.iter().find(|(unit, _)| duration >= *unit) {
        Some((unit, name)) => format!("{}{name}", (duration + unit / 2) / unit),
        None => show(duration),
    }
}

pub fn millis(duration: Nanos) -> f64 {
    duration as f64 / MILLI as f64
}

pub fn seconds(duration: Nanos) -> f64 {
    duration as f64 / SECOND as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn the_quick_way_agrees_with_the_other(text in "[0-9]{0,11}[.s]?[0-9.]{0,8}m?s") {
            proptest::prop_assert_eq!(parse(&text), parse_any(&text));
        }
    }

    #[test]
    fn compound_durations_are_exact() {
        assert_eq!(parse("1m2.5s"), Some(62_500 * MILLI));
        assert_eq!(parse("12.5µs"), Some(12_500));
        assert_eq!(parse("12.5┬╡s"), Some(12_500));
        assert_eq!(parse("445.087434ms"), Some(445_087_434));
        assert_eq!(parse("-3ms"), Some(-3 * MILLI));
    }

    #[test]
    fn prose_and_bare_numbers_are_not_durations() {
        for text in [
            "now",
            "12",
            "",
            "s",
            "1.2.3s",
            "5 seconds",
            "99999999999999999999h",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn rounding_never_shows_a_full_smaller_unit() {
        let shown = [
            608_900_000,
            999_900_000,
            100 * SECOND,
            119_800 * MILLI,
            76 * HOUR,
        ]
        .map(show);
        assert_eq!(shown, ["609ms", "1.00s", "1m40s", "2m", "3d4h"]);
    }
}
