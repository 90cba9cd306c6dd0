//! From a query's text to its tree, by recursive descent.
//!
//! ```text
//! any   = all { "or" all }
//! all   = unary { [ "and" ] unary }
//! unary = [ "-" ] ( "(" any ")" | term )
//! term  = ( "is:" | "has:" | "~" ) word | name operator word | word
//! ```

use super::comparison::{Comparison, Operator, Word};
use super::tree::{Form, KINDS, NEW, NOISE, Node, Pattern, Term, Test};
use super::write::name_length;
use crate::query::error::QueryError;
use crate::query::key::Key;
use crate::query::moment::Moment;
use crate::text::size;
use crate::time::Zone;

const LONGEST_QUERY: usize = 16 << 10;
const DEEPEST_NESTING: usize = 64;
const MISSING_TERM: &str = "a term is missing here";

/// Times without a zone are read in `zone`.
pub fn parse(text: &str, zone: &Zone) -> Result<Node, QueryError> {
    if text.len() > LONGEST_QUERY {
        let message = format!("a query can be at most {} long", size(LONGEST_QUERY as u64));
        return Err(QueryError::new(message, 0..0));
    }
    let mut parser = Parser {
        text,
        at: 0,
        depth: 0,
        zone,
    };
    if parser.skip_space().is_empty() {
        return Ok(Node::default());
    }
    let tree = parser.any()?;
    if !parser.skip_space().is_empty() {
        let place = parser.at..parser.at + 1;
        return Err(QueryError::new("this bracket closes nothing", place));
    }
    Ok(tree)
}

/// A place in a query's text.
struct Parser<'a> {
    text: &'a str,
    /// The first byte that has not been read. It lies between characters.
    at: usize,
    /// How many brackets are open.
    depth: usize,
    zone: &'a Zone,
}

impl<'a> Parser<'a> {
    fn any(&mut self) -> Result<Node, QueryError> {
        let mut choices = vec![self.all()?];
        while self.take_keyword("or") {
            choices.push(self.all()?);
        }
        Ok(joined(choices, Form::Any))
    }

    fn all(&mut self) -> Result<Node, QueryError> {
        let mut conditions = vec![self.unary()?];
        while self.take_keyword("and") || !self.is_at_end_of_choice() {
            conditions.push(self.unary()?);
        }
        Ok(joined(conditions, Form::All))
    }

    fn is_at_end_of_choice(&mut self) -> bool {
        let rest = self.skip_space();
        rest.is_empty() || rest.starts_with(')') || self.is_at_keyword("or")
    }

    fn unary(&mut self) -> Result<Node, QueryError> {
        let rest = self.skip_space();
        let start = self.at;
        for keyword in ["and", "or"] {
            if self.is_at_keyword(keyword) {
                let message = format!(
                    "'{keyword}' needs a term on each side; quote it to search for the word"
                );
                return Err(QueryError::new(message, start..start + keyword.len()));
            }
        }
        match rest.as_bytes() {
            [] => Err(QueryError::new(MISSING_TERM, start..start)),
            [b')', ..] => Err(QueryError::new(MISSING_TERM, start..start + 1)),
            // Two dashes start a flag, which people search for.
            [b'-', next, ..] if *next != b'-' && !next.is_ascii_whitespace() => {
                self.at += 1;
                let inner = self.group_or_term()?;
                Ok(self.node_from(start, Form::Not(inner.into())))
            }
            _ => self.group_or_term(),
        }
    }

    fn group_or_term(&mut self) -> Result<Node, QueryError> {
        let start = self.at;
        if !self.take("(") {
            let form = self.term()?;
            return Ok(self.node_from(start, form));
        }
        let bracket = start..start + 1;
        if self.depth == DEEPEST_NESTING {
            let message = format!("brackets nest at most {DEEPEST_NESTING} deep");
            return Err(QueryError::new(message, bracket));
        }
        self.depth += 1;
        let inner = self.any()?;
        self.depth -= 1;
        self.skip_space();
        if !self.take(")") {
            return Err(QueryError::new("this bracket is never closed", bracket));
        }
        Ok(self.node_from(start, Form::Group(inner.into())))
    }

