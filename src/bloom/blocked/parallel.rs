//! Inserting a column with all of rayon's threads.

use alloc::vec::Vec;

use rayon::prelude::*;

use super::{BloomFilter, kernels};
use crate::batch::{parallel, slabs};
use crate::simd::cache;
use crate::{Filter, Keys};

impl BloomFilter {
    /// [`insert_column`](Self::insert_column) on rayon's current pool. The bits are the same.
    ///
    /// However many threads there are, scratch memory is at most the larger of the filter's size and
    /// the CPU's third-level cache.
    pub fn par_insert_column<B: Keys + Sync + ?Sized>(&mut self, keys: &B) {
        let threads = parallel::threads_for(keys.key_count());
        if threads == 1 {
            return self.insert_column(keys);
        }
        let copies_fit = self.size_in_bytes().saturating_mul(threads) <= cache::l3_bytes();
        if copies_fit && let Ok(copies) = (1..threads).map(|_| self.empty_like()).collect() {
            return self.insert_through_copies(keys, copies);
        }
        // Each thread sorts its share of the keys, and then has whole regions to itself.
        let Some(mut sorters) = self.sorters(keys.key_count(), threads) else {
            return self.insert_batch(keys);
        };
        self.insert_sorted(
            &mut sorters,
            |config, regions, sorters| {
                sorters.par_iter_mut().for_each(|sorter| sorter.fill(config, regions, keys));
            },
            |config, regions, sorters, blocks| {
                let each = blocks.par_chunks_mut(regions.blocks_each()).enumerate();
                each.for_each(|(index, region)| regions.insert(config, sorters, index, region));
            },
        );
    }

    /// In the cache an insert costs less than sorting its key would, so each thread fills a filter of
    /// its own.
    fn insert_through_copies<B: Keys + Sync + ?Sized>(&mut self, keys: &B, mut copies: Vec<Self>) {
        let mut filters: Vec<&mut Self> = copies.iter_mut().chain([&mut *self]).collect();
        let threads = filters.len();
        filters.par_iter_mut().enumerate().for_each(|(thread, Self { config, shape, storage })| {
            let rows = slabs::share(keys.key_count(), thread, threads);
            slabs::for_each_in(config, keys, rows, |_, slab| {
                kernels::insert_slab(config, *shape, storage.lines_mut(), slab);
            });
        });
        for copy in &copies {
            self.combine(copy, |ours, theirs| ours | theirs);
        }
    }
}
