//! Free text behind a date or a level: Go's `log` package, gRPC, logrus on a terminal, shell
//! scripts and klog's file banner.

use super::{Format, Head, blanks, capnslog, first_word, klog, logfmt, zap};
use crate::parse::{Entry, Level};
use crate::time::Stamp;

/// What dashboards put between their time column and a record, other than one space or tab.
pub const SEPARATORS: [&[u8]; 7] = [b" | ", b" - ", b": ", b", ", b"|", b",", b";"];

#[inline]
pub fn open(line: &[u8]) -> Option<Head<'_>> {
    match line.first()? {
        b'0'..=b'9' => date_first(line),
        b'[' => date_first(line).or_else(|| level_first(line)),
        b'A'..=b'Z' => banner(line)
            .or_else(|| level_first(line))
            .or_else(|| logrus_terminal(line)),
        _ => None,
    }
}

/// A date at the start of a line that is not RFC 3339's, and where it ends.
fn leading_date(line: &[u8]) -> Option<(Stamp, usize)> {
    let bracket = usize::from(line.first()? == &b'[');
    let (stamp, length) = Stamp::read(&line[bracket..])?;
    let end = bracket + length;
    let end = end + usize::from(line.get(end) == Some(&b']'));
    (line[10 + bracket] != b'T').then_some((stamp, end))
}

/// Whether a line starts as this format's do, whatever follows.
#[inline]
pub fn starts_with_date(line: &[u8]) -> bool {
    line.get(10) != Some(&b'T') && leading_date(line).is_some()
}

/// `2026/03/14 09:27:00 [WARN] text`. An RFC 3339 time is left to the wrappers, and so is any time
/// in front of another format's head.
fn date_first(line: &[u8]) -> Option<Head<'_>> {
    line.get(10).filter(|&&separator| separator != b'T')?;
    let (stamp, end) = leading_date(line)?;
    if is_before_a_head(&line[end..]) {
        return None;
    }
    let start = end + blanks(&line[end..]);
    let (level, length) = marked_level(&line[start..]).unzip();
    let body = start + length.unwrap_or(0);
    Some(Head::new(Format::Dated, level, Some(stamp), body))
}

fn is_before_a_head(rest: &[u8]) -> bool {
    let rest = [&b" AM"[..], b" PM"]
        .iter()
        .find_map(|half| rest.strip_prefix(*half))
        .unwrap_or(rest);
    let text = SEPARATORS
        .iter()
        .find_map(|separator| rest.strip_prefix(*separator))
        .unwrap_or(rest)
        .trim_ascii_start();
    klog::open(text).is_some()
        || zap::open(text).is_some()
        || capnslog::open(text).is_some()
        || logfmt::open(text).is_some_and(|head| head.stamp.is_some())
        || text.starts_with(b"{\"")
}

/// `[warn]`, `WARN:` or `Warn:` at the start of a text, with its length.
fn marked_level(text: &[u8]) -> Option<(Level, usize)> {
    let word = first_word(text);
    let name = match word {
        [b'[', name @ .., b']'] | [b'[', name @ .., b']', b':'] => name,
        // Each step of an apiserver's trace starts so.
        [.., b']', b':'] => return None,
        [b'A'..=b'Z', .., b':'] => &word[..word.len() - 1],
        _ => return None,
    };
    Some((Level::named(name)?, word.len()))
}

/// `WARNING: 2026/03/14 09:27:00 text`, or `[ERROR] text` with no date at all.
fn level_first(line: &[u8]) -> Option<Head<'_>> {
    let (level, length) = marked_level(line)?;
    match line.get(length + 1..).and_then(Stamp::read) {
        Some((stamp, date)) => {
            let body = length + 1 + date;
            Some(Head::new(Format::Dated, Some(level), Some(stamp), body))
        }
        // Without a date only capitals count, since a sentence in a message may start with `Info:`.
        None => (!line[..length].iter().any(u8::is_ascii_lowercase))
            .then(|| Head::new(Format::Dated, Some(level), None, length)),
    }
}

/// `WARN[0012] text` counts seconds since the start, which places nothing. `WARN[2026-…] text`
/// does.
fn logrus_terminal(line: &[u8]) -> Option<Head<'_>> {
    let inside = line.get(4..)?.strip_prefix(b"[")?;
    let level = Level::named(&line[..4])?;
    let length = inside.iter().take(40).position(|&byte| byte == b']')?;
    let stamp = Stamp::read(inside).map(|(stamp, _)| stamp);
    Some(Head::new(Format::Dated, Some(level), stamp, length + 6))
}

fn banner(line: &[u8]) -> Option<Head<'_>> {
    let (stamp, _) = Stamp::read(line.strip_prefix(b"Log file created at: ")?)?;
    Some(Head::new(Format::Dated, None, Some(stamp), 0))
}

pub fn continues(record: &[u8], line: &[u8]) -> bool {
    let banner_lines: [&[u8]; 3] = [b"Running on machine:", b"Binary: ", b"Log line format:"];
    line.starts_with(b"}")
        || (record.starts_with(b"Log file")
            && banner_lines.iter().any(|start| line.starts_with(start)))
}

pub fn read(entry: &mut Entry<'_>) {
    if let Some(body) = open(entry.raw.as_bytes()).and_then(|head| entry.raw.get(head.body..)) {
        entry.message = body.trim_ascii_start().into();
    }
}
