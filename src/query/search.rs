//! Finding the pieces of text that a match must hold, which is far quicker than deciding whether
//! it matches.

use regex::bytes::Regex;

use crate::bytes::find_in_any_case;

/// A shorter piece is found in too many records to be worth a search.
const SHORTEST_LITERAL: usize = 3;

fn may_be_escaped(character: char) -> bool {
    !(' '..='~').contains(&character)
        || matches!(
            character,
            '"' | '\\' | '<' | '>' | '&' | '\'' | '=' | '+' | '`'
        )
}

/// A piece of ASCII text that is not empty.
#[derive(Clone, Debug)]
pub struct Literal {
    pub text: String,
    pub ignores_case: bool,
}

impl Literal {
    pub fn exactly(text: &str, ignores_case: bool) -> Option<Self> {
        (text.is_ascii() && !text.is_empty()).then(|| Self {
            text: text.to_owned(),
            ignores_case,
        })
    }

    /// The longest piece of `text` that no logger's escaping changes, slashes aside.
    pub fn within(text: &str, ignores_case: bool) -> Option<Self> {
        let longest = text.split(may_be_escaped).max_by_key(|piece| piece.len())?;
        Self::exactly(longest, ignores_case).filter(|_| longest.len() >= SHORTEST_LITERAL)
    }

    /// Whether every logger writes it as it is.
    pub fn is_never_escaped(&self) -> bool {
        !self.text.contains(may_be_escaped) && !self.text.contains('/')
    }

    #[inline]
    pub fn equals(&self, text: &[u8]) -> bool {
        let wanted = self.text.as_bytes();
        text == wanted || (self.ignores_case && text.eq_ignore_ascii_case(wanted))
    }

    /// Where it first ends.
    #[inline]
    pub fn end_in(&self, text: &[u8], mut from: usize) -> Option<usize> {
        let wanted = self.text.as_bytes();
        loop {
            let start = find_in_any_case(text, from, wanted)?;
            if self.ignores_case || text[start..].starts_with(wanted) {
                return Some(start + wanted.len());
            }
            from = start + 1;
        }
    }

    /// A regular expression for it, in which a slash may be escaped.
    fn expression(&self) -> String {
        let flags = if self.ignores_case { "i-u" } else { "-u" };
        let escaped = regex::escape(&self.text);
        // A backslash before the first character lies outside the match anyway.
        let (first, rest) = escaped.split_at(1);
        format!("(?{flags}:{first}{})", rest.replace('/', r"\\?/"))
    }
}

/// A search that finds any of some literals, and perhaps more. It allows for the JSON writers that
/// put a backslash before each slash.
#[derive(Clone, Debug)]
pub enum Search {
    One {
        /// The pieces between the literal's slashes, the most telling first. There is at least one.
        pieces: Vec<Literal>,
        /// How far apart they can lie.
        reach: usize,
    },
    Any(Regex),
}

impl Search {
    pub fn new(literals: &[Literal]) -> Option<Self> {
        let [only] = literals else {
            let choices: Vec<String> = literals.iter().map(Literal::expression).collect();
            return Regex::new(&choices.join("|")).ok().map(Self::Any);
        };
        let mut pieces: Vec<Literal> = only
            .text
            .split('/')
            .filter_map(|piece| Literal::exactly(piece, only.ignores_case))
            .collect();
        // The end of a path is rarer than its start.
        pieces.sort_by_key(|piece| piece.text.len().min(5));
        pieces.reverse();
        let reach = 2 * only.text.len();
        (!pieces.is_empty()).then_some(Self::One { pieces, reach })
    }

    /// Where the first find ends.
    #[inline]
    pub fn end_in(&self, text: &[u8], mut from: usize) -> Option<usize> {
        match self {
            Self::Any(regex) => regex.shortest_match_at(text, from),
            Self::One { pieces, reach } => loop {
                let (rarest, others) = pieces.split_first()?;
                let end = rarest.end_in(text, from)?;
                let around = &text[end.saturating_sub(*reach)..text.len().min(end + reach)];
                if others.iter().all(|piece| piece.end_in(around, 0).is_some()) {
                    return Some(end);
                }
                from = end + 1 - rarest.text.len();
            },
        }
    }
}

/// Of several sets of literals that each must be found, the one whose weakest member is longest.
pub fn strongest(sets: impl Iterator<Item = Vec<Literal>>) -> Option<Vec<Literal>> {
    sets.max_by_key(|set| set.iter().map(|literal| literal.text.len()).min())
}
