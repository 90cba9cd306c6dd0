//! zap's console format: `time⇥LEVEL[⇥logger][⇥caller]⇥message[⇥{JSON}]`, then perhaps a stack.
//!
//! The tabs may have become spaces, and then the logger is told from the message by its look.

use memchr::memchr_iter;

use super::{Format, Head, blanks, first_word, klog};
use crate::parse::scan::Members;
use crate::parse::{Entry, Level, Value, stack};
use crate::time::Stamp;

/// Loggers with no dot or hyphen to give them away.
const PLAIN_LOGGERS: [&str; 7] = [
    "setup",
    "events",
    "controllers",
    "admission",
    "KubeAPIWarningLogger",
    "klog",
    "cmd",
];

#[inline]
pub fn open(line: &[u8]) -> Option<Head<'_>> {
    line.first().filter(|first| first.is_ascii_digit())?;
    let (stamp, length) = Stamp::read(line).or_else(|| float_time(line))?;
    let gap = blanks(&line[length..]);
    let word = first_word(&line[length + gap..]);
    let has_tab = gap > 0 && line[length] == b'\t';
    // Without a tab only capitals count, or any sentence that starts with "error" would be a head.
    let is_clear = has_tab || word.iter().all(|byte| !byte.is_ascii_lowercase()) || word == b"info";
    let level = Level::named(word).filter(|_| gap > 0 && is_clear)?;
    let body = length + gap + word.len();
    // Dashboards show a time and a level of their own in front of a line.
    let message = &line[body + blanks(&line[body..])..];
    Some(Head {
        may_be_collapsed: gap == 1 && !has_tab,
        may_be_wrapper: klog::open(message).is_some(),
        ..Head::new(Format::Zap, Some(level), Some(stamp), body)
    })
}

/// `1.77348042125e+09`, with its length. A whole number could be anything.
fn float_time(line: &[u8]) -> Option<(Stamp, usize)> {
    let word = str::from_utf8(first_word(line)).ok()?;
    let stamp = Stamp::epoch(word).filter(|_| word.contains(['.', '+']))?;
    Some((stamp, word.len()))
}

/// Messages are not escaped, so one may go on for lines. After its context only a stack can follow.
pub fn continues(record: &[u8], line: &[u8]) -> bool {
    let line = line.trim_ascii_end();
    let record = record.trim_ascii_end();
    let is_closed = record.ends_with(b"}") || stack::ends_with_frame(record);
    !is_closed || (line.contains(&b'.') && !line.contains(&b' '))
}

pub fn read(entry: &mut Entry<'_>) {
    let raw = entry.raw;
    let Some(body) = open(raw.as_bytes()).and_then(|head| raw.get(head.body..)) else {
        return;
    };
    let has_tabs = body.starts_with('\t');
    let body = body.trim_start_matches([' ', '\t']);
    let (mut text, after) = read_context(entry, body).unwrap_or_else(|| {
        let start = if entry.level >= Some(Level::Warn) {
            stack::frames_start(body)
        } else {
            None
        };
        body.split_at(start.unwrap_or(body.len()))
    });
    text = text.trim_ascii_end();
    if !after.trim_ascii().is_empty() {
        entry.stack = Some(Value::Text(after.trim_ascii().into()));
    }
    if let Some((word, rest)) = column(text, has_tabs)
        && !is_caller(word)
        && (has_tabs || is_logger(word, &text[word.len()..]))
    {
        entry.logger = word;
        text = rest;
    }
    if let Some((word, rest)) = column(text, has_tabs).filter(|(word, _)| is_caller(word)) {
        entry.caller = word;
        text = rest;
    }
    entry.message = text.into();
}

/// Reads the context into fields, and returns the text before and after it.
pub(super) fn read_context<'a>(entry: &mut Entry<'a>, body: &'a str) -> Option<(&'a str, &'a str)> {
    let bytes = body.as_bytes();
    let mut read_up_to = 0;
    for brace in memchr_iter(b'{', bytes) {
        if brace < read_up_to
            || bytes.get(brace + 1) != Some(&b'"')
            || (brace > 0 && bytes[brace - 1] > b' ')
        {
            continue;
        }
        let mut members = Members::new(bytes, brace);
        for member in &mut members {
            let key = &body[member.key.clone()];
            entry.fields.push((key, Value::from_member(body, &member)));
        }
        read_up_to = members.end().unwrap_or(members.position());
        let after = body.get(read_up_to..)?;
        if after.is_empty() || (members.end().is_some() && stack::starts_with_frame(after)) {
            return Some((&body[..brace], after));
        }
        entry.fields.clear();
    }
    None
}

/// A first word and the text after it, if a separator stands between them.
fn column(text: &str, has_tabs: bool) -> Option<(&str, &str)> {
    let (word, rest) = text.split_at_checked(first_word(text.as_bytes()).len())?;
    rest.starts_with(if has_tabs { '\t' } else { ' ' })
        .then(|| (word, rest.trim_start_matches([' ', '\t'])))
}

fn is_caller(word: &str) -> bool {
    word.trim_end_matches(|digit: char| digit.is_ascii_digit())
        .ends_with(".go:")
}

fn is_logger(word: &str, after: &str) -> bool {
    let is_name = word
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_'));
    let is_compound = word.starts_with(|first: char| first.is_ascii_lowercase())
        && word.trim_end_matches('.').contains(['.', '-', '_']);
    let precedes_caller =
        || column(after.trim_start(), false).is_some_and(|(next, _)| is_caller(next));
    is_name
        && (is_compound
            || after.starts_with("  ")
            || PLAIN_LOGGERS.contains(&word)
            || precedes_caller())
}
