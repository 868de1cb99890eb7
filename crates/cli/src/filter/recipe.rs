//! Making a filter.

use anyhow::{Result, bail};
use bloomline::{
    AnyFilter, BloomFilter, Builder, CountingBloomFilter, CuckooFilter, FuseFilter, KeyType, Kind,
    QuotientFilter, RibbonFilter, ScalableBloomFilter, XorFilter,
};

use crate::progress;

/// The kinds that the tool makes, each with its help.
pub const KINDS: [(Kind, &str); 8] = [
    (Kind::Bloom, "The fastest; adds and merges"),
    (Kind::Counting, "Adds, removes and merges; fast but large"),
    (Kind::Scalable, "Grows with every add, and keeps its rate"),
    (Kind::Cuckoo, "Adds, removes and merges; small; at most 8 copies of a key"),
    (Kind::Quotient, "Adds, removes and merges; small; any number of copies"),
    (Kind::Xor, "Cannot be changed; small"),
    (Kind::Fuse, "Cannot be changed; smaller"),
    (Kind::Ribbon, "Cannot be changed; the smallest"),
];

/// The settings of a new filter.
pub struct Recipe {
    pub kind: Kind,
    pub rate: f64,
    /// The keys to make room for, if that is more than it starts with.
    pub room: Option<u64>,
    pub seed: u64,
    pub key_type: KeyType,
}

impl Recipe {
    /// A filter of these distinct keys.
    pub fn build(&self, digests: &[u64]) -> Result<AnyFilter> {
        let _spinner = progress::spinner("building");
        Ok(match self.kind {
            Kind::Bloom => {
                let mut filter = self.builder(BloomFilter::builder, digests.len()).build()?;
                filter.par_insert_column(digests);
                filter.into()
            }
            Kind::Scalable => {
                // A tiny first stage would save little, and leave more stages to probe later.
                let least = self.room.map_or(ScalableBloomFilter::DEFAULT_FIRST_KEYS, |_| 0);
                self.builder(ScalableBloomFilter::builder, least).build_from(digests)?.into()
            }
            Kind::Counting => {
                self.builder(CountingBloomFilter::builder, 0).build_from(digests)?.into()
            }
            Kind::Cuckoo => self.builder(CuckooFilter::builder, 0).build_from(digests)?.into(),
            Kind::Quotient => self.builder(QuotientFilter::builder, 0).build_from(digests)?.into(),
            Kind::Xor => self.builder(XorFilter::builder, 0).build_from(digests)?.into(),
            Kind::Fuse => self.builder(FuseFilter::builder, 0).build_from(digests)?.into(),
            Kind::Ribbon => self.builder(RibbonFilter::builder, 0).build_from(digests)?.into(),
            other => bail!("only the library builds a filter of kind {other}"),
        })
    }

    fn builder<O>(&self, start: fn(usize) -> Builder<O>, least_keys: usize) -> Builder<O> {
        let room = usize::try_from(self.room.unwrap_or(0)).unwrap_or(usize::MAX);
        start(room.max(least_keys))
            .false_positive_rate(self.rate)
            .seed(self.seed)
            .key_type(self.key_type)
    }
}

/// An empty filter that can be merged with `model`, if its kind merges.
pub fn empty_like(model: &AnyFilter) -> Result<Option<AnyFilter>> {
    Ok(Some(match model {
        AnyFilter::Bloom(model) => model.empty_like()?.into(),
        AnyFilter::Counting(model) => model.empty_like()?.into(),
        AnyFilter::Cuckoo(model) => model.empty_like()?.into(),
        AnyFilter::Quotient(model) => model.empty_like()?.into(),
        _ => return Ok(None),
    }))
}
