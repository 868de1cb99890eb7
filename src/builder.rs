//! The one builder, and the writer that sizes a filter after seeing its keys.

use alloc::vec::Vec;
use core::fmt;

use crate::batch::slabs;
use crate::config::Config;
use crate::simd::Engine;
use crate::sizing::Target;
use crate::{Backend, Error, Key, KeyHasher, KeyType, Keys};

/// Settings for a new filter. Each kind's `builder` function makes one, and `O` holds the options
/// that only that kind has.
///
/// The size comes from whichever of [`false_positive_rate`](Self::false_positive_rate),
/// [`bits_per_key`](Self::bits_per_key) and [`bytes`](Self::bytes) was called last. The default is
/// a rate of 1%.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder<O> {
    pub(crate) keys: u64,
    pub(crate) target: Target,
    pub(crate) options: O,
    seed: Option<u64>,
    backend: Option<Backend>,
    key_type: Option<KeyType>,
}

impl<O> Builder<O> {
    pub(crate) fn new(keys: usize, options: O) -> Self {
        let target = Target::Rate(0.01);
        Self { keys: keys as u64, target, options, seed: None, backend: None, key_type: None }
    }

    /// Sizes the filter to have at most this false-positive rate once it holds its keys.
    pub fn false_positive_rate(self, rate: f64) -> Self {
        Self { target: Target::Rate(rate), ..self }
    }

    /// Sizes the filter by memory per key, rounded up to a size that it can have.
    pub fn bits_per_key(self, bits: f64) -> Self {
        Self { target: Target::BitsPerKey(bits), ..self }
    }

    /// Sizes the filter to take at most this much memory.
    pub fn bytes(self, bytes: usize) -> Self {
        Self { target: Target::Bytes(bytes as u64), ..self }
    }

    /// Fixes the seed, which is otherwise random. Filters must share a seed to be merged.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Forces a backend. Building fails if this CPU lacks it.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend: Some(backend), ..self }
    }

    /// Names the type of the keys, for other programs that will probe the stored filter.
    pub fn key_type(self, key_type: KeyType) -> Self {
        Self { key_type: Some(key_type), ..self }
    }

    /// A writer, which collects keys and then sizes the filter for as many as it saw. The number of
    /// keys given to the builder is ignored.
    pub fn writer(self) -> Result<Writer<O>, Error> {
        let config = self.config(|| 0.0)?;
        let builder = self.seed(config.hasher.seed());
        Ok(Writer { builder, config, digests: Vec::new() })
    }

    /// The builder for `keys` keys, or for its own number if that is larger.
    pub(crate) fn with_room_for(&self, keys: usize) -> Self
    where
        O: Clone,
    {
        Self { keys: self.keys.max(keys as u64), ..self.clone() }
    }

    /// The new filter's configuration. It promises the rate that was asked for or, if it was sized
    /// by memory, `predicted_rate`.
    pub(crate) fn config(&self, predicted_rate: impl FnOnce() -> f64) -> Result<Config, Error> {
        #[cfg(feature = "std")]
        let seed = self.seed.unwrap_or_else(rand::random);
        #[cfg(not(feature = "std"))]
        let seed = self.seed.ok_or(Error::SeedRequired)?;
        self.target.check()?;
        Ok(Config {
            hasher: KeyHasher::new(seed),
            engine: self.backend.map_or_else(|| Ok(Engine::fastest()), Backend::engine)?,
            key_type: self.key_type,
            planned_keys: self.keys,
            promised_rate: match self.target {
                Target::Rate(rate) => rate,
                Target::BitsPerKey(_) | Target::Bytes(_) => predicted_rate(),
            },
        })
    }
}

/// Collects keys whose number is not known in advance, at 8 bytes each. `finish` builds the filter.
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
    digests: Vec<u64>,
}

impl<O> Writer<O> {
    /// Adds a key. One that repeats the key before it, as in sorted input, takes no memory.
    #[inline]
    pub fn insert<K: Key + ?Sized>(&mut self, key: &K) {
        let digest = key.digest(&self.config.hasher);
        push_unless_repeated(&mut self.digests, digest);
    }

    /// Adds a batch of keys.
    pub fn insert_batch<B: Keys + ?Sized>(&mut self, keys: &B) {
        slabs::for_each(&self.config, keys, |_, slab| {
            for row in 0..slab.len() {
                push_unless_repeated(&mut self.digests, slab.get(row));
            }
        });
    }

    /// The hasher of the filter to come.
    pub fn hasher(&self) -> &KeyHasher {
        &self.config.hasher
    }

    /// The builder, with its seed fixed, and the digests, which may still hold repeats.
    pub(crate) fn into_parts(self) -> (Builder<O>, Vec<u64>) {
        (Builder { keys: self.digests.len() as u64, ..self.builder }, self.digests)
    }
}

#[inline]
fn push_unless_repeated(digests: &mut Vec<u64>, digest: u64) {
    if digests.last() != Some(&digest) {
        digests.push(digest);
    }
}

impl<O, K: Key> Extend<K> for Writer<O> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        keys.into_iter().for_each(|key| self.insert(&key));
    }
}

impl<O> fmt::Debug for Writer<O> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Writer").field("keys", &self.digests.len()).finish_non_exhaustive()
    }
}
