//! Bitmaps, selections and counts, all from the pipeline's words.
//!
//! Each function takes `answer`, which fills the words for one slab of digests.

use alloc::vec::Vec;

use super::{WORD_BITS, slabs, words_for};
use crate::config::Config;
use crate::key::{Digests, Keys};
use crate::simd::{Engine, Simd, Task};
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

#[inline(always)]
#[track_caller]
pub(crate) fn select<B: Keys + ?Sized>(
    config: &Config,
    keys: &B,
    rows: &mut Vec<u32>,
    mut answer: impl FnMut(Digests<'_>, &mut [u64]),
) {
    assert!(keys.key_count() as u64 <= 1 << 32, "a selection can index at most 2^32 keys");
    // The old rows are overwritten rather than cleared, which spares zeroing their memory again.
    let (mut kept, mut scratch) = (0, SlabWords::new());
    slabs::for_each(config, keys, |start, digests| {
        let words = scratch.zeroed(words_for(digests.len()));
        answer(digests, words);
        let hits = count_ones(config.engine, words);
        if rows.len() < kept + hits {
            rows.resize(kept + hits, 0);
        }
        write_rows(config.engine, words, start as u32, &mut rows[kept..]);
        kept += hits;
    });
    rows.truncate(kept);
}

#[inline(always)]
pub(crate) fn refine<B: Keys + ?Sized>(
    config: &Config,
    keys: &B,
    rows: &mut Vec<u32>,
    mut answer: impl FnMut(Digests<'_>, &mut [u64]),
) {
    let (mut digests, mut scratch) = (Scratch::<{ slabs::COMPUTED }>::new(), SlabWords::new());
    let mut kept = 0;
    for start in (0..rows.len()).step_by(slabs::COMPUTED) {
        let end = rows.len().min(start + slabs::COMPUTED);
        let chosen = rows[start..end].iter();
        let digests = digests.fill(chosen.map(|&row| keys.digest_at(row as usize, &config.hasher)));
        let words = scratch.zeroed(words_for(digests.len()));
        answer(Digests::U64(digests), words);
        kept += keep_rows(config.engine, words, &mut rows[kept..end], start - kept);
    }
    rows.truncate(kept);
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

/// Writes `first + i` for each set bit `i` to the front of `out`, and may overwrite the rest.
pub(crate) fn write_rows(engine: Engine, words: &[u64], first: u32, out: &mut [u32]) {
    engine.run(Compress { words, out, rows: Rows::CountingFrom(first) });
}

/// Moves `rows[skip + i]` for each set bit `i` to the front, and returns how many it moved.
fn keep_rows(engine: Engine, words: &[u64], rows: &mut [u32], skip: usize) -> usize {
    engine.run(Compress { words, out: rows, rows: Rows::InOutputAt(skip) })
}

struct Compress<'a> {
    words: &'a [u64],
    rows: Rows,
    out: &'a mut [u32],
}

/// Where the row numbers behind the bits come from.
enum Rows {
    CountingFrom(u32),
    InOutputAt(usize),
}

impl Task for Compress<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> usize {
        const STEP: usize = 16;
        let Self { words, rows, out } = self;
        let mut kept = 0;
        for (index, &word) in words.iter().enumerate() {
            let first = index * WORD_BITS;
            let reach = match rows {
                Rows::CountingFrom(_) => kept,
                Rows::InOutputAt(skip) => skip + first,
            };
            if reach + WORD_BITS > out.len() {
                // Whole vectors no longer fit.
                for bit in ones(&[word]) {
                    out[kept] = match rows {
                        Rows::CountingFrom(base) => base + (first + bit) as u32,
                        Rows::InOutputAt(_) => out[reach + bit],
                    };
                    kept += 1;
                }
                continue;
            }
            for step in 0..WORD_BITS / STEP {
                let mut values = [0; STEP];
                match rows {
                    Rows::CountingFrom(base) => {
                        for (bit, value) in values.iter_mut().enumerate() {
                            *value = base + (first + step * STEP + bit) as u32;
                        }
                    }
                    Rows::InOutputAt(_) => {
                        values.copy_from_slice(&out[reach + step * STEP..][..STEP]);
                    }
                }
                let keep = (word >> (step * STEP)) as u16;
                out[kept..][..STEP].copy_from_slice(&simd.compress(values, keep));
                kept += keep.count_ones() as usize;
            }
        }
        kept
    }
}
