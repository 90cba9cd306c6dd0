//! Searches that are inlined, sixteen bytes at a time. Most of a record's parts are too short to
//! repay a call to memchr.

use wide::u8x16;

#[inline(always)]
fn block(text: &[u8], at: usize) -> Option<u8x16> {
    Some(u8x16::from_array(*text.get(at..)?.first_chunk()?))
}

#[inline(always)]
pub fn is(block: u8x16, byte: u8) -> u8x16 {
    block.simd_eq(u8x16::splat(byte))
}

/// Any byte but printable ASCII.
#[inline(always)]
pub fn is_unprintable(block: u8x16) -> u8x16 {
    block.simd_eq(block.min(u8x16::splat(b' ' - 1))) | block.simd_eq(block.max(u8x16::splat(0x7f)))
}

/// The blocks at some offsets from a place. `array::map` is not always inlined, and a call here
/// makes a search several times slower.
#[inline(always)]
fn blocks<const N: usize>(text: &[u8], at: usize, offsets: [usize; N]) -> [u8x16; N] {
    let mut blocks = [u8x16::default(); N];
    for number in 0..N {
        // The remainder tells the compiler how far a block can reach.
        blocks[number] = block(text, at + offsets[number] % 16).unwrap_or_default();
    }
    blocks
}

/// The first place from `from` at which `test` passes. It is given the bytes at each of `offsets`
/// from the place, of which the last is the largest, and below 16.
#[inline(always)]
pub fn position<const N: usize>(
    text: &[u8],
    mut from: usize,
    offsets: [usize; N],
    test: impl Fn([u8x16; N]) -> u8x16,
) -> Option<usize> {
    let reach = offsets[N - 1];
    let hits = |text: &[u8], at: usize| test(blocks(text, at, offsets)).to_bitmask();
    // One test of its length covers every read of what is left.
    let mut rest = text.get(from..)?;
    while rest.len() >= 16 + reach {
        match hits(rest, 0) {
            0 => rest = &rest[16..],
            found => return Some(text.len() - rest.len() + found.trailing_zeros() as usize),
        }
    }
    from = text.len() - rest.len();
    let Some(last) = text.len().checked_sub(16 + reach) else {
        let mut padded = [0; 32];
        padded[..text.len()].copy_from_slice(text);
        let found = from + hits(&padded, 0).checked_shr(from as u32)?.trailing_zeros() as usize;
        return (found + reach < text.len()).then_some(found);
    };
    // The last block overlaps the one before it.
    let found = hits(text, last).checked_shr((from - last).min(32) as u32)?;
    (found != 0).then(|| from + found.trailing_zeros() as usize)
}

/// The same for a long way between finds: it passes over 64 bytes at a time first.
#[inline(always)]
pub fn far_position<const N: usize>(
    text: &[u8],
    mut from: usize,
    offsets: [usize; N],
    test: impl Fn([u8x16; N]) -> u8x16,
) -> Option<usize> {
    while let Some(window) = text.get(from..)?.first_chunk::<80>() {
        let hits = |at: usize| test(blocks(window, at, offsets));
        if (hits(0) | hits(16) | hits(32) | hits(48)).to_bitmask() != 0 {
            break;
        }
        from += 64;
    }
    position(text, from, offsets, test)
}

/// A bit for each place of a byte in a text of up to 32. Its two ends are read, and may overlap.
#[inline(always)]
fn places_in_short(text: &[u8], byte: u8) -> u32 {
    #[inline(always)]
    fn in_ends<const N: usize>(text: &[u8], byte: u8) -> Option<u32> {
        let places = |end: &[u8; N]| {
            let mut block = [0; 16];
            block[..N].copy_from_slice(end);
            is(u8x16::from_array(block), byte).to_bitmask() & ((1 << N) - 1)
        };
        Some(places(text.first_chunk()?) | places(text.last_chunk()?) << (text.len() - N))
    }
    let add = |places: u32, &own: &u8| places * 2 + u32::from(own == byte);
    in_ends::<16>(text, byte)
        .or_else(|| in_ends::<8>(text, byte))
        .or_else(|| in_ends::<4>(text, byte))
        .unwrap_or_else(|| text.iter().rev().fold(0, add))
}

