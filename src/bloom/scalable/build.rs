//! The ways to make a scalable filter.

use alloc::vec::Vec;

use super::{ScalableBloomFilter, Stages};
use crate::config::Config;
use crate::sizing::Target;
use crate::storage::Buffer;
use crate::{Builder, Error, Keys};

/// The options that only a scalable filter's [`Builder`] has.
#[derive(Clone, Copy, Debug)]
pub struct ScalableOptions {
    memory_cap: u64,
}

impl ScalableBloomFilter {
    /// The keys that the first stage is for, unless the builder is told. At 1% it takes 32 KiB.
    pub const DEFAULT_FIRST_KEYS: usize = 16_384;

    /// An empty filter that has at most the given false-positive rate, however many keys it gets.
    ///
    /// # Errors
    /// As [`BloomFilter::new`](crate::BloomFilter::new).
    pub fn new(false_positive_rate: f64) -> Result<Self, Error> {
        Self::builder(Self::DEFAULT_FIRST_KEYS).false_positive_rate(false_positive_rate).build()
    }

    /// A builder of a filter whose first stage holds `first_keys` keys. A good guess saves stages,
    /// and so time. The filter is sized by its rate: the builder refuses a size in bytes or bits.
    pub fn builder(first_keys: usize) -> Builder<ScalableOptions> {
        Builder::new(first_keys, ScalableOptions { memory_cap: u64::MAX })
    }

    pub(super) fn empty(config: Config, memory_cap: u64) -> Result<Self, Error> {
        let mut stages = Stages { list: Vec::new(), room: 0, memory_cap };
        stages.grow(&config)?;
        Ok(Self { config, stages, body: Buffer::zeroed(0)? })
    }
}

impl Builder<ScalableOptions> {
    /// Keeps the filter's [size](crate::Filter::size_in_bytes) within `bytes`. The last stage is cut
    /// to fit, and once that is full, new keys are refused with [`Error::MemoryCapReached`].
    pub fn memory_cap(mut self, bytes: usize) -> Self {
        self.options.memory_cap = bytes as u64;
        self
    }

    /// An empty filter.
    pub fn build(&self) -> Result<ScalableBloomFilter, Error> {
        let Target::Rate(rate) = self.target else {
            return Err(Error::InvalidArgument(
                "a scalable filter is sized by its false-positive rate; a memory cap limits it",
            ));
        };
        ScalableBloomFilter::empty(self.config(|| rate)?, self.options.memory_cap)
    }

    /// A filter that holds these keys. Its first stage is sized for their number, or for the
    /// builder's if that is larger.
    pub fn build_from<B: Keys + ?Sized>(&self, keys: &B) -> Result<ScalableBloomFilter, Error> {
        let mut filter = self.with_room_for(keys.key_count()).build()?;
        filter.insert_batch(keys)?;
        Ok(filter)
    }
}
