//! The cache-line Bloom filter and its relatives.

#[cfg(atomic_words)]
mod atomic;
mod blocked;
mod counting;
mod index;
mod parquet;
mod part;
mod range;
mod scalable;
mod section;
#[cfg(shared_files)]
mod shared;
mod window;

#[cfg(atomic_words)]
pub use atomic::AtomicBloomFilter;
pub use blocked::{BloomFilter, BloomOptions, BloomStats};
pub use counting::{CountingBloomFilter, CountingOptions, CountingStats, TinyCountingFilter};
pub use index::{BloomIndex, IndexOptions, IndexStats};
pub use parquet::{ParquetFilter, ParquetHash, ParquetOptions, ParquetValue};
pub use range::{RangeFilter, RangeOptions};
pub use scalable::{ScalableBloomFilter, ScalableOptions, ScalableStats};
#[cfg(shared_files)]
pub use shared::{SharedBloomFilter, SharedBloomReader};
pub use window::{WindowBloomFilter, WindowOptions, WindowStats};
