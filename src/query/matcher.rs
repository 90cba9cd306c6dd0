//! Matching text: by substring, whole, by glob, by regular expression or fuzzily.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use regex_automata::meta::{self, BuildError, Regex};
use regex_automata::nfa::thompson::WhichCaptures;
use regex_automata::util::syntax;
use regex_syntax::hir::{Hir, HirKind};

use super::search::{Literal, strongest};
use super::syntax::Pattern;
use crate::kube::object::is_uuid;
use crate::parse::unescape;
use crate::text::{lossy, size};

/// The most that one regular expression's automaton may take.
const LARGEST_PROGRAM: usize = 4 << 20;
/// The most that the compiled expressions of one query may take together.
pub const ALL_PROGRAMS: usize = 256 << 20;
/// The most that a thread may cache while it searches with one expression.
const LARGEST_CACHE: usize = 2 << 20;
/// The caches of all of a query's expressions share this much.
const ALL_CACHES: usize = 32 << 20;

/// The memory that is left for the regular expressions of one query.
pub struct RegexBudget {
    for_programs: usize,
    for_each_cache: usize,
}

impl RegexBudget {
    pub fn shared_by(regexes: usize) -> Self {
        Self {
            for_programs: ALL_PROGRAMS,
            for_each_cache: LARGEST_CACHE.min(ALL_CACHES / regexes.max(1)),
        }
    }

    /// What the compiled expressions take so far.
    pub fn spent(&self) -> usize {
        ALL_PROGRAMS - self.for_programs
    }

    fn build(&mut self, expression: &str, syntax: syntax::Config) -> Result<Regex, String> {
        // Nothing reads a group, and a search would keep a slot for each one in every state.
        let config = meta::Config::new()
            .which_captures(WhichCaptures::Implicit)
            .utf8_empty(false)
            .nfa_size_limit(Some(LARGEST_PROGRAM))
            .hybrid_cache_capacity(self.for_each_cache);
        let regex = Regex::builder()
            .configure(config)
            .syntax(syntax.utf8(false))
            .build(expression)
            .map_err(|error| cause_of(&error))?;
        match self.for_programs.checked_sub(regex.memory_usage()) {
            Some(left) => self.for_programs = left,
            None => {
                return Err(format!(
                    "by here the query's regular expressions take more than {}; \
                     use fewer or simpler ones",
                    size(ALL_PROGRAMS as u64)
                ));
            }
        }
        Ok(regex)
    }
}

fn cause_of(error: &BuildError) -> String {
    match error.syntax_error() {
        Some(regex_syntax::Error::Parse(error)) => error.kind().to_string(),
        Some(regex_syntax::Error::Translate(error)) => error.kind().to_string(),
        Some(other) => other.to_string(),
        None => "this is too large to search for".to_owned(),
    }
}

/// A compiled [`Pattern`].
#[derive(Clone, Debug)]
pub struct Matcher {
    engine: Engine,
    /// For a pattern of a whole value, the piece to highlight in a row.
    highlighted: Option<Literal>,
    /// A record that matches holds one of these.
    pub literals: Option<Vec<Literal>>,
    /// It looks for a piece of text that decoding a record cannot bring out.
    is_literal: bool,
}

/// ASCII text is compared directly, which is quicker and smaller than a regular expression.
#[derive(Clone, Debug)]
enum Engine {
    Contains(Literal),
    Equals(Literal),
    Regex(Arc<Expression>),
}

/// A regular expression that may not have been compiled yet.
#[derive(Debug)]
struct Expression {
    pattern: Pattern,
    compiled: OnceLock<Option<Regex>>,
}

impl Expression {
    #[inline]
    fn get(&self) -> Option<&Regex> {
        let compile = || regex(&self.pattern, &mut RegexBudget::shared_by(1)).ok();
        self.compiled.get_or_init(compile).as_ref()
    }
}

impl Engine {
    /// The engine for a pattern that needs no regular expression.
    fn direct(pattern: &Pattern) -> Option<Self> {
        let literal = |text| Literal::exactly(text, pattern.ignores_case());
        match pattern {
            Pattern::Substring(text) => literal(text).map(Self::Contains),
            Pattern::Exact(text) => literal(text).map(Self::Equals),
            Pattern::Glob(_) | Pattern::Regex(_) => None,
        }
    }

    fn regex(pattern: &Pattern, budget: Option<&mut RegexBudget>) -> Result<Self, String> {
        let compiled = match budget {
            Some(budget) => Some(regex(pattern, budget)?).into(),
            None => OnceLock::new(),
        };
        let pattern = pattern.clone();
        Ok(Self::Regex(Arc::new(Expression { pattern, compiled })))
    }
}

fn regex(pattern: &Pattern, budget: &mut RegexBudget) -> Result<Regex, String> {
    let syntax = syntax::Config::new().case_insensitive(pattern.ignores_case());
    match pattern {
        Pattern::Substring(text) => budget.build(&regex::escape(text), syntax),
        Pattern::Exact(text) => budget.build(&format!("^{}$", regex::escape(text)), syntax),
        Pattern::Glob(glob) => budget.build(&glob_regex(glob), syntax.unicode(!glob.is_ascii())),
        Pattern::Regex(expression) => budget.build(expression, syntax),
    }
}

impl Matcher {
    /// The error says why the pattern cannot be searched for. Without a budget it is taken on trust,
    /// and compiled when first used.
    pub fn new(pattern: &Pattern, budget: Option<&mut RegexBudget>) -> Result<Self, String> {
        let engine = match Engine::direct(pattern) {
            Some(engine) => engine,
            None => Engine::regex(pattern, budget)?,
        };
        let literals = literals_in_pattern(pattern);
        let highlighted = match pattern {
            Pattern::Exact(_) | Pattern::Glob(_) => literals.iter().flatten().next().cloned(),
            Pattern::Substring(_) | Pattern::Regex(_) => None,
        };
        Ok(Self {
            is_literal: matches!(&engine, Engine::Contains(literal) if literal.is_never_escaped()),
            engine,
            highlighted,
            literals,
        })
    }

