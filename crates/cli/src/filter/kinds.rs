//! What each kind of filter can do, and how.

use anyhow::Result;
use bloomline::{BloomFilter, KeyType};

use super::AnyFilter;

/// The settings of a new filter.
pub struct Recipe {
    pub rate: f64,
    /// The keys to make room for, if that is more than it starts with.
    pub room: u64,
    pub seed: u64,
    pub key_type: KeyType,
}

impl Recipe {
    /// A filter of these distinct keys.
    pub fn build(&self, digests: &[u64]) -> Result<AnyFilter> {
        let keys = usize::try_from(self.room)?.max(digests.len());
        let builder = BloomFilter::builder(keys).false_positive_rate(self.rate).seed(self.seed);
        let mut filter = builder.key_type(self.key_type).build()?;
        filter.par_insert_column(digests);
        Ok(filter)
    }
}

/// A filter that can be merged with `model`.
pub fn empty_like(model: &AnyFilter) -> Result<AnyFilter> {
    Ok(model.empty_like()?)
}

/// A change to a filter's keys.
#[derive(Clone, Copy)]
pub enum Change {
    Add,
}

impl Change {
    /// Makes the change for each key.
    pub fn apply(self, filter: &mut AnyFilter, digests: &[u64]) -> Result<()> {
        filter.par_insert_column(digests);
        Ok(())
    }
}

/// Adds the keys of `other` to `filter`.
pub fn merge(filter: &mut AnyFilter, other: &AnyFilter) -> Result<()> {
    Ok(filter.union(other)?)
}
