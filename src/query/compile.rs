//! From a syntax tree to conditions that are quick to evaluate.

use std::ops::Range;

use super::error::QueryError;
use super::key::Key;
use super::matcher::{Fuzzy, Matcher, RegexBudget};
use super::syntax::{self, Form, Node, Pattern};
use super::term::{Expr, Term, Test};

/// A query, ready to be evaluated.
pub struct Compiled {
    /// All must hold for a record to match. The cheapest come first.
    pub conditions: Vec<Expr>,
    pub regex_bytes: usize,
}

pub fn compile(tree: &Node, is_trusted: bool) -> Result<Compiled, QueryError> {
    let leaves = tree.leaves();
    let regexes = leaves.iter().filter(|leaf| needs_regex(leaf)).count();
    let mut compiler = Compiler {
        budget: RegexBudget::shared_by(regexes),
        is_trusted,
    };
    let conditions = match compiler.node(tree)? {
        Expr::All(conditions) => conditions,
        single => vec![single],
    };
    Ok(Compiled {
        conditions,
        regex_bytes: compiler.budget.spent(),
    })
}

fn needs_regex(leaf: &Node) -> bool {
    match &leaf.form {
        Form::Term(syntax::Term::Text(pattern))
        | Form::Term(syntax::Term::Key(_, syntax::Test::Text { pattern, .. })) => {
            Matcher::needs_regex(pattern)
        }
        _ => false,
    }
}

/// The term with its value as its key spells it, if it was typed otherwise.
fn canonical_form(term: &syntax::Term) -> Option<syntax::Term> {
    let syntax::Term::Key(key, syntax::Test::Text { pattern, span }) = term else {
        return None;
    };
    let pattern = match pattern {
        Pattern::Exact(typed) => Pattern::Exact(key.canonical_value(typed)?),
        Pattern::Glob(typed) => Pattern::Glob(key.canonical_value(typed)?),
        Pattern::Substring(_) | Pattern::Regex(_) => return None,
    };
    let span = span.clone();
    let test = syntax::Test::Text { pattern, span };
    Some(syntax::Term::Key(key.clone(), test))
}

/// What is kept while one query is compiled.
struct Compiler {
    budget: RegexBudget,
    is_trusted: bool,
}

impl Compiler {
    fn node(&mut self, node: &Node) -> Result<Expr, QueryError> {
        match &node.form {
            Form::Term(term) => self.readings(term, &node.span),
            Form::Not(inner) => Ok(Expr::Not(self.node(inner)?.into())),
            Form::Group(inner) => self.node(inner),
            Form::All(nodes) => {
                let mut conditions = Vec::new();
                for node in nodes {
                    match self.node(node)? {
                        Expr::All(inner) => conditions.extend(inner),
                        single => conditions.push(single),
                    }
                }
                // A negation seldom leaves fewer records for the next condition.
                conditions.sort_by_key(|one| (one.cost(), matches!(one, Expr::Not(_))));
                Ok(Expr::All(conditions))
            }
            Form::Any(nodes) => {
                let mut choices = Vec::new();
                for node in nodes {
                    choices.push(self.node(node)?);
                }
                choices.sort_by_key(Expr::cost);
                Ok(Expr::Any(choices))
            }
        }
    }

    /// A term, or else any other reading of it. The keys `origin` and `about` do not hide a logged
    /// field of their name, which answers to the value as it was typed.
    fn readings(&mut self, term: &syntax::Term, span: &Range<usize>) -> Result<Expr, QueryError> {
        let as_typed = self.term(term, span)?;
        let other = match &as_typed {
            Term::Key {
                key: key @ (Key::Origin(_) | Key::Run),
                test,
                ..
            } => Term::in_logged_object(key.name(), test.clone()),
            _ if let Some(canonical) = canonical_form(term) => self.term(&canonical, span)?,
            _ => return Ok(Expr::Term(as_typed)),
        };
        Ok(Expr::Any(vec![Expr::Term(as_typed), Expr::Term(other)]))
    }

    fn term(&mut self, term: &syntax::Term, span: &Range<usize>) -> Result<Term, QueryError> {
        Ok(match term {
            syntax::Term::Text(pattern) => Term::text(self.matcher(pattern, span)?),
            syntax::Term::Fuzzy(text) => Term::Fuzzy(Fuzzy::new(text)),
            syntax::Term::Kind(kinds) => Term::Kind(*kinds),
            syntax::Term::Noise => Term::Noise,
            syntax::Term::New => Term::New,
            syntax::Term::Level(order, level) => Term::Level(*order, *level),
            syntax::Term::Time(order, moment) => Term::Time(*order, moment.clone()),
            syntax::Term::Key(key, test) => Term::key(key.clone(), self.test(test)?),
        })
    }

    fn test(&mut self, test: &syntax::Test) -> Result<Test, QueryError> {
        Ok(match test {
            syntax::Test::Exists => Test::Exists,
            syntax::Test::Text { pattern, span } => Test::Text(self.matcher(pattern, span)?),
            syntax::Test::Number(order, number) => Test::Number(*order, *number),
            syntax::Test::Duration(order, length) => Test::Duration(*order, *length),
        })
    }

    fn matcher(&mut self, pattern: &Pattern, span: &Range<usize>) -> Result<Matcher, QueryError> {
        Matcher::new(pattern, (!self.is_trusted).then_some(&mut self.budget))
            .map_err(|message| QueryError::new(message, span.clone()))
    }
}
