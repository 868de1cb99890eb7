//! The cache-line Bloom filter and its relatives.

#[cfg(atomic_words)]
mod atomic;
mod blocked;
mod section;
#[cfg(shared_files)]
mod shared;

#[cfg(atomic_words)]
pub use atomic::AtomicBloomFilter;
pub use blocked::{BloomFilter, BloomOptions, BloomStats};
#[cfg(shared_files)]
pub use shared::{SharedBloomFilter, SharedBloomReader};
