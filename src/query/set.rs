//! Many queries evaluated together, with one search of the text for the literals of them all.

use std::cmp::Reverse;

use super::Query;
use super::search::Literal;
use super::term::Expr;
use crate::model::{Bits, Part, Text};
use crate::sieve::{Demand, Sieve};

/// Queries by number. The cost of evaluating them hardly grows with how many there are.
#[derive(Default)]
pub struct QuerySet {
    queries: Vec<Query>,
    sieve: Sieve,
    /// The queries that have no literal to search for, and so are put to every part.
    unsearched: Vec<usize>,
}

/// The records of one part that match one query.
pub struct Matched {
    pub query: usize,
    pub records: Bits,
}

impl QuerySet {
    pub fn new(queries: Vec<Query>) -> Self {
        let demands = Vec::from_iter(queries.iter().map(demand));
        let unsearched = (0..queries.len()).filter(|&query| demands[query].is_empty());
        Self {
            unsearched: unsearched.collect(),
            sieve: Sieve::new(demands),
            queries,
        }
    }

    /// The queries that some of `records` match, in order. `text` is the whole part's.
    pub fn evaluate(&self, part: &Part, text: &Text<'_>, records: &Bits) -> Vec<Matched> {
        let matched = self.candidates(text, records).map(|(query, holders)| {
            let records = self.queries[query].narrow(part, text, holders);
            Matched { query, records }
        });
        matched.filter(|one| !one.records.is_empty()).collect()
    }

    /// The same for queries that name no time and no id, which are asked of only the first of a
    /// record's repeats and lookalikes.
    pub fn evaluate_once(&self, part: &Part, text: &Text<'_>, records: &Bits) -> Vec<Matched> {
        let lookalikes = text.lookalikes();
        let mut all = Vec::new();
        // The sieve takes any digit for any other, so a lookalike has its first's candidates.
        for (number, mut holders) in self.candidates(text, &lookalikes.originals(records)) {
            let query = &self.queries[number];
            let mut groups = lookalikes;
            if may_tell_numbers_apart(query) {
                groups = text.repeats();
                holders = groups.originals(&lookalikes.with_repeats(&holders));
            }
            let found = query.narrow(part, text, holders);
            if !found.is_empty() {
                all.push(Matched {
                    query: number,
                    records: groups.with_repeats(&found).and(records),
                });
            }
        }
        all.retain(|one| !one.records.is_empty());
        all
    }

    /// Each query that some of `records` may match, with those.
    fn candidates(
        &self,
        text: &Text<'_>,
        records: &Bits,
    ) -> impl Iterator<Item = (usize, Bits)> + use<> {
        let mut candidates: Vec<Option<Bits>> = vec![None; self.queries.len()];
        if !self.queries.is_empty() {
            let mut sifter = self.sieve.sifter();
            for index in records.iter() {
                sifter.each_candidate(text.raw_bytes(index), |query| {
                    let holders =
                        candidates[query as usize].get_or_insert_with(|| records.emptied());
                    holders.insert(index);
                });
            }
        }
        for &query in &self.unsearched {
            candidates[query] = Some(records.clone());
        }
        let candidates = candidates.into_iter().enumerate();
        candidates.filter_map(|(query, holders)| Some((query, holders?)))
    }
}

/// Whether a word of it could be found in a cluster's number or in an id, as `409` or `bad` could.
fn may_tell_numbers_apart(query: &Query) -> bool {
    let text = query.text().as_bytes();
    let mut words = text.split(|byte| !byte.is_ascii_alphabetic());
    text.iter().any(u8::is_ascii_digit)
        || words.any(|word| word.len() > 2 && word.iter().all(u8::is_ascii_hexdigit))
}

/// What a record that matches must hold. It is empty unless some of that is worth a search.
fn demand(query: &Query) -> Demand {
    let shortest = |set: &Vec<Literal>| set.iter().map(|literal| literal.text.len()).min();
    let mut sets = Vec::from_iter(query.conditions.iter().filter_map(Expr::literals));
    sets.sort_by_key(|set| Reverse(shortest(set)));
    if sets.first().and_then(shortest) < Some(Sieve::SHORTEST_LISTED) {
        return Demand::new();
    }
    let spellings = |Literal { text, .. }| {
        // Some JSON writers escape every slash.
        let escaped = text.contains('/').then(|| text.replace('/', "\\/"));
        escaped.into_iter().chain([text])
    };
    let spelled = |set: Vec<Literal>| set.into_iter().flat_map(spellings).collect();
    sets.into_iter().map(spelled).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loader::testing::load;
    use crate::time::Zone;

    #[test]
    fn lookalikes_share_an_answer_unless_the_query_has_a_number() {
        let line = |number| {
            format!(
                "I0314 09:27:00.000000       1 a.go:1] Update the managed cluster vm{number} \
                 condition {{ManagedClusterImportSucceeded False ManagedClusterImporting}} succeeded.\n"
            )
        };
        let snapshot = load(&[("log", &String::from_iter([408, 409, 408, 410].map(line)))]);
        let part = &snapshot.parts[0];
        let parse = |text| Query::parse(text, &Zone::default()).unwrap();
        let set = QuerySet::new(["Importing", "vm409", "-vm408"].map(parse).into());
        let found = part.with_text(0..part.len(), |text| {
            assert!(part.classify(text, |_, _| ()));
            assert_eq!(text.lookalikes().original(3), 0);
            set.evaluate_once(part, text, &Bits::all(part.len()))
        });
        let records = found
            .unwrap()
            .into_iter()
            .map(|one| Vec::from_iter(one.records.iter()));
        assert_eq!(
            Vec::from_iter(records),
            [vec![0, 1, 2, 3], vec![1], vec![1, 3]]
        );
    }
}
