//! The ways to make a range filter.

use super::RangeFilter;
use super::marks::LEVELS;
use crate::sizing::{self, BlockModel, KChoice, Target};
use crate::{BloomFilter, Builder, Error, Writer};

/// The options that only a range filter's [`Builder`] has.
#[derive(Clone, Copy, Debug)]
pub struct RangeOptions {
    bucket_width: u64,
}

impl RangeFilter {
    /// An empty filter for `buckets` buckets of `bucket_width` positions each. The rate is that of a
    /// probe within one bucket.
    pub fn new(buckets: usize, bucket_width: u64, false_positive_rate: f64) -> Result<Self, Error> {
        Self::builder(buckets, bucket_width).false_positive_rate(false_positive_rate).build()
    }

    /// A builder of a filter for `buckets` buckets of `bucket_width` positions each.
    pub fn builder(buckets: usize, bucket_width: u64) -> Builder<RangeOptions> {
        Builder::new(buckets, RangeOptions { bucket_width })
    }
}

impl Builder<RangeOptions> {
    /// An empty filter.
    pub fn build(&self) -> Result<RangeFilter, Error> {
        if self.options.bucket_width == 0 {
            return Err(Error::InvalidArgument("the bucket width must be at least 1"));
        }
        self.target.check()?;
        // A probe errs if its bucket's mark does, or all three marks of a node on any coarser level.
        let coarse_share = |rate: f64| f64::from(LEVELS) * rate * rate;
        let target = match self.target {
            Target::Rate(rate) => Target::Rate(rate / (1.0 + coarse_share(rate))),
            memory => memory,
        };
        let shape = sizing::shape_for(BlockModel::BLOOM, self.keys, target, KChoice::default())?;
        let config = self.config(|| {
            let rate = BlockModel::BLOOM.rate(shape, self.keys.max(1));
            (rate * (1.0 + coarse_share(rate))).min(1.0)
        })?;
        Ok(RangeFilter::empty(BloomFilter::empty(config, shape)?, self.options.bucket_width))
    }
}

impl Writer<RangeOptions> {
    /// The filter of the positions that were added as integer keys, sized for their buckets.
    pub fn finish(self) -> Result<RangeFilter, Error> {
        let (mut builder, mut positions) = self.into_parts();
        positions.sort_unstable();
        positions.dedup_by_key(|position| position.checked_div(builder.options.bucket_width));
        builder.keys = positions.len() as u64;
        let mut filter = builder.build()?;
        filter.insert_batch(&positions);
        Ok(filter)
    }
}
