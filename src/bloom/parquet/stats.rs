//! What the blocks themselves say about a Parquet filter.

use libm::log1p;

use super::ParquetFilter;
use crate::BloomStats;

impl<S: AsRef<[u8]>> ParquetFilter<S> {
    /// As [`BloomFilter::stats`](crate::BloomFilter::stats).
    pub fn stats(&self) -> BloomStats {
        let blocks = self.blocks();
        // A block accepts the product of its words' set bits, out of 32^8 patterns.
        let (mut ones, mut accepted) = (0u64, 0u128);
        self.config.engine.vectorize(
            #[inline(always)]
            || {
                for block in blocks {
                    let words: [u32; 8] = bytemuck::cast(*block);
                    let counts = words.map(|word| u64::from(word.count_ones()));
                    ones += counts.iter().sum::<u64>();
                    accepted += u128::from(counts.iter().product::<u64>());
                }
            },
        );
        let bits = 8.0 * self.bytes as f64;
        let fill = ones as f64 / bits;
        BloomStats {
            bytes: self.bytes as u64,
            k: 8,
            fill,
            estimated_keys: log1p(-fill) / log1p(-8.0 / bits),
            false_positive_rate: accepted as f64 / (1u64 << 40) as f64 / blocks.len() as f64,
        }
    }
}
