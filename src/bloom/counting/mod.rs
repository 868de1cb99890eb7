//! The counting filter: a blocked filter with a counter in place of each bit.

mod build;
mod kernels;
mod stats;
mod tiny;

use core::fmt;

pub use build::CountingOptions;
use kernels::Layout;
pub use stats::CountingStats;
pub use tiny::TinyCountingFilter;

use crate::batch::{answers, slabs};
use crate::config::Config;
use crate::filter::Probe;
use crate::format::{Contents, Header, Kind, serde_as_stored_bytes};
use crate::simd::Slots;
use crate::sizing::{self, Shape};
use crate::storage::{Buffer, Storage};
use crate::{Digests, Error, Filter, Key, Keys};

/// A Bloom filter that keys can be removed from.
///
/// Each insert counts, so a key stays until it has been removed as often as it was inserted. A
/// counter that reaches its largest value is *saturated*, and stays so until
/// [`clear`](Self::clear): that can keep a removed key in the filter, but never loses one.
///
/// **Remove only keys that you inserted.** If another key happens to test present, removing it
/// takes counts from real keys, which can cause false negatives.
///
/// ```
/// use bloomline::*;
///
/// let mut filter = CountingBloomFilter::new(1_000, 0.004)?;
/// filter.insert_batch(&["div", "div", "body"]);
/// assert!(filter.remove("div") && filter.contains("div"));
/// assert!(filter.remove("div") && !filter.contains("div"));
/// assert!(!filter.remove("div"));
/// assert_eq!(filter.copies_at_most("body"), Some(1));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct CountingBloomFilter<S = Buffer> {
    layout: Layout,
    storage: S,
}

impl CountingBloomFilter {
    /// Counts a key once more, and tells whether it was new. A new key is called old at the
    /// false-positive rate.
    #[inline(always)]
    pub fn insert<K: Key + ?Sized>(&mut self, key: &K) -> bool {
        let digest = key.digest(self.hasher());
        self.layout.insert_one(self.storage.lines_mut(), digest)
    }

    /// Takes back one insert of a key. If the key tests absent, it changes nothing and answers `false`.
    ///
    /// Removing a key that was never inserted can cause false negatives.
    #[inline(always)]
    pub fn remove<K: Key + ?Sized>(&mut self, key: &K) -> bool {
        let digest = key.digest(self.hasher());
        self.layout.remove_one(self.storage.lines_mut(), digest)
    }

    /// Counts each key of a batch, as often as it occurs. It allocates nothing.
    #[inline]
    pub fn insert_batch<B: Keys + ?Sized>(&mut self, keys: &B) {
        let Self { layout, storage } = self;
        slabs::for_each(&layout.config, keys, |_, slab| {
            layout.insert_slab(storage.lines_mut(), slab);
        });
    }

    /// Counts a batch of keys, and sets the bit of each for which [`insert`](Self::insert) would have
    /// answered "new".
    ///
    /// # Panics
    /// If the bitmap has fewer bits than there are keys. Nothing is inserted then.
    #[inline]
    #[track_caller]
    pub fn test_and_insert_batch<B: Keys + ?Sized>(&mut self, keys: &B, new: &mut [u64]) {
        let Self { layout, storage } = self;
        answers::bitmap(&layout.config, keys, new, |slab, words| {
            layout.test_and_insert_slab(storage.lines_mut(), slab, words);
        });
    }

    /// [Removes](Self::remove) each key of a batch in turn, and tells how many tested present.
    #[inline]
    pub fn remove_batch<B: Keys + ?Sized>(&mut self, keys: &B) -> usize {
        let Self { layout, storage } = self;
        answers::count(&layout.config, keys, |slab, words| {
            layout.remove_slab(storage.lines_mut(), slab, words);
        })
    }

    /// [`remove_batch`](Self::remove_batch), which sets the bit of each key that tested present.
    ///
    /// # Panics
    /// If the bitmap has fewer bits than there are keys. Nothing is removed then.
    #[inline]
    #[track_caller]
    pub fn test_and_remove_batch<B: Keys + ?Sized>(&mut self, keys: &B, removed: &mut [u64]) {
        let Self { layout, storage } = self;
        answers::bitmap(&layout.config, keys, removed, |slab, words| {
            layout.remove_slab(storage.lines_mut(), slab, words);
        });
    }

    /// Adds the counts of `other`. The result is the filter that inserting its keys would have made.
    ///
    /// # Errors
    /// If the seeds, shapes, counter widths or key types differ. [`empty_like`](Self::empty_like)
    /// makes filters that agree.
    pub fn union<S: Storage>(&mut self, other: &CountingBloomFilter<S>) -> Result<(), Error> {
        let Layout { config, shape, slots } = &self.layout;
        config.require_same_keys(other.config())?;
        Error::require_same("counter width", slots.bits().into(), other.counter_bits().into())?;
        shape.require_same(other.layout.shape)?;
        let (slots, highest) = (*slots, slots.highest());
        let (ours, theirs) = (self.storage.lines_mut(), other.storage.lines());
        config.engine.combine_lanes(ours, theirs, move |ours, theirs| {
            // Without their highest bits, counters cannot carry into each other.
            let lower = (ours & !highest) + (theirs & !highest);
            let overflowed = (ours & theirs | (ours | theirs) & lower) & highest;
            lower | (ours | theirs) & highest | slots.spread(overflowed)
        });
        Ok(())
    }

