//! JSON that is written straight into a buffer. It escapes more than JSON must, since DEL, the C1
//! controls and the marks that reorder text all act on a terminal.

use serde_json::{Map, Value};

use crate::bytes::{is, is_unprintable, position};
use crate::kube::instance::Identity;
use crate::kube::object::{ObjectRef, named_objects_given};
use crate::kube::request::ApiRequest;
use crate::model::{Record, Snapshot};
use crate::parse::{self, Entry};
use crate::text::is_unsafe;
use crate::time::{duration, write_rfc3339};

/// Up to so many fields are compared with each other to find a key that repeats.
const FEW_FIELDS: usize = 32;

/// The same as [`super::json_line`] of [`super::record_json`], for one of a snapshot's records.
pub fn write_record_json(snapshot: &Snapshot, record: &Record, out: &mut Vec<u8>) {
    let entry = record.entry();
    let facets = entry.facets();
    let request = ApiRequest::read(&entry);
    let mut json = Writer(out);
    json.literal(r#"{"time":"#);
    json.or_null(record.known_time(), |json, time| {
        json.literal("\"");
        write_rfc3339(time, json.0);
        json.literal("\"");
    });
    json.literal(r#","level":"#);
    json.or_null(record.level(), |json, level| {
        json.literal("\"");
        json.literal(level.name());
        json.literal("\"");
    });
    json.literal(r#","source":"#);
    json.string(record.source());
    json.literal(r#","line":"#);
    json.integer(record.line());
    json.literal(r#","index":"#);
    json.integer(record.ordinal() + 1);
    json.literal(r#","component":"#);
    json.or_null(record.component(), Writer::string);
    json.literal(r#","controller":"#);
    json.name(&facets.controller);
    json.literal(r#","cluster":"#);
    json.name(facets.cluster);
    json.literal(r#","message":"#);
    json.string(&entry.message);
    json.literal(r#","duration_ms":"#);
    json.value(&facets.duration.map(duration::millis).into());
    json.literal(r#","origin":"#);
    let source = snapshot.source(record.part.origin.id);
    let run = source.and_then(|source| source.run_at(record.ordinal()));
    json.origin(&record.part.origin.identity, run.map(|run| run.number));
    json.literal(r#","api":"#);
    json.or_null(request.as_ref(), Writer::request);
    json.literal(r#","about":["#);
    json.list(
        &named_objects_given(&entry, request.as_ref()),
        Writer::object_ref,
    );
    json.literal(r#"],"fields":"#);
    json.fields(&entry);
    json.literal(r#","raw":"#);
    json.string(&record.raw);
    json.literal("}\n");
}

pub(super) fn write_value(value: &Value, out: &mut Vec<u8>) {
    Writer(out).value(value);
}

/// The end of a buffer, to which only UTF-8 is added.
struct Writer<'a>(&'a mut Vec<u8>);

impl Writer<'_> {
    /// Text that is JSON already.
    #[inline(always)]
    fn literal(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn or_null<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T)) {
        match value {
            Some(value) => write(self, value),
            None => self.literal("null"),
        }
    }

    /// With commas between the items, and without brackets.
    #[inline]
    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        for (number, item) in items.into_iter().enumerate() {
            if number > 0 {
                self.literal(",");
            }
            write(self, item);
        }
    }

    fn integer(&mut self, number: u32) {
        self.literal(itoa::Buffer::new().format(number));
    }

    fn string(&mut self, text: &str) {
        self.literal("\"");
        self.escaped(text);
        self.literal("\"");
    }

    /// The empty name is `null`.
    #[inline]
    fn name(&mut self, name: &str) {
        self.or_null((!name.is_empty()).then_some(name), Self::string);
    }

    #[inline]
    fn escaped(&mut self, text: &str) {
        let bytes = text.as_bytes();
        let needs_a_look =
            |[block]: [_; 1]| is_unprintable(block) | is(block, b'"') | is(block, b'\\');
        let mut done = 0;
        while let Some(at) = position(bytes, done, [0], needs_a_look)
            && let Some(character) = text[at..].chars().next()
        {
            self.0.extend_from_slice(&bytes[done..at]);
            done = at + character.len_utf8();
            match character {
                '"' => self.literal("\\\""),
                '\\' => self.literal("\\\\"),
                '\n' => self.literal("\\n"),
                '\t' => self.literal("\\t"),
                '\r' => self.literal("\\r"),
                '\x08' => self.literal("\\b"),
                '\x0c' => self.literal("\\f"),
                _ if is_unsafe(character) => self.literal(&format!("\\u{:04x}", character as u32)),
                _ => self.literal(&text[at..done]),
            }
        }
        self.0.extend_from_slice(&bytes[done..]);
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.string(text),
            Value::Array(items) => {
                self.literal("[");
                self.list(items, Self::value);
                self.literal("]");
            }
            Value::Object(members) => {
                self.literal("{");
                self.list(members, |json, (key, value)| {
                    json.key(key);
                    json.value(value);
                });
                self.literal("}");
            }
            Value::Null => self.literal("null"),
            Value::Bool(_) | Value::Number(_) => {
                // Writing to memory cannot fail.
                let _ = serde_json::to_writer(&mut *self.0, value);
            }
        }
    }

    fn key(&mut self, key: &str) {
        self.string(key);
        self.literal(":");
    }

    fn origin(&mut self, identity: &Identity, run: Option<u32>) {
        self.literal(r#"{"node":"#);
        self.or_null(identity.node.as_deref(), Self::string);
        self.literal(r#","namespace":"#);
        self.or_null(identity.namespace.as_deref(), Self::string);
        self.literal(r#","pod":"#);
        self.or_null(identity.pod.as_deref(), Self::string);
        self.literal(r#","container":"#);
        self.or_null(identity.container.as_deref(), Self::string);
        self.literal(r#","run":"#);
        self.or_null(run, Self::integer);
        self.literal("}");
    }

    fn request(&mut self, request: &ApiRequest<'_>) {
        self.literal(r#"{"verb":"#);
        self.name(request.verb);
        self.literal(r#","resource":"#);
        self.name(&request.resource);
        self.literal(r#","subresource":"#);
        self.name(&request.subresource);
        self.literal(r#","namespace":"#);
        self.name(&request.namespace);
        self.literal(r#","name":"#);
        self.name(&request.name);
        self.literal(r#","user":"#);
        self.name(&request.user);
        self.literal(r#","agent":"#);
        self.name(&request.agent);
        self.literal(r#","code":"#);
        self.or_null(request.code.map(u32::from), Self::integer);
        self.literal("}");
    }

    fn object_ref(&mut self, object: &ObjectRef) {
        self.literal("\"");
        for part in object.parts() {
            self.escaped(part);
        }
        self.literal("\"");
    }

    fn fields(&mut self, entry: &Entry<'_>) {
        // Of a key that repeats, a map keeps the first place and the last value.
        if may_repeat_a_key(entry) {
            let fields = entry.all_fields();
            let fields = fields.map(|(key, value)| (key.to_owned(), value.to_json()));
            return self.value(&Map::from_iter(fields).into());
        }
        self.literal("{");
        self.list(entry.all_fields(), |json, (key, value)| {
            json.key(key);
            match value {
                parse::Value::Bare(text) if is_small_integer(text) => json.literal(text),
                parse::Value::Bare(_) => json.value(&value.to_json()),
                _ => json.string(&value.text()),
            }
        });
        self.literal("}");
    }
}

fn may_repeat_a_key(entry: &Entry<'_>) -> bool {
    let fields = &entry.fields;
    let repeats = |(at, (key, _)): (usize, &(&str, _))| {
        matches!(*key, "logger" | "caller") || fields[..at].iter().any(|(other, _)| other == key)
    };
    fields.len() > FEW_FIELDS || fields.iter().enumerate().any(repeats)
}

/// Whether reading a text as JSON and writing it again would give the same digits.
fn is_small_integer(text: &str) -> bool {
    let has_leading_zero = text.len() > 1 && text.starts_with('0');
    let is_digits = text.bytes().all(|byte| byte.is_ascii_digit());
    is_digits && !has_leading_zero && (1..=u64::MAX.ilog10() as usize).contains(&text.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::export::record_json;
    use crate::loader::testing::{load, records};
    use crate::source::demo;

    /// serde_json's own text, with what acts on a terminal escaped.
    fn by_serde(value: &Value) -> String {
        let escaped = |character: char| match is_unsafe(character) {
            true => format!("\\u{:04x}", character as u32),
            false => character.into(),
        };
        value.to_string().chars().map(escaped).collect()
    }

    fn assert_written_as_built(log: &str) {
        let snapshot = load(&[("lo\"g", log)]);
        for record in records(&snapshot) {
            let mut line = Vec::new();
            write_record_json(&snapshot, &record, &mut line);
            let expected = by_serde(&record_json(&record)) + "\n";
            assert_eq!(String::from_utf8(line).unwrap(), expected);
        }
    }

    #[test]
    fn a_written_record_is_the_same_as_a_built_one() {
        for (_, text) in demo::FILES {
            assert_written_as_built(str::from_utf8(text).unwrap());
        }
        assert_written_as_built(concat!(
            "no time\n",
            "I0314 09:00:00.000000       1 a.go:1] \"Twice\" a=1 b=007 a=\"x\" caller=\"y\"\n",
            "I0314 09:00:00.5       1 a.go:1] \"Bare\" a=0 b=007 c=-0 d=1.50 e=true f=1s ",
            "g=[1, 2] h=9999999999999999999 i=99999999999999999999 ",
            "j={\"k\":\"\\u009b\",\"k\":{}}\n",
        ));
    }

    proptest! {
        #[test]
        fn strings_are_escaped_as_by_serde(text in "[\\x00-\\xa0\u{2027}-\u{202f}😀]{0,50}") {
            let value = Value::from(text);
            let mut written = Vec::new();
            write_value(&value, &mut written);
            prop_assert_eq!(String::from_utf8(written).unwrap(), by_serde(&value));
        }
    }
}
