//! One JSON object a record: zap, etcd, Kubernetes, logrus, slog and their relatives.

use std::borrow::Cow;
use std::ops::Range;

use super::nesting::Nesting;
use super::{Format, Head, audit, read_fields};
use crate::bytes::{find, starts_with};
use crate::parse::escape::unescape;
use crate::parse::scan::{Members, brackets_end, string_end};
use crate::parse::{Entry, Level, Value};
use crate::time::Stamp;

/// What a key means in any of the dialects.
enum Role {
    Level,
    Time,
    Message,
    Caller,
    Logger,
    Stack,
}

#[inline]
fn role(key: &[u8]) -> Option<Role> {
    Some(match key {
        b"level" | b"severity" | b"lvl" | b"L" | b"log.level" | b"@level" | b"levelname"
        | b"Level" => Role::Level,
        b"ts" | b"time" | b"timestamp" | b"T" | b"@timestamp" | b"@t" | b"t" | b"Time"
        | b"eventTime" => Role::Time,
        b"msg" | b"message" | b"M" | b"@message" | b"@m" | b"Message" | b"Msg" => Role::Message,
        b"caller" | b"C" => Role::Caller,
        b"logger" | b"N" => Role::Logger,
        b"stacktrace" | b"S" | b"stack" => Role::Stack,
        _ => return None,
    })
}

/// Words, or the numbers of bunyan and pino.
fn level(value: &[u8]) -> Option<Level> {
    match value {
        b"10" | b"20" => Some(Level::Debug),
        b"30" => Some(Level::Info),
        b"40" => Some(Level::Warn),
        b"50" => Some(Level::Error),
        b"60" => Some(Level::Fatal),
        word => Level::named(word),
    }
}

#[inline]
fn stamp(value: &[u8]) -> Option<Stamp> {
    Stamp::read(value)
        .map(|(stamp, _)| stamp)
        .or_else(|| Stamp::epoch(str::from_utf8(value).ok()?))
}

#[inline]
pub fn open(line: &[u8]) -> Option<Head<'_>> {
    line.strip_prefix(b"{")?
        .trim_ascii_start()
        .first()
        .filter(|&&next| next == b'"')?;
    let mut head = Head {
        may_be_collapsed: true,
        ..Head::new(Format::Json, None, None, 0)
    };
    let mut has_verbosity = false;
    let mut has_message = false;
    let mut counts_millis = false;
    let mut nesting = Nesting::default();
    let mut implied = None;
    for member in Members::new(line, 0) {
        let key = &line[member.key];
        let value = &line[member.value];
        match role(key) {
            Some(Role::Level) => head.level = head.level.or_else(|| level(value)),
            Some(Role::Time) if head.stamp.is_none() => {
                head.stamp = stamp(value);
                counts_millis = key == b"ts" && is_in_millis(value);
            }
            Some(Role::Caller) if head.caller.is_empty() => head.caller = value,
            Some(Role::Message) => {
                has_message = true;
                nesting = Nesting::in_message(value);
            }
            None if key == b"v" => has_verbosity = true,
            None if head.level.is_some() => {}
            None if key == b"auditID" && !has_message => return Some(audit::head(line)),
            None => implied = implied.max(Level::implied_by(key, value)),
            _ => {}
        }
        if head.level.is_some() && head.stamp.is_some() && (has_message || !head.caller.is_empty())
        {
            break;
        }
    }
    // Kubernetes writes no level: info records have a verbosity, and errors lack one. A record
    // that was cut short shows neither.
    if head.level.is_none() && counts_millis && has_message {
        head.level = if has_verbosity {
            Some(Level::Info)
        } else {
            brackets_end(line, 0).map(|_| Level::Error)
        };
    } else if head.level.is_none() && head.stamp.is_some() && !head.caller.is_empty() {
        head.level = implied;
    }
    head.level = nesting.level.or(head.level);
    head.may_be_wrapper = nesting.is_possible || (!has_message && head.caller.is_empty());
    Some(head)
}

/// Whether a Unix time has thirteen digits before its point. Other tools rewrite it as `1.79E+12`.
#[inline]
fn is_in_millis(number: &[u8]) -> bool {
    let whole = number.iter().take_while(|byte| byte.is_ascii_digit());
    match whole.count() {
        13 => true,
        1 => matches!(
            number,
            [.., b'e' | b'E', b'1', b'2'] | [.., b'e' | b'E', b'+', b'1', b'2']
        ),
        _ => false,
    }
}