    /// Forgets every key, and frees saturated counters. The seed and the memory stay.
    pub fn clear(&mut self) {
        self.storage.lines_mut().as_flattened_mut().fill(0);
    }
}

impl<S: Storage> CountingBloomFilter<S> {
    /// Whether the key may be in the filter. The same as [`Filter::contains`], without the import.
    #[inline(always)]
    pub fn contains<K: Key + ?Sized>(&self, key: &K) -> bool {
        Filter::contains(self, key)
    }

    /// An upper bound on the key's inserts less its removals. It is too high at about the
    /// false-positive rate. There is none if all of the key's counters are saturated.
    #[inline]
    pub fn copies_at_most<K: Key + ?Sized>(&self, key: &K) -> Option<u64> {
        let least = self.layout.least_counter(self.storage.lines(), key.digest(self.hasher()));
        (least < self.layout.slots.full()).then_some(least.into())
    }

    /// The number of counters that a key has.
    pub fn k(&self) -> u32 {
        self.layout.shape.k
    }

    /// The bits in a counter: 4 or 8.
    pub fn counter_bits(&self) -> u32 {
        self.layout.slots.bits()
    }

    /// The blocks, as `docs/format.md` lays them out.
    pub fn as_bytes(&self) -> &[u8] {
        self.storage.lines().as_flattened()
    }

    /// An empty filter of the same seed and shape, which can be merged with this one.
    pub fn empty_like(&self) -> Result<CountingBloomFilter, Error> {
        CountingBloomFilter::empty(self.layout.clone())
    }

    /// A copy that owns its blocks, and so can be changed.
    pub fn to_owned_filter(&self) -> Result<CountingBloomFilter, Error> {
        let storage = Buffer::copy_of(self.storage.lines())?;
        Ok(CountingBloomFilter { layout: self.layout.clone(), storage })
    }
}

impl<S: Storage> Probe for CountingBloomFilter<S> {
    #[inline(always)]
    fn config(&self) -> &Config {
        &self.layout.config
    }

    #[inline(always)]
    fn probe_one(&self, digest: u64) -> bool {
        self.layout.probe_one(self.storage.lines(), digest)
    }

    #[inline(always)]
    fn probe_slab(&self, digests: Digests<'_>, words: &mut [u64]) {
        self.layout.probe_slab(self.storage.lines(), digests, words);
    }
}

impl<S: Storage> Filter for CountingBloomFilter<S> {
    fn size_in_bytes(&self) -> usize {
        self.as_bytes().len()
    }
}

impl<S: Storage> Contents for CountingBloomFilter<S> {
    const KIND: Kind = Kind::Counting;
    type Storage = S;

    fn header(&self) -> Header {
        let Layout { config, shape, slots } = &self.layout;
        Header::new(config, &[shape.k, shape.section_blocks, slots.bits()].map(u64::from))
    }

    fn body(&self) -> impl Iterator<Item = &[u8]> {
        core::iter::once(self.as_bytes())
    }

    fn from_parts(header: Header, body: S) -> Result<Self, Error> {
        let [k, section_blocks, counter_bits] = header.shape()?;
        let shape = Shape::from_stored(k, section_blocks, body.lines().len())?;
        sizing::counting_model(counter_bits)
            .map_err(|_| Error::Damaged("its counters have neither 4 nor 8 bits"))?;
        let slots = Slots::new(counter_bits as u32);
        Ok(Self { layout: Layout { config: header.config, shape, slots }, storage: body })
    }

    fn config_mut(&mut self) -> &mut Config {
        &mut self.layout.config
    }
}

serde_as_stored_bytes!(CountingBloomFilter);

/// Filters are equal if they have the same seed, shape and counters, whatever their backends.
impl<S: Storage, T: Storage> PartialEq<CountingBloomFilter<T>> for CountingBloomFilter<S> {
    fn eq(&self, other: &CountingBloomFilter<T>) -> bool {
        let (ours, theirs) = (&self.layout, &other.layout);
        (self.seed(), ours.shape, ours.slots, self.as_bytes())
            == (other.seed(), theirs.shape, theirs.slots, other.as_bytes())
    }
}

impl<S: Storage> Eq for CountingBloomFilter<S> {}

impl<S> fmt::Debug for CountingBloomFilter<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.layout.shape.debug("CountingBloomFilter", &self.layout.config, formatter)
    }
}

impl<K: Key> Extend<K> for CountingBloomFilter {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        let Self { layout, storage } = self;
        slabs::for_each_of(&layout.config, keys, |slab| {
            layout.insert_slab(storage.lines_mut(), slab);
        });
    }
}
