//! What the blocks themselves say about a window filter.

use super::{Layout, WindowBloomFilter};
use crate::bloom::blocked::BloomStats;
use crate::storage::Storage;

/// The state of a window filter, measured from its blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct WindowStats {
    /// The memory that its blocks take.
    pub bytes: u64,
    /// The bits that a key sets.
    pub k: u32,
    /// The number of generations.
    pub generations: u32,
    /// The inserts since the last rotation.
    pub inserts_since_rotation: u64,
    /// The share of its bits that are set.
    pub fill: f64,
    /// The distinct keys of each generation, summed. Infinite if one has all its bits set.
    pub estimated_keys: f64,
    /// The sum of the generations' current false-positive rates, which the filter's does not exceed.
    pub false_positive_rate: f64,
}

impl<S: Storage> WindowBloomFilter<S> {
    /// Reads every block once for each generation, and reports the fill, the keys and the current
    /// false-positive rate.
    pub fn stats(&self) -> WindowStats {
        let Layout { ref config, shape, slots } = self.layout;
        let generations = self.generations();
        let mut total = WindowStats {
            bytes: shape.bytes(),
            k: shape.k,
            generations,
            inserts_since_rotation: self.clock.inserts,
            fill: 0.0,
            estimated_keys: 0.0,
            false_positive_rate: 0.0,
        };
        for shift in 0..generations {
            let taken = |lane: u64| lane << shift & slots.highest();
            let one =
                BloomStats::of_slots(config.engine, shape, slots, self.storage.lines(), taken);
            total.fill += one.fill / f64::from(generations);
            total.estimated_keys += one.estimated_keys;
            total.false_positive_rate =
                (total.false_positive_rate + one.false_positive_rate).min(1.0);
        }
        total
    }
}
