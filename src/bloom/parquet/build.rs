//! Sizing a Parquet filter, before its values are known or after.

use super::{ParquetFilter, ParquetValue};
use crate::config::Config;
use crate::simd::LINE_BYTES;
use crate::simd::split_block::BLOCK_BYTES;
use crate::sizing::{BlockModel, Shape, Target, first_failing};
use crate::storage::Buffer;
use crate::{Builder, Error};

/// The options that only a Parquet filter's [`Builder`] has.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParquetOptions {
    any_size: bool,
}

impl ParquetOptions {
    fn most_blocks(self) -> u64 {
        let bytes = if self.any_size { i32::MAX as u64 } else { 128 << 20 };
        bytes / BLOCK_BYTES as u64
    }
}

impl ParquetFilter {
    /// An empty filter that has at most the given false-positive rate once it holds `values`
    /// distinct values. Its size is a power of two.
    ///
    /// # Errors
    /// If the rate is not between 0 and 1, or needs more than 128 MiB (see
    /// [`any_size`](Builder::any_size)).
    pub fn new(values: usize, false_positive_rate: f64) -> Result<Self, Error> {
        Self::builder(values).false_positive_rate(false_positive_rate).build()
    }

    /// A builder of a filter for `values` distinct values. The format has no place for a seed or a
    /// key type, so those settings have no effect.
    pub fn builder(values: usize) -> Builder<ParquetOptions> {
        Builder::new(values, ParquetOptions::default())
    }

    pub(super) fn empty(config: Config, bytes: usize) -> Result<Self, Error> {
        Ok(Self { config, bytes, storage: Buffer::zeroed(bytes.div_ceil(LINE_BYTES) as u64)? })
    }

    /// Halves an oversized filter for as long as its false-positive rate stays at or below `rate`.
    /// The result is the filter that inserting the values at that size would have made, so a writer
    /// can size for a row group's rows and fold to its distinct values.
    pub fn fold_to_rate(&mut self, rate: f64) -> Result<(), Error> {
        Target::Rate(rate).check()?;
        while self.blocks().len().is_multiple_of(2) {
            let mut half = Self::empty(self.config.clone(), self.bytes / 2)?;
            for (block, [even, odd]) in half.parts().1.iter_mut().zip(self.blocks().as_chunks().0) {
                *block = core::array::from_fn(|byte| even[byte] | odd[byte]);
            }
            if half.stats().false_positive_rate > rate {
                break;
            }
            *self = half;
        }
        Ok(())
    }
}

impl Builder<ParquetOptions> {
    /// Allows any multiple of 32 bytes below 2 GiB, as the format does. That saves up to half of
    /// the memory, but Arrow C++, and so pyarrow, reads only powers of two up to 128 MiB.
    pub fn any_size(mut self) -> Self {
        self.options.any_size = true;
        self
    }

    /// An empty filter.
    pub fn build(&self) -> Result<ParquetFilter, Error> {
        let config = self.clone().seed(0).config(|| 0.0)?;
        ParquetFilter::empty(config, self.blocks()? as usize * BLOCK_BYTES)
    }

    /// A filter that holds these values. It is sized for their number, or for the builder's if that
    /// is larger.
    pub fn build_from<V: ParquetValue>(&self, values: &[V]) -> Result<ParquetFilter, Error> {
        let mut filter = self.with_room_for(values.len()).build()?;
        filter.insert_batch(values);
        Ok(filter)
    }

    fn blocks(&self) -> Result<u64, Error> {
        let (values, most) = (self.keys.max(1), self.options.most_blocks());
        let too_large = Error::TooLarge { limit: most * BLOCK_BYTES as u64 };
        let least = match self.target {
            Target::Rate(rate) => {
                first_failing(1..most + 1, |blocks| expected_rate(values, blocks) > rate)
            }
            Target::BitsPerKey(bits) => {
                libm::ceil(values as f64 * bits / (8 * BLOCK_BYTES) as f64).max(1.0) as u64
            }
            Target::Bytes(bytes) => match most.min(bytes / BLOCK_BYTES as u64) {
                0 => return Err(Error::InvalidArgument("a Parquet filter needs 32 bytes")),
                blocks if self.options.any_size => blocks,
                blocks => 1 << blocks.ilog2(),
            },
        };
        match least {
            _ if least > most => Err(too_large),
            _ if self.options.any_size => Ok(least),
            _ => Ok(least.next_power_of_two()),
        }
    }
}

/// The classic formula, which most writers use, asks for a tenth too little at 1%.
fn expected_rate(values: u64, blocks: u64) -> f64 {
    let shape = Shape { k: 8, section_blocks: blocks as u32 };
    // Within a block, values differ by only 32 bits of their hashes.
    let same_key = values as f64 / blocks as f64 / (1u64 << 32) as f64;
    BlockModel { slots_per_lane: 32 }.rate(shape, values) + same_key
}
