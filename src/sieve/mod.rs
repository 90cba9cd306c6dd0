//! Which of very many demands for literals a text may meet.
//!
//! A log says the same things over and over, with other numbers and ids. So a text is searched
//! with those masked, and the answer is kept for the next text that is then the same.

mod words;

use std::hash::BuildHasher;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use smallvec::SmallVec;
use words::WordTable;

use crate::bytes::find_text;

type Long = WordTable<8, 8>;
type Short = WordTable<5, 4>;
type Numbers = SmallVec<[u32; 4]>;

/// When a thread has kept so many answers, it starts afresh.
const MOST_ANSWERS: usize = 3500;
/// A longer answer, which takes a file of many like signatures, is not kept.
const LONGEST_ANSWER: usize = 64;
/// The room for a larger text is given back.
const LARGEST_KEPT_TEXT: usize = 64 << 10;

/// A text meets it if it holds a literal of each of these sets, in any case. They are ASCII. The
/// first set is the one that is searched for, so it should be the rarest.
pub type Demand = Vec<Vec<String>>;

/// A masked literal, and the number of its demand.
struct Sought {
    text: String,
    number: u32,
}

/// Some demands, by number.
#[derive(Default)]
pub struct Sieve {
    /// Most literals are long, and eight of their bytes seldom occur by chance.
    long: Long,
    short: Short,
    /// Too short for a table, so each costs a search of its own.
    tiny: Vec<Sought>,
    /// Each demand without its first set, masked.
    further: Vec<Demand>,
    /// Its keys are random, so that log text cannot be made to collide.
    hasher: RandomState,
    /// Those that no thread is using.
    memories: Mutex<Vec<Memory>>,
}

/// What one thread keeps from text to text.
#[derive(Default)]
struct Memory {
    /// By the hash of a masked text.
    answers: HashMap<u64, Numbers>,
    masked: Vec<u8>,
}

/// One thread's use of a [`Sieve`].
pub struct Sifter<'a> {
    sieve: &'a Sieve,
    memory: Memory,
}

impl Sieve {
    /// Any number of literals of this length cost about as much as one.
    pub const SHORTEST_LISTED: usize = Short::SHORTEST_LITERAL;

    pub fn new(demands: impl IntoIterator<Item = Demand>) -> Self {
        let mut long = Vec::new();
        let mut short = Vec::new();
        let mut tiny = Vec::new();
        let mut further = Vec::new();
        for (mut demand, number) in demands.into_iter().zip(0..) {
            for text in demand.iter_mut().flatten() {
                *text = text.bytes().map(mask).map(char::from).collect();
            }
            let mut sets = demand.into_iter();
            for text in sets.next().unwrap_or_default() {
                let list = match text.len() {
                    Long::SHORTEST_LITERAL.. => &mut long,
                    Short::SHORTEST_LITERAL.. => &mut short,
                    _ => &mut tiny,
                };
                list.push(Sought { text, number });
            }
            further.push(sets.collect());
        }
        Self {
            long: Long::new(long),
            short: Short::new(short),
            tiny,
            further,
            ..Self::default()
        }
    }

    pub fn sifter(&self) -> Sifter<'_> {
        Sifter {
            sieve: self,
            memory: self.memories().pop().unwrap_or_default(),
        }
    }

    fn memories(&self) -> MutexGuard<'_, Vec<Memory>> {
        self.memories.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn search(&self, masked: &[u8]) -> Numbers {
        let mut numbers = Numbers::new();
        let mut found = |number| {
            if let Err(place) = numbers.binary_search(&number) {
                numbers.insert(place, number);
            }
        };
        self.long.search(masked, &mut found);
        self.short.search(masked, &mut found);
        let is_held = |text: &String| find_text(masked, 0, text.as_bytes()).is_some();
        for literal in self.tiny.iter().filter(|literal| is_held(&literal.text)) {
            found(literal.number);
        }
        numbers.retain(|number| {
            let mut sets = self.further[*number as usize].iter();
            sets.all(|set| set.iter().any(is_held))
        });
        numbers
    }
}

