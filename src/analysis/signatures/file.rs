//! The form of a file of signatures. `docs/signatures.md` describes it.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};

use regex::Regex;
use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

use crate::kube::service::Service;
use crate::query::{ALL_PROGRAMS, Key, Query};
use crate::text::{mistake_in, size};
use crate::time::{MINUTE, Nanos, Zone, duration};

const VERSION: u32 = 1;

thread_local! {
    /// What the regular expressions of the signatures being read take. Serde passes no state.
    pub(super) static REGEX_BYTES: Cell<usize> = const { Cell::new(0) };
    static IS_BUILT_IN: Cell<bool> = const { Cell::new(false) };
}

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Critical,
    Warning,
    Harmless,
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["critical", "warning", "harmless"][self as usize]
    }

    pub fn is_serious(self) -> bool {
        self != Self::Harmless
    }
}

/// One kind of failure or of noise. Unless it is derived, it has a query. It has a verdict.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub name: String,
    /// Its place among all signatures. Of two that match one record, the earlier tells more.
    #[serde(skip)]
    pub number: usize,
    #[serde(skip)]
    pub is_built_in: bool,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub meaning: String,
    #[serde(default)]
    pub next: String,
    #[serde(rename = "match", default, deserialize_with = "one_or_more")]
    pub queries: Vec<Query>,
    /// ktrail works it out from runs, members or requests, and no query matches it.
    #[serde(default)]
    pub derived: bool,
    /// It takes only the records that no harmless signature knows.
    #[serde(default)]
    pub generic: bool,
    #[serde(default, deserialize_with = "one_or_more")]
    pub subject: Vec<Subject>,
    /// Each endpoint that was called has its own episodes.
    #[serde(default)]
    pub per_endpoint: bool,
    #[serde(default = "usual_gap")]
    pub gap: Span,
    #[serde(default, deserialize_with = "one_or_more")]
    pub recovered_by: Vec<Query>,
    #[serde(default)]
    pub caused_by: Vec<Cause>,
    /// Matches this soon after a recovery are late reports of the failure before it.
    pub stale: Option<Span>,
    /// What to call a logger that is not known otherwise.
    pub program: Option<String>,
    /// The program exits on it.
    #[serde(default)]
    pub fatal: bool,
    pub breaks: Option<Service>,
    #[serde(default)]
    pub needs: Vec<Service>,
    /// It shows a planned change, which goes on for this long after its last record.
    pub planned: Option<Span>,
    #[serde(rename = "verdict", default)]
    pub verdicts: Vec<Verdict>,
    #[serde(default)]
    pub examples: Vec<String>,
    #[serde(default)]
    pub disabled: bool,
    quotes: Option<bool>,
    shared: Option<bool>,
    ends_in_silence: Option<bool>,
    /// With `summary`, the short form of a single verdict.
    severity: Option<Severity>,
    summary: Option<Template>,
}

impl Signature {
    /// Whether it also matches Events, audit events and statuses that repeat another's words.
    pub fn reads_quotes(&self) -> bool {
        self.quotes.unwrap_or(true)
    }

    /// Whether all programs' records of one subject make one episode.
    pub fn is_shared(&self) -> bool {
        self.shared.unwrap_or(!self.subject.is_empty())
    }

    /// Whether only a recovery's record ends it.
    pub fn awaits_recovery(&self) -> bool {
        !self.recovered_by.is_empty() && self.ends_in_silence != Some(true)
    }

    pub fn is_always_harmless(&self) -> bool {
        self.verdicts
            .iter()
            .all(|verdict| !verdict.severity.is_serious())
    }

    /// Applies the file's defaults and the short form, and says what is missing.
    fn complete(&mut self, defaults: &Defaults) -> Result<(), &'static str> {
        self.quotes = self.quotes.or(defaults.quotes);
        self.shared = self.shared.or(defaults.shared);
        self.ends_in_silence = self.ends_in_silence.or(defaults.ends_in_silence);
        match (self.severity, self.summary.take()) {
            (Some(severity), Some(summary)) => {
                self.verdicts.push(Verdict::always(severity, summary))
            }
            (None, None) => {}
            _ => return Err("needs both a severity and a summary, or neither"),
        }
        let has_a_match = !self.queries.is_empty() && !self.queries.iter().any(Query::is_empty);
        if self.disabled || ((has_a_match || self.derived) && !self.verdicts.is_empty()) {
            return Ok(());
        }
        Err("needs a match and at least one [[signature.verdict]]")
    }
}

/// Where the name of what is failing comes from.
#[derive(Debug)]
pub enum Subject {
    Key(Key),
    /// The object that a controller was working on.
    Object,
    /// The first group of a regular expression on the record's text.
    Captured(LazyRegex),
    Fixed(String),
}

