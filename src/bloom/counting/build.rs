//! The ways to make a counting filter.

use super::{CountingBloomFilter, Layout};
use crate::builder::ChoosesK;
use crate::simd::Slots;
use crate::sizing::{self, KChoice};
use crate::storage::Buffer;
use crate::{Builder, Error, Keys};

/// The options that only a counting filter's [`Builder`] has.
#[derive(Clone, Copy, Debug)]
pub struct CountingOptions {
    k: KChoice,
    counter_bits: u32,
}

impl CountingBloomFilter {
    /// An empty filter with 4-bit counters, which has at most the given false-positive rate while
    /// it holds up to `keys` distinct keys.
    ///
    /// # Errors
    /// As [`BloomFilter::new`](crate::BloomFilter::new).
    pub fn new(keys: usize, false_positive_rate: f64) -> Result<Self, Error> {
        Self::builder(keys).false_positive_rate(false_positive_rate).build()
    }

    /// A builder of a filter that holds up to `keys` distinct keys at a time.
    pub fn builder(keys: usize) -> Builder<CountingOptions> {
        Builder::new(
            keys,
            CountingOptions { k: KChoice::default(), counter_bits: sizing::DEFAULT_COUNTER_BITS },
        )
    }

    pub(super) fn empty(layout: Layout) -> Result<Self, Error> {
        Ok(Self { storage: Buffer::zeroed(layout.shape.blocks())?, layout })
    }
}

impl ChoosesK for CountingOptions {
    fn k_choice(&mut self) -> &mut KChoice {
        &mut self.k
    }
}

impl Builder<CountingOptions> {
    /// The bits in a counter: 4, the default, which saturates at 15, or 8, which saturates at 255
    /// and takes over twice the memory.
    pub fn counter_bits(mut self, bits: u32) -> Self {
        self.options.counter_bits = bits;
        self
    }

    /// An empty filter.
    pub fn build(&self) -> Result<CountingBloomFilter, Error> {
        let CountingOptions { k, counter_bits } = self.options;
        let model = sizing::counting_model(counter_bits.into())?;
        let shape = sizing::shape_for(model, self.keys, self.target, k)?;
        let config = self.config(|| model.rate(shape, self.keys.max(1)))?;
        CountingBloomFilter::empty(Layout { config, shape, slots: Slots::new(counter_bits) })
    }

    /// A filter that has counted these keys. It is sized for their number, or for the builder's if
    /// that is larger.
    pub fn build_from<B: Keys + ?Sized>(&self, keys: &B) -> Result<CountingBloomFilter, Error> {
        let mut filter = self.with_room_for(keys.key_count()).build()?;
        filter.insert_batch(keys);
        Ok(filter)
    }
}
