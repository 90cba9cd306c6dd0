//! The query language: parsing it, evaluating it into a selection, and helping users write it.
//!
//! ```text
//! text ──syntax──▶ tree of plain data ──compile──▶ terms ──eval──▶ a part's matches
//! ```

mod compile;
mod complete;
mod error;
mod eval;
mod fields;
mod hint;
mod key;
mod matcher;
mod moment;
mod order;
mod pushdown;
mod search;
mod selector;
mod set;
mod syntax;
mod term;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::ops::Range;
use std::sync::Arc;

pub use complete::{Completions, complete, complete_fields};
pub use error::QueryError;
pub use fields::Fields;
pub use hint::hint;
pub use key::Key;
pub use matcher::ALL_PROGRAMS;
pub use moment::Moment;
pub use selector::{Judged, Selector};
pub use set::QuerySet;
pub use syntax::field_term;
pub use vocabulary::Vocabulary;

use crate::loader::{Prefilter, Pushdown};
use crate::model::{Bits, Part, Text};
use crate::time::{Nanos, Period, Zone};
use eval::Evaluation;
use order::Order;
use pushdown::Context;
use search::Search;
use syntax::Node;
use term::{Expr, Term};

/// A valid query in its three forms: as typed, as a tree, and compiled. The default one is empty,
/// and matches every record.
#[derive(Clone, Debug, Default)]
pub struct Query {
    text: String,
    /// Its spans point into `text`.
    tree: Node,
    /// All must hold. The cheapest come first.
    conditions: Vec<Expr>,
    regex_bytes: usize,
    /// From `--since` and `--until`. It is among the conditions, but not in the text or the tree.
    period: Period,
}

impl Query {
    /// Times without a zone are read in `zone`.
    pub fn parse(text: &str, zone: &Zone) -> Result<Self, QueryError> {
        Self::compile(text, zone, false)
    }

    /// For text that is known to be right: its regular expressions are compiled when first used.
    pub fn parse_trusted(text: &str) -> Result<Self, QueryError> {
        Self::compile(text, &Zone::default(), true)
    }

    fn compile(text: &str, zone: &Zone, is_trusted: bool) -> Result<Self, QueryError> {
        let tree = syntax::parse(text, zone)?;
        let compiled = compile::compile(&tree, is_trusted)?;
        Ok(Self {
            text: text.to_owned(),
            tree,
            conditions: compiled.conditions,
            regex_bytes: compiled.regex_bytes,
            period: Period::ALWAYS,
        })
    }

    /// The memory that its regular expressions take, which is at most [`ALL_PROGRAMS`].
    pub fn regex_bytes(&self) -> usize {
        self.regex_bytes
    }

    /// The same query, for records in a period only.
    pub fn during(mut self, period: Period) -> Self {
        if self.period != period {
            for (order, bound) in [
                (Order::AtLeast, period.start()),
                (Order::Less, period.end()),
            ] {
                if let Some(bound) = bound {
                    let term = Term::Time(order, Moment::exactly(bound));
                    self.conditions.insert(0, Expr::Term(term));
                }
            }
            self.period = self.period.within(period);
        }
        self
    }

    pub fn period(&self) -> Period {
        self.period
    }

    /// What a store can be asked for its matches, where these keys of theirs must be right too.
    pub fn pushdown(&self, keys: &[&Key]) -> Pushdown {
        let context = keys.iter().copied().map(Context::of_key).max();
        pushdown::pushdown(
            &self.tree,
            &self.conditions,
            context.unwrap_or(Context::None),
        )
    }

    pub fn text(&self) -> &str {
        self.text.trim()
    }

    pub fn is_empty(&self) -> bool {
        self.text().is_empty()
    }

    /// The text of a query that also requires `term`.
    pub fn text_with(&self, term: &str) -> String {
        syntax::with_condition(&self.text, &self.tree, term)
    }

    /// Whether it requires `term`, spelled as [`Self::text_with`] would have put it.
    pub fn has_term(&self, term: &str) -> bool {
        syntax::has_condition(&self.text, &self.tree, term)
    }

    /// The text of a query that no longer requires `term`.
    pub fn text_without(&self, term: &str) -> String {
        syntax::without_condition(&self.text, &self.tree, term)
    }

    /// The last instant that a match can have, given the last record's.
    pub fn upper_bound(&self, latest: Nanos) -> Option<Nanos> {
        let bound = |condition: &Expr| match condition {
            Expr::Term(Term::Time(order, moment)) => moment.upper_bound(*order, latest),
            _ => None,
        };
        self.conditions.iter().filter_map(bound).min()
    }

    /// Whether it needs to be told which records are harmless noise.
    pub fn asks_for_noise(&self) -> bool {
        self.has(|term| matches!(term, Term::Noise))
    }

    /// Whether it needs to be told which records a baseline lacks.
    pub fn asks_for_new(&self) -> bool {
        self.has(|term| matches!(term, Term::New))
    }

    /// Whether it names a field or a value that the logs may lack, so that [`hint`] can help.
    pub fn names_a_field(&self) -> bool {
        self.has(|term| match term {
            Term::Key { key, .. } => key.field().is_some() || key.has_closed_values(),
            _ => false,
        })
    }

    /// A search to make while loading, if every match must hold some piece of text.
    /// `may_skim` is for a caller that needs nothing of the records that do not match.
    pub fn prefilter(&self, may_skim: bool) -> Option<Prefilter> {
        let search = Search::new(&term::best_literals(&self.conditions)?)?;
        Some(Prefilter {
            search: Arc::new(move |text, from| search.end_in(text, from)),
            skims: may_skim && !self.has(Term::needs_context),
        })
    }

    /// Those of some records that match, with their text in hand.
    pub fn narrow(&self, part: &Part, text: &Text<'_>, records: Bits) -> Bits {
        let evaluation = Evaluation {
            text: Some(text),
            ..Evaluation::new(part)
        };
        evaluation.all(&self.conditions, records)
    }

    /// The same by no more than the levels and the kinds that it requires.
    fn narrow_by_sort(&self, part: &Part, text: &Text<'_>, mut records: Bits) -> Bits {
        let evaluation = Evaluation {
            text: Some(text),
            ..Evaluation::new(part)
        };
        for condition in &self.conditions {
            if let Expr::Term(Term::Level(..) | Term::Kind(_)) = condition {
                records = evaluation.all(std::slice::from_ref(condition), records);
            }
        }
        records
    }

    /// The places in a row of text that show why it matched, in order and apart.
    pub fn highlights(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for term in self.conditions.iter().flat_map(Expr::wanted_terms) {
            term.highlight(text, &mut ranges);
        }
        ranges.retain(|range| !range.is_empty() && text.get(range.clone()).is_some());
        ranges.sort_by_key(|range| range.start);

        let mut merged: Vec<Range<usize>> = Vec::new();
        for range in ranges {
            match merged.last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => merged.push(range),
            }
        }
        merged
    }

    fn has(&self, test: impl Fn(&Term) -> bool) -> bool {
        self.conditions.iter().any(|condition| condition.has(&test))
    }
}
