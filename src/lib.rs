#![cfg_attr(feature = "std", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "std"), doc = "Cache-line Bloom filters and their relatives.")]
#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod any;
mod batch;
mod bloom;
mod builder;
mod choice;
mod config;
mod error;
mod filter;
mod fingerprint;
mod format;
mod key;
mod net;
mod simd;
mod sizing;
mod storage;
mod writer;

pub use any::AnyFilter;
#[cfg(atomic_words)]
pub use bloom::AtomicBloomFilter;
pub use bloom::{BloomFilter, BloomOptions, BloomStats};
pub use bloom::{BloomIndex, IndexOptions, IndexStats};
pub use bloom::{CountingBloomFilter, CountingOptions, CountingStats, TinyCountingFilter};
pub use bloom::{ParquetFilter, ParquetHash, ParquetOptions, ParquetValue};
pub use bloom::{RangeFilter, RangeOptions};
pub use bloom::{ScalableBloomFilter, ScalableOptions, ScalableStats};
#[cfg(shared_files)]
pub use bloom::{SharedBloomFilter, SharedBloomReader};
pub use bloom::{WindowBloomFilter, WindowOptions, WindowStats};
pub use builder::Builder;
pub use choice::{Choice, Needs};
pub use error::Error;
pub use filter::Filter;
pub use fingerprint::{
    CompactFilter, CompactLayout, CompactOptions, CompactStats, CuckooFilter, CuckooLayout,
    DynamicLayout, FuseFilter, FuseLayout, QuotientFilter, QuotientLayout, RibbonFilter,
    RibbonLayout, XorFilter, XorLayout,
};
#[cfg(feature = "mmap")]
pub use format::Map;
pub use format::{Kind, Load, Stored, View};
pub use key::{ByHash, Digests, HashedKey, Key, KeyHasher, KeyType, Keys, KeysBy};
pub use key::{BytePrefix, PrefixLengths};
pub use net::{
    Address, Flow, MacAddr, Prefix, PrefixOptions, PrefixSet, PrefixStats, UndirectedFlow,
};
pub use simd::Backend;
pub use sizing::{Classic, Plan, Planner};
#[cfg(feature = "mmap")]
pub use storage::Mapped;
#[cfg(shared_files)]
pub use storage::SharedFile;
#[cfg(atomic_words)]
pub use storage::{AtomicBuffer, AtomicStorage, WritableStorage};
pub use storage::{Buffer, Storage};
pub use writer::Writer;

/// The target that the library was compiled for, for benchmark reports.
#[doc(hidden)]
pub const BUILD_TARGET: &str = env!("BLOOMLINE_TARGET");

/// The CPU features that the build took for granted, separated by commas. Backends chosen at run
/// time use more.
#[doc(hidden)]
pub const BUILD_TARGET_FEATURES: &str = env!("BLOOMLINE_TARGET_FEATURES");

/// Runs the manual's examples as tests.
#[cfg(all(doctest, feature = "std"))]
mod manual {
    #[doc = include_str!("../docs/bloom.md")]
    struct Bloom;
    #[doc = include_str!("../docs/choosing.md")]
    struct Choosing;
    #[doc = include_str!("../docs/compact.md")]
    struct Compact;
    #[doc = include_str!("../docs/packets.md")]
    struct Packets;
    #[doc = include_str!("../docs/parquet.md")]
    struct Parquet;
    #[doc = include_str!("../docs/relatives.md")]
    struct Relatives;
    #[doc = include_str!("../docs/storing.md")]
    struct Storing;
}
