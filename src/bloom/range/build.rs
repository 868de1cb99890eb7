//! The ways to make a range filter.

use alloc::vec::Vec;

use super::RangeFilter;
use super::marks::{LEVELS, most_marks};
use crate::config::Config;
use crate::sizing::{self, BlockModel, KChoice, Shape, Target};
use crate::writer::FromDigests;
use crate::{BloomFilter, Builder, Error};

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
        let (config, shape) = self.blueprint()?;
        Ok(RangeFilter::empty(BloomFilter::empty(config, shape)?, self.options.bucket_width))
    }

    fn blueprint(&self) -> Result<(Config, Shape), Error> {
        if self.options.bucket_width == 0 {
            return Err(Error::InvalidArgument("the bucket width must be at least 1"));
        }
        self.target.check()?;
        let target = match self.target {
            Target::Rate(rate) => Target::Rate(mark_rate_for(rate)),
            memory => memory,
        };
        let marks = most_marks(self.keys.max(1));
        let shape = sizing::shape_for(BlockModel::BLOOM, marks, target, KChoice::default())?;
        Ok((self.config(|| probe_rate(BlockModel::BLOOM.rate(shape, marks)))?, shape))
    }
}

/// A probe errs if its bucket's mark does, or all three marks of a node on any coarser level.
fn probe_rate(mark_rate: f64) -> f64 {
    (mark_rate + f64::from(LEVELS) * mark_rate * mark_rate * mark_rate).min(1.0)
}

/// The inverse of [`probe_rate`], from below.
fn mark_rate_for(rate: f64) -> f64 {
    let (mut low, mut high) = (0.0, rate);
    for _ in 0..30 {
        let middle = (low + high) / 2.0;
        *(if probe_rate(middle) <= rate { &mut low } else { &mut high }) = middle;
    }
    low
}

impl FromDigests for RangeOptions {
    type Filter = RangeFilter;

    fn check(builder: &Builder<Self>) -> Result<(), Error> {
        builder.blueprint().map(drop)
    }

    /// The keys are positions, and the filter is sized for their buckets.
    fn build(builder: Builder<Self>, mut positions: Vec<u64>) -> Result<RangeFilter, Error> {
        positions.sort_unstable();
        positions.dedup_by_key(|position| *position / builder.options.bucket_width);
        let mut filter = builder.with_room_for(positions.len()).build()?;
        filter.insert_batch(&positions);
        Ok(filter)
    }
}
