//! A Bloom filter of prefixes, which is probed once at each of its levels.

use alloc::vec::Vec;

use super::bits::{Bits, Entry};
use super::levels::MAX_LEVELS;
use crate::batch::WORD_BITS;
use crate::filter::Probe;
use crate::sizing::Target;
use crate::storage::Scratch;
use crate::{BloomFilter, BloomOptions, Builder, Digests, Error, Filter, KeyHasher};

#[derive(Clone)]
pub(super) struct Sieve<B> {
    /// Each level's length, and the mask of that length.
    levels: Vec<(u8, B)>,
    filter: BloomFilter,
}

impl<B: Bits> Sieve<B> {
    /// Stores each entry at the level for its length. The entries must be in order, and there must
    /// be one. The builder's rate is that of a whole lookup, and its seed must be the hasher's.
    pub(super) fn new(
        entries: &[Entry<B>],
        level_of: impl Fn(u8) -> u8,
        mut builder: Builder<BloomOptions>,
        hasher: &KeyHasher,
    ) -> Result<Self, Error> {
        let mut digests = Vec::with_capacity(entries.len());
        // Neighbours may widen to the same key, which must count once towards the size.
        let mut latest = [None; 129];
        for entry in entries {
            let length = level_of(entry.length);
            let mut part = Entry { start: entry.start & B::mask(length), length };
            if latest[usize::from(length)].replace(part.start) == Some(part.start) {
                continue;
            }
            loop {
                digests.push(part.start.digest(length, hasher));
                if part.last() >= entry.last() {
                    break;
                }
                part.start = part.last().next();
            }
        }
        let used = (0..=B::BITS).filter(|&length| latest[usize::from(length)].is_some());
        let levels: Vec<_> = used.map(|length| (length, B::mask(length))).collect();
        if let Target::Rate(rate) = &mut builder.target {
            *rate /= levels.len() as f64;
        }
        Ok(Self { levels, filter: builder.build_from(&digests)? })
    }

    #[inline(always)]
    pub(super) fn passes(&self, address: B) -> bool {
        let hasher = self.filter.hasher();
        self.levels.iter().fold(false, |passed, &(length, mask)| {
            passed | self.filter.probe_one((address & mask).digest(length, hasher))
        })
    }

    /// Bit `i` tells whether address `i` passes. There may be [`WORD_BITS`] addresses and
    /// [`MAX_LEVELS`] levels. All the probes are one batch, so their cache misses overlap.
    #[inline(always)]
    pub(super) fn pass_burst<A: Copy>(&self, addresses: &[A], bits: impl Fn(A) -> B) -> u64 {
        let (hasher, count) = (self.filter.hasher(), addresses.len());
        let mut scratch = Scratch::<{ MAX_LEVELS * WORD_BITS }>::new();
        let digests = scratch.zeroed(self.levels.len() * count);
        for (level, &(length, mask)) in self.levels.iter().enumerate() {
            for (digest, &address) in digests[level * count..].iter_mut().zip(addresses) {
                *digest = (bits(address) & mask).digest(length, hasher);
            }
        }
        let mut words = [0; MAX_LEVELS + 1];
        let used = &mut words[..digests.len().div_ceil(WORD_BITS)];
        self.filter.probe_slab(Digests::U64(digests), used);
        let mut passed = 0;
        for level in 0..self.levels.len() {
            let (word, bit) = (level * count / WORD_BITS, level * count % WORD_BITS);
            passed |= ((u128::from(words[word + 1]) << 64 | u128::from(words[word])) >> bit) as u64;
        }
        passed & !u64::MAX.unbounded_shl(count as u32)
    }

    pub(super) fn probes(&self) -> usize {
        self.levels.len()
    }

    pub(super) fn filter(&self) -> &BloomFilter {
        &self.filter
    }
}
