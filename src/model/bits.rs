//! A set of a chunk's records, one bit each.

/// A set of indices below a length that is fixed when it is made. Sets that are combined have the
/// same length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bits {
    words: Box<[u64]>,
}

impl Bits {
    pub fn none(length: usize) -> Self {
        Self {
            words: vec![0; length.div_ceil(64)].into(),
        }
    }

    pub fn all(length: usize) -> Self {
        let word = |at: usize| {
            if (at + 1) * 64 <= length {
                u64::MAX
            } else {
                (1 << (length % 64)) - 1
            }
        };
        Self {
            words: (0..length.div_ceil(64)).map(word).collect(),
        }
    }

    /// The places in a column whose values pass a test.
    #[inline]
    pub fn from_column<T>(column: &[T], test: impl Fn(&T) -> bool) -> Self {
        Self::all(column.len()).passing(column, test)
    }

    /// Its members whose values in a column pass a test.
    #[inline]
    pub fn passing<T>(mut self, column: &[T], test: impl Fn(&T) -> bool) -> Self {
        let words = self.words.iter_mut().zip(column.chunks(64));
        for (word, values) in words.filter(|(word, _)| **word != 0) {
            let mut flags = [0; 64];
            for (flag, value) in flags.iter_mut().zip(values) {
                // All ones or all zeros, of which the mask takes the top bit.
                *flag = u8::from(test(value)).wrapping_neg();
            }
            *word &= wide::u8x64::from_array(flags).to_bitmask();
        }
        self
    }

    pub fn clear(&mut self) {
        self.words.fill(0);
    }

    /// The empty set of the same length.
    pub fn emptied(&self) -> Self {
        Self::none(self.words.len() * 64)
    }

    #[inline]
    pub fn has(&self, index: usize) -> bool {
        self.words
            .get(index / 64)
            .is_some_and(|word| word >> (index % 64) & 1 == 1)
    }

    #[inline]
    pub fn insert(&mut self, index: usize) {
        self.words[index / 64] |= 1 << (index % 64);
    }

    pub fn remove(&mut self, index: usize) {
        self.words[index / 64] &= !(1 << (index % 64));
    }

    pub fn count(&self) -> usize {
        self.words
            .iter()
            .map(|word| word.count_ones() as usize)
            .sum()
    }

    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    pub fn last(&self) -> Option<usize> {
        let at = self.words.iter().rposition(|&word| word != 0)?;
        Some(at * 64 + self.words[at].ilog2() as usize)
    }

    /// In ascending order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        let words = self.words.iter().enumerate();
        words.flat_map(|(at, &word)| set_bits(word).map(move |bit| at * 64 + bit))
    }

    /// Its members that pass a test.
    #[inline]
    pub fn filtered(&self, mut test: impl FnMut(usize) -> bool) -> Self {
        let mut kept = self.emptied();
        for index in self.iter() {
            if test(index) {
                kept.insert(index);
            }
        }
        kept
    }

    pub fn and(self, other: &Self) -> Self {
        self.combined(other, |one, other| one & other)
    }

    pub fn or(self, other: &Self) -> Self {
        self.combined(other, |one, other| one | other)
    }

    pub fn without(self, other: &Self) -> Self {
        self.combined(other, |one, other| one & !other)
    }

    fn combined(mut self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        for (word, &other) in self.words.iter_mut().zip(&other.words) {
            *word = combine(*word, other);
        }
        self
    }
}

/// The places of those that are set in one word, the lowest first.
#[inline(always)]
pub fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if word == 0 {
            return None;
        }
        let lowest = word.trailing_zeros() as usize;
        word &= word - 1;
        Some(lowest)
    })
}
