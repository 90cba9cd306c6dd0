//! The log formats. Each is one file with these items, and one line in the list below.
//!
//! - `open(line)`: the head of a record, if the line starts one.
//! - `continues(record, line)`: whether an unindented line that opens nothing belongs to the record
//!   before it.
//! - `read(entry)`: fills in the message and fields.

pub mod audit;
pub mod capnslog;
pub mod dated;
pub mod json;
pub mod kernel;
pub mod klog;
pub mod logfmt;
mod nesting;
pub mod panic;
pub mod plain;
pub mod status;
pub mod talos;
pub mod zap;

use super::Level;
use super::entry::Entry;
use crate::bytes::{find, is, position};
use crate::time::Stamp;

/// What the start of a record says about it.
#[derive(Clone, Copy, Debug)]
pub struct Head<'a> {
    pub format: Format,
    pub level: Option<Level>,
    pub stamp: Option<Stamp>,
    /// The logging file, where the head names it.
    pub caller: &'a [u8],
    /// Where the text after the head starts.
    pub body: usize,
    /// It has no white space that collapsing would remove, so more records may share its line.
    pub may_be_collapsed: bool,
    /// The record may only be passing on another program's line.
    pub may_be_wrapper: bool,
}

impl Head<'_> {
    fn new(format: Format, level: Option<Level>, stamp: Option<Stamp>, body: usize) -> Self {
        Self {
            format,
            level,
            stamp,
            caller: b"",
            body,
            may_be_collapsed: false,
            may_be_wrapper: false,
        }
    }

    /// Whether this is a logger's whole head, which no wrapper imitates.
    #[inline]
    pub fn is_surely_bare(&self) -> bool {
        self.level.is_some()
            && self.stamp.is_some()
            && !self.may_be_wrapper
            && !matches!(self.format, Format::Talos | Format::Kernel | Format::Dated)
    }
}

/// Adds the next members of an object to an entry's fields, as far as they have these keys in this
/// order. It is a macro so that each key is compared as a constant.
macro_rules! read_fields {
    ($entry:ident, $members:ident; $($key:literal),*) => {
        $(if let Some(member) = $members.next_named($key) {
            $entry.fields.push(($key, Value::from_member($entry.raw, &member)));
        })*
    };
}
use read_fields;

macro_rules! formats {
    ($($variant:ident => $module:ident, $name:literal;)*) => {
        /// How a record is written.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Format { $($variant),* }

        impl Format {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// The head of the record that `line` starts, in the first format that knows it.
            #[inline(always)]
            pub fn open(line: &[u8]) -> Option<Head<'_>> {
                #[inline(never)]
                fn any(line: &[u8]) -> Option<Head<'_>> {
                    $(if let Some(head) = $module::open(line) { return Some(head) })*
                    None
                }
                // klog's records are the shortest, so a call costs them the most.
                match klog::open(line) {
                    None => any(line),
                    head => head,
                }
            }

            pub(super) fn continues(self, record: &[u8], line: &[u8]) -> bool {
                match self { $(Self::$variant => $module::continues(record, line)),* }
            }

            #[inline]
            pub(super) fn read(entry: &mut Entry<'_>) {
                match entry.format { $(Self::$variant => $module::read(entry)),* }
            }
        }
    };
}

formats! {
    Klog => klog, "klog";
    Audit => audit, "audit";
    Status => status, "saved objects";
    Json => json, "JSON";
    Capnslog => capnslog, "capnslog";
    Zap => zap, "zap";
    Logfmt => logfmt, "logfmt";
    Talos => talos, "Talos";
    Kernel => kernel, "dmesg";
    Dated => dated, "dated text";
    Panic => panic, "Go panic";
    Plain => plain, "plain";
}

impl Format {
    /// Whether a line in this format starts a record whatever came before it.
    pub fn always_starts_a_record(self) -> bool {
        !matches!(self, Self::Panic | Self::Plain)
    }

    /// A record's text before its time and after it, where the time is quickly found.
    #[inline(always)]
    pub fn around_the_time(self, record: &[u8]) -> Option<(&[u8], &[u8])> {
        let (start, end) = match self {
            Self::Klog => (1, find(record, "I0314 ".len(), b' ')?),
            Self::Zap => (
                0,
                position(record, 0, [0], |[block]| is(block, b'\t') | is(block, b' '))?,
            ),
            Self::Json => json::leading_time(record)?,
            _ => return None,
        };
        Some((&record[..start], &record[end..]))
    }

    pub fn is_header(line: &[u8]) -> bool {
        Self::open(line).is_some_and(|head| head.format.always_starts_a_record())
    }
}

/// The length of the run of spaces and tabs that starts `text`.
#[inline]
fn blanks(text: &[u8]) -> usize {
    text.iter()
        .take_while(|&&byte| byte == b' ' || byte == b'\t')
        .count()
}

/// The start of `text` up to the first white space.
#[inline]
fn first_word(text: &[u8]) -> &[u8] {
    &text[..text
        .iter()
        .take(200)
        .take_while(|&&byte| byte > b' ')
        .count()]
}

#[cfg(test)]
mod tests;
