//! Asking all tiles about some keys.

use alloc::vec::Vec;

use super::tile::{Columns, Tile, and, slice_hash};
use crate::batch::{WORD_BITS, answers, selection, slabs, words_for};
use crate::config::Config;
use crate::key::Keys;
use crate::simd::cache::Level;
use crate::simd::{Engine, LANES, Line};
use crate::sizing::Shape;
use crate::storage::Scratch;

/// What a member must hold of the keys.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    All,
    Any,
}

/// The tiles whose answers wait on the stack together.
const RUN: usize = 128;

/// An index as a query sees it, whatever its storage.
#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub(super) config: &'a Config,
    pub(super) k: u32,
    pub(super) members: usize,
    pub(super) is_beyond_cache: bool,
    pub(super) tiles: &'a [Tile],
    pub(super) body: &'a [Line],
}

impl Search<'_> {
    #[inline]
    #[track_caller]
    pub(super) fn bitmap<B: Keys + ?Sized>(self, keys: &B, wanted: Wanted, bitmap: &mut [u64]) {
        let (members, given) = (self.members, bitmap.len());
        assert!(
            words_for(members) <= given,
            "the bitmap is too short: {members} members need {} words, and it has {given}",
            words_for(members),
        );
        bitmap.fill(0);
        let mut scratch = Scratch::<{ RUN * LANES }>::new();
        for tiles in self.tiles.chunks(RUN) {
            let (run, decided) = (Self { tiles, ..self }, scratch.zeroed(tiles.len() * LANES));
            // A column is decided once it lacks a key, for `All`, or holds one, for `Any`.
            slabs::for_each(self.config, keys, |start, slab| {
                for row in 0..slab.len() {
                    run.decide(slab.get(row), start + row >= 2, wanted, decided.as_chunks_mut().0);
                }
            });
            run.report(wanted, decided, bitmap);
        }
    }

    #[inline]
    pub(super) fn ids<B: Keys + ?Sized>(self, keys: &B, wanted: Wanted, ids: &mut Vec<u32>) {
        const ON_STACK: usize = 1024;
        let (mut stack, mut heap) = (Scratch::<ON_STACK>::new(), Vec::new());
        let bitmap = match words_for(self.members) {
            words @ ..=ON_STACK => stack.zeroed(words),
            words => {
                heap.resize(words, 0);
                &mut heap[..]
            }
        };
        self.bitmap(keys, wanted, bitmap);
        let hits = answers::count_ones(self.config.engine, bitmap);
        ids.resize(hits + USUAL_HITS, 0);
        if hits > bitmap.len() {
            selection::write_rows(self.config.engine, bitmap, 0, ids);
        } else {
            write_few_ids(self.config.engine, bitmap, ids);
        }
        ids.truncate(hits);
    }

    /// Calls `visit` with the hash of each of the key's slices, in the engine's instruction set.
    #[inline(always)]
    fn with_hashes<R>(self, digest: u64, visit: impl FnOnce(&[u64]) -> R) -> R {
        self.config.engine.vectorize(
            #[inline(always)]
            move || {
                let mut scratch = Scratch::<{ Shape::MAX_K as usize }>::new();
                visit(scratch.fill((0..self.k).map(|slice| slice_hash(self.config, digest, slice))))
            },
        )
    }

    /// Whether any member may hold the key.
    pub(super) fn anywhere(self, digest: u64) -> bool {
        self.with_hashes(
            digest,
            #[inline(always)]
            move |hashes| {
                for tile in self.tiles {
                    if and(tile.holding(self.body, hashes), tile.in_use()) != [0; LANES] {
                        return true;
                    }
                }
                false
            },
        )
    }

    /// Marks the columns that a key decides. With `late`, it skips tiles that have none left.
    fn decide(self, digest: u64, late: bool, wanted: Wanted, decided: &mut [Columns]) {
        let flip = if wanted == Wanted::All { u64::MAX } else { 0 };
        self.with_hashes(
            digest,
            #[inline(always)]
            move |hashes| {
                // Two keys decide most tiles whole. Before that, asking costs more than it saves.
                let is_open = |tile: &Tile, decided: &Columns| {
                    !late || and(decided.map(|lane| !lane), tile.in_use()) != [0; LANES]
                };
                // Loads alone keep too few lines in flight, and take twice as long.
                if self.is_beyond_cache {
                    for (tile, decided) in self.tiles.iter().zip(&*decided) {
                        if is_open(tile, decided) {
                            tile.prefetch(Level::best(), self.body, hashes);
                        }
                    }
                }
                for (tile, decided) in self.tiles.iter().zip(decided) {
                    if !is_open(tile, decided) {
                        continue;
                    }
                    let holding = tile.holding(self.body, hashes);
                    let mut all = *decided;
                    for lane in 0..LANES {
                        all[lane] |= holding[lane] ^ flip;
                    }
                    *decided = all;
                }
            },
        );
    }

    /// Sets the bit of the member in each column that was found.
    ///
    /// Hits are few and fall at random, so a loop over the bits of each word would mispredict once
    /// for each. Instead each round takes one bit from every word that has any left.
    fn report(self, wanted: Wanted, decided: &mut [u64], bitmap: &mut [u64]) {
        let flip = if wanted == Wanted::All { u64::MAX } else { 0 };
        self.config.engine.vectorize(
            #[inline(always)]
            move || {
                for (tile, columns) in self.tiles.iter().zip(decided.as_chunks_mut().0) {
                    *columns = and(columns.map(|lane| lane ^ flip), tile.in_use());
                }
                let mut scratch = Scratch::<{ RUN * LANES }>::new();
                let (places, words, mut count) = (scratch.zeroed(decided.len()), decided, 0);
                for place in 0..words.len() {
                    (places[count], words[count]) = (place as u64, words[place]);
                    count += usize::from(words[place] != 0);
                }
                while count > 0 {
                    for next in 0..core::mem::take(&mut count) {
                        let (place, word) = (places[next] as usize, words[next]);
                        let column = place % LANES * WORD_BITS + word.trailing_zeros() as usize;
                        let id = self.tiles[place / LANES].ids(self.body)[column];
                        let id = u32::from_le_bytes(id) as usize;
                        bitmap[id / WORD_BITS] |= 1 << (id % WORD_BITS);
                        let rest = word & (word - 1);
                        (places[count], words[count]) = (place as u64, rest);
                        count += usize::from(rest != 0);
                    }
                }
            },
        );
    }
}

/// The most hits that a word of a sparse bitmap usually has.
const USUAL_HITS: usize = 2;

/// Writes the positions of the set bits to `ids`, which has room for [`USUAL_HITS`] more. Each word
/// writes that many whether it has them or not, which costs less than a mispredicted branch.
fn write_few_ids(engine: Engine, bitmap: &[u64], ids: &mut [u32]) {
    engine.vectorize(
        #[inline(always)]
        move || {
            let mut written = 0;
            for (index, &word) in bitmap.iter().enumerate() {
                let (mut rest, mut next) = (word, written);
                loop {
                    for id in &mut ids[next..][..USUAL_HITS] {
                        *id = ((index * WORD_BITS) as u32).wrapping_add(rest.trailing_zeros());
                        rest &= rest.wrapping_sub(1);
                    }
                    next += USUAL_HITS;
                    if rest == 0 {
                        break;
                    }
                }
                written += word.count_ones() as usize;
            }
        },
    );
}
