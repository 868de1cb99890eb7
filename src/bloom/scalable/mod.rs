//! The scalable filter: a row of ever larger and stricter Bloom filters.

mod build;
mod stages;

use core::fmt;

pub use build::ScalableOptions;
use stages::{Stage, Stages};

use super::blocked::{BloomFilter, BloomStats};
use crate::batch::{answers, slabs};
use crate::config::Config;
use crate::filter::Probe;
use crate::format::{Contents, Header, Kind, serde_as_stored_bytes};
use crate::storage::{Buffer, Storage};
use crate::{Digests, Error, Filter, Key, Keys};

/// A Bloom filter that needs no size.
///
/// When its newest stage is full it adds a larger one with a lower rate, so that the rates together
/// stay under the one asked for. A key that tests present is not added again, so repeats use no
/// room. Each stage slows a probe: where the number of keys is known, a [`BloomFilter`] is several
/// times faster, and smaller.
///
/// ```
/// use bloomline::*;
///
/// let mut seen = ScalableBloomFilter::new(0.01)?;
/// assert!(seen.insert("first")?);
/// seen.try_extend(0..200_000)?;
/// assert!(seen.contains("first") && seen.contains(&199_999));
/// assert!(seen.stats().false_positive_rate < 0.01);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct ScalableBloomFilter<S = Buffer> {
    config: Config,
    stages: Stages,
    /// What it was opened with, or nothing.
    body: S,
}

/// The state of a scalable filter, measured from its stages.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScalableStats {
    /// The memory that its blocks take.
    pub bytes: u64,
    /// The number of stages.
    pub stages: u32,
    /// The keys that it can hold before it next grows.
    pub capacity: u64,
    /// The share of its bits that are set.
    pub fill: f64,
    /// The inserts that answered "new". That misses the distinct keys that were false positives.
    pub estimated_keys: f64,
    /// The chance that it now answers yes for a key that it does not hold.
    pub false_positive_rate: f64,
}

impl ScalableBloomFilter {
    /// Adds a key, and tells whether it was new. A new key is called old at the false-positive rate.
    ///
    /// # Errors
    /// If the key is new and the filter cannot grow: [`Error::MemoryCapReached`], or the memory
    /// cannot be had, or the rate is below what a 64-bit hash can give so many keys. The filter is
    /// unchanged then, and keeps its keys and its rate.
    #[inline]
    pub fn insert<K: Key + ?Sized>(&mut self, key: &K) -> Result<bool, Error> {
        let digest = key.digest(&self.config.hasher);
        self.stages.insert_one(&self.config, self.body.lines_mut(), digest)
    }

    /// Adds a batch of keys. It allocates only to grow.
    ///
    /// # Errors
    /// As [`insert`](Self::insert). The keys before the one that failed have been added, and none
    /// after it. Since repeats use no room, the whole batch can simply be given again.
    #[inline]
    pub fn insert_batch<B: Keys + ?Sized>(&mut self, keys: &B) -> Result<(), Error> {
        let (Self { config, stages, body }, mut result) = (self, Ok(()));
        slabs::for_each(config, keys, |_, slab| {
            if result.is_ok() {
                result = stages.insert_unanswered(config, body.lines_mut(), slab);
            }
        });
        result
    }

    /// Adds a batch of keys, and sets the bit of each for which [`insert`](Self::insert) would have
    /// answered "new".
    ///
    /// # Errors
    /// As [`insert_batch`](Self::insert_batch). The bits then tell which keys were added.
    ///
    /// # Panics
    /// If the bitmap has fewer bits than there are keys. Nothing is inserted then.
    #[inline]
    #[track_caller]
    pub fn test_and_insert_batch<B: Keys + ?Sized>(
        &mut self,
        keys: &B,
        new: &mut [u64],
    ) -> Result<(), Error> {
        let (Self { config, stages, body }, mut result) = (self, Ok(()));
        answers::bitmap(config, keys, new, |slab, words| {
            words.fill(0);
            if result.is_ok() {
                result = stages.insert_slab(config, body.lines_mut(), slab, words);
            }
        });
        result
    }

    /// Adds the keys of an iterator.
    ///
    /// # Errors
    /// As [`insert_batch`](Self::insert_batch). It may have drawn up to 1,024 keys beyond the one
    /// that failed.
    pub fn try_extend<K: Key>(&mut self, keys: impl IntoIterator<Item = K>) -> Result<(), Error> {
        slabs::try_for_each_of(&self.config.clone(), keys, |slab| self.insert_batch(&slab))
    }

    /// Changes the [memory cap](crate::Builder::memory_cap), or lifts it. A cap below the present
    /// size stops growth, and drops nothing.
    pub fn set_memory_cap(&mut self, bytes: Option<usize>) {
        self.stages.memory_cap = bytes.map_or(u64::MAX, |bytes| bytes as u64);
    }

    /// Forgets every key, and goes back to the first stage. The seed and the memory cap stay.
    pub fn clear(&mut self) {
        self.stages.list.truncate(1);
        let first = &mut self.stages.list[0];
        first.part.contents_mut(self.body.lines_mut()).as_flattened_mut().fill(0);
        self.stages.room = first.size.capacity;
        // A loaded filter's later stages share the first one's memory, and go only if that moves.
        if self.body.lines_mut().len() > first.size.shape.blocks() as usize + 1
            && let Ok(smaller) = self.to_owned_filter()
        {
            *self = smaller;
        }
    }
}

