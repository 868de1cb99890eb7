//! The cuckoo filter (Fan, Andersen, Kaminsky and Mitzenmacher, 2014).

mod buckets;
mod evict;

use core::ops::RangeInclusive;

use libm::{exp2, expm1, log1p, sqrt};

use super::CompactFilter;
use super::bits::{self, MAX_WIDTH};
use super::build::Blueprint;
use super::change::{Update, update_slab};
use super::filter::bytes_mut;
use super::layout::{Dynamic, Layout, Refusal, Words, addressable, within};
use super::lookup::{self, Lookup};
use super::solve::Source;
use crate::config::Config;
use crate::key::mix;
use crate::simd::cache::Level;
use crate::simd::{Scalar, cache};
use crate::storage::Buffer;
use crate::{Digests, Error, Kind};
use buckets::{Buckets, SLOTS};

/// A cuckoo filter: it inserts and removes keys, in about a third of a counting Bloom filter's memory.
///
/// It holds up to eight copies of a key. [`CompactFilter`] has its methods.
///
/// ```
/// use bloomline::*;
///
/// let mut filter = CuckooFilter::new(1_000, 1e-6)?;
/// filter.insert_batch(&["red", "green"])?;
/// assert!(filter.remove("red"));
/// assert!(!filter.contains("red") && filter.contains("green"));
///
/// let too_many: Vec<u32> = (0..2_000).collect();
/// let Err(Error::Full { accepted, .. }) = filter.insert_batch(&too_many) else { panic!() };
/// assert_eq!(filter.count(&too_many[..accepted]), accepted);
/// # Ok::<(), Error>(())
/// ```
pub type CuckooFilter<S = Buffer> = CompactFilter<CuckooLayout, S>;

/// What makes a [`CompactFilter`] a [`CuckooFilter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CuckooLayout {
    buckets: Buckets,
    keys: u64,
}

impl CuckooLayout {
    #[inline(always)]
    fn spot(&self, config: &Config, digest: u64) -> [u64; 3] {
        self.locate(mix(digest, config.hasher.salt(0)))
    }
}

impl Layout for CuckooLayout {
    const KIND: Kind = Kind::Cuckoo;
    /// A bucket has one partner for each fingerprint. With fewer, large tables fill too early.
    const GRADES: RangeInclusive<u32> = 7..=MAX_WIDTH;
    const STATIC: bool = false;

    fn plan(keys: u64, _: u64, width: u32) -> Result<Self, Error> {
        // Inserts start to fail at a load of 97%, give or take what chance does to a small table.
        let keys = keys as f64;
        let slots = (keys / 0.95).max(keys / 0.97 + 3.0 * sqrt(keys) + 24.0);
        let count = addressable(slots / f64::from(SLOTS), SLOTS * width)?.next_multiple_of(2);
        Ok(Self { buckets: Buckets::new(count, width), keys: 0 })
    }

    fn build(blueprint: &Blueprint<Self>, source: Source<'_>) -> Result<CuckooFilter, Error> {
        blueprint.filled(source, |_, _, _| Ok(None))
    }

    fn to_words(&self) -> Words {
        [self.keys, self.buckets.width.into(), self.buckets.count.into(), 0, 0, 0]
    }

    fn from_words(words: Words) -> Option<Self> {
        let [keys, width, count, 0, 0, 0] = words else { return None };
        let buckets = Buckets::new(within(count, 2..=u32::MAX)?, within(width, Self::GRADES)?);
        let layout = Self { buckets, keys };
        (count % 2 == 0 && keys <= layout.slots()).then_some(layout)
    }

    fn bytes(&self) -> u64 {
        self.slots() * u64::from(self.buckets.width) / 8 + bits::PADDING
    }

    fn keys(&self) -> u64 {
        self.keys
    }

    fn slots(&self) -> u64 {
        u64::from(self.buckets.count) * u64::from(SLOTS)
    }

    fn fingerprint_bits(&self) -> f64 {
        self.buckets.width.into()
    }

    fn rate_with(&self, keys: u64) -> f64 {
        // Zero marks an empty slot, so the fingerprint 1 comes twice as often as the others.
        let chance = exp2(-self.fingerprint_bits());
        let same_fingerprint = chance * (1.0 + 2.0 * chance);
        let same_buckets = 2.0 / f64::from(self.buckets.count);
        -expm1(keys as f64 * log1p(-same_fingerprint * same_buckets))
    }

    #[inline(always)]
    fn probe_one(&self, config: &Config, table: &[u8], digest: u64) -> bool {
        self.holds(Scalar, table, self.spot(config, digest))
    }

    fn probe_slab(&self, config: &Config, table: &[u8], slab: Digests<'_>, words: &mut [u64]) {
        lookup::probe_slab(config.engine, (*self, config.hasher.salt(0)), table, slab, words);
    }
}

impl Dynamic for CuckooLayout {
    fn emptied(&self) -> Self {
        Self { keys: 0, ..*self }
    }

    #[inline]
    fn insert_one(
        &mut self,
        config: &Config,
        table: &mut [u8],
        digest: u64,
    ) -> Result<bool, Refusal> {
        self.add(Scalar, table, self.spot(config, digest))
    }

    fn insert_slab(
        &mut self,
        config: &Config,
        table: &mut [u8],
        slab: Digests<'_>,
        words: &mut [u64],
    ) -> Result<(), Refusal> {
        update_slab::<true, 3>(self, config, table, slab, words)
    }

    #[inline]
    fn remove_one(&mut self, config: &Config, table: &mut [u8], digest: u64) -> bool {
        self.take(Scalar, table, self.spot(config, digest))
    }

    fn remove_slab(
        &mut self,
        config: &Config,
        table: &mut [u8],
        slab: Digests<'_>,
        words: &mut [u64],
    ) {
        let _never_refused = update_slab::<false, 3>(self, config, table, slab, words);
    }

    fn copies(&self, config: &Config, table: &[u8], digest: u64) -> u64 {
        self.buckets.copies(table, self.spot(config, digest)).into()
    }

    fn merged(
        &self,
        _: &Config,
        table: &[u8],
        other: &Self,
        other_table: &[u8],
    ) -> Result<(Self, Buffer), Error> {
        let (ours, theirs) = (self.buckets, other.buckets);
        Error::require_same("fingerprint width", ours.width.into(), theirs.width.into())?;
        Error::require_same("bucket count", ours.count.into(), theirs.count.into())?;
        let (mut layout, mut merged) = (*self, Buffer::copy_of(table.as_chunks().0)?);
        let (count, beyond_cache) = (u64::from(theirs.count), table.len() > cache::l2_bytes());
        for bucket in 0..count {
            if beyond_cache {
                let ahead = (bucket + 8).min(count - 1);
                for fingerprint in theirs.fingerprints(other_table, ahead) {
                    let partner = ours.position(ours.partner(ahead, fingerprint));
                    bits::prefetch(Level::best(), bytes_mut(&mut merged), partner);
                }
            }
            for fingerprint in theirs.fingerprints(other_table, bucket) {
                if fingerprint != 0 {
                    let spot = [bucket, ours.partner(bucket, fingerprint), fingerprint];
                    let added = layout.add(Scalar, bytes_mut(&mut merged), spot);
                    added.map_err(|refusal| refusal.after(0))?;
                }
            }
        }
        Ok((layout, merged))
    }
}
