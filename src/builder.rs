//! The one builder.

use core::fmt;

use crate::config::Config;
use crate::simd::Engine;
use crate::sizing::{KChoice, Target};
use crate::{Backend, Error, KeyHasher, KeyType};

/// Settings for a new filter. Each kind's `builder` function makes one, and `O` holds the options
/// that only that kind has.
///
/// The size comes from whichever of [`false_positive_rate`](Self::false_positive_rate),
/// [`bits_per_key`](Self::bits_per_key) and [`bytes`](Self::bytes) was called last. The default is
/// a rate of 1%.
///
/// ```
/// use bloomline::*;
///
/// let filter = BloomFilter::builder(50_000).bits_per_key(12.0).seed(7).build()?;
/// assert!(filter.promised_rate() < 0.005);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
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

    /// Sizes the filter by memory per key, rounded up to a size that it can have. A compact filter
    /// instead takes the widest fingerprints that fit.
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

/// The options of a filter whose keys fall in cache-line blocks. Users cannot name it.
pub trait ChoosesK {
    fn k_choice(&mut self) -> &mut KChoice;
}

/// For Bloom, counting and window filters.
impl<O: ChoosesK> Builder<O> {
    /// Fixes the bits or counters that a key has, from 1 to 64. Each 8 take a cache line.
    pub fn k(mut self, k: u32) -> Self {
        self.options.k_choice().fixed = Some(k);
        self
    }

    /// Demands one cache line for each key. That costs memory at low rates: below 0.1% in a Bloom
    /// filter, and below 0.4% in a counting one.
    pub fn one_line(mut self) -> Self {
        self.options.k_choice().one_line = true;
        self
    }
}

/// Leaves the seed out, as [`KeyHasher`] does.
impl<O: fmt::Debug> fmt::Debug for Builder<O> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Builder");
        fields
            .field("keys", &self.keys)
            .field("target", &self.target)
            .field("options", &self.options);
        fields
            .field("backend", &self.backend)
            .field("key_type", &self.key_type)
            .finish_non_exhaustive()
    }
}
