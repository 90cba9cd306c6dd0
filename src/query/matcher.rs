//! Matching text: by substring, whole, by glob, by regular expression or fuzzily.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use crate::parse::unescape;
use crate::text::lossy;

const LARGEST_PROGRAM: usize = 4 << 20;
const SHORTEST_LITERAL: usize = 3;

/// A piece of text that a record must hold, as logged, to match.
#[derive(Clone, Debug)]
pub struct Literal {
    pub text: String,
    ignores_case: bool,
}

impl Literal {
    /// The longest piece of `text` that no logger's escaping changes, slashes aside.
    pub fn within(text: &str, ignores_case: bool) -> Option<Self> {
        let may_be_escaped = |character: char| !(' '..='~').contains(&character) || "\"\\<>&'=+`".contains(character);
        let longest = text.split(may_be_escaped).max_by_key(|piece| piece.len())?;
        (longest.len() >= SHORTEST_LITERAL).then(|| Self { text: longest.to_owned(), ignores_case })
    }
}

/// A search for any of the literals. Some JSON writers put a backslash before each slash.
pub fn search_for(literals: &[Literal]) -> Option<Regex> {
    let pattern = |literal: &Literal| {
        let escaped = regex::escape(&literal.text);
        let (first, rest) = escaped.split_at(1);
        format!("(?{}-u:{first}{})", if literal.ignores_case { "i" } else { "" }, rest.replace('/', r"\\?/"))
    };
    Regex::new(&literals.iter().map(pattern).collect::<Vec<_>>().join("|")).ok()
}

#[derive(Clone, Debug)]
pub struct Matcher {
    regex: Regex,
    /// The same without its anchors, to find in a row what a whole value matched.
    shown: Option<Regex>,
    /// A record that matches holds one of these.
    pub literals: Option<Vec<Literal>>,
}

fn ignores_case(text: &str) -> bool {
    !text.chars().any(char::is_uppercase)
}

fn build(pattern: &str, ignores_case: bool, is_unicode: bool) -> Result<Regex, String> {
    let built = RegexBuilder::new(pattern)
        .case_insensitive(ignores_case)
        .unicode(is_unicode)
        .size_limit(LARGEST_PROGRAM)
        .build();
    built.map_err(|error| match error {
        regex::Error::Syntax(text) => text.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned(),
        _ => "this is too large to search for".to_owned(),
    })
}

impl Matcher {
    pub fn substring(text: &str) -> Result<Self, String> {
        let regex = build(&regex::escape(text), ignores_case(text), !text.is_ascii())?;
        Ok(Self { regex, shown: None, literals: Self::literal_of(text, text) })
    }

    /// With `is_glob`, `*` and `?` stand for any text and any character.
    pub fn whole(text: &str, is_glob: bool) -> Result<Self, String> {
        let (mut pattern, mut plain) = (regex::escape(text), text.to_owned());
        if is_glob {
            let piece = |character: char| match character {
                '*' => "(?su:.*)".to_owned(),
                '?' => "(?su:.)".to_owned(),
                _ => regex::escape(character.encode_utf8(&mut [0; 4])),
            };
            (pattern, plain) = (text.chars().map(piece).collect(), text.replace(['*', '?'], "\n"));
        }
        let literals = Self::literal_of(&plain, text);
        let regex = build(&format!("^{pattern}$"), ignores_case(text), !text.is_ascii())?;
        Ok(Self { regex, shown: literals.as_deref().and_then(search_for), literals })
    }

    pub fn regex(pattern: &str) -> Result<Self, String> {
        // The capital of `\S` or `\W` says nothing about case.
        let letters: String =
            pattern.split('\\').enumerate().flat_map(|(at, piece)| piece.chars().skip(usize::from(at > 0))).collect();
        let ignores_case = ignores_case(&letters);
        let regex = build(pattern, ignores_case, true)?;
        let literals = regex_syntax::parse(pattern).ok().and_then(|tree| required(&tree, ignores_case));
        Ok(Self { regex, shown: None, literals })
    }

    fn literal_of(plain: &str, typed: &str) -> Option<Vec<Literal>> {
        Literal::within(plain, ignores_case(typed)).map(|literal| vec![literal])
    }

    #[inline]
    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text.as_bytes())
    }

    /// Whether it matches a record as logged, or with its escapes decoded.
    #[inline]
    pub fn is_in_record(&self, raw: &[u8]) -> bool {
        let raw = lossy(raw);
        self.is_match(&raw) || (raw.contains('\\') && self.is_match(&unescape(&raw)))
    }

    pub fn highlight(&self, text: &str, ranges: &mut Vec<Range<usize>>) {
        ranges.extend(self.shown.as_ref().unwrap_or(&self.regex).find_iter(text.as_bytes()).map(|found| found.range()));
    }
}

/// Of several sets of literals that each must be found, the one whose weakest member is longest.
pub fn strongest(sets: impl Iterator<Item = Vec<Literal>>) -> Option<Vec<Literal>> {
    sets.max_by_key(|set| set.iter().map(|literal| literal.text.len()).min())
}

fn required(tree: &Hir, ignores_case: bool) -> Option<Vec<Literal>> {
    match tree.kind() {
        HirKind::Literal(bytes) => Literal::within(&lossy(&bytes.0), ignores_case).map(|literal| vec![literal]),
        HirKind::Capture(group) => required(&group.sub, ignores_case),
        HirKind::Repetition(repeated) if repeated.min > 0 => required(&repeated.sub, ignores_case),
        HirKind::Concat(pieces) => strongest(pieces.iter().filter_map(|piece| required(piece, ignores_case))),
        HirKind::Alternation(choices) => choices
            .iter()
            .map(|choice| required(choice, ignores_case))
            .collect::<Option<Vec<_>>>()
            .map(|sets| sets.concat()),
        _ => None,
    }
}

/// The term's characters in order and close together. Without the closeness, any long message would match.
#[derive(Clone, Debug)]
pub struct Fuzzy {
    wanted: Vec<u8>,
    ignores_case: bool,
}

impl Fuzzy {
    pub fn new(text: &str) -> Self {
        Self { wanted: text.as_bytes().to_vec(), ignores_case: ignores_case(text) }
    }

    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        let (&first, rest) = self.wanted.split_first()?;
        let other_case = if self.ignores_case { first.to_ascii_uppercase() } else { first };
        memchr::memchr2_iter(first, other_case, text).find_map(|start| {
            let (mut end, limit) = (start + 1, text.len().min(start + self.wanted.len() * 5 / 2 + 2));
            for (done, &wanted) in rest.iter().enumerate() {
                // Most starts are false, and giving up on a wide first gap settles them quickly.
                let limit = limit.min(end + 6 + done * 4);
                let is_wanted =
                    |&byte: &u8| byte == wanted || (self.ignores_case && byte.to_ascii_lowercase() == wanted);
                end += text[end..limit].iter().position(is_wanted)? + 1;
            }
            Some(start..end)
        })
    }
}