    fn term(&mut self) -> Result<Form, QueryError> {
        let start = self.at;
        if let Some(term) = self.prefixed_term()? {
            return Ok(Form::Term(term));
        }
        if let Some(form) = self.comparison()? {
            return Ok(form);
        }
        self.at = start;
        let pattern = match self.word()? {
            Word::Bare(text) if text.is_empty() => {
                return Err(QueryError::new(MISSING_TERM, start..self.at));
            }
            Word::Bare(text) | Word::Quoted(text) => Pattern::Substring(text),
            Word::Regex(text) => Pattern::Regex(text),
        };
        Ok(Form::Term(Term::Text(pattern)))
    }

    /// A term that starts with `is:`, `has:` or `~`, if one starts here.
    fn prefixed_term(&mut self) -> Result<Option<Term>, QueryError> {
        let start = self.at;
        let term = if self.take("is:") {
            let name = self.word()?.into_text();
            kind_named(&name).map_err(|message| QueryError::new(message, start..self.at))?
        } else if self.take("has:") {
            let name = self.word_after_prefix(start)?;
            Term::Key(Key::named(&name), Test::Exists)
        } else if self.take("~") {
            Term::Fuzzy(self.word_after_prefix(start)?)
        } else {
            return Ok(None);
        };
        Ok(Some(term))
    }

    fn word_after_prefix(&mut self, start: usize) -> Result<String, QueryError> {
        let prefix = &self.text[start..self.at];
        let word = self.word()?.into_text();
        if word.is_empty() {
            let message = format!("'{prefix}' needs a word after it");
            return Err(QueryError::new(message, start..self.at));
        }
        Ok(word)
    }

    /// A term such as `took>1s`, if one starts here. If none does, some text may have been read.
    fn comparison(&mut self) -> Result<Option<Form>, QueryError> {
        let start = self.at;
        let is_quoted = self.rest().starts_with('"');
        let name = if is_quoted {
            self.quoted()?
        } else {
            self.at += name_length(self.rest());
            self.text[start..self.at].to_owned()
        };
        if name.is_empty() {
            return Ok(None);
        }
        let key = Key::named(&name);
        let Some((spelling, operator)) = Operator::starting(self.rest()) else {
            if !is_quoted && key.field().is_none() {
                self.refuse_spaced_operator(&name)?;
            }
            return Ok(None);
        };
        self.at += spelling.len();

        let value_start = self.at;
        let mut value = self.word()?;
        if let Word::Bare(date) = &mut value
            && key == Key::Time
            && let Some(clock) = self.clock_after(date)
        {
            *date = format!("{date}T{clock}");
        }
        let comparison = Comparison {
            key,
            operator,
            spelling,
            value,
            value_span: value_start..self.at,
        };
        let term = comparison
            .into_term(self.zone)
            .map_err(|message| QueryError::new(message, value_start..self.at))?;

        let form = Form::Term(term);
        if operator == Operator::Differs {
            return Ok(Some(Form::Not(self.node_from(start, form).into())));
        }
        Ok(Some(form))
    }

    /// `level = error` would otherwise be three pieces of text, which nobody means.
    fn refuse_spaced_operator(&self, name: &str) -> Result<(), QueryError> {
        let after = self.rest().trim_start();
        if Operator::starting(after).is_none() {
            return Ok(());
        }
        let operator_start = self.text.len() - after.len();
        let message =
            format!("write it without spaces, or quote \"{name}\" to search for the word");
        Err(QueryError::new(message, self.at..operator_start + 1))
    }

