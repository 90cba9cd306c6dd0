//! The form of a fleet manager's file. `docs/fleets.md` describes it.

use serde::Deserialize;
use toml::Spanned;

use super::pattern::{Captures, Pattern};
use super::phase::Phase;
use crate::kube::event::Event;
use crate::kube::knowledge::SHORTEST_PREFIX;
use crate::parse::{Entry, Value};
use crate::text::mistake_in;
use crate::time::{MINUTE, Nanos, duration};

const VERSION: u32 = 1;

/// One manager.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    version: Option<Spanned<u32>>,
    pub manager: String,
    pub kind: Option<String>,
    pub patience: Option<Patience>,
    #[serde(default)]
    pub names: Vec<Spanned<Match>>,
    #[serde(default, rename = "rule")]
    pub rules: Vec<Spanned<Rule>>,
}

impl File {
    /// An error names the file, the line and the cause.
    pub fn parse(name: &str, text: &str) -> Result<Self, String> {
        let mistake = |offset, cause: &str| mistake_in(name, text, offset, cause);
        let file: Self = toml::from_str(text)
            .map_err(|error| mistake(error.span().map_or(0, |span| span.start), error.message()))?;
        if let Some(version) = &file.version
            && *version.get_ref() != VERSION
        {
            let cause = format!("this ktrail reads version {VERSION} of the fleet format");
            return Err(mistake(version.span().start, &cause));
        }
        if let Some(nameless) = file.names.iter().find(|one| !one.get_ref().has_a_name()) {
            return Err(mistake(
                nameless.span().start,
                "each of names needs a {name}",
            ));
        }
        let is_empty = |rule: &&Spanned<Rule>| rule.get_ref().matches.is_empty();
        match file.rules.iter().find(is_empty) {
            Some(rule) => Err(mistake(rule.span().start, "a rule needs a match")),
            None => Ok(file),
        }
    }

    /// Adds the entries of another file for the same manager, after its own.
    pub fn extend(&mut self, other: Self) {
        self.kind = self.kind.take().or(other.kind);
        self.patience = self.patience.or(other.patience);
        self.names.extend(other.names);
        self.rules.extend(other.rules);
    }
}

/// How long a cluster may take to come up or to go before it counts as stuck.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Patience(pub Nanos);

impl Default for Patience {
    fn default() -> Self {
        Self(10 * MINUTE)
    }
}

impl TryFrom<String> for Patience {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let span = duration::parse(&text).map(Self);
        span.ok_or_else(|| format!("'{text}' is not a duration such as 30s or 5m"))
    }
}

/// What some records say of their cluster.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Rule {
    /// The number of its manager.
    #[serde(skip)]
    pub manager: u8,
    #[serde(rename = "match")]
    pub matches: Vec<Match>,
    /// Without one, the records only give a reason for the phase that holds.
    pub phase: Option<Phase>,
    pub inferred: bool,
    /// The phases in which it applies, if not all.
    pub from: Vec<Phase>,
    pub except: Vec<Phase>,
    /// It applies only to a cluster that has not been seen ready.
    pub before_ready: bool,
    /// Said in place of the record's own words.
    pub reason: Option<String>,
    /// It replaces no reason that another rule gave for the same phase.
    pub vague: bool,
    /// The end of the phase is always logged, so silence means that it goes on.
    pub awaited: bool,
    /// It puts no cluster on the board that no other record names.
    pub known_only: bool,
    /// How to find the cluster of a record that names none.
    pub about: Option<About>,
}

impl Rule {
    pub fn applies_in(&self, phase: Phase) -> bool {
        (self.from.is_empty() || self.from.contains(&phase)) && !self.except.contains(&phase)
    }
}

/// Which cluster a record is about, if it names none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum About {
    /// The only one that its log names.
    Log,
    /// The one that other records about the same reconciled object name.
    Object,
    /// The only one that is in a phase of the rule's `from`.
    OnlyCandidate,
}

/// A text of a record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    /// The message, or an event's own text.
    Message,
    EventReason,
    EventKind,
    EventNamespace,
    EventName,
    Error,
    File,
    Logger,
    /// With the member of an object that it holds.
    Field(String, Option<String>),
}

impl Key {
    fn named(key: &str) -> Self {
        match key {
            "msg" => Self::Message,
            "event.reason" => Self::EventReason,
            "event.kind" => Self::EventKind,
            "event.namespace" => Self::EventNamespace,
            "event.name" => Self::EventName,
            "error" => Self::Error,
            "file" => Self::File,
            "logger" => Self::Logger,
            _ => match key.split_once('.') {
                Some((field, member)) => Self::Field(field.to_owned(), Some(member.to_owned())),
                None => Self::Field(key.to_owned(), None),
            },
        }
    }

    fn is_of_an_event(&self) -> bool {
        (Self::EventReason..=Self::EventName).contains(self)
    }

