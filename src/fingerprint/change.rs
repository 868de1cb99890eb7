//! Inserting and removing, in the filters that can.

use super::filter::bytes_mut;
use super::layout::{Dynamic, DynamicLayout, Refusal};
use super::lookup::Lookup;
use super::{CompactFilter, filter};
use crate::batch::answers::{self, SlabWords};
use crate::batch::{self, Kernel, WORD_BITS, slabs, words_for};
use crate::config::Config;
use crate::key::mix;
use crate::simd::cache::Level;
use crate::simd::{Simd, Word};
use crate::storage::{Buffer, Storage};
use crate::{Digests, Error, Key, Keys};

impl<L: DynamicLayout> CompactFilter<L> {
    /// Adds a copy of a key, and tells whether the key was new. A new key is called old at the
    /// false-positive rate. Each copy takes room, and needs a [`remove`](Self::remove) of its own.
    ///
    /// # Errors
    /// [`Error::Full`] if there is no room, and [`Error::TooManyCopies`] for a ninth copy in a cuckoo
    /// filter. The filter then holds what it held before.
    #[inline]
    pub fn insert<K: Key + ?Sized>(&mut self, key: &K) -> Result<bool, Error> {
        let digest = key.digest(&self.config.hasher);
        Table::of(self).1.insert_one(digest, 0)
    }

    /// Adds a batch of keys in order, as [`insert`](Self::insert) would.
    ///
    /// # Errors
    /// As `insert`, at the first key that does not fit. The error counts the keys before it, which stay.
    pub fn insert_batch<B: Keys + ?Sized>(&mut self, keys: &B) -> Result<(), Error> {
        let ((config, mut table), mut scratch) = (Table::of(self), SlabWords::new());
        let mut outcome = Ok(());
        slabs::for_each(config, keys, |start, slab| {
            if outcome.is_ok() {
                outcome = table.insert_slab(start, slab, scratch.zeroed(words_for(slab.len())));
            }
        });
        outcome
    }

    /// [`insert_batch`](Self::insert_batch), which also sets the bit of each key that was new.
    ///
    /// # Panics
    /// If the bitmap has fewer bits than there are keys. Nothing is inserted then.
    #[track_caller]
    pub fn test_and_insert_batch<B: Keys + ?Sized>(
        &mut self,
        keys: &B,
        new: &mut [u64],
    ) -> Result<(), Error> {
        let (config, mut table) = Table::of(self);
        let (mut outcome, mut start) = (Ok(()), 0);
        answers::bitmap(config, keys, new, |slab, words| {
            match outcome {
                Ok(()) => outcome = table.insert_slab(start, slab, words),
                Err(_) => words.fill(0),
            }
            start += slab.len();
        });
        outcome
    }

    /// Adds the keys of an iterator.
    ///
    /// # Errors
    /// As [`insert_batch`](Self::insert_batch). It may have drawn up to 1,024 keys beyond the one
    /// that failed.
    pub fn try_extend<K: Key>(&mut self, keys: impl IntoIterator<Item = K>) -> Result<(), Error> {
        let before = self.len();
        slabs::try_for_each_of(&self.config.clone(), keys, |slab| {
            let earlier = (self.len() - before) as usize;
            self.insert_batch(&slab).map_err(|error| error.after(earlier))
        })
    }

    /// Takes out one copy of a key, and tells whether it found one.
    ///
    /// Remove only keys that you inserted. Any other may be a false positive, and removing that takes
    /// out the fingerprint of a key that you did insert.
    #[inline]
    pub fn remove<K: Key + ?Sized>(&mut self, key: &K) -> bool {
        let digest = key.digest(&self.config.hasher);
        self.layout.remove_one(&self.config, bytes_mut(&mut self.storage), digest)
    }

    /// Removes a batch of keys in order, as [`remove`](Self::remove) would, and counts those it found.
    pub fn remove_batch<B: Keys + ?Sized>(&mut self, keys: &B) -> usize {
        let Self { config, layout, storage } = self;
        answers::count(config, keys, |slab, words| {
            layout.remove_slab(config, bytes_mut(storage), slab, words);
        })
    }

    /// [`remove_batch`](Self::remove_batch), which sets the bit of each key that it found.
    ///
    /// # Panics
    /// If the bitmap has fewer bits than there are keys. Nothing is removed then.
    #[track_caller]
    pub fn test_and_remove_batch<B: Keys + ?Sized>(&mut self, keys: &B, removed: &mut [u64]) {
        let Self { config, layout, storage } = self;
        answers::bitmap(config, keys, removed, |slab, words| {
            layout.remove_slab(config, bytes_mut(storage), slab, words);
        });
    }

    /// Adds every copy that another filter holds, without the keys. It builds the result beside this
    /// filter's table.
    ///
    /// # Errors
    /// Unless both have the same seed, key type and shape, as [`empty_like`](Self::empty_like) gives;
    /// quotient filters may since have grown. [`Error::Full`] if the keys of both do not fit.
    pub fn union<S: Storage>(&mut self, other: &CompactFilter<L, S>) -> Result<(), Error> {
        self.config.require_same_keys(&other.config)?;
        (self.layout, self.storage) =
            self.layout.merged(&self.config, self.as_bytes(), &other.layout, other.as_bytes())?;
        Ok(())
    }

