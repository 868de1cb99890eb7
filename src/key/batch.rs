//! What a batch of keys is.

use alloc::boxed::Box;
#[cfg(target_has_atomic = "ptr")]
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;

use super::{Key, KeyHasher};
use crate::simd::cache;

/// The keys of a batch call: a slice, array or vector of any [`Key`], or a [`KeysBy`].
///
/// Implement it for a column type of your own to use that without copying it.
pub trait Keys {
    /// How many keys. Not `len`, which would compete with the methods of the types that implement this.
    fn key_count(&self) -> usize;

    /// The [digest](Key::digest) of the key in `row`.
    ///
    /// # Panics
    /// If there is no such row.
    fn digest_at(&self, row: usize, hasher: &KeyHasher) -> u64;

    /// The digests of a run of rows, in order. Override it if walking is cheaper than indexing.
    #[inline(always)]
    fn digests_in(&self, rows: Range<usize>, hasher: &KeyHasher) -> impl Iterator<Item = u64> {
        rows.map(
            #[inline(always)]
            move |row| self.digest_at(row, hasher),
        )
    }

    /// All the digests, if they already lie in memory. Kernels then read them in place.
    #[inline(always)]
    fn as_digests(&self) -> Option<Digests<'_>> {
        None
    }
}

/// A run of digests in memory, in a form that kernels read directly.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[repr(u8)]
pub enum Digests<'a> {
    /// Whole digests.
    U64(&'a [u64]),
    /// Digests to be zero-extended.
    U32(&'a [u32]),
    /// Digests to be sign-extended.
    I32(&'a [i32]),
}

impl Digests<'_> {
    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        match self {
            Self::U64(digests) => digests.len(),
            Self::U32(digests) => digests.len(),
            Self::I32(digests) => digests.len(),
        }
    }

    #[inline(always)]
    pub(crate) fn get(self, row: usize) -> u64 {
        match self {
            Self::U64(digests) => digests[row],
            Self::U32(digests) => digests[row].into(),
            Self::I32(digests) => digests[row] as u64,
        }
    }

    #[inline(always)]
    pub(crate) fn iter(self) -> impl Iterator<Item = u64> {
        (0..self.len()).map(move |row| self.get(row))
    }

    /// Any row is safe.
    #[inline(always)]
    pub(crate) fn prefetch(self, row: usize) {
        match self {
            Self::U64(digests) => cache::prefetch_to_l2(digests, row),
            Self::U32(digests) => cache::prefetch_to_l2(digests, row),
            Self::I32(digests) => cache::prefetch_to_l2(digests, row),
        }
    }

    #[inline(always)]
    pub(crate) fn slice(self, rows: Range<usize>) -> Self {
        match self {
            Self::U64(digests) => Self::U64(&digests[rows]),
            Self::U32(digests) => Self::U32(&digests[rows]),
            Self::I32(digests) => Self::I32(&digests[rows]),
        }
    }
}

impl Keys for Digests<'_> {
    #[inline(always)]
    fn key_count(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn digest_at(&self, row: usize, _: &KeyHasher) -> u64 {
        self.get(row)
    }

    #[inline(always)]
    fn as_digests(&self) -> Option<Digests<'_>> {
        Some(*self)
    }
}

impl<K: Key> Keys for [K] {
    #[inline(always)]
    fn key_count(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn digest_at(&self, row: usize, hasher: &KeyHasher) -> u64 {
        self[row].digest(hasher)
    }

    #[inline(always)]
    fn digests_in(&self, rows: Range<usize>, hasher: &KeyHasher) -> impl Iterator<Item = u64> {
        self[rows].iter().map(
            #[inline(always)]
            move |key| key.digest(hasher),
        )
    }

    #[inline(always)]
    fn as_digests(&self) -> Option<Digests<'_>> {
        K::slice_as_digests(self)
    }
}

macro_rules! keys_within {
    ($($(#[$condition:meta])? [$($generics:tt)+] $outer:ty => $inner:ty,)+) => {$(
        $(#[$condition])?
        impl<$($generics)+> Keys for $outer {
            #[inline(always)]
            fn key_count(&self) -> usize {
                <$inner>::key_count(self)
            }

            #[inline(always)]
            fn digest_at(&self, row: usize, hasher: &KeyHasher) -> u64 {
                <$inner>::digest_at(self, row, hasher)
            }

            #[inline(always)]
            fn digests_in(&self, rows: Range<usize>, hasher: &KeyHasher) -> impl Iterator<Item = u64> {
                <$inner>::digests_in(self, rows, hasher)
            }

            #[inline(always)]
            fn as_digests(&self) -> Option<Digests<'_>> {
                <$inner>::as_digests(self)
            }
        }
    )+};
}

keys_within! {
    [K: Key] Vec<K> => [K],
    [K: Key, const N: usize] [K; N] => [K],
    [B: Keys + ?Sized] &B => B,
    [B: Keys + ?Sized] &mut B => B,
    [B: Keys + ?Sized] Box<B> => B,
    #[cfg(target_has_atomic = "ptr")] [B: Keys + ?Sized] Arc<B> => B,
}

/// A batch whose keys a function takes from the items of a slice: a field, or a hash of your own.
///
/// ```
/// use bloomline::*;
///
/// struct Row { id: u64, name: String }
/// let rows = [Row { id: 1, name: "one".into() }, Row { id: 2, name: "two".into() }];
///
/// let mut filter = BloomFilter::new(100, 0.01)?;
/// filter.insert_batch(&KeysBy::new(&rows, |row| &row.name));
/// assert!(filter.contains("two"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct KeysBy<'a, T, F> {
    items: &'a [T],
    key_of: F,
}

impl<'a, T, K: Key, F: Fn(&'a T) -> K> KeysBy<'a, T, F> {
    /// The batch whose key `i` is `key_of(&items[i])`.
    pub fn new(items: &'a [T], key_of: F) -> Self {
        Self { items, key_of }
    }
}

impl<'a, T, K: Key, F: Fn(&'a T) -> K> Keys for KeysBy<'a, T, F> {
    #[inline(always)]
    fn key_count(&self) -> usize {
        self.items.len()
    }

    #[inline(always)]
    fn digest_at(&self, row: usize, hasher: &KeyHasher) -> u64 {
        (self.key_of)(&self.items[row]).digest(hasher)
    }
}