    pub fn needs_regex(pattern: &Pattern) -> bool {
        Engine::direct(pattern).is_none()
    }

    /// Whether matching is itself a search for a literal.
    pub fn is_literal(&self) -> bool {
        self.is_literal
    }

    /// Whether it could match within a UUID. A regular expression is taken to.
    pub fn may_match_an_id(&self) -> bool {
        match &self.engine {
            Engine::Contains(literal) | Engine::Equals(literal) => is_uuid(literal.text.as_bytes()),
            Engine::Regex(_) => true,
        }
    }

    #[inline]
    pub fn is_match(&self, text: &str) -> bool {
        match &self.engine {
            Engine::Contains(literal) => literal.end_in(text.as_bytes(), 0).is_some(),
            Engine::Equals(literal) => literal.equals(text.as_bytes()),
            Engine::Regex(regex) => regex.get().is_some_and(|regex| regex.is_match(text)),
        }
    }

    /// Whether it matches a record as logged, or with its escapes decoded.
    #[inline]
    pub fn is_in_record(&self, raw: &[u8]) -> bool {
        let is_as_logged = match &self.engine {
            Engine::Contains(literal) => literal.end_in(raw, 0).is_some(),
            _ => self.is_match(&lossy(raw)),
        };
        let may_be_hidden = || !self.is_literal && memchr::memchr(b'\\', raw).is_some();
        is_as_logged || (may_be_hidden() && self.is_match(&unescape(&lossy(raw))))
    }

    /// Adds the places in a row that show why it matched.
    pub fn highlight(&self, text: &str, ranges: &mut Vec<Range<usize>>) {
        match (&self.highlighted, &self.engine) {
            (Some(literal), _) | (None, Engine::Contains(literal)) => {
                let mut from = 0;
                while let Some(end) = literal.end_in(text.as_bytes(), from) {
                    ranges.push(end - literal.text.len()..end);
                    from = end;
                }
            }
            (None, Engine::Equals(_)) => {
                if self.is_match(text) {
                    ranges.push(0..text.len());
                }
            }
            (None, Engine::Regex(regex)) => {
                let finds = regex
                    .get()
                    .into_iter()
                    .flat_map(|regex| regex.find_iter(text));
                ranges.extend(finds.map(|found| found.range()));
            }
        }
    }
}

fn glob_regex(glob: &str) -> String {
    let mut expression = String::from("^");
    for character in glob.chars() {
        match character {
            '*' => expression.push_str("(?su:.*)"),
            '?' => expression.push_str("(?su:.)"),
            _ => expression.push_str(&regex::escape(character.encode_utf8(&mut [0; 4]))),
        }
    }
    expression + "$"
}

/// Any text that the pattern matches holds one of these.
fn literals_in_pattern(pattern: &Pattern) -> Option<Vec<Literal>> {
    let ignores_case = pattern.ignores_case();
    let literal = match pattern {
        Pattern::Substring(text) | Pattern::Exact(text) => Literal::within(text, ignores_case),
        // No literal spans a line end.
        Pattern::Glob(glob) => Literal::within(&glob.replace(['*', '?'], "\n"), ignores_case),
        Pattern::Regex(expression) => {
            return literals_in_regex(&regex_syntax::parse(expression).ok()?, ignores_case);
        }
    };
    Some(vec![literal?])
}

fn literals_in_regex(tree: &Hir, ignores_case: bool) -> Option<Vec<Literal>> {
    let literals_in = |inner| literals_in_regex(inner, ignores_case);
    match tree.kind() {
        HirKind::Literal(bytes) => Some(vec![Literal::within(&lossy(&bytes.0), ignores_case)?]),
        HirKind::Capture(group) => literals_in(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => literals_in(&repeated.sub),
        HirKind::Concat(pieces) => strongest(pieces.iter().filter_map(literals_in)),
        HirKind::Alternation(choices) => {
            let sets: Option<Vec<_>> = choices.iter().map(literals_in).collect();
            Some(sets?.concat())
        }
        _ => None,
    }
}

/// Finds a term's characters in order and close together. Without the closeness, any long message
/// would match.
#[derive(Clone, Debug)]
pub struct Fuzzy {
    wanted: Vec<u8>,
    ignores_case: bool,
}

impl Fuzzy {
    pub fn new(text: &str) -> Self {
        Self {
            wanted: text.as_bytes().to_vec(),
            ignores_case: !text.chars().any(char::is_uppercase),
        }
    }

    /// The first stretch of the text that matches.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        let (&first, rest) = self.wanted.split_first()?;
        let other_case = if self.ignores_case {
            first.to_ascii_uppercase()
        } else {
            first
        };
        memchr::memchr2_iter(first, other_case, text).find_map(|start| {
            let limit = text.len().min(start + self.wanted.len() * 5 / 2 + 2);
            let mut end = start + 1;
            for (done, &wanted) in rest.iter().enumerate() {
                // Most starts are false, and giving up on a wide first gap settles them quickly.
                let limit = limit.min(end + 6 + done * 4);
                let is_wanted = |&byte: &u8| {
                    byte == wanted || (self.ignores_case && byte.to_ascii_lowercase() == wanted)
                };
                end += text[end..limit].iter().position(is_wanted)? + 1;
            }
            Some(start..end)
        })
    }
}
