//! The cache-line Bloom filter.

mod build;
mod column;
pub(super) mod kernels;
mod merge;
#[cfg(feature = "rayon")]
mod parallel;
mod stats;

use core::fmt;

pub use build::BloomOptions;
pub use stats::BloomStats;

use crate::batch::{answers, slabs};
use crate::config::Config;
use crate::filter::Probe;
use crate::format::{Contents, Header, Kind, serde_as_stored_bytes};
use crate::sizing::Shape;
use crate::storage::{Buffer, Storage};
use crate::{Digests, Error, Filter, Key, Keys};

/// A Bloom filter whose block is one cache line.
///
/// [`Filter`] has its batch probes, and [`Stored`](crate::Stored) saves it. `S` is where its blocks
/// live: a filter [viewed](crate::View) in borrowed bytes or a mapped file can be probed but not
/// changed.
///
/// ```
/// use bloomline::*;
///
/// let mut filter = BloomFilter::new(1_000_000, 0.01)?;
/// assert!(filter.insert("new"));
/// assert!(!filter.insert("new"));
///
/// let keys: Vec<u64> = (0..1_000).collect();
/// filter.insert_batch(&keys);
/// assert_eq!(filter.count(&keys), 1_000);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct BloomFilter<S = Buffer> {
    pub(crate) config: Config,
    pub(crate) shape: Shape,
    pub(crate) storage: S,
}

impl BloomFilter {
    /// Adds a key, and tells whether it was new. A new key is called old at the false-positive rate.
    #[inline(always)]
    pub fn insert<K: Key + ?Sized>(&mut self, key: &K) -> bool {
        let digest = key.digest(&self.config.hasher);
        kernels::insert_one(&self.config, self.shape, self.storage.lines_mut(), digest)
    }

    /// Adds a batch of keys. It allocates nothing.
    #[inline]
    pub fn insert_batch<B: Keys + ?Sized>(&mut self, keys: &B) {
        let Self { config, shape, storage } = self;
        slabs::for_each(config, keys, |_, slab| {
            kernels::insert_slab(config, *shape, storage.lines_mut(), slab);
        });
    }

    /// Adds a batch of keys, and sets the bit of each for which [`insert`](Self::insert) would have
    /// answered "new". So of a key that repeats within the batch, only the first can be new.
    ///
    /// # Panics
    /// If the bitmap has fewer bits than there are keys. Nothing is inserted then.
    #[inline]
    #[track_caller]
    pub fn test_and_insert_batch<B: Keys + ?Sized>(&mut self, keys: &B, new: &mut [u64]) {
        let Self { config, shape, storage } = self;
        answers::bitmap(config, keys, new, |slab, words| {
            kernels::test_and_insert_slab(config, *shape, storage.lines_mut(), slab, words);
        });
    }

    /// Forgets every key. The seed and the memory stay.
    pub fn clear(&mut self) {
        self.storage.lines_mut().as_flattened_mut().fill(0);
    }
}

impl<S: Storage> BloomFilter<S> {
    /// Whether the key may be in the filter. The same as [`Filter::contains`], without the import.
    #[inline(always)]
    pub fn contains<K: Key + ?Sized>(&self, key: &K) -> bool {
        Filter::contains(self, key)
    }

    /// The number of bits that a key sets.
    pub fn k(&self) -> u32 {
        self.shape.k
    }

    /// The blocks, as `docs/spec.md` lays them out. They are the same on every platform and backend.
    pub fn as_bytes(&self) -> &[u8] {
        self.storage.lines().as_flattened()
    }

    /// An empty filter of the same seed and shape, which can be merged with this one.
    pub fn empty_like(&self) -> Result<BloomFilter, Error> {
        BloomFilter::empty(self.config.clone(), self.shape)
    }

    /// A copy that owns its blocks, and so can be changed.
    pub fn to_owned_filter(&self) -> Result<BloomFilter, Error> {
        let storage = Buffer::copy_of(self.storage.lines())?;
        Ok(BloomFilter { config: self.config.clone(), shape: self.shape, storage })
    }
}

impl<S: Storage> Probe for BloomFilter<S> {
    #[inline(always)]
    fn config(&self) -> &Config {
        &self.config
    }

    #[inline(always)]
    fn probe_one(&self, digest: u64) -> bool {
        kernels::probe_one(&self.config, self.shape, self.storage.lines(), digest)
    }

    #[inline(always)]
    fn probe_slab(&self, digests: Digests<'_>, words: &mut [u64]) {
        kernels::probe_slab(&self.config, self.shape, self.storage.lines(), digests, words);
    }
}

impl<S: Storage> Filter for BloomFilter<S> {
    fn size_in_bytes(&self) -> usize {
        self.as_bytes().len()
    }
}

impl<S: Storage> Contents for BloomFilter<S> {
    const KIND: Kind = Kind::Bloom;
    type Storage = S;

    fn header(&self) -> Header {
        Header::blocked(&self.config, self.shape)
    }

    fn body(&self) -> impl Iterator<Item = &[u8]> {
        core::iter::once(self.as_bytes())
    }

    fn from_parts(header: Header, body: S) -> Result<Self, Error> {
        let shape = header.blocked_shape(body.lines().len())?;
        Ok(Self { config: header.config, shape, storage: body })
    }

    fn config_mut(&mut self) -> &mut Config {
        &mut self.config
    }
}

serde_as_stored_bytes!(BloomFilter);

/// Filters are equal if they have the same seed, shape and bits, whatever their backends.
impl<S: Storage, T: Storage> PartialEq<BloomFilter<T>> for BloomFilter<S> {
    fn eq(&self, other: &BloomFilter<T>) -> bool {
        (self.seed(), self.shape, self.as_bytes()) == (other.seed(), other.shape, other.as_bytes())
    }
}

impl<S: Storage> Eq for BloomFilter<S> {}

impl<S> fmt::Debug for BloomFilter<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shape.debug("BloomFilter", &self.config, formatter)
    }
}

/// Keys go in a thousand at a time. If the iterator panics, the last of them are not inserted.
impl<K: Key> Extend<K> for BloomFilter {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        let Self { config, shape, storage } = self;
        slabs::for_each_of(config, keys, |slab| {
            kernels::insert_slab(config, *shape, storage.lines_mut(), slab);
        });
    }
}