    /// Takes the time of day that follows a date, as in `2026-03-14 09:27`.
    fn clock_after(&mut self, date: &str) -> Option<&'a str> {
        let rest = self.rest().strip_prefix(' ')?;
        let clock = &rest[..self.word_length(rest)];
        if date.len() != "2026-03-14".len() || !clock.contains(':') {
            return None;
        }
        Moment::parse(&format!("{date}T{clock}"), self.zone)?;
        self.at += " ".len() + clock.len();
        Some(clock)
    }

    fn word(&mut self) -> Result<Word, QueryError> {
        let rest = self.rest();
        if rest.starts_with('"') {
            return self.quoted().map(Word::Quoted);
        }
        let length = self
            .spaced_regex_length(rest)
            .unwrap_or_else(|| self.word_length(rest));
        let word = &rest[..length];
        self.at += length;
        let between_slashes = word.strip_prefix('/').and_then(|w| w.strip_suffix('/'));
        Ok(match between_slashes {
            Some(pattern) if !pattern.is_empty() => Word::Regex(pattern.to_owned()),
            _ => Word::Bare(word.to_owned()),
        })
    }

    /// A regular expression may hold spaces. A path has more slashes, or none at its end.
    fn spaced_regex_length(&self, text: &str) -> Option<usize> {
        let first_word = &text[..self.word_length(text)];
        let end = first_unescaped_slash(text.strip_prefix('/')?)? + 2;
        if first_word.len() < 2 || end <= first_word.len() {
            return None;
        }
        let ends_a_word = self.word_length(&text[end..]) == 0;
        (ends_a_word && !text[..end].ends_with(" /")).then_some(end)
    }

    /// A word runs to white space, or to a bracket that closes a group around it.
    fn word_length(&self, text: &str) -> usize {
        let mut open_in_word = 0usize;
        let mut is_escaped = false;
        for (at, character) in text.char_indices() {
            match character {
                _ if character.is_whitespace() => return at,
                _ if is_escaped => {}
                '(' => open_in_word += 1,
                ')' if open_in_word > 0 => open_in_word -= 1,
                ')' if self.depth > 0 => return at,
                _ => {}
            }
            is_escaped = character == '\\';
        }
        text.len()
    }

    /// Reads from an opening quote. A backslash that starts no known escape is text.
    fn quoted(&mut self) -> Result<String, QueryError> {
        let start = self.at;
        self.at += 1;
        let mut text = String::new();
        while let Some(character) = self.rest().chars().next() {
            self.at += character.len_utf8();
            match character {
                '"' => return Ok(text),
                '\\' if self.take("\"") => text.push('"'),
                '\\' if self.take("\\") => text.push('\\'),
                '\\' if self.take("n") => text.push('\n'),
                '\\' if self.take("t") => text.push('\t'),
                _ => text.push(character),
            }
        }
        let quote = start..start + 1;
        Err(QueryError::new("this quote is never closed", quote))
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Returns what is left after the white space.
    fn skip_space(&mut self) -> &'a str {
        let rest = self.rest().trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    /// Reads past `expected` if it comes next.
    fn take(&mut self, expected: &str) -> bool {
        let is_next = self.rest().starts_with(expected);
        if is_next {
            self.at += expected.len();
        }
        is_next
    }

    /// A keyword is all in small letters or all in capitals.
    fn is_at_keyword(&mut self, keyword: &str) -> bool {
        let ends_word = |character: char| character.is_whitespace() || "()".contains(character);
        let word = self.skip_space().split(ends_word).next().unwrap_or("");
        let capitals = keyword.bytes().map(|byte| byte.to_ascii_uppercase());
        word == keyword || word.bytes().eq(capitals)
    }

    fn take_keyword(&mut self, keyword: &str) -> bool {
        let is_next = self.is_at_keyword(keyword);
        if is_next {
            self.at += keyword.len();
        }
        is_next
    }

    /// The node for all that has been read since `start`.
    fn node_from(&self, start: usize, form: Form) -> Node {
        Node {
            form,
            span: start..self.at,
        }
    }
}

/// One node for one or more.
fn joined(mut nodes: Vec<Node>, join: fn(Vec<Node>) -> Form) -> Node {
    match nodes.as_slice() {
        [first, .., last] => Node {
            span: first.span.start..last.span.end,
            form: join(nodes),
        },
        _ => nodes.remove(0),
    }
}

fn kind_named(name: &str) -> Result<Term, String> {
    if name == NEW {
        return Ok(Term::New);
    }
    if name == NOISE {
        return Ok(Term::Noise);
    }
    match KINDS.iter().find(|(known, _)| *known == name) {
        Some((_, kinds)) => Ok(Term::Kind(*kinds)),
        None => {
            let names = KINDS.map(|(name, _)| name).join(", ");
            Err(format!("the kinds are {names}, {NEW} and {NOISE}"))
        }
    }
}

fn first_unescaped_slash(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    text.bytes().position(|byte| {
        let is_found = byte == b'/' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_found
    })
}