#[inline(always)]
pub fn find(text: &[u8], from: usize, byte: u8) -> Option<usize> {
    if text.len() < 16 {
        let places = places_in_short(text, byte).checked_shr(from as u32)?;
        return (places != 0).then(|| from + places.trailing_zeros() as usize);
    }
    position(text, from, [0], |[block]| is(block, byte))
}

/// The first place of a short piece of text. Unlike memchr's search, it takes no time to prepare.
#[inline]
pub fn find_text(text: &[u8], mut from: usize, wanted: &[u8]) -> Option<usize> {
    let Some(reach) = wanted.len().min(16).checked_sub(1) else {
        return (from <= text.len()).then_some(from);
    };
    if text.len() < 16 + reach {
        let ends = places_in_short(text, wanted[reach]) >> reach;
        let mut starts = (places_in_short(text, wanted[0]) & ends).checked_shr(from as u32)?;
        while starts != 0 {
            let start = from + starts.trailing_zeros() as usize;
            if starts_with(&text[start..], wanted) {
                return Some(start);
            }
            starts &= starts - 1;
        }
        return None;
    }
    let (first, last) = (wanted[0], wanted[reach]);
    loop {
        let start = far_position(text, from, [0, reach], |[a, b]| is(a, first) & is(b, last))?;
        if starts_with(&text[start..], wanted) {
            return Some(start);
        }
        from = start + 1;
    }
}

/// The same in any case of ASCII letters. `wanted` is not empty. The regex crate is several times
/// slower at this.
#[inline]
pub fn find_in_any_case(text: &[u8], mut from: usize, wanted: &[u8]) -> Option<usize> {
    /// The bit in which an ASCII letter differs from its capital.
    const CASE_BIT: u8 = 0x20;
    // Three of its bytes rule out most places, sixteen at a time.
    let probed = wanted.len().min(16);
    let offsets = [0, probed / 2, probed - 1];
    let [first, middle, last] = offsets.map(|at| wanted[at] | CASE_BIT);
    let case = u8x16::splat(CASE_BIT);
    loop {
        let start = far_position(text, from, offsets, |[a, b, c]| {
            is(a | case, first) & is(b | case, middle) & is(c | case, last)
        })?;
        let there = text.get(start..start + wanted.len())?;
        if starts_with(there, wanted) || there.eq_ignore_ascii_case(wanted) {
            return Some(start);
        }
        from = start + 1;
    }
}

/// Folds some bytes into sixteen, which is several times quicker than hashing them all. A byte
/// below `floor` counts as that.
#[inline(always)]
pub fn folded<const N: usize>(bytes: &[u8; N], floor: u8) -> u128 {
    let blocks = bytes.as_chunks().0.iter();
    let blocks = blocks.map(|&block| u8x16::from_array(block).max(u8x16::splat(floor)));
    let sum = blocks.fold(u8x16::default(), |sum, block| sum + block);
    u128::from_ne_bytes(sum.to_array())
}

/// The standard test, without its call to the C library for a short prefix.
#[inline(always)]
pub fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
    let Some(start) = text.get(..prefix.len()) else {
        return false;
    };
    match prefix.len() {
        4..=8 => ends_agree::<4>(start, prefix),
        9..=16 => ends_agree::<8>(start, prefix),
        17..=32 => ends_agree::<16>(start, prefix),
        0..4 => start.iter().eq(prefix),
        _ => ends_agree::<16>(start, prefix) && start == prefix,
    }
}

/// The same for equality.
#[inline(always)]
pub fn equals(one: &str, other: &str) -> bool {
    one.len() == other.len() && starts_with(one.as_bytes(), other.as_bytes())
}

#[inline(always)]
fn ends_agree<const N: usize>(one: &[u8], other: &[u8]) -> bool {
    one.first_chunk::<N>() == other.first_chunk::<N>()
        && one.last_chunk::<N>() == other.last_chunk::<N>()
}

