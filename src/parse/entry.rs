//! One record, read into a message and fields that borrow from its text.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::escape::unescape;
use super::scan::{Member, Members};
use super::{Format, Level, trace};
use crate::bytes::{equals, find_back};
use crate::text::range_in;
use crate::time::{Nanos, duration};

/// A field's value, which is decoded only when it is asked for.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Text(Cow<'a, str>),
    /// The inside of a quoted string, its escapes not yet decoded.
    Quoted(&'a str),
    /// Unquoted: a number, an object, or whatever Go printed.
    Bare(&'a str),
}

impl<'a> Value<'a> {
    #[inline(always)]
    pub(super) fn from_member(text: &'a str, member: &Member) -> Self {
        let value = &text[member.value.clone()];
        if member.is_string {
            Self::Quoted(value)
        } else {
            Self::Bare(value)
        }
    }

    pub fn text(&self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text.clone(),
            Self::Quoted(text) => unescape(text),
            Self::Bare(text) => Cow::Borrowed(text),
        }
    }

    /// The text with any escapes left in, which is enough for names and numbers.
    pub fn as_logged(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Quoted(text) | Self::Bare(text) => text,
        }
    }

    /// The members of an object; nothing for any other value.
    pub fn members(&self) -> impl Iterator<Item = (&'a str, Value<'a>)> + use<'a> {
        let object = match self {
            Self::Bare(text) if text.starts_with('{') => text,
            _ => "",
        };
        Members::new(object.as_bytes(), 0).map(move |member| {
            (
                &object[member.key.clone()],
                Self::from_member(object, &member),
            )
        })
    }

    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Bare(text) => serde_json::from_str(text).unwrap_or_else(|_| (*text).into()),
            _ => self.text().into(),
        }
    }
}

/// The parts of one record. `raw` is always the whole of it.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub raw: &'a str,
    pub format: Format,
    pub level: Option<Level>,
    pub message: Cow<'a, str>,
    /// `file.go:123`, with a folder where the logger writes one.
    pub caller: &'a str,
    pub logger: &'a str,
    /// In the order logged. A key can repeat.
    pub fields: SmallVec<[(&'a str, Value<'a>); 16]>,
    pub stack: Option<Value<'a>>,
    /// A whole trace block, of which the message is the first line.
    pub trace: Option<Cow<'a, str>>,
}

impl<'a> Entry<'a> {
    /// Nothing is read until [`Self::fill`].
    #[inline]
    pub fn blank(raw: &'a str, format: Format, level: Option<Level>) -> Self {
        Self {
            raw,
            format,
            level,
            message: Cow::Borrowed(raw),
            caller: "",
            logger: "",
            fields: SmallVec::new(),
            stack: None,
            trace: None,
        }
    }

    /// The message and the fields as logged.
    #[inline]
    pub fn read(raw: &'a str, format: Format, level: Option<Level>) -> Self {
        let mut entry = Self::blank(raw, format, level);
        entry.fill();
        entry
    }

    /// Reads a blank entry where it lies, since one is too large to move for every record.
    #[inline]
    pub fn fill(&mut self) {
        Format::read(self);
        if trace::is_block(&self.message) {
            let first_line = part_of(&self.message, trace::first_line(&self.message));
            self.trace = Some(std::mem::replace(&mut self.message, first_line));
        }
    }

    /// The last field with exactly this key.
    #[inline(always)]
    pub fn field(&self, key: &str) -> Option<&Value<'a>> {
        self.fields
            .iter()
            .rev()
            .find(|(name, _)| equals(name, key))
            .map(|(_, value)| value)
    }

    /// A field's text as logged, or the empty string.
    #[inline(always)]
    pub fn word(&self, key: &str) -> &str {
        self.field(key).map_or("", Value::as_logged)
    }

    #[inline(always)]
    pub fn duration_in(&self, key: &str) -> Option<Nanos> {
        duration::parse(self.word(key))
    }

    /// A member of the object in a field.
    #[inline(always)]
    pub fn member(&self, key: &str, member: &str) -> Option<Value<'a>> {
        let mut members = self.field(key)?.members();
        Some(members.find(|(name, _)| equals(name, member))?.1)
    }

    /// A field by the name a user would give: `a.b` reaches into objects, and `error` also reads
    /// `err`.
    pub fn lookup(&self, path: &str) -> Option<Value<'a>> {
        let own = match path {
            "caller" => self.caller,
            "logger" => self.logger,
            _ => "",
        };
        if !own.is_empty() {
            return Some(Value::Text(own.into()));
        }
        let found = self
            .fields
            .iter()
            .rev()
            .find_map(|(key, value)| reach(key, value, path));
        found.or_else(|| self.field("err").filter(|_| path == "error").cloned())
    }

    pub fn error(&self) -> Option<Cow<'a, str>> {
        let value = self.field("error").or_else(|| self.field("err"))?;
        Some(value.text()).filter(|text| !matches!(&**text, "" | "null"))
    }

    /// The fields with the caller and the logger, as users see them.
    pub fn all_fields(&self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        let own = [("logger", self.logger), ("caller", self.caller)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty());
        self.fields
            .iter()
            .cloned()
            .chain(own.map(|(key, text)| (key, Value::Text(text.into()))))
    }

    /// The caller's file name, without folder or line.
    #[inline]
    pub fn file(&self) -> &'a str {
        let bytes = self.caller.as_bytes();
        let end = bytes
            .iter()
            .rposition(|&byte| byte == b':')
            .unwrap_or(bytes.len());
        &self.caller[find_back(bytes, end, b'/').map_or(0, |slash| slash + 1)..end]
    }
}

/// Keys can hold dots themselves, so a path is matched against keys and not split first.
fn reach<'a>(key: &str, value: &Value<'a>, path: &str) -> Option<Value<'a>> {
    match path.strip_prefix(key)? {
        "" => Some(value.clone()),
        rest => {
            let rest = rest.strip_prefix('.')?;
            value
                .members()
                .find_map(|(key, value)| reach(key, &value, rest))
        }
    }
}

/// A part of `whole` that borrows from the record where `whole` does.
pub fn part_of<'a>(whole: &Cow<'a, str>, part: &str) -> Cow<'a, str> {
    match whole {
        Cow::Borrowed(whole) if let Some(range) = range_in(whole, part) => {
            Cow::Borrowed(&whole[range])
        }
        _ => Cow::Owned(part.to_owned()),
    }
}
