//! Keys that stand for other values.

use core::fmt;
use core::hash::{Hash, Hasher};

use super::{Key, KeyHasher};
use crate::Error;

/// A key hashed once, to be used with many filters of one seed. It answers as the key itself does.
///
/// ```
/// use bloomline::*;
///
/// let mut monday = BloomFilter::new(1_000, 0.01)?;
/// let tuesday = monday.empty_like()?;
/// monday.insert("a long key");
///
/// let hashed = monday.hasher().hash("a long key");
/// assert!(monday.contains_hashed(hashed)?);
/// assert!(!tuesday.contains_hashed(hashed)?);
///
/// let stranger = BloomFilter::new(1_000, 0.01)?;
/// assert!(stranger.contains_hashed(hashed).is_err());
/// # Ok::<(), Error>(())
/// ```
///
/// # Panics
/// It is also a [`Key`], for inserts and batches. Those calls cannot return an error, so they panic
/// if the filter has another seed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct HashedKey {
    digest: u64,
    seed: u64,
}

impl HashedKey {
    #[inline]
    pub(super) fn new(digest: u64, seed: u64) -> Self {
        Self { digest, seed }
    }

    /// The seed of the filters that accept this key.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    #[inline]
    pub(crate) fn digest_for(self, hasher: &KeyHasher) -> Result<u64, Error> {
        if self.seed == hasher.seed() { Ok(self.digest) } else { Err(Error::SeedMismatch) }
    }
}

impl Key for HashedKey {
    #[inline]
    fn digest(&self, hasher: &KeyHasher) -> u64 {
        assert!(
            self.seed == hasher.seed(),
            "the key was hashed with another seed than the filter's"
        );
        self.digest
    }
}

impl fmt::Debug for HashedKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("HashedKey").field("digest", &self.digest).finish_non_exhaustive()
    }
}

/// Makes a key of any value that implements [`Hash`].
///
/// What `Hash` feeds a hasher may differ between platforms and compiler versions. Use this for
/// filters that stay in memory, and implement [`Key`] for those that you store.
///
/// ```
/// use bloomline::*;
///
/// #[derive(Hash)]
/// enum Event { Login(u32), Logout }
///
/// let mut filter = BloomFilter::new(100, 0.01)?;
/// filter.insert(&ByHash(Event::Login(7)));
/// assert!(filter.contains(&ByHash(&Event::Login(7))));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByHash<T>(pub T);

impl<T: Hash> Key for ByHash<T> {
    #[inline]
    fn digest(&self, hasher: &KeyHasher) -> u64 {
        let mut fold = Fold { hasher, digest: 0 };
        self.0.hash(&mut fold);
        fold.digest
    }
}

/// Digests what it is fed as the parts of a tuple.
struct Fold<'a> {
    hasher: &'a KeyHasher,
    digest: u64,
}

impl Hasher for Fold<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.write_u64(self.hasher.bytes(bytes));
    }

    #[inline]
    fn write_u8(&mut self, value: u8) {
        self.write_u64(value.into());
    }

    #[inline]
    fn write_u32(&mut self, value: u32) {
        self.write_u64(value.into());
    }

    #[inline]
    fn write_usize(&mut self, value: usize) {
        self.write_u64(value as u64);
    }

    #[inline]
    fn write_u64(&mut self, value: u64) {
        self.digest = self.hasher.combine(self.digest, value);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.digest
    }
}
