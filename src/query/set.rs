//! Many queries evaluated together, with one search of the text for the literals of them all.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use smallvec::SmallVec;

use super::Query;
use super::matcher::Matcher;
use super::search::Literal;
use super::term::{Expr, Term};
use crate::kube::lookalikes::Place;
use crate::model::{Bits, Modelled, Origin, Part, Text};
use crate::sieve::{Demand, Sieve};

/// When so many answers are kept, they are all forgotten.
const MOST_ANSWERS: usize = 8192;

/// Queries by number. The cost of evaluating them hardly grows with how many there are.
#[derive(Default)]
pub struct QuerySet {
    queries: Vec<Query>,
    sieve: Sieve,
    /// The queries that have no literal to search for, and so are put to every part.
    unsearched: Vec<usize>,
    /// For each query, whether its answer may differ among lookalikes.
    tells_apart: Vec<bool>,
    /// By the lookalikes' model.
    answers: Mutex<HashMap<Place, Answer>>,
}

/// What holds for some lookalikes in every part of one source.
struct Answer {
    origin: Arc<Origin>,
    /// Those that they match, and of those that tell them apart, the ones that they may match.
    queries: SmallVec<[u32; 4]>,
}

/// For each query, some records unless there are none.
type ByQuery = Vec<Option<Bits>>;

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
            tells_apart: queries.iter().map(may_tell_numbers_apart).collect(),
            answers: Mutex::default(),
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
        let firsts = self.ask_firsts(part, text, lookalikes.originals(records));
        for (query, firsts) in firsts.into_iter().enumerate() {
            let Some(firsts) = firsts else { continue };
            let mut found = lookalikes.with_repeats(&firsts);
            if self.tells_apart[query] {
                let repeats = text.repeats();
                let originals = self.queries[query].narrow(part, text, repeats.originals(&found));
                found = repeats.with_repeats(&originals);
            }
            let records = found.and(records);
            all.extend((!records.is_empty()).then_some(Matched { query, records }));
        }
        all
    }

    /// Those of some lookalikes' firsts that match each query, or that may if it tells them apart.
    /// The sieve takes any digit for any other, so a lookalike has its first's candidates.
    fn ask_firsts(&self, part: &Part, text: &Text<'_>, mut firsts: Bits) -> ByQuery {
        let mut found = self.recall(part, text, &mut firsts);
        for (query, mut holders) in self.candidates(text, &firsts) {
            holders = match self.tells_apart[query] {
                true => self.queries[query].narrow_by_sort(part, text, holders),
                false => self.queries[query].narrow(part, text, holders),
            };
            if !holders.is_empty() {
                found[query] = Some(found[query].iter().fold(holders, Bits::or));
            }
        }
        self.remember(part, text, &firsts, &found);
        found
    }

    /// Takes the records whose answer is known out of `firsts`.
    fn recall(&self, part: &Part, text: &Text<'_>, firsts: &mut Bits) -> ByQuery {
        let mut found: ByQuery = vec![None; self.queries.len()];
        let answers = self.answers();
        for Modelled { index, model } in text.models() {
            let answer = answers.get(model).filter(|_| firsts.has(*index));
            if let Some(answer) = answer.filter(|own| Arc::ptr_eq(&own.origin, &part.origin)) {
                firsts.remove(*index);
                for &query in &answer.queries {
                    let records = found[query as usize].get_or_insert_with(|| firsts.emptied());
                    records.insert(*index);
                }
            }
        }
        found
    }

    fn remember(&self, part: &Part, text: &Text<'_>, asked: &Bits, found: &ByQuery) {
        let found = found.iter().zip(0..);
        let found = Vec::from_iter(found.filter_map(|(own, query)| Some((query, own.as_ref()?))));
        let mut answers = self.answers();
        for &Modelled { index, model } in text.models().iter().filter(|one| asked.has(one.index)) {
            if answers.len() == MOST_ANSWERS {
                answers.clear();
            }
            let own = found.iter().filter(|(_, records)| records.has(index));
            let answer = Answer {
                origin: part.origin.clone(),
                queries: own.map(|&(query, _)| query).collect(),
            };
            answers.insert(model, answer);
        }
    }

    fn answers(&self) -> MutexGuard<'_, HashMap<Place, Answer>> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Each query that some of `records` may match, with those.
    fn candidates(
        &self,
        text: &Text<'_>,
        records: &Bits,
    ) -> impl Iterator<Item = (usize, Bits)> + use<> {
        let mut candidates: ByQuery = vec![None; self.queries.len()];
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

/// Whether some of it could be found in a cluster's number or in an id, as `409` or `bad` could.
fn may_tell_numbers_apart(query: &Query) -> bool {
    let may_match_an_id = |term: &Term| term.matcher().is_some_and(Matcher::may_match_an_id);
    query.text().bytes().any(|byte| byte.is_ascii_digit()) || query.has(may_match_an_id)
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
    use crate::loader::Options;
    use crate::loader::testing::{load_with, options};
    use crate::time::Zone;

    #[test]
    fn lookalikes_share_an_answer_unless_the_query_has_a_number() {
        let line = |number| {
            format!(
                "I0314 09:27:00.000000       1 a.go:1] Update the managed cluster vm{number} \
                 condition {{ManagedClusterImportSucceeded False ManagedClusterImporting}} succeeded.\n"
            )
        };
        let parse = |text| Query::parse(text, &Zone::default()).unwrap();
        let set = QuerySet::new(
            ["Importing", "vm409", "-vm408", "source=a"]
                .map(parse)
                .into(),
        );
        // The third part is the first whose answers are recalled, and the last is another source's.
        let log = String::from_iter([408, 409, 408, 410].map(line));
        let own = Options {
            chunk_size: log.len(),
            ..options()
        };
        let snapshot = load_with(
            &[("a", log.repeat(40).as_bytes()), ("b", log.as_bytes())],
            own,
        );
        assert!(snapshot.parts.len() > 3);
        assert_eq!(snapshot.sources[1].origin.name, "b");
        for part in &snapshot.parts {
            let all = Bits::all(part.len());
            let listed = |found: Vec<Matched>| {
                Vec::from_iter(found.into_iter().map(|one| (one.query, one.records)))
            };
            let compare = |text: &Text<'_>| {
                assert!(part.classify(text, |_, _| ()));
                assert_eq!(text.lookalikes().original(part.len() - 1), 0);
                let once = listed(set.evaluate_once(part, text, &all));
                assert_eq!(once, listed(set.evaluate(part, text, &all)));
                if part.origin.name == "b" {
                    let records = once.iter().map(|(_, own)| Vec::from_iter(own.iter()));
                    assert_eq!(
                        Vec::from_iter(records),
                        [vec![0, 1, 2, 3], vec![1], vec![1, 3]]
                    );
                }
            };
            part.with_text(0..part.len(), compare).unwrap();
        }
        assert_eq!(set.answers().len(), 1);
    }
}