/// A valid pattern, compiled when a record first needs it. Most never are.
#[derive(Debug)]
pub struct LazyRegex {
    pattern: String,
    compiled: OnceLock<Option<Regex>>,
}

impl LazyRegex {
    /// Nothing if it is too large to compile.
    pub fn get(&self) -> Option<&Regex> {
        self.compiled
            .get_or_init(|| Regex::new(&self.pattern).ok())
            .as_ref()
    }
}

/// A signature that is known to lead to another.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cause {
    pub signature: String,
    /// A third of the effect's records must match.
    #[serde(rename = "if")]
    pub condition: Option<Query>,
    #[serde(default)]
    pub same_subject: bool,
}

/// The first whose conditions all hold says what an episode means.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    pub severity: Severity,
    pub title: Option<String>,
    pub summary: Template,
    pub next: Option<String>,
    pub breaks: Option<Service>,
    pub needs: Option<Vec<Service>>,
    /// What ends it is the loss of its subject, which is no recovery.
    #[serde(default)]
    pub lost: bool,
    /// Of a derived signature: which of its cases this is for.
    pub case: Option<Case>,
    /// The conditions and the summary are about the records that match.
    pub records: Option<Query>,
    #[serde(default)]
    pub only: bool,
    pub min_count: Option<usize>,
    pub max_count: Option<usize>,
    pub min_span: Option<Span>,
    pub max_span: Option<Span>,
    pub min_duration: Option<Span>,
    pub min_open: Option<Span>,
    pub max_open: Option<Span>,
    pub min_calm: Option<Span>,
    pub recovered: Option<bool>,
    pub at_start: Option<bool>,
    pub starting: Option<bool>,
    pub running: Option<bool>,
}

impl Verdict {
    fn always(severity: Severity, summary: Template) -> Self {
        Self {
            severity,
            title: None,
            summary,
            next: None,
            breaks: None,
            needs: None,
            lost: false,
            case: None,
            records: None,
            only: false,
            min_count: None,
            max_count: None,
            min_span: None,
            max_span: None,
            min_duration: None,
            min_open: None,
            max_open: None,
            min_calm: None,
            recovered: None,
            at_start: None,
            starting: None,
            running: None,
        }
    }
}

/// What ktrail can tell apart within a derived signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Case {
    /// A managed cluster that was deleted before it recovered.
    Deleted,
    /// A container of a workload, rather than of the control plane or the node.
    Workload,
    /// A container that is not meant to be restarted.
    OneShot,
    OutOfMemory,
    /// Its log ends without a word.
    Silent,
    /// It should have come back by now.
    Overdue,
    /// Its port refused connections.
    Refused,
    /// A client's requests crowded out those of others.
    Crowding,
    Install,
    /// An error that did not repeat, in the logs of a whole cluster.
    Isolated,
}

#[derive(Clone, Copy, Debug)]
pub struct Span(pub Nanos);

/// What a summary can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placeholder {
    Who,
    Subject,
    Times,
    Count,
    Span,
    Open,
    Longest,
    Error,
    FirstError,
    Quote,
    Callee,
    Member,
    Peers,
    User,
    Object,
}

