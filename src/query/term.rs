//! A compiled query: its terms with their matchers and searches, and what each costs.

use std::ops::Range;

use super::key::{Cost, Key};
use super::matcher::{Fuzzy, Matcher};
use super::moment::Moment;
use super::order::Order;
use super::search::{Literal, Search, strongest};
use crate::kube::Kinds;
use crate::model::Part;
use crate::parse::Level;
use crate::time::{Nanos, duration};

/// What a key's value must be.
#[derive(Clone, Debug)]
pub enum Test {
    Exists,
    Text(Matcher),
    Number(Order, f64),
    Duration(Order, Nanos),
}

impl Test {
    #[inline]
    pub fn passes(&self, value: &str) -> bool {
        match self {
            Self::Exists => true,
            Self::Text(matcher) => matcher.is_match(value),
            Self::Number(order, wanted) => value
                .parse::<f64>()
                .ok()
                .and_then(|found| found.partial_cmp(wanted))
                .is_some_and(|found| order.holds(found)),
            Self::Duration(order, wanted) => {
                duration::parse(value).is_some_and(|found| order.holds(found.cmp(wanted)))
            }
        }
    }
}

/// One question about a record. A `search` finds something in every record that can match.
#[derive(Clone, Debug)]
pub enum Term {
    Text {
        matcher: Matcher,
        search: Option<Search>,
    },
    Fuzzy(Fuzzy),
    Kind(Kinds),
    Noise,
    New,
    Level(Order, Level),
    Time(Order, Moment),
    Key {
        key: Key,
        test: Test,
        search: Option<Search>,
    },
}

impl Term {
    pub fn text(matcher: Matcher) -> Self {
        let search = matcher.literals.as_deref().and_then(Search::new);
        Self::Text { matcher, search }
    }

    pub fn key(key: Key, test: Test) -> Self {
        let search = key_literals(&key, &test).as_deref().and_then(Search::new);
        Self::Key { key, test, search }
    }

    /// Tests a field such as `origin.node`, in an object that few records log. Searching for the
    /// object's name then leaves far fewer of them to parse than searching for the value would.
    pub fn in_logged_object(path: &str, test: Test) -> Self {
        let object = path.split('.').next().unwrap_or(path);
        let search = Literal::within(object, false).and_then(|name| Search::new(&[name]));
        let key = Key::Field(path.to_owned());
        Self::Key { key, test, search }
    }

    pub fn matcher(&self) -> Option<&Matcher> {
        match self {
            Self::Text { matcher, .. }
            | Self::Key {
                test: Test::Text(matcher),
                ..
            } => Some(matcher),
            _ => None,
        }
    }

    /// Whether the part's index is not enough to answer it.
    pub fn needs_text(&self, part: &Part) -> bool {
        match self {
            Self::Text { .. } | Self::Fuzzy(_) => true,
            Self::Kind(_) => part.ready_facts().is_none(),
            Self::Key { key, .. } => !key.is_indexed(part),
            Self::Noise | Self::New | Self::Level(..) | Self::Time(..) => false,
        }
    }

    /// Whether its answer depends on more than the record's own text.
    pub fn needs_context(&self) -> bool {
        match self {
            Self::Key { key, .. } => key.needs_context(),
            Self::Time(..) | Self::Noise | Self::New | Self::Fuzzy(_) => true,
            Self::Text { .. } | Self::Kind(_) | Self::Level(..) => false,
        }
    }

    /// Adds the places in a row that show why it matched.
    pub fn highlight(&self, text: &str, ranges: &mut Vec<Range<usize>>) {
        match self {
            Self::Text { matcher, .. } => matcher.highlight(text, ranges),
            Self::Key {
                key,
                test: Test::Text(matcher),
                ..
            } if key.is_in_text() => matcher.highlight(text, ranges),
            Self::Fuzzy(fuzzy) => ranges.extend(fuzzy.find(text.as_bytes())),
            _ => {}
        }
    }

    fn cost(&self) -> Cost {
        match self {
            Self::Level(..) | Self::Time(..) | Self::Noise | Self::New => Cost::Column,
            Self::Kind(_) => Cost::Facts,
            Self::Text { search, .. } if search.is_some() => Cost::Search,
            Self::Key { key, search, .. } if search.is_some() => key.cost().min(Cost::FoundRecords),
            Self::Key { key, .. } => key.cost(),
            Self::Text { .. } | Self::Fuzzy(_) => Cost::EveryRecord,
        }
    }
}

/// A record whose key passes the test holds one of these.
fn key_literals(key: &Key, test: &Test) -> Option<Vec<Literal>> {
    if let Test::Text(matcher) = test
        && let Some(in_value) = &matcher.literals
        && let Some(in_text) = key.value_literals(in_value)
    {
        return Some(in_text);
    }
    key.literals()
}

/// Terms joined by logic. In each list the cheapest come first.
#[derive(Clone, Debug)]
pub enum Expr {
    Term(Term),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
}

impl Expr {
    /// The cost of its dearest term.
    pub(super) fn cost(&self) -> Cost {
        match self {
            Self::Term(term) => term.cost(),
            Self::Not(inner) => inner.cost(),
            Self::All(inner) | Self::Any(inner) => {
                inner.iter().map(Self::cost).max().unwrap_or(Cost::Column)
            }
        }
    }

    /// Whether any of its terms passes a test.
    pub fn has(&self, test: &impl Fn(&Term) -> bool) -> bool {
        match self {
            Self::Term(term) => test(term),
            Self::Not(inner) => inner.has(test),
            Self::All(inner) | Self::Any(inner) => inner.iter().any(|inner| inner.has(test)),
        }
    }

    /// The terms that are not negated.
    pub fn wanted_terms(&self) -> Vec<&Term> {
        match self {
            Self::Term(term) => vec![term],
            Self::Not(_) => Vec::new(),
            Self::All(inner) | Self::Any(inner) => {
                inner.iter().flat_map(Self::wanted_terms).collect()
            }
        }
    }

    /// A record that matches holds one of these.
    pub(super) fn literals(&self) -> Option<Vec<Literal>> {
        match self {
            Self::Term(Term::Text { matcher, .. }) => matcher.literals.clone(),
            Self::Term(Term::Key { key, test, .. }) => key_literals(key, test),
            Self::Term(_) | Self::Not(_) => None,
            Self::All(inner) => best_literals(inner),
            Self::Any(inner) => {
                let sets: Option<Vec<_>> = inner.iter().map(Self::literals).collect();
                Some(sets?.concat())
            }
        }
    }
}

/// A record that meets all the conditions holds one of these.
pub fn best_literals(conditions: &[Expr]) -> Option<Vec<Literal>> {
    strongest(conditions.iter().filter_map(Expr::literals))
}
