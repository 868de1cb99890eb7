//! Parquet's split-block filter, byte for byte as the format's `BloomFilter.md` defines it.

mod build;
mod header;
mod kernels;
mod stats;
mod stored;
mod value;

use alloc::vec::Vec;
use core::fmt;

pub use build::ParquetOptions;
use value::Words;
pub use value::{ParquetHash, ParquetValue};

use crate::batch::{answers, selection, slabs};
use crate::config::Config;
use crate::simd::Engine;
use crate::simd::split_block::Block;
use crate::storage::Buffer;
use crate::{Backend, Digests, Error, KeyHasher};

/// The Bloom filter that Parquet files carry for a column chunk.
///
/// Use it to read and write those; elsewhere a [`BloomFilter`](crate::BloomFilter) is smaller and
/// faster. The format fixes the hash, so it holds [`ParquetValue`]s and not keys, and has the verbs
/// of [`Filter`](crate::Filter) as methods of its own. `S` is where its bits live.
///
/// ```
/// use bloomline::*;
///
/// let mut filter = ParquetFilter::new(1_000, 0.01)?;
/// filter.insert_batch(&[10i64, 30]);
/// let stored = filter.to_bytes();
///
/// let mut rows = Vec::new();
/// ParquetFilter::view(&stored)?.select(&[10i64, 20, 30], &mut rows);
/// assert_eq!(rows, [0, 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct ParquetFilter<S = Buffer> {
    /// The batch machinery takes one. Only its engine matters here.
    config: Config,
    /// Of the bitset. A buffer holds whole cache lines, so it may be one block longer.
    bytes: usize,
    storage: S,
}

fn unseeded_config() -> Config {
    let (hasher, engine) = (KeyHasher::new(0), Engine::fastest());
    Config { hasher, engine, key_type: None, planned_keys: 0, promised_rate: 0.0 }
}

impl ParquetFilter {
    /// Adds a value, and tells whether it was new. A new value is called old at the false-positive
    /// rate.
    #[inline(always)]
    pub fn insert<V: ParquetValue + ?Sized>(&mut self, value: &V) -> bool {
        let (config, blocks) = self.parts();
        kernels::insert_one(config.engine, V::FORM, blocks, value.word())
    }

    /// Adds a batch of values. It allocates nothing.
    #[inline]
    pub fn insert_batch<V: ParquetValue>(&mut self, values: &[V]) {
        let (config, blocks) = self.parts();
        slabs::for_each(config, &Words(values), |_, slab| {
            kernels::insert_slab(config.engine, V::FORM, blocks, slab);
        });
    }

    /// Adds every value of `other`.
    ///
    /// # Errors
    /// If the sizes differ.
    pub fn union<S: AsRef<[u8]>>(&mut self, other: &ParquetFilter<S>) -> Result<(), Error> {
        Error::require_same(
            "block count",
            self.blocks().len() as u64,
            other.blocks().len() as u64,
        )?;
        let ours = self.parts().1.as_flattened_mut();
        ours.iter_mut().zip(other.as_bytes()).for_each(|(ours, theirs)| *ours |= theirs);
        Ok(())
    }

    /// Forgets every value. The memory stays.
    pub fn clear(&mut self) {
        self.parts().1.as_flattened_mut().fill(0);
    }

    #[inline(always)]
    fn parts(&mut self) -> (&Config, &mut [Block]) {
        (&self.config, self.storage.lines_mut().as_flattened_mut()[..self.bytes].as_chunks_mut().0)
    }
}

impl<S: AsRef<[u8]>> ParquetFilter<S> {
    /// Whether the value may be in the filter. Either zero finds both, and a NaN may always be there.
    #[inline(always)]
    pub fn contains<V: ParquetValue + ?Sized>(&self, value: &V) -> bool {
        kernels::probe_one(self.config.engine, V::FORM, self.blocks(), value.word())
    }

    /// As [`Filter::contains_batch`](crate::Filter::contains_batch).
    #[inline]
    #[track_caller]
    pub fn contains_batch<V: ParquetValue>(&self, values: &[V], bitmap: &mut [u64]) {
        answers::bitmap(&self.config, &Words(values), bitmap, self.prober::<V>());
    }

    /// As [`Filter::select`](crate::Filter::select).
    #[inline]
    #[track_caller]
    pub fn select<V: ParquetValue>(&self, values: &[V], rows: &mut Vec<u32>) {
        selection::select(&self.config, &Words(values), rows, self.prober::<V>());
    }

    /// As [`Filter::refine`](crate::Filter::refine).
    #[inline]
    pub fn refine<V: ParquetValue>(&self, values: &[V], rows: &mut Vec<u32>) {
        selection::refine(&self.config, self.bytes, &Words(values), rows, self.prober::<V>());
    }

    /// How many of the values may be in the filter.
    #[inline]
    pub fn count<V: ParquetValue>(&self, values: &[V]) -> usize {
        answers::count(&self.config, &Words(values), self.prober::<V>())
    }

    /// The bitset, without the header.
    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        &self.storage.as_ref()[..self.bytes]
    }

    /// The length of the bitset.
    pub fn size_in_bytes(&self) -> usize {
        self.bytes
    }

    /// The backend in use.
    pub fn backend(&self) -> Backend {
        self.config.engine.backend()
    }

    /// The same filter on another backend.
    pub fn with_backend(mut self, backend: Backend) -> Result<Self, Error> {
        self.config.engine = backend.engine()?;
        Ok(self)
    }

    /// An empty filter of the same size, which can be merged with this one.
    pub fn empty_like(&self) -> Result<ParquetFilter, Error> {
        ParquetFilter::empty(self.config.clone(), self.bytes)
    }

    /// A copy that owns its bits, and so can be changed.
    pub fn to_owned_filter(&self) -> Result<ParquetFilter, Error> {
        let mut copy = self.empty_like()?;
        copy.parts().1.copy_from_slice(self.blocks());
        Ok(copy)
    }

    #[inline(always)]
    fn blocks(&self) -> &[Block] {
        self.as_bytes().as_chunks().0
    }

    #[inline(always)]
    fn prober<V: ParquetValue>(&self) -> impl FnMut(Digests<'_>, &mut [u64]) {
        |slab, words| kernels::probe_slab(self.config.engine, V::FORM, self.blocks(), slab, words)
    }
}

impl<S: AsRef<[u8]>, T: AsRef<[u8]>> PartialEq<ParquetFilter<T>> for ParquetFilter<S> {
    fn eq(&self, other: &ParquetFilter<T>) -> bool {
        self.as_bytes() == other.as_bytes()
    }
}

impl<S: AsRef<[u8]>> Eq for ParquetFilter<S> {}

impl<S> fmt::Debug for ParquetFilter<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("ParquetFilter");
        fields.field("bytes", &self.bytes).field("backend", &self.config.engine.backend());
        fields.finish_non_exhaustive()
    }
}

impl<V: ParquetValue> Extend<V> for ParquetFilter {
    fn extend<I: IntoIterator<Item = V>>(&mut self, values: I) {
        let (config, blocks) = self.parts();
        // A `u64` key is its own digest, so the words pass through unchanged.
        slabs::for_each_of(config, values.into_iter().map(|value| value.word()), |slab| {
            kernels::insert_slab(config.engine, V::FORM, blocks, slab);
        });
    }
}
