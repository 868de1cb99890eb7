//! Selections: lists of row numbers, made from the pipeline's words and refined by them.
//!
//! Each call takes `answer`, which fills the words for one slab of digests.

use alloc::vec::Vec;

use super::answers::{SlabWords, count_ones, ones};
use super::{WORD_BITS, slabs, words_for};
use crate::config::Config;
use crate::key::{Digests, Keys};
use crate::simd::{Engine, Simd, Task, cache};
use crate::storage::Scratch;

/// Rows in a vector.
const STEP: usize = 16;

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

/// `footprint` is the filter's size.
#[inline(always)]
pub(crate) fn refine<B: Keys + ?Sized>(
    config: &Config,
    footprint: usize,
    keys: &B,
    rows: &mut Vec<u32>,
    mut answer: impl FnMut(Digests<'_>, &mut [u64]),
) {
    let (mut digests, mut scratch) = (Scratch::<{ slabs::COMPUTED }>::new(), SlabWords::new());
    let in_place = keys.as_digests().filter(|_| footprint <= cache::l2_bytes());
    let (mut start, mut kept) = (0, 0);
    while start < rows.len() {
        let mut chosen = &rows[start..rows.len().min(start + DENSE_ROWS)];
        let mut words = scratch.zeroed(words_for(chosen.len()));
        if !in_place.is_some_and(|all| probe_span(config.engine, all, chosen, words, &mut answer)) {
            chosen = &chosen[..chosen.len().min(slabs::COMPUTED)];
            words = &mut words[..words_for(chosen.len())];
            let picked = chosen.iter().map(|&row| keys.digest_at(row as usize, &config.hasher));
            answer(Digests::U64(digests.fill(picked)), words);
        }
        let end = start + chosen.len();
        kept += keep_rows(config.engine, words, &mut rows[kept..end], start - kept);
        start = end;
    }
    rows.truncate(kept);
}

/// The most rows that [`probe_span`] takes at once.
const DENSE_ROWS: usize = slabs::IN_PLACE / 2;

/// Answers `rows` by probing every key from the first to the last of them, if they are dense enough.
/// In the cache, picking a key out costs as much as probing it.
#[inline(always)]
fn probe_span(
    engine: Engine,
    all: Digests<'_>,
    rows: &[u32],
    words: &mut [u64],
    answer: &mut impl FnMut(Digests<'_>, &mut [u64]),
) -> bool {
    let (first, last) = (rows[0], rows[rows.len() - 1]);
    let span = (last as usize).wrapping_sub(first as usize);
    if rows.len() < WORD_BITS
        || span >= rows.len() * 3 / 2
        || first > last
        || last as usize >= all.len()
    {
        return false;
    }
    let mut scratch = SlabWords::new();
    // One word more, so that any bit can be read with those that follow it.
    let hits = scratch.zeroed(words_for(span + 1) + 1);
    answer(all.slice(first as usize..last as usize + 1), &mut hits[..words_for(span + 1)]);
    engine.run(Pick { hits, first, last, rows, words })
}

/// Sets bit `i` of `words` to the bit of `hits` for `rows[i]`. It gives up at a row outside
/// `first..=last`.
struct Pick<'a> {
    hits: &'a mut [u64],
    first: u32,
    last: u32,
    rows: &'a [u32],
    words: &'a mut [u64],
}

impl Task for Pick<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> bool {
        let Self { hits, first, last, rows, words } = self;
        hits.iter_mut().for_each(|word| *word = word.to_le());
        let hits: &[u8] = bytemuck::cast_slice(hits);
        let bits_from = |row: u32| {
            let at = Some(row.wrapping_sub(first)).filter(|&at| at <= last - first)?;
            let bytes = hits[at as usize / 8..].first_chunk()?;
            Some((u64::from_le_bytes(*bytes) >> (at % 8)) as u32)
        };
        let one_by_one = |rows: &[u32]| {
            rows.iter().rev().try_fold(0, |bits, &row| Some(bits << 1 | bits_from(row)? as u16 & 1))
        };
        let parts: &mut [u16] = bytemuck::cast_slice_mut(words);
        let (steps, rest) = rows.as_chunks::<STEP>();
        for (rows, part) in steps.iter().zip(&mut *parts) {
            let Some(window) = bits_from(rows[0]) else { return false };
            let picked = simd.pick_bits(window, (last - rows[0]).min(31), rows);
            let Some(picked) = picked.or_else(|| one_by_one(rows)) else { return false };
            *part = picked.to_le();
        }
        if !rest.is_empty() {
            let Some(picked) = one_by_one(rest) else { return false };
            parts[steps.len()] = picked.to_le();
        }
        words.iter_mut().for_each(|word| *word = u64::from_le(*word));
        true
    }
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
                simd.compress(values, keep, out[kept..].first_chunk_mut().unwrap());
                kept += keep.count_ones() as usize;
            }
        }
        kept
    }
}
