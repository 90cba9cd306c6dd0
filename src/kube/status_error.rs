//! The apiserver's refusal or timeout as a client repeats it: an object, but no URL.

use std::sync::LazyLock;

use regex::Regex;

use super::request::{SEARCHED_BYTES, method};
use crate::bytes::{is, position};
use crate::text::head;

/// What such an error says of its request.
#[derive(Clone, Debug, PartialEq)]
pub struct StatusError<'a> {
    pub resource: &'a str,
    /// Only a denial states it.
    pub namespace: &'a str,
    pub name: &'a str,
    /// Empty unless the message has it.
    pub method: &'static str,
    pub code: Option<u16>,
}

impl<'a> StatusError<'a> {
    /// Finds `(put leases.coordination.k8s.io NAME)` or `secrets "NAME" not found` in a text.
    pub fn find(text: &'a str) -> Option<Self> {
        const CODES: [(&str, u16); 4] = [
            (": the object has been modified", 409),
            (" already exists", 409),
            (" is forbidden", 403),
            (" not found", 404),
        ];
        static FORMS: LazyLock<Option<Regex>> = LazyLock::new(|| {
            let outcomes = CODES.map(|(words, _)| words).join("|");
            let timed_out = r"\((get|put|post|patch|delete) ([a-z0-9]+)[^\s)]* ([^\s)]+)\)";
            let refused = format!(r#"(?:^|\s)([a-z0-9]+)[a-z0-9.-]* "([^"\s]+)"({outcomes})"#);
            Regex::new(&format!("{timed_out}|{refused}")).ok()
        });
        let text = head(text, SEARCHED_BYTES);
        // Most messages have neither, which is far quicker to see.
        position(text.as_bytes(), 0, [0], |[block]| {
            is(block, b'(') | is(block, b'"')
        })?;
        let found = FORMS.as_ref()?.captures(text)?;
        let group = |number| found.get(number).map(|group| group.as_str());
        let outcome = CODES.iter().find(|(words, _)| Some(*words) == group(6));
        Some(Self {
            resource: group(2).or(group(4))?,
            namespace: super::between(text, " in the namespace \"", "\"").unwrap_or_default(),
            name: group(3).or(group(5))?,
            method: method(group(1).unwrap_or_default()),
            code: outcome.map(|(_, code)| *code),
        })
    }
}
