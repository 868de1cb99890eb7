//! The probe interface that every filter has.

use alloc::vec::Vec;

use crate::batch::{answers, selection};
use crate::config::Config;
use crate::{Backend, Digests, Error, HashedKey, Key, KeyHasher, KeyType, Keys};

/// What a kind of filter supplies to get all of [`Filter`]. Users cannot name it.
pub trait Probe {
    fn config(&self) -> &Config;

    fn probe_one(&self, digest: u64) -> bool;

    /// Answers one [slab](crate::batch::slabs). `words` is exactly long enough.
    fn probe_slab(&self, digests: Digests<'_>, words: &mut [u64]);
}

/// Asking a filter about keys. "No" is certain; "yes" is wrong at the false-positive rate.
///
/// Batch calls are several times faster than single ones, and allocate nothing beyond growing the
/// caller's output.
///
/// ```
/// use bloomline::*;
///
/// let mut filter = BloomFilter::new(1_000, 1e-6)?;
/// filter.insert_batch(&[10u64, 30]);
///
/// let keys = [10u64, 20, 30];
/// let mut bitmap = [0];
/// filter.contains_batch(&keys, &mut bitmap);
/// assert_eq!(bitmap, [0b101]);
///
/// let mut rows = Vec::new();
/// filter.select(&keys, &mut rows);
/// assert_eq!(rows, [0, 2]);
///
/// // Keep those of the rows whose second column is in the filter too.
/// filter.refine(&[99u64, 10, 10], &mut rows);
/// assert_eq!(rows, [2]);
/// # Ok::<(), Error>(())
/// ```
pub trait Filter: Probe {
    /// The memory that the filter's table takes.
    fn size_in_bytes(&self) -> usize;

    /// Whether the key may be in the filter.
    #[inline(always)]
    fn contains<K: Key + ?Sized>(&self, key: &K) -> bool {
        self.probe_one(key.digest(self.hasher()))
    }

    /// Whether a key that was hashed earlier may be in the filter.
    ///
    /// # Errors
    /// [`Error::SeedMismatch`] if it was hashed with another seed.
    #[inline]
    fn contains_hashed(&self, key: HashedKey) -> Result<bool, Error> {
        Ok(self.probe_one(key.digest_for(self.hasher())?))
    }

    /// Sets bit `i % 64` of `bitmap[i / 64]` if key `i` may be in the filter, and clears all others.
    ///
    /// # Panics
    /// If the bitmap has fewer bits than there are keys.
    #[inline]
    #[track_caller]
    fn contains_batch<B: Keys + ?Sized>(&self, keys: &B, bitmap: &mut [u64]) {
        answers::bitmap(self.config(), keys, bitmap, |slab, words| self.probe_slab(slab, words));
    }

    /// [`contains_batch`](Self::contains_batch) on rayon's current pool.
    #[cfg(feature = "rayon")]
    #[track_caller]
    fn par_contains_batch<B: Keys + Sync + ?Sized>(&self, keys: &B, bitmap: &mut [u64])
    where
        Self: Sync,
    {
        crate::batch::parallel::bitmap(self.config(), keys, bitmap, |slab, words| {
            self.probe_slab(slab, words)
        });
    }

    /// Replaces the contents of `rows` with the indexes, in order, of the keys that may be in the filter.
    ///
    /// # Panics
    /// If there are more than 2^32 keys.
    #[inline]
    #[track_caller]
    fn select<B: Keys + ?Sized>(&self, keys: &B, rows: &mut Vec<u32>) {
        selection::select(self.config(), keys, rows, |slab, words| self.probe_slab(slab, words));
    }

    /// Keeps those of `rows` whose key may be in the filter. They may be in any order, and keep it.
    ///
    /// # Panics
    /// If a row is not an index into `keys`.
    #[inline]
    fn refine<B: Keys + ?Sized>(&self, keys: &B, rows: &mut Vec<u32>) {
        selection::refine(self.config(), self.size_in_bytes(), keys, rows, |slab, words| {
            self.probe_slab(slab, words)
        });
    }

    /// How many of the keys may be in the filter.
    #[inline]
    fn count<B: Keys + ?Sized>(&self, keys: &B) -> usize {
        answers::count(self.config(), keys, |slab, words| self.probe_slab(slab, words))
    }

    /// The hasher, with which a long key can be [hashed once](KeyHasher::hash) for many filters.
    #[inline(always)]
    fn hasher(&self) -> &KeyHasher {
        &self.config().hasher
    }

    /// The seed.
    fn seed(&self) -> u64 {
        self.hasher().seed()
    }

    /// The backend in use.
    fn backend(&self) -> Backend {
        self.config().engine.backend()
    }

    /// The type of the keys, if the builder named one.
    fn key_type(&self) -> Option<KeyType> {
        self.config().key_type
    }

    /// The number of keys that the filter was sized for.
    fn planned_keys(&self) -> u64 {
        self.config().planned_keys
    }

    /// The false-positive rate that holds up to the planned number of keys.
    fn promised_rate(&self) -> f64 {
        self.config().promised_rate
    }
}