    fn text<'a>(&self, entry: &'a Entry<'_>, event: Option<&Event<'a>>) -> Option<&'a str> {
        let field = |key: &str| entry.field(key).map(Value::as_logged);
        match self {
            Self::Message => Some(message(entry, event)),
            Self::EventReason => Some(event?.reason),
            Self::EventKind => Some(event?.kind),
            Self::EventNamespace => Some(event?.namespace),
            Self::EventName => Some(event?.name),
            Self::Error => field("error").or_else(|| field("err")),
            Self::File => Some(entry.file()),
            Self::Logger => Some(entry.logger),
            Self::Field(key, None) => field(key),
            Self::Field(key, Some(member)) => {
                match entry.field(key)?.members().find(|(own, _)| own == member)? {
                    (_, Value::Quoted(text) | Value::Bare(text)) => Some(text),
                    _ => None,
                }
            }
        }
    }
}

#[inline]
pub fn message<'a>(entry: &'a Entry<'_>, event: Option<&Event<'a>>) -> &'a str {
    event
        .map_or(&*entry.message, |event| event.note)
        .trim_ascii_end()
}

/// What a record must have before a match is tried on it.
enum Gate<'a> {
    Message(&'a str),
    Event,
    Field(&'a str),
}

/// The rarest thing that every record of a match has: a text's start, or a field's name.
pub enum Requirement<'a> {
    Message(&'a str),
    EventReason(&'a str),
    EventKind(&'a str),
    Field(&'a str),
    Event,
    Error,
    Nothing,
}

/// Patterns for some of a record's texts, all of which must hold.
#[derive(Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Match(Vec<(Key, Pattern)>);

impl TryFrom<toml::Value> for Match {
    type Error = String;

    /// A string is a pattern for the message. A key of a table has a pattern or a list of them.
    fn try_from(value: toml::Value) -> Result<Self, String> {
        let table = match value {
            toml::Value::Table(table) => table,
            message => toml::Table::from_iter([("msg".to_owned(), message)]),
        };
        let mut patterns: Vec<(Key, Pattern)> = Vec::new();
        for (key, value) in &table {
            let list = value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice);
            for text in list {
                let text = text
                    .as_str()
                    .ok_or(format!("the pattern of {key} must be a string"))?;
                patterns.push((Key::named(key), text.parse()?));
            }
        }
        // The message rules out the most, but searching a long text costs the most.
        let is_a_search = |(key, pattern): &(Key, Pattern)| {
            matches!(key, Key::Message | Key::Error) && pattern.prefix().is_empty()
        };
        patterns
            .sort_by(|one, other| (is_a_search(one), &one.0).cmp(&(is_a_search(other), &other.0)));
        let read = Self(patterns);
        if read.gate().is_none() && (read.has_a_name() || read.0.is_empty()) {
            return Err(format!(
                "a match needs an event, or a field or a message that starts with \
                 {SHORTEST_PREFIX} characters of text"
            ));
        }
        Ok(read)
    }
}

impl Match {
    fn has_a_name(&self) -> bool {
        self.0.iter().any(|(_, pattern)| pattern.has_a_name())
    }

    /// Without one, it is tried only on records that pass another gate of its manager.
    fn gate(&self) -> Option<Gate<'_>> {
        let mut longest_field = "";
        for (key, pattern) in self.0.iter().filter(|(_, pattern)| !pattern.is_negated()) {
            match key {
                Key::Message if pattern.prefix().len() >= SHORTEST_PREFIX => {
                    return Some(Gate::Message(pattern.prefix()));
                }
                key if key.is_of_an_event() => return Some(Gate::Event),
                // The longer a field's name, the fewer other programs log it.
                Key::Field(field, _) if field.len() > longest_field.len() => longest_field = field,
                _ => {}
            }
        }
        (longest_field.len() >= SHORTEST_PREFIX).then_some(Gate::Field(longest_field))
    }

    pub fn requirement(&self) -> Requirement<'_> {
        let start = |wanted: Key| {
            let patterns = self.0.iter().filter(|(key, _)| *key == wanted);
            let mut prefixes = patterns.map(|(_, pattern)| pattern.prefix());
            prefixes.find(|prefix| prefix.len() >= SHORTEST_PREFIX)
        };
        let is_error =
            |(key, pattern): &(Key, Pattern)| *key == Key::Error && !pattern.is_negated();
        match self.gate() {
            None if self.0.iter().any(is_error) => Requirement::Error,
            None => Requirement::Nothing,
            Some(Gate::Message(text)) => Requirement::Message(text),
            Some(Gate::Field(name)) => Requirement::Field(name),
            Some(Gate::Event) => start(Key::EventReason)
                .map(Requirement::EventReason)
                .or(start(Key::EventKind).map(Requirement::EventKind))
                .unwrap_or(Requirement::Event),
        }
    }

    pub fn read<'a>(
        &self,
        entry: &'a Entry<'_>,
        event: Option<&Event<'a>>,
    ) -> Option<Captures<'a>> {
        let mut captures = Captures::default();
        let mut patterns = self.0.iter();
        patterns
            .all(|(key, pattern)| pattern.matches(key.text(entry, event), &mut captures))
            .then_some(captures)
    }
}