/// `split_once` for an ASCII character.
#[inline(always)]
pub fn split_at_byte(text: &str, byte: u8) -> Option<(&str, &str)> {
    find(text.as_bytes(), 0, byte).map(|at| (&text[..at], &text[at + 1..]))
}

/// `split` for an ASCII character.
#[inline(always)]
pub fn pieces(text: &str, byte: u8) -> impl Iterator<Item = &str> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let end = find(text.as_bytes(), start, byte).unwrap_or(text.len());
        text.get(std::mem::replace(&mut start, end + 1)..end)
    })
}

/// `split_once` for a short piece of text, without the cost of preparing a search.
#[inline]
pub fn split_at_text<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let at = find_text(text.as_bytes(), 0, mark.as_bytes())?;
    Some((&text[..at], &text[at + mark.len()..]))
}

/// The same for `rsplit_once`. The mark is not empty.
#[inline]
pub fn split_at_last_text<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let bytes = text.as_bytes();
    let first = *mark.as_bytes().first()?;
    let mut at = bytes.len();
    loop {
        at = find_back(bytes, at, first)?;
        if bytes[at..].starts_with(mark.as_bytes()) {
            return Some((&text[..at], &text[at + mark.len()..]));
        }
    }
}

/// The last place of a byte before `end`.
#[inline(always)]
pub fn find_back(text: &[u8], mut end: usize, byte: u8) -> Option<usize> {
    while let Some(start) = end.checked_sub(16) {
        match is(block(text, start)?, byte).to_bitmask() {
            0 => end = start,
            found => return Some(start + found.ilog2() as usize),
        }
    }
    text[..end].iter().rposition(|&own| own == byte)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn splits_agree_with_the_standard_ones(text in "[abé]{0,60}", mark in "[abé]{1,3}") {
            prop_assert_eq!(split_at_text(&text, &mark), text.split_once(&mark));
            prop_assert!(pieces(&text, b'a').eq(text.split('a')));
            prop_assert_eq!(split_at_last_text(&text, &mark), text.rsplit_once(&mark));
        }

        #[test]
        fn a_prefix_is_told_by_every_byte(text in "[a-z]{0,50}", length in 0usize..50, at in 0usize..60) {
            let mut prefix = Vec::from_iter(text.bytes().take(length));
            if let Some(byte) = prefix.get_mut(at) {
                *byte = b'a';
            }
            let text = text.as_bytes();
            prop_assert_eq!(starts_with(text, &prefix), text.starts_with(&prefix));
        }

        #[test]
        fn each_search_agrees_with_a_loop(text in "[a-z]{0,200}|[ab]{0,35}", from in (0usize..80).prop_union(0..4)) {
            let text = text.as_bytes();
            let first = (from..text.len()).find(|&at| text[at] == b'a');
            prop_assert_eq!(find(text, from, b'a'), first);
            let is_pair = |&at: &usize| text[at] == b'a' && text[at + 3] == b'b';
            let pair = (from..text.len().saturating_sub(3)).find(is_pair);
            let test = |[one, other]: [u8x16; 2]| is(one, b'a') & is(other, b'b');
            prop_assert_eq!(position(text, from, [0, 3], test), pair);
            prop_assert_eq!(far_position(text, from, [0, 3], test), pair);
            for wanted in [&b"a"[..], b"ab", text.get(90..110).unwrap_or_default()] {
                let place = (from..=text.len()).find(|&at| text[at..].starts_with(wanted));
                prop_assert_eq!(find_text(text, from, wanted), place);
                if !wanted.is_empty() {
                    let capitals = wanted.to_ascii_uppercase();
                    prop_assert_eq!(find_in_any_case(text, from, &capitals), place);
                }
            }
            let end = from.min(text.len());
            prop_assert_eq!(find_back(text, end, b'a'), (0..end).rfind(|&at| text[at] == b'a'));
        }
    }
}