    /// Forgets every key. The seed and the memory stay.
    pub fn clear(&mut self) {
        self.layout = self.layout.emptied();
        bytes_mut(&mut self.storage).fill(0);
    }
}

impl<L: DynamicLayout, S: Storage> CompactFilter<L, S> {
    /// How many copies of the key it holds. Never too few, and too many at the false-positive rate.
    pub fn copies_at_most<K: Key + ?Sized>(&self, key: &K) -> u64 {
        self.layout.copies(&self.config, self.as_bytes(), key.digest(&self.config.hasher))
    }

    /// An empty filter of the same seed and shape, which can be merged with this one.
    pub fn empty_like(&self) -> Result<CompactFilter<L>, Error> {
        CompactFilter::empty(self.config.clone(), self.layout.emptied())
    }
}

/// # Panics
/// If a key does not fit. [`CompactFilter::try_extend`] gives an error instead.
impl<L: DynamicLayout, K: Key> Extend<K> for CompactFilter<L> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        self.try_extend(keys).unwrap_or_else(|error| panic!("{error}"));
    }
}

/// A filter that is being inserted into, and that grows where it can.
struct Table<'a, L> {
    config: &'a Config,
    layout: &'a mut L,
    storage: &'a mut Buffer,
}

impl<'a, L: Dynamic> Table<'a, L> {
    #[inline(always)]
    fn of(filter: &'a mut CompactFilter<L>) -> (&'a Config, Self) {
        let CompactFilter { config, layout, storage } = filter;
        (config, Self { config, layout, storage })
    }

    /// `accepted` is the key's row in its batch.
    #[inline(always)]
    fn insert_one(&mut self, digest: u64, accepted: usize) -> Result<bool, Error> {
        loop {
            match self.layout.insert_one(self.config, bytes_mut(self.storage), digest) {
                Ok(was_new) => return Ok(was_new),
                Err(refusal) => self.overcome(refusal, accepted)?,
            }
        }
    }

    /// `start` is the slab's first row in its batch.
    fn insert_slab(
        &mut self,
        start: usize,
        slab: Digests<'_>,
        words: &mut [u64],
    ) -> Result<(), Error> {
        let before = self.layout.keys();
        if self.layout.insert_slab(self.config, bytes_mut(self.storage), slab, words).is_ok() {
            return Ok(());
        }
        // Single inserts take over, to grow the table or to give the error.
        for row in (self.layout.keys() - before) as usize..slab.len() {
            let was_new = self.insert_one(slab.get(row), start + row)?;
            words[row / WORD_BITS] |= u64::from(was_new) << (row % WORD_BITS);
        }
        Ok(())
    }

    #[cold]
    fn overcome(&mut self, refusal: Refusal, accepted: usize) -> Result<(), Error> {
        let grown = self.layout.grown(self.config, filter::bytes(self.storage))?;
        (*self.layout, *self.storage) = grown.ok_or(refusal.after(accepted))?;
        Ok(())
    }
}

/// What a dynamic layout does at a key's spot. Both methods must be `#[inline(always)]`.
pub(super) trait Update<const N: usize>: Lookup<N> {
    /// As [`Dynamic::insert_one`].
    fn add<S: Simd>(&mut self, simd: S, table: &mut [u8], spot: [u64; N]) -> Result<bool, Refusal>;

    /// As [`Dynamic::remove_one`].
    fn take<S: Simd>(&mut self, simd: S, table: &mut [u8], spot: [u64; N]) -> bool;
}

/// Adds each key of a slab up to the first refusal or, without `ADD`, takes each out.
#[inline(always)]
pub(super) fn update_slab<const ADD: bool, const N: usize>(
    layout: &mut impl Update<N>,
    config: &Config,
    table: &mut [u8],
    slab: Digests<'_>,
    words: &mut [u64],
) -> Result<(), Refusal> {
    let (mut outcome, salt) = (Ok(()), config.hasher.salt(0));
    let kernel = Updating::<_, ADD> { layout, salt, table, outcome: &mut outcome };
    batch::run(config.engine, kernel, slab, words);
    outcome
}

struct Updating<'a, L, const ADD: bool> {
    layout: &'a mut L,
    salt: u64,
    table: &'a mut [u8],
    outcome: &'a mut Result<(), Refusal>,
}

impl<L: Update<N>, const ADD: bool, const N: usize> Kernel<N> for Updating<'_, L, ADD> {
    #[inline(always)]
    fn footprint(&self) -> usize {
        self.table.len()
    }

    #[inline(always)]
    fn locate<W: Word>(&self, digest: W) -> [W; N] {
        self.layout.locate(mix(digest, self.salt))
    }

    #[inline(always)]
    fn prefetch(&self, level: Level, spot: [u64; N]) {
        self.layout.prefetch(level, self.table, spot);
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, spot: [u64; N]) -> bool {
        if !ADD {
            return self.layout.take(simd, self.table, spot);
        }
        if self.outcome.is_ok() {
            match self.layout.add(simd, self.table, spot) {
                Ok(was_new) => return was_new,
                Err(refusal) => *self.outcome = Err(refusal),
            }
        }
        false
    }
}
