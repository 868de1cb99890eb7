//! Inserting a whole column at once, which may use scratch memory and threads.

use alloc::vec::Vec;
use core::ops::Range;

use super::BloomFilter;
use super::kernels::Set;
use crate::batch::partition::{Binning, Bins};
use crate::batch::slabs;
use crate::bloom::section::{Action, Section};
use crate::config::Config;
use crate::simd::{GROUP, LINE_BYTES, Line, Simd, Word, cache};
use crate::{Digests, Filter, Keys};

impl BloomFilter {
    /// Adds a whole column of keys, and leaves the bits that [`insert_batch`](Self::insert_batch) would.
    ///
    /// Where the filter is larger than the cache, it first sorts the keys by address, which is
    /// up to 1.7 times as fast. For that it borrows at most the filter's own size in scratch memory, and
    /// at most 8 bytes a key. If it cannot have that, it does without.
    pub fn insert_column<B: Keys + ?Sized>(&mut self, keys: &B) {
        let Some(mut sorters) = self.sorters(keys.key_count(), 1) else {
            return self.insert_batch(keys);
        };
        self.insert_sorted(
            &mut sorters,
            |config, regions, sorters| sorters[0].fill(config, regions, keys),
            |config, regions, sorters, blocks| {
                for (index, region) in blocks.chunks_mut(regions.blocks_each()).enumerate() {
                    regions.insert(config, sorters, index, region);
                }
            },
        );
    }

    /// A sorter for each of `parts` equal parts of `keys` keys, if sorting pays and memory allows.
    pub(super) fn sorters(&self, keys: usize, parts: usize) -> Option<Vec<Sorter>> {
        let blocks = self.shape.section_blocks as usize;
        // Alone, sorting pays if the filter is in memory and a pass touches each block a few times.
        if parts == 1 && (self.size_in_bytes() <= cache::l3_bytes() || keys < 3 * blocks) {
            return None;
        }
        let slots = keys.min(blocks * LINE_BYTES / size_of::<u64>());
        let regions = Regions::of(Section::new(&self.config, self.shape, 0), parts);
        let sorter = |part: usize| {
            let bins = Bins::new(regions.count(), slots / parts).ok()?;
            let rows = slabs::share(keys, part, parts);
            Some(Sorter { bins, next_row: rows.start, rows })
        };
        (0..parts).map(sorter).collect()
    }

    /// Alternates between filling the sorters and emptying them into the regions of a section.
    pub(super) fn insert_sorted(
        &mut self,
        sorters: &mut [Sorter],
        fill: impl Fn(&Config, Regions, &mut [Sorter]),
        empty: impl Fn(&Config, Regions, &[Sorter], &mut [Line]),
    ) {
        let (config, blocks) = (&self.config, self.storage.lines_mut());
        for section in Section::all(config, self.shape) {
            let regions = Regions::of(section, sorters.len());
            sorters.iter_mut().for_each(|sorter| sorter.next_row = sorter.rows.start);
            while sorters.iter().any(|sorter| sorter.next_row < sorter.rows.end) {
                fill(config, regions, sorters);
                empty(config, regions, sorters, &mut blocks[section.blocks()]);
                for sorter in &mut *sorters {
                    let overflow = Digests::U64(sorter.bins.overflow());
                    section.run(config.engine, Set::<false>(blocks), overflow, &mut []);
                    sorter.bins.clear();
                }
            }
        }
    }
}

/// One thread's share of the column, and its bins.
pub(super) struct Sorter {
    bins: Bins,
    rows: Range<usize>,
    next_row: usize,
}

impl Sorter {
    /// Sorts keys until a bin is full or they run out.
    pub(super) fn fill<B: Keys + ?Sized>(&mut self, config: &Config, regions: Regions, keys: &B) {
        while self.next_row < self.rows.end && self.bins.overflow().is_empty() {
            // Overflow is inserted on one thread, so a step must be small beside the bins.
            let step = (self.bins.slots() / 8).clamp(1, slabs::IN_PLACE);
            let end = self.rows.end.min(self.next_row + step);
            slabs::for_each_in(config, keys, self.next_row..end, |_, slab| {
                regions.sort(config, &mut self.bins, slab);
            });
            self.next_row = end;
        }
    }
}

/// A section, cut into regions that each fit the cache.
#[derive(Clone, Copy)]
pub(super) struct Regions {
    /// Counting blocks from its own first.
    section: Section,
    /// The logarithm of the blocks in a region.
    shift: u32,
}

/// Each bin keeps a few lines in the cache while it fills. More bins than this crowd each other out.
const MOST_BINS: usize = 3000;

impl Regions {
    fn of(section: Section, threads: usize) -> Self {
        let blocks = section.blocks().len();
        // A region shares the cache with the next one, and with the keys that stream past.
        let cached = cache::l2_bytes() / 8 / LINE_BYTES;
        let each = cached.min(blocks.div_ceil(4 * threads)).max(blocks / MOST_BINS * 2);
        Self { section: section.part(0, None), shift: each.ilog2() }
    }

    pub(super) fn blocks_each(self) -> usize {
        1 << self.shift
    }

    fn count(self) -> usize {
        self.section.blocks().len().div_ceil(self.blocks_each())
    }

    fn sort(self, config: &Config, bins: &mut Bins, slab: Digests<'_>) {
        bins.add(config.engine, self, slab);
    }

    /// Inserts what the sorters hold for region number `index`, whose blocks are `region`.
    pub(super) fn insert(
        self,
        config: &Config,
        sorters: &[Sorter],
        index: usize,
        region: &mut [Line],
    ) {
        let first = index << self.shift;
        let keys: usize = sorters.iter().map(|sorter| sorter.bins.bin(index).len()).sum();
        // With few keys to a block, reading the whole region would be waste, so each is prefetched.
        let is_streamed = keys >= 2 * region.len();
        let part = self.section.part(first, is_streamed.then_some(region.len()));
        let stride = if is_streamed { (region.len() * GROUP).div_ceil(keys) } else { 0 };
        let mut next = region.len();
        for sorter in sorters {
            let digests = sorter.bins.bin(index);
            let action = SetAndReadOn { set: Set(region), next, stride };
            part.run(config.engine, action, Digests::U64(digests), &mut []);
            next += digests.len() / GROUP * stride;
        }
    }
}

/// Sets bits in one region while it prefetches the region after it, in order.
struct SetAndReadOn<'a> {
    set: Set<'a, false>,
    next: usize,
    /// Blocks to prefetch for each group of keys.
    stride: usize,
}

impl Action for SetAndReadOn<'_> {
    const ANSWERS: bool = false;
    type Block = Line;

    #[inline(always)]
    fn blocks(&self) -> &[Line] {
        self.set.blocks()
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, block: usize, pattern: u64) -> bool {
        self.set.apply(simd, block, pattern)
    }

    #[inline(always)]
    fn apply_group<S: Simd>(&mut self, _: S, _: &[u64; GROUP], _: &[u64; GROUP]) -> Option<u8> {
        let end = (self.next + self.stride).min(2 * self.blocks().len());
        while self.next < end {
            cache::prefetch_to_l2(self.set.blocks(), self.next);
            self.next += 1;
        }
        None
    }
}

impl Binning for Regions {
    #[inline(always)]
    fn bin<W: Word>(&self, digest: W) -> W {
        self.section.locate(digest)[0].shift_right(self.shift)
    }
}
