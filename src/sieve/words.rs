//! Finding any of thousands of literals by looking only at every few bytes of a text. This is
//! several times quicker than an automaton, and takes little time to build.

use foldhash::{HashMap, HashMapExt};
use smallvec::SmallVec;

use super::Sought;
use crate::bytes::starts_with;

/// Enough that few are set, and few enough to stay in the processor's nearest cache.
const FILTER_BITS: usize = 1 << 18;
/// So many words are put to the filter before any is followed up, which spares a branch on each.
const WORDS_AT_ONCE: usize = 16;
/// A word is read as this many bytes, of which it may use fewer.
const READ: usize = size_of::<u64>();

/// One word of one literal.
#[derive(Clone, Copy)]
struct Anchor {
    literal: u32,
    offset: u32,
    /// The literal's first word, which settles most near misses without a look at its text.
    opening: u64,
}

/// Looks at one word of `WORD` bytes in every `STRIDE`. Each literal is listed under a word for
/// each way in which it can lie against that grid.
#[derive(Default)]
pub(super) struct WordTable<const WORD: usize, const STRIDE: usize> {
    literals: Vec<Sought>,
    /// Has a bit set for each listed word, and rules out nearly all others.
    filter: Vec<u64>,
    anchors: HashMap<u64, SmallVec<[Anchor; 2]>>,
}

impl<const WORD: usize, const STRIDE: usize> WordTable<WORD, STRIDE> {
    /// Wherever a literal of this length lies, it covers one of the words that are looked at.
    pub const SHORTEST_LITERAL: usize = WORD + STRIDE - 1;

    pub fn new(literals: Vec<Sought>) -> Self {
        let words_in = |literal: &Sought| -> Vec<u64> {
            let bytes = literal.text.as_bytes();
            bytes.windows(WORD).map(Self::padded_word).collect()
        };
        let words: Vec<Vec<u64>> = literals.iter().map(words_in).collect();
        // A word that many literals share is likely to be common in logs too.
        let mut uses =
            HashMap::<u64, u32>::with_capacity(words.iter().map(Vec::len).sum::<usize>() / 2);
        for &word in words.iter().flatten() {
            *uses.entry(word).or_default() += 1;
        }
        let mut table = Self {
            literals,
            filter: vec![0; FILTER_BITS / 64],
            anchors: HashMap::with_capacity(words.len() * STRIDE),
        };
        for (words, literal) in words.iter().zip(0..) {
            // Many messages start and end alike.
            let commonness = |&at: &usize| (uses[&words[at]], at.abs_diff(words.len() / 2));
            for first in 0..STRIDE {
                let offsets = (first..words.len()).step_by(STRIDE);
                if let Some(at) = offsets.min_by_key(commonness) {
                    let offset = at as u32;
                    let opening = words[0];
                    table.insert(
                        words[at],
                        Anchor {
                            literal,
                            offset,
                            opening,
                        },
                    );
                }
            }
        }
        table
    }

    fn insert(&mut self, word: u64, anchor: Anchor) {
        let bit = Self::bit(word);
        self.filter[bit / 64] |= 1 << (bit % 64);
        self.anchors.entry(word).or_default().push(anchor);
    }

    #[inline(always)]
    fn word(bytes: [u8; READ]) -> u64 {
        u64::from_le_bytes(bytes) << (8 * (READ - WORD))
    }

    /// The word that starts a text, which is at least that long.
    #[inline(always)]
    fn padded_word(text: &[u8]) -> u64 {
        if let Some(&bytes) = text.first_chunk() {
            return Self::word(bytes);
        }
        let mut bytes = [0; READ];
        bytes[..WORD].copy_from_slice(&text[..WORD]);
        Self::word(bytes)
    }

    #[inline(always)]
    fn bit(word: u64) -> usize {
        (word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - FILTER_BITS.ilog2())) as usize
    }

    /// Gives the number of each literal in a text, as often as it occurs.
    pub fn search(&self, text: &[u8], found: &mut impl FnMut(u32)) {
        let Some(filter) = self.filter.first_chunk::<{ FILTER_BITS / 64 }>() else {
            return;
        };
        let passes = |word: u64| {
            let bit = Self::bit(word);
            filter[bit / 64] >> (bit % 64) & 1
        };
        let mut start = 0;
        while let Some(block) = text.get(start..start + WORDS_AT_ONCE * STRIDE + READ) {
            let mut passed = 0u64;
            for step in (0..WORDS_AT_ONCE).rev() {
                let bytes = block[step * STRIDE..].first_chunk().copied();
                passed = passed * 2 + passes(Self::word(bytes.unwrap_or_default()));
            }
            while passed != 0 {
                self.follow_up(
                    text,
                    start + passed.trailing_zeros() as usize * STRIDE,
                    found,
                );
                passed &= passed - 1;
            }
            start += WORDS_AT_ONCE * STRIDE;
        }
        for position in (start..(text.len() + 1).saturating_sub(WORD)).step_by(STRIDE) {
            if passes(Self::padded_word(&text[position..])) == 1 {
                self.follow_up(text, position, found);
            }
        }
    }

    #[inline]
    fn follow_up(&self, text: &[u8], position: usize, found: &mut impl FnMut(u32)) {
        let word = Self::padded_word(&text[position..]);
        for anchor in self.anchors.get(&word).into_iter().flatten() {
            let Some(start) = position.checked_sub(anchor.offset as usize) else {
                continue;
            };
            if Self::padded_word(&text[start..]) != anchor.opening {
                continue;
            }
            let literal = &self.literals[anchor.literal as usize];
            if starts_with(&text[start..], literal.text.as_bytes()) {
                found(literal.number);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The numbers of the literals that are found, once for each find.
    fn finds<const WORD: usize, const STRIDE: usize>(literals: &[&str], text: &str) -> Vec<usize> {
        let sought = |(number, text): (usize, &&str)| Sought {
            text: text.to_string(),
            number: number as u32,
        };
        let table =
            WordTable::<WORD, STRIDE>::new(literals.iter().enumerate().map(sought).collect());
        let mut numbers = Vec::new();
        table.search(text.as_bytes(), &mut |number| numbers.push(number as usize));
        numbers.sort_unstable();
        numbers
    }

    proptest! {
        #[test]
        fn each_occurrence_is_found_once(text in "[ab]{40,400}", at in 0usize..25) {
            let literals = [&text[at..at + 15], &text[text.len() - at - 15..], "abababababababab"];
            let mut expected = Vec::new();
            for (number, literal) in literals.iter().enumerate() {
                let windows = text.as_bytes().windows(literal.len());
                let equal = windows.filter(|there| *there == literal.as_bytes());
                expected.extend(equal.map(|_| number));
            }
            prop_assert_eq!(finds::<8, 8>(&literals, &text), expected.clone());
            prop_assert_eq!(finds::<5, 4>(&literals, &text), expected);
        }
    }
}