impl Placeholder {
    const NAMED: [(&str, Self); 15] = [
        ("subject", Self::Subject),
        ("times", Self::Times),
        ("count", Self::Count),
        ("span", Self::Span),
        ("longest", Self::Longest),
        ("error", Self::Error),
        ("first_error", Self::FirstError),
        ("quote", Self::Quote),
        ("who", Self::Who),
        ("open", Self::Open),
        ("callee", Self::Callee),
        ("member", Self::Member),
        ("peers", Self::Peers),
        ("user", Self::User),
        ("object", Self::Object),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED
            .iter()
            .find(|(_, own)| *own == self)
            .map_or("", |(name, _)| name)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(String),
    Blank(Placeholder),
}

/// A sentence with blanks. It is taken apart once, so braces in log text stay text.
#[derive(Clone, Debug)]
pub struct Template(pub Arc<[Piece]>);

impl Template {
    pub fn has(&self, placeholder: Placeholder) -> bool {
        self.0.contains(&Piece::Blank(placeholder))
    }
}

fn usual_gap() -> Span {
    Span(2 * MINUTE)
}

/// A value that a file gives as a string.
trait FromText: Sized {
    fn read(text: &str) -> Result<Self, String>;
}

impl FromText for Query {
    fn read(text: &str) -> Result<Self, String> {
        let query = match IS_BUILT_IN.get() {
            true => Self::parse_trusted(text),
            false => Self::parse(text, &Zone::default()),
        };
        let query = query.map_err(|error| error.explained(text))?;
        if query.asks_for_noise() {
            return Err("a signature cannot use is:noise, which signatures define".to_owned());
        }
        REGEX_BYTES.set(REGEX_BYTES.get() + query.regex_bytes());
        if REGEX_BYTES.get() > ALL_PROGRAMS {
            return Err(format!(
                "by here the signatures' regular expressions take more than {}; \
                 use fewer or simpler ones",
                size(ALL_PROGRAMS as u64)
            ));
        }
        Ok(query)
    }
}

impl FromText for Span {
    fn read(text: &str) -> Result<Self, String> {
        duration::parse(text)
            .map(Self)
            .ok_or_else(|| format!("'{text}' is not a duration such as 30s or 5m"))
    }
}

impl FromText for Subject {
    fn read(text: &str) -> Result<Self, String> {
        let inside = |open, close| text.strip_prefix(open)?.strip_suffix(close);
        Ok(match (inside('{', '}'), inside('/', '/')) {
            (Some("object"), _) => Self::Object,
            (Some(key), _) => Self::Key(Key::named(key)),
            (_, Some(pattern)) => {
                if !IS_BUILT_IN.get() {
                    regex_syntax::parse(pattern).map_err(|error| error.to_string())?;
                }
                Self::Captured(LazyRegex {
                    pattern: pattern.to_owned(),
                    compiled: OnceLock::new(),
                })
            }
            _ => Self::Fixed(text.to_owned()),
        })
    }
}

impl FromText for Template {
    fn read(text: &str) -> Result<Self, String> {
        let mut parts = text.split('{');
        let mut pieces = vec![Piece::Text(parts.next().unwrap_or_default().to_owned())];
        for part in parts {
            let Some((name, rest)) = part.split_once('}') else {
                pieces.push(Piece::Text(format!("{{{part}")));
                continue;
            };
            let known = Placeholder::NAMED.iter().find(|(own, _)| *own == name);
            let (_, placeholder) = known.ok_or_else(|| {
                let names = Placeholder::NAMED.map(|(name, _)| name).join(", ");
                format!("there is no {{{name}}}; a summary can use {names}")
            })?;
            pieces.extend([Piece::Blank(*placeholder), Piece::Text(rest.to_owned())]);
        }
        Ok(Self(pieces.into()))
    }
}

macro_rules! deserialize_from_text {
    ($($kind:ty),*) => {$(
        impl<'de> Deserialize<'de> for $kind {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                Self::read(&String::deserialize(input)?).map_err(de::Error::custom)
            }
        }
    )*};
}

deserialize_from_text!(Query, Span, Subject, Template);

fn one_or_more<'de, D: Deserializer<'de>, T: FromText>(input: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Texts {
        One(String),
        More(Vec<String>),
    }
    let texts = match Texts::deserialize(input)? {
        Texts::One(text) => vec![text],
        Texts::More(texts) => texts,
    };
    texts
        .iter()
        .map(|text| T::read(text).map_err(de::Error::custom))
        .collect()
}

/// What holds for each signature of a file that does not say otherwise.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Defaults {
    quotes: Option<bool>,
    shared: Option<bool>,
    ends_in_silence: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<Spanned<u32>>,
    #[serde(default)]
    defaults: Defaults,
    #[serde(default)]
    signature: Vec<Spanned<Signature>>,
}

/// The tests have checked its regular expressions, so they are compiled only when first used.
pub fn parse_built_in(name: &str, text: &str) -> Result<Vec<Signature>, String> {
    IS_BUILT_IN.set(true);
    let parsed = parse(name, text);
    IS_BUILT_IN.set(false);
    parsed
}

/// An error names the file, the line and the cause.
pub fn parse(name: &str, text: &str) -> Result<Vec<Signature>, String> {
    let mistake = |offset, cause: &str| mistake_in(name, text, offset, cause);
    let file: File = toml::from_str(text)
        .map_err(|error| mistake(error.span().map_or(0, |span| span.start), error.message()))?;
    if let Some(version) = file.version.filter(|version| *version.get_ref() != VERSION) {
        let cause = format!("this ktrail reads version {VERSION} of the signature format");
        return Err(mistake(version.span().start, &cause));
    }
    let mut signatures = Vec::new();
    for spanned in file.signature {
        let offset = spanned.span().start;
        let mut signature = spanned.into_inner();
        if let Err(lack) = signature.complete(&file.defaults) {
            return Err(mistake(
                offset,
                &format!("signature '{}' {lack}", signature.name),
            ));
        }
        signatures.push(signature);
    }
    Ok(signatures)
}