impl Sifter<'_> {
    /// Gives the number of each demand that a text meets, once and in order. It takes any
    /// hexadecimal digit for any other, so the caller checks each.
    pub fn each_candidate(&mut self, text: &[u8], visit: impl FnMut(u32)) {
        let Memory { answers, masked } = &mut self.memory;
        masked.clear();
        masked.extend(text.iter().copied().map(mask));
        let hash = self.sieve.hasher.hash_one(&masked[..]);
        if let Some(numbers) = answers.get(&hash) {
            return numbers.iter().copied().for_each(visit);
        }
        let numbers = self.sieve.search(masked);
        numbers.iter().copied().for_each(visit);
        if answers.len() == MOST_ANSWERS {
            answers.clear();
        }
        if numbers.len() <= LONGEST_ANSWER {
            answers.insert(hash, numbers);
        }
    }
}

impl Drop for Sifter<'_> {
    fn drop(&mut self) {
        let mut memory = std::mem::take(&mut self.memory);
        memory.masked.clear();
        memory.masked.shrink_to(LARGEST_KEPT_TEXT);
        self.sieve.memories().push(memory);
    }
}

/// Makes the two cases of a letter the same, and all hexadecimal digits too.
#[inline(always)]
fn mask(byte: u8) -> u8 {
    let folded = byte | 0x20;
    let is_hexadecimal = (folded.wrapping_sub(b'0') < 10) | (folded.wrapping_sub(b'a') < 6);
    // No branch, so that sixteen bytes are masked at once.
    folded & u8::from(is_hexadecimal).wrapping_sub(1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sieve(literals: &[&str]) -> Sieve {
        Sieve::new(literals.iter().map(|text| vec![vec![text.to_string()]]))
    }

    fn candidates(sieve: &Sieve, text: &str) -> Vec<u32> {
        let mut numbers = Vec::new();
        let mut sifter = sieve.sifter();
        sifter.each_candidate(text.as_bytes(), |number| numbers.push(number));
        numbers
    }

    #[test]
    fn a_kept_answer_holds_for_a_text_with_other_numbers() {
        let sieve = sieve(&["exit status 137", "x509: ", "timed out"]);
        assert_eq!(candidates(&sieve, "x508: exit status 255"), [0, 1]);
        assert_eq!(candidates(&sieve, "X509: exit status 137"), [0, 1]);
        assert_eq!(candidates(&sieve, "y509: exit status 13 timed out"), [2]);
    }

    #[test]
    fn a_demand_needs_a_literal_of_each_set() {
        let set = |texts: &[&str]| Vec::from_iter(texts.iter().map(|text| text.to_string()));
        let sieve = Sieve::new([vec![set(&["connection lost"]), set(&["unix", "tcp"])]]);
        assert_eq!(candidates(&sieve, "tcp: connection lost"), [0]);
        assert_eq!(candidates(&sieve, "udp: connection lost"), [0; 0]);
        assert_eq!(candidates(&sieve, "tcp: connection made"), [0; 0]);
    }

    proptest! {
        #[test]
        fn no_literal_of_a_text_is_missed(
            texts in prop::collection::vec("[a1Xx ]{30,200}", 1..20),
            cuts in prop::collection::vec((0usize..10, 1usize..20), 1..20),
        ) {
            let literals = texts.iter().zip(cuts).map(|(text, (at, length))| &text[at..at + length]);
            let literals = Vec::from_iter(literals);
            let sieve = sieve(&literals);
            for text in texts.iter().chain(&texts) {
                let same = |text: &str| text.to_lowercase().replace('1', "a");
                let is_held = |&number: &u32| same(text).contains(&same(literals[number as usize]));
                let held = Vec::from_iter((0..literals.len() as u32).filter(is_held));
                prop_assert_eq!(candidates(&sieve, text), held);
            }
        }
    }
}
