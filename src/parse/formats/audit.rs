//! The apiserver's audit events. Their `level` is the audit policy's, not a severity.

use super::{Format, Head, read_fields};
use crate::parse::scan::{Member, Members};
use crate::parse::{Entry, Level, Value};
use crate::time::Stamp;

/// The JSON format recognises events whose keys come in another order, and hands them to [`head`].
#[inline]
pub fn open(line: &[u8]) -> Option<Head<'_>> {
    line.starts_with(br#"{"kind":"Event","apiVersion":"audit.k8s.io/"#)
        .then(|| head(line))
}

pub fn head(event: &[u8]) -> Head<'_> {
    let mut stamp = None;
    let mut failed = false;
    for member in Members::new(event, 0) {
        let value = &event[member.value];
        let time = || Stamp::read(value).map(|(stamp, _)| stamp);
        match &event[member.key] {
            b"stageTimestamp" => stamp = time().or(stamp),
            b"requestReceivedTimestamp" | b"timestamp" => stamp = stamp.or_else(time),
            b"responseStatus" => {
                let code =
                    Members::new(value, 0).find(|inner| value[inner.key.clone()] == *b"code");
                failed = code.is_some_and(|code| matches!(value[code.value], [b'5', _, _]));
            }
            _ => {}
        }
    }
    let level = if failed { Level::Error } else { Level::Info };
    Head {
        may_be_collapsed: true,
        ..Head::new(Format::Audit, Some(level), stamp, 0)
    }
}

pub fn continues(record: &[u8], line: &[u8]) -> bool {
    super::plain::continues(record, line)
}

pub fn read(entry: &mut Entry<'_>) {
    let raw = entry.raw;
    let field = |member: Member| (&raw[member.key.clone()], Value::from_member(raw, &member));
    let mut members = Members::new(raw.as_bytes(), 0);
    let Some(first) = members.next() else { return };
    entry.fields.push(field(first));
    read_fields!(entry, members; "apiVersion", "level", "auditID", "stage", "requestURI", "verb");
    read_fields!(entry, members; "user", "sourceIPs", "userAgent", "objectRef", "responseStatus");
    read_fields!(entry, members; "requestReceivedTimestamp", "stageTimestamp", "annotations");
    entry.fields.extend(members.map(field));
    if let Some(uri) = entry.field("requestURI") {
        entry.message = uri.text();
    }
}
