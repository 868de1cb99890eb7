//! The ways to make a Bloom filter.

use alloc::vec::Vec;

use super::BloomFilter;
use crate::builder::ChoosesK;
use crate::config::Config;
use crate::sizing::{self, BlockModel, KChoice, Shape};
use crate::storage::Buffer;
use crate::writer::FromDigests;
use crate::{Builder, Error, Key, Keys};

/// The options that only a Bloom filter's [`Builder`] has.
#[derive(Clone, Copy, Debug, Default)]
pub struct BloomOptions(KChoice);

impl BloomFilter {
    /// An empty filter that has at most the given false-positive rate once it holds `keys` keys.
    ///
    /// # Errors
    /// If the rate is not between 0 and 1 or is below what a 64-bit hash can give, or the memory
    /// cannot be had.
    pub fn new(keys: usize, false_positive_rate: f64) -> Result<Self, Error> {
        Self::builder(keys).false_positive_rate(false_positive_rate).build()
    }

    /// A builder of a filter for `keys` keys.
    pub fn builder(keys: usize) -> Builder<BloomOptions> {
        Builder::new(keys, BloomOptions::default())
    }

    /// A filter that holds an iterator's keys, and is sized for them.
    pub fn from_keys<K: Key>(
        keys: impl IntoIterator<Item = K>,
        false_positive_rate: f64,
    ) -> Result<Self, Error> {
        let mut writer = Self::builder(0).false_positive_rate(false_positive_rate).writer()?;
        writer.extend(keys);
        writer.finish()
    }

    pub(crate) fn empty(config: Config, shape: Shape) -> Result<Self, Error> {
        Ok(Self { config, shape, storage: Buffer::zeroed(shape.blocks())? })
    }
}

impl ChoosesK for BloomOptions {
    fn k_choice(&mut self) -> &mut KChoice {
        &mut self.0
    }
}

impl Builder<BloomOptions> {
    /// An empty filter.
    pub fn build(&self) -> Result<BloomFilter, Error> {
        let (config, shape) = self.blueprint()?;
        BloomFilter::empty(config, shape)
    }

    /// A filter that holds these keys. It is sized for their number, or for the builder's if that is
    /// larger, and filled by [`insert_column`](BloomFilter::insert_column).
    pub fn build_from<B: Keys + ?Sized>(&self, keys: &B) -> Result<BloomFilter, Error> {
        let mut filter = self.with_room_for(keys.key_count()).build()?;
        filter.insert_column(keys);
        Ok(filter)
    }

    /// All of a filter but its blocks.
    pub(crate) fn blueprint(&self) -> Result<(Config, Shape), Error> {
        let shape = sizing::shape_for(BlockModel::BLOOM, self.keys, self.target, self.options.0)?;
        Ok((self.config(|| BlockModel::BLOOM.rate(shape, self.keys.max(1)))?, shape))
    }
}

impl FromDigests for BloomOptions {
    type Filter = BloomFilter;

    fn check(builder: &Builder<Self>) -> Result<(), Error> {
        builder.blueprint().map(drop)
    }

    fn build(builder: Builder<Self>, mut digests: Vec<u64>) -> Result<BloomFilter, Error> {
        // Sorting costs many builds, so first see from a filter's fill whether keys repeat at all.
        if let Ok(filter) = builder.build_from(&digests) {
            let distinct = filter.stats().estimated_keys;
            if distinct.is_finite() && distinct >= 0.95 * digests.len() as f64 {
                return Ok(filter);
            }
        }
        digests.sort_unstable();
        digests.dedup();
        builder.build_from(&digests)
    }
}

/// Collects keys at a false-positive rate of 1%. [`BloomFilter::from_keys`] takes any rate.
///
/// # Panics
/// If the memory cannot be had.
#[cfg(feature = "std")]
impl<K: Key> FromIterator<K> for BloomFilter {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        Self::from_keys(keys, 0.01).unwrap_or_else(|error| panic!("{error}"))
    }
}
