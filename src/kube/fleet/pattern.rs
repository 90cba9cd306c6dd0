//! A text with wildcards and blanks, such as `rkecluster {namespace}/{name}: *`.
//!
//! Matching never goes back, so its time grows no faster than the text.

use std::str::FromStr;

use crate::bytes::{find_text, starts_with};
use crate::kube::cluster::name_at;

/// What a pattern's blanks held. One that it lacks is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Captures<'a> {
    pub name: &'a str,
    pub namespace: &'a str,
    /// A machine or another part of the cluster.
    pub part: &'a str,
    /// As logged, so perhaps with escapes.
    pub reason: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
enum Piece {
    Text(String),
    /// Without so many of its last dash-separated parts.
    Name(usize),
    Namespace,
    Part,
    /// The rest of the text.
    Reason,
}

/// It matches a whole text.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// What lies between its wildcards. All but the first start with text or are empty.
    runs: Vec<Vec<Piece>>,
    /// It holds where the rest does not.
    is_negated: bool,
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        let negated = source.strip_prefix('!');
        let runs = negated.unwrap_or(source).split('*').map(pieces);
        let runs = runs.collect::<Result<Vec<_>, _>>()?;
        let opens_with_a_blank =
            |run: &Vec<Piece>| !matches!(run.first(), None | Some(Piece::Text(_)));
        if runs.iter().skip(1).any(opens_with_a_blank) {
            return Err(format!("'{source}' needs text between a * and a blank"));
        }
        Ok(Self {
            runs,
            is_negated: negated.is_some(),
        })
    }
}

fn pieces(mut run: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    while let Some((text, rest)) = run.split_once('{') {
        pieces.extend((!text.is_empty()).then(|| Piece::Text(text.to_owned())));
        let (blank, rest) = rest.split_once('}').unwrap_or((rest, ""));
        run = rest;
        pieces.push(match blank {
            "name" => {
                run = rest.trim_start_matches("-?");
                Piece::Name((rest.len() - run.len()) / "-?".len())
            }
            "namespace" => Piece::Namespace,
            "part" => Piece::Part,
            "reason" => Piece::Reason,
            _ => {
                return Err(format!(
                    "there is no {{{blank}}}; a pattern can use name, namespace, part and reason"
                ));
            }
        });
    }
    pieces.extend((!run.is_empty()).then(|| Piece::Text(run.to_owned())));
    Ok(pieces)
}

impl Pattern {
    /// What every text that it matches starts with.
    pub fn prefix(&self) -> &str {
        match self.runs[0].first() {
            Some(Piece::Text(text)) if !self.is_negated => text,
            _ => "",
        }
    }

    pub fn is_negated(&self) -> bool {
        self.is_negated
    }

    pub fn has_a_name(&self) -> bool {
        let mut pieces = self.runs.iter().flatten();
        !self.is_negated && pieces.any(|piece| matches!(piece, Piece::Name(_)))
    }

    /// `text` is nothing for a field that the record lacks.
    pub fn matches<'a>(&self, text: Option<&'a str>, captures: &mut Captures<'a>) -> bool {
        if self.is_negated {
            return text.is_none_or(|text| self.read(text, &mut Captures::default()).is_none());
        }
        text.is_some_and(|text| self.read(text, captures).is_some())
    }

    fn read<'a>(&self, text: &'a str, captures: &mut Captures<'a>) -> Option<()> {
        let mut rest = read_run(&self.runs[0], text, captures)?;
        for (number, run) in self.runs.iter().enumerate().skip(1) {
            let is_last = number + 1 == self.runs.len();
            let Some(Piece::Text(start)) = run.first() else {
                rest = if is_last { "" } else { rest };
                continue;
            };
            let find = |from| find_text(rest.as_bytes(), from, start.as_bytes());
            let mut places = std::iter::successors(find(0), |at| find(at + start.len()));
            rest = places.find_map(|at| {
                read_run(run, &rest[at..], captures).filter(|rest| !is_last || rest.is_empty())
            })?;
        }
        rest.is_empty().then_some(())
    }
}

/// Returns what follows the run.
fn read_run<'a>(run: &[Piece], mut text: &'a str, captures: &mut Captures<'a>) -> Option<&'a str> {
    for piece in run {
        match piece {
            Piece::Text(words) if starts_with(text.as_bytes(), words.as_bytes()) => {
                text = &text[words.len()..];
            }
            Piece::Text(_) => return None,
            Piece::Name(dropped) => {
                let name = take_name(&mut text)?;
                captures.name =
                    (0..*dropped).try_fold(name, |name, _| Some(name.rsplit_once('-')?.0))?;
            }
            Piece::Namespace => captures.namespace = take_name(&mut text)?,
            Piece::Part => captures.part = take_name(&mut text)?,
            Piece::Reason => captures.reason = std::mem::take(&mut text),
        }
    }
    Some(text)
}

/// Takes a name off the front of a text, with any quotes around it.
fn take_name<'a>(text: &mut &'a str) -> Option<&'a str> {
    let without_quote = |text: &'a str| {
        let rest = text.strip_prefix("\\\"").or(text.strip_prefix('"'));
        rest.unwrap_or(text)
    };
    let start = without_quote(text);
    let name = name_at(start)?;
    *text = without_quote(&start[name.len()..]);
    Some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pattern: &str, text: &str) -> Option<String> {
        let pattern = Pattern::from_str(pattern).unwrap();
        let mut found = Captures::default();
        let is_match = pattern.matches(Some(text), &mut found);
        is_match.then(|| [found.namespace, found.name, found.reason].join("|"))
    }

    #[test]
    fn a_pattern_matches_the_whole_text_and_fills_its_blanks() {
        for (pattern, text, expected) in [
            ("{namespace}/{name}-?-?", "a/b-2-0-k8w4n", Some("a|b-2|")),
            ("{name}-?-?", "b-0", None),
            (
                "*for {namespace}/{name}: *",
                r#"for x, for \"a/b\": y"#,
                Some("a|b|"),
            ),
            (
                "lost {name}: {reason}",
                "lost b: no: route",
                Some("|b|no: route"),
            ),
            (
                "cluster is reachable",
                "checking if cluster is reachable",
                None,
            ),
            ("*ready", "ready or not ready", Some("||")),
            ("*ready", "ready or not", None),
            ("!*ready*", "ready or not", None),
            ("!*ready*", "steady", Some("||")),
        ] {
            assert_eq!(read(pattern, text).as_deref(), expected, "{pattern}");
        }
    }
}
