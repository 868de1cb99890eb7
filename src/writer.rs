//! The writer, which sizes a filter after seeing its keys.

use alloc::vec::Vec;
use core::fmt;

use crate::batch::slabs;
use crate::config::Config;
use crate::key::mix;
use crate::{Builder, Error, Key, KeyHasher, Keys};

/// The options of a kind that a [`Writer`] can build. Users cannot name it.
pub trait FromDigests: Sized {
    type Filter;

    /// An error if these settings could not build even a filter of no keys.
    fn check(builder: &Builder<Self>) -> Result<(), Error>;

    /// The filter, sized for the distinct digests. The builder is for no keys, and has its seed.
    fn build(builder: Builder<Self>, digests: Vec<u64>) -> Result<Self::Filter, Error>;
}

impl<O: FromDigests> Builder<O> {
    /// A writer, which collects keys and then sizes the filter for the distinct ones. The number of
    /// keys given to the builder is ignored.
    pub fn writer(mut self) -> Result<Writer<O>, Error> {
        self.keys = 0;
        let config = self.config(|| 0.0)?;
        let builder = self.seed(config.hasher.seed());
        O::check(&builder)?;
        Ok(Writer { builder, config, digests: Collected::default() })
    }
}

/// Collects keys whose number is not known in advance, at 8 bytes each. Repeats are dropped
/// whenever they become the majority.
///
/// ```
/// use bloomline::*;
///
/// let mut writer = BloomFilter::builder(0).false_positive_rate(0.001).writer()?;
/// for row in 0..5_000 {
///     writer.insert(&format!("row {row}"));
/// }
/// let filter = writer.finish()?;
/// assert!(filter.contains("row 17"));
/// assert_eq!(filter.planned_keys(), 5_000);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Writer<O> {
    builder: Builder<O>,
    config: Config,
    digests: Collected,
}

impl<O: FromDigests> Writer<O> {
    /// Adds a key.
    #[inline]
    pub fn insert<K: Key + ?Sized>(&mut self, key: &K) {
        self.digests.push(key.digest(&self.config.hasher));
    }

    /// Adds a batch of keys.
    pub fn insert_batch<B: Keys + ?Sized>(&mut self, keys: &B) {
        slabs::for_each(&self.config, keys, |_, slab| {
            slab.iter().for_each(|digest| self.digests.push(digest));
        });
    }

    /// The hasher of the filter to come.
    pub fn hasher(&self) -> &KeyHasher {
        &self.config.hasher
    }

    /// The filter, sized for the distinct keys among those added.
    ///
    /// # Errors
    /// As the builder's, and if memory ran out while the keys were collected.
    pub fn finish(self) -> Result<O::Filter, Error> {
        match self.digests.refused_bytes {
            Some(bytes) => Err(Error::OutOfMemory { bytes }),
            None => O::build(self.builder, self.digests.all),
        }
    }
}

impl<O: FromDigests, K: Key> Extend<K> for Writer<O> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        keys.into_iter().for_each(|key| self.insert(&key));
    }
}

impl<O> fmt::Debug for Writer<O> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Writer")
            .field("keys", &self.digests.all.len())
            .finish_non_exhaustive()
    }
}

/// Digests, in memory that follows the number of distinct ones.
#[derive(Clone, Default)]
struct Collected {
    all: Vec<u64>,
    /// The allocation that failed, after which digests were lost.
    refused_bytes: Option<u64>,
}

impl Collected {
    #[inline]
    fn push(&mut self, digest: u64) {
        if self.all.last() != Some(&digest)
            && (self.all.len() < self.all.capacity() || self.make_room())
        {
            self.all.push(digest);
        }
    }

    #[cold]
    fn make_room(&mut self) -> bool {
        if self.refused_bytes.is_none() {
            if self.mostly_repeats() {
                self.all.sort_unstable();
                self.all.dedup();
            }
            let more = self.all.len().max(16);
            if self.all.try_reserve_exact(more).is_err() {
                self.refused_bytes = Some(8 * (self.all.len() + more) as u64);
            }
        }
        self.refused_bytes.is_none()
    }

    /// Sorting costs far more than collecting, so a sample decides whether it is worth it. Sampling
    /// by hash takes all of a key's copies or none, and so estimates the distinct keys.
    fn mostly_repeats(&self) -> bool {
        const SAMPLE: usize = 256;
        let share = (self.all.len() / SAMPLE) as u64;
        if share < 16 {
            return false;
        }
        let mut sample = Vec::with_capacity(SAMPLE / 2);
        for &digest in self.all.iter().filter(|&&digest| mix(digest, 0) < u64::MAX / share) {
            if let Err(place) = sample.binary_search(&digest) {
                sample.insert(place, digest);
                if sample.len() == SAMPLE / 2 {
                    return false;
                }
            }
        }
        true
    }
}