impl<S: Storage> ScalableBloomFilter<S> {
    /// Whether the key may be in the filter. The same as [`Filter::contains`], without the import.
    #[inline(always)]
    pub fn contains<K: Key + ?Sized>(&self, key: &K) -> bool {
        Filter::contains(self, key)
    }

    /// The inserts that answered "new". That misses the distinct keys that were false positives.
    pub fn len(&self) -> u64 {
        self.stages.growth().capacity - self.stages.room
    }

    /// Whether it holds no key.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The most memory that it may take, if that is limited.
    pub fn memory_cap(&self) -> Option<usize> {
        usize::try_from(self.stages.memory_cap).ok().filter(|_| self.stages.memory_cap != u64::MAX)
    }

    /// Reads every block, and reports the fill, the keys and the current false-positive rate.
    pub fn stats(&self) -> ScalableStats {
        let growth = self.stages.growth();
        let (mut set_bytes, mut rate) = (0.0, 0.0);
        for Stage { size, part } in &self.stages.list {
            let storage = part.contents(self.body.lines()).as_flattened();
            let stage = BloomFilter { config: self.config.clone(), shape: size.shape, storage };
            let BloomStats { bytes, fill, false_positive_rate, .. } = stage.stats();
            set_bytes += fill * bytes as f64;
            rate += (1.0 - rate) * false_positive_rate;
        }
        ScalableStats {
            bytes: growth.bytes,
            stages: growth.stages,
            capacity: growth.capacity,
            fill: set_bytes / growth.bytes as f64,
            estimated_keys: self.len() as f64,
            false_positive_rate: rate,
        }
    }

    /// An empty filter of the same seed, rate, first stage and memory cap.
    pub fn empty_like(&self) -> Result<ScalableBloomFilter, Error> {
        // A stored header may plan for more keys than its first stage bears out.
        let planned_keys = self.config.planned_keys.min(self.stages.list[0].size.capacity);
        let config = Config { planned_keys, ..self.config.clone() };
        ScalableBloomFilter::empty(config, self.stages.memory_cap)
    }

    /// A copy that owns its stages, and so can be changed.
    pub fn to_owned_filter(&self) -> Result<ScalableBloomFilter, Error> {
        let copy = |Stage { size, part }: &Stage| {
            part.to_own(self.body.lines()).map(|part| Stage { size: *size, part })
        };
        let list = self.stages.list.iter().map(copy).collect::<Result<_, _>>()?;
        let stages = Stages { list, ..self.stages };
        Ok(ScalableBloomFilter { config: self.config.clone(), stages, body: Buffer::zeroed(0)? })
    }
}

impl<S: Storage> Probe for ScalableBloomFilter<S> {
    #[inline(always)]
    fn config(&self) -> &Config {
        &self.config
    }

    #[inline(always)]
    fn probe_one(&self, digest: u64) -> bool {
        self.stages.probe_one(&self.config, self.body.lines(), digest)
    }

    #[inline(always)]
    fn probe_slab(&self, digests: Digests<'_>, words: &mut [u64]) {
        self.stages.probe_slab(&self.config, self.body.lines(), digests, words);
    }
}

impl<S: Storage> Filter for ScalableBloomFilter<S> {
    fn size_in_bytes(&self) -> usize {
        self.stages.growth().bytes as usize
    }
}

impl<S: Storage> Contents for ScalableBloomFilter<S> {
    const KIND: Kind = Kind::Scalable;
    type Storage = S;

    fn header(&self) -> Header {
        Header::new(&self.config, &[self.stages.room, self.stages.memory_cap])
    }

    fn body(&self) -> impl Iterator<Item = &[u8]> {
        self.stages.list.iter().map(|stage| stage.part.stored(self.body.lines()).as_flattened())
    }

    fn from_parts(header: Header, body: S) -> Result<Self, Error> {
        let [room, memory_cap] = header.shape()?;
        let stages = Stages::read(body.lines(), room, memory_cap)?;
        Ok(Self { config: header.config, stages, body })
    }

    fn config_mut(&mut self) -> &mut Config {
        &mut self.config
    }
}

serde_as_stored_bytes!(ScalableBloomFilter);

/// Filters are equal if they have the same seed, stages and count, whatever their backends and caps.
impl<S: Storage, T: Storage> PartialEq<ScalableBloomFilter<T>> for ScalableBloomFilter<S> {
    fn eq(&self, other: &ScalableBloomFilter<T>) -> bool {
        (self.seed(), self.len()) == (other.seed(), other.len()) && self.body().eq(other.body())
    }
}

impl<S: Storage> Eq for ScalableBloomFilter<S> {}

impl<S> fmt::Debug for ScalableBloomFilter<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let growth = self.stages.growth();
        let mut fields = formatter.debug_struct("ScalableBloomFilter");
        fields.field("bytes", &growth.bytes).field("stages", &growth.stages);
        fields.field("config", &self.config).finish_non_exhaustive()
    }
}

/// # Panics
/// Where [`try_extend`](ScalableBloomFilter::try_extend) gives an error.
impl<K: Key> Extend<K> for ScalableBloomFilter {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        self.try_extend(keys).unwrap_or_else(|error| panic!("{error}"));
    }
}
