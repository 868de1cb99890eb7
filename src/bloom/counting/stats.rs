//! What the counters themselves say about a filter.

use super::{CountingBloomFilter, Layout};
use crate::bloom::blocked::BloomStats;
use crate::simd::lanes_of;
use crate::storage::Storage;

/// The state of a counting filter, measured from its counters.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CountingStats {
    /// The memory that its blocks take.
    pub bytes: u64,
    /// The counters that a key has.
    pub k: u32,
    /// The bits in a counter.
    pub counter_bits: u32,
    /// The share of its counters that are not zero.
    pub fill: f64,
    /// The counters that have reached their largest value, and will not come down.
    pub saturated_counters: u64,
    /// The distinct keys that would take so many counters. Infinite if all are taken.
    pub estimated_keys: f64,
    /// The chance that it now answers yes for a key that it does not hold.
    pub false_positive_rate: f64,
}

impl<S: Storage> CountingBloomFilter<S> {
    /// Reads every counter, and reports the fill, the saturation, the keys and the current
    /// false-positive rate.
    pub fn stats(&self) -> CountingStats {
        let Layout { ref config, shape, slots } = self.layout;
        let blocks = self.storage.lines();
        let BloomStats { bytes, k, fill, estimated_keys, false_positive_rate } =
            BloomStats::of_slots(config.engine, shape, slots, blocks, |lane| slots.nonzero(lane));
        let saturated_counters = config.engine.vectorize(
            #[inline(always)]
            || {
                let mut saturated = 0;
                for block in blocks {
                    for lane in lanes_of(block) {
                        saturated +=
                            u64::from((slots.nonzero(!lane) ^ slots.highest()).count_ones());
                    }
                }
                saturated
            },
        );
        let counter_bits = slots.bits();
        CountingStats {
            bytes,
            k,
            counter_bits,
            fill,
            saturated_counters,
            estimated_keys,
            false_positive_rate,
        }
    }
}