/// Where the value of `ts` starts and ends, if it comes first or just after the level.
#[inline(always)]
pub(super) fn leading_time(record: &[u8]) -> Option<(usize, usize)> {
    const LEVEL: &[u8] = br#"{"level":"#;
    let key = match record.starts_with(LEVEL) {
        true => find(record, LEVEL.len(), b',')? + 1,
        false => 1,
    };
    let rest = record.get(key..)?;
    let start = record.len() - rest.strip_prefix(br#""ts":"#)?.len();
    Some((start, find(record, start, b',')?))
}

pub fn is_message_key(key: &[u8]) -> bool {
    matches!(role(key), Some(Role::Message))
}

pub fn continues(record: &[u8], line: &[u8]) -> bool {
    super::plain::continues(record, line)
}

/// Where the string lies that follows `key`, if that stands at a position.
#[inline(always)]
fn value_after(text: &[u8], at: usize, key: &[u8]) -> Option<Range<usize>> {
    if !starts_with(text.get(at..)?, key) {
        return None;
    }
    let start = at + key.len();
    Some(start..string_end(text, start)?)
}

/// Reads the level, time and caller with which zap opens a record, without looking their keys up.
/// Gives the position of their last byte.
#[inline]
fn read_usual_start(entry: &mut Entry<'_>) -> Option<usize> {
    let raw = entry.raw;
    let bytes = raw.as_bytes();
    let word = value_after(bytes, 0, br#"{"level":""#)?;
    level(&bytes[word.clone()])?;
    let time = value_after(bytes, word.end, br#"","ts":""#)?;
    let Some(caller) = value_after(bytes, time.end, br#"","caller":""#) else {
        return Some(time.end);
    };
    entry.caller = &raw[caller.clone()];
    Some(caller.end)
}

/// Reads the message, if that is next, and returns whether it was. Most of a troubled etcd's log
/// is three kinds of record, whose keys are tried in their usual order.
#[inline(always)]
fn read_usual_rest<'a>(entry: &mut Entry<'a>, members: &mut Members<'a>) -> bool {
    let raw = entry.raw;
    let mut ahead = members.clone();
    let Some(message) = ahead.next_named("msg").filter(|member| member.is_string) else {
        return false;
    };
    *members = ahead;
    let message = &raw[message.value];
    entry.message = message_in(message);
    match message {
        "apply request took too long" => {
            read_fields!(entry, members; "took", "expected-duration", "prefix", "request", "response");
        }
        "request stats" => {
            read_fields!(entry, members; "start time", "time spent", "remote", "response type");
            read_fields!(entry, members;
                "request count",
                "request size",
                "response count",
                "response size"
            );
            read_fields!(entry, members; "request content");
        }
        _ if message.starts_with("trace[") => {
            read_fields!(entry, members; "detail", "duration", "start", "end", "steps", "step_count");
        }
        _ => {}
    }
    true
}

#[inline]
fn message_in(text: &str) -> Cow<'_, str> {
    unescape(text.strip_suffix("\\n").unwrap_or(text))
}

pub fn read(entry: &mut Entry<'_>) {
    let raw = entry.raw;
    let start = read_usual_start(entry);
    let mut has_level = start.is_some();
    let mut has_time = start.is_some();
    let mut members = Members::new(raw.as_bytes(), start.unwrap_or(0));
    let mut has_message = start.is_some() && read_usual_rest(entry, &mut members);
    for member in members {
        let key = &raw[member.key.clone()];
        let text = &raw[member.value.clone()];
        match role(key.as_bytes()) {
            Some(Role::Level) if !has_level && level(text.as_bytes()).is_some() => has_level = true,
            Some(Role::Time) if !has_time && (key == "ts" || stamp(text.as_bytes()).is_some()) => {
                has_time = true
            }
            Some(Role::Message) if !has_message && member.is_string => {
                entry.message = message_in(text);
                has_message = true;
            }
            Some(Role::Caller) if entry.caller.is_empty() && member.is_string => {
                entry.caller = text
            }
            Some(Role::Logger) if entry.logger.is_empty() && member.is_string => {
                entry.logger = text
            }
            Some(Role::Stack) if member.is_string => {
                entry.stack = Some(Value::Quoted(text));
                entry.fields.push((key, Value::Quoted(text)));
            }
            _ => entry.fields.push((key, Value::from_member(raw, &member))),
        }
    }
    // Some programs keep their message where log shippers do.
    if !has_message && let Some(text @ Value::Quoted(_)) = entry.field("log") {
        entry.message = text.text();
    }
}
