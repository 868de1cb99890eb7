//! Sorts digests into bins by the region of a table that they touch.
//!
//! Random writes to a table far larger than the cache move two cache lines for each key. Bin by bin
//! they stay in the cache, and the table passes through it once for all the bins.

use alloc::vec::Vec;

use super::Kernel;
use crate::Error;
use crate::key::Digests;
use crate::simd::cache::Level;
use crate::simd::{Engine, LANES, Simd, Word, cache};
use crate::storage::{Buffer, Lines};

/// Which bin a digest belongs in. `bin` must be `#[inline(always)]`.
pub(crate) trait Binning: Copy {
    fn bin<W: Word>(&self, digest: W) -> W;
}

/// Bins of equal, fixed capacity.
pub(crate) struct Bins {
    slots: Buffer,
    capacity: usize,
    /// For each bin, its next free slot and the end of its slots.
    cursors: Vec<[usize; 2]>,
    /// Digests that found their bin full.
    overflow: Vec<u64>,
}

impl Bins {
    /// `count` bins with about `slots` slots in all.
    pub(crate) fn new(count: usize, slots: usize) -> Result<Self, Error> {
        // An odd number of lines keeps the bins' cursors out of each other's cache sets.
        let lines = (slots / count / LANES).saturating_sub(1) | 1;
        let slots = Buffer::zeroed((count * lines) as u64)?;
        let cursors = alloc::vec![[0; 2]; count];
        let mut bins = Self { slots, capacity: lines * LANES, cursors, overflow: Vec::new() };
        bins.clear();
        Ok(bins)
    }

    pub(crate) fn clear(&mut self) {
        self.overflow.clear();
        for (bin, cursor) in self.cursors.iter_mut().enumerate() {
            *cursor = [bin * self.capacity, (bin + 1) * self.capacity];
        }
    }

    /// Adds a slab. None is lost: see [`overflow`](Self::overflow).
    pub(crate) fn add(&mut self, engine: Engine, binning: impl Binning, slab: Digests<'_>) {
        let slots = bytemuck::cast_slice_mut(self.slots.lines_mut());
        let (cursors, overflow) = (&mut self.cursors[..], &mut self.overflow);
        super::run(engine, Scatter { binning, slots, cursors, overflow }, slab, &mut []);
    }

    /// The slots in all the bins.
    pub(crate) fn slots(&self) -> usize {
        self.capacity * self.cursors.len()
    }

    pub(crate) fn bin(&self, bin: usize) -> &[u64] {
        &bytemuck::cast_slice(self.slots.lines())[bin * self.capacity..self.cursors[bin][0]]
    }

    /// The digests that did not fit. Once there are any, it is time to empty the bins.
    pub(crate) fn overflow(&self) -> &[u64] {
        &self.overflow
    }
}

struct Scatter<'a, B> {
    binning: B,
    slots: &'a mut [u64],
    cursors: &'a mut [[usize; 2]],
    overflow: &'a mut Vec<u64>,
}

impl<B: Binning> Kernel<2> for Scatter<'_, B> {
    const ANSWERS: bool = false;

    /// Each bin is written in order, and `apply` prefetches along it.
    #[inline(always)]
    fn footprint(&self) -> usize {
        0
    }

    #[inline(always)]
    fn locate<W: Word>(&self, digest: W) -> [W; 2] {
        [self.binning.bin(digest), digest]
    }

    #[inline(always)]
    fn prefetch(&self, _: Level, _: [u64; 2]) {}

    #[inline(always)]
    fn apply<S: Simd>(&mut self, _: S, [bin, digest]: [u64; 2]) -> bool {
        let [next, end] = &mut self.cursors[bin as usize];
        let slot = *next;
        if slot < *end {
            *next = slot + 1;
            self.slots[slot] = digest;
            cache::prefetch_to_l2(self.slots, slot + 2 * LANES);
        } else {
            spill(self.overflow, digest);
        }
        false
    }
}

#[cold]
#[inline(never)]
fn spill(overflow: &mut Vec<u64>, digest: u64) {
    overflow.push(digest);
}
