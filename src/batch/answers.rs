//! Bitmaps and counts, from the pipeline's words.
//!
//! Each function takes `answer`, which fills the words for one slab of digests.

use super::{WORD_BITS, slabs, words_for};
use crate::config::Config;
use crate::key::{Digests, Keys};
use crate::simd::Engine;
use crate::storage::Scratch;

/// The words for the longest slab.
pub(crate) type SlabWords = Scratch<{ slabs::IN_PLACE / WORD_BITS }>;

/// Zeroes the words that `keys` keys will not fill, and lends the others.
#[inline(always)]
#[track_caller]
pub(crate) fn words_in(bitmap: &mut [u64], keys: usize) -> &mut [u64] {
    #[cold]
    #[track_caller]
    fn too_short(keys: usize, needed: usize, given: usize) -> ! {
        panic!("the bitmap is too short: {keys} keys need {needed} words, and it has {given}");
    }
    let (needed, given) = (words_for(keys), bitmap.len());
    let Some((used, spare)) = bitmap.split_at_mut_checked(needed) else {
        too_short(keys, needed, given)
    };
    if !spare.is_empty() {
        spare.fill(0);
    }
    used
}

#[inline(always)]
#[track_caller]
pub(crate) fn bitmap<B: Keys + ?Sized>(
    config: &Config,
    keys: &B,
    bitmap: &mut [u64],
    mut answer: impl FnMut(Digests<'_>, &mut [u64]),
) {
    let bitmap = words_in(bitmap, keys.key_count());
    slabs::for_each(config, keys, |start, digests| {
        answer(digests, &mut bitmap[start / WORD_BITS..][..words_for(digests.len())]);
    });
}

#[inline(always)]
pub(crate) fn count<B: Keys + ?Sized>(
    config: &Config,
    keys: &B,
    mut answer: impl FnMut(Digests<'_>, &mut [u64]),
) -> usize {
    let (mut total, mut scratch) = (0, SlabWords::new());
    slabs::for_each(config, keys, |_, digests| {
        let words = scratch.zeroed(words_for(digests.len()));
        answer(digests, words);
        total += count_ones(config.engine, words);
    });
    total
}

/// Clears the bit of each digest that `answer` rejects, sparing it those already cleared
/// where that pays.
pub(crate) fn narrow(
    engine: Engine,
    digests: Digests<'_>,
    words: &mut [u64],
    mut answer: impl FnMut(Digests<'_>, &mut [u64]),
) {
    let mut scratch = SlabWords::new();
    let survivors = count_ones(engine, words);
    // Picking out a survivor costs about as much as probing eight keys in place.
    if survivors * 8 > digests.len() {
        let more = scratch.zeroed(words.len());
        answer(digests, more);
        words.iter_mut().zip(more).for_each(|(word, more)| *word &= *more);
    } else if survivors > 0 {
        let mut picked = Scratch::<{ slabs::IN_PLACE / 8 }>::new();
        let picked = picked.fill(ones(words).map(|row| digests.get(row)));
        let more = scratch.zeroed(words_for(survivors));
        answer(Digests::U64(picked), more);
        let mut survivor = 0;
        for word in words {
            for bit in ones(&[*word]) {
                *word ^= (!more[survivor / WORD_BITS] >> (survivor % WORD_BITS) & 1) << bit;
                survivor += 1;
            }
        }
    }
}

pub(crate) fn count_ones(engine: Engine, words: &[u64]) -> usize {
    engine.vectorize(
        #[inline(always)]
        || words.iter().map(|word| word.count_ones() as usize).sum(),
    )
}

/// The positions of the set bits, from the lowest.
#[inline(always)]
pub(crate) fn ones(words: &[u64]) -> impl Iterator<Item = usize> {
    let mut words = words.iter().enumerate();
    let (mut index, mut rest) = (0, 0u64);
    core::iter::from_fn(move || {
        while rest == 0 {
            (index, rest) = words.next().map(|(index, &word)| (index, word))?;
        }
        let bit = rest.trailing_zeros() as usize;
        rest &= rest - 1;
        Some(index * WORD_BITS + bit)
    })
}
