//! A counting filter for when a call may cost only a few instructions.

use core::fmt;

use crate::KeyHasher;

const INDEX_BITS: u32 = 11;
const COUNTERS: usize = 1 << INDEX_BITS;

/// A counting filter of 4 KiB for up to a few hundred of the caller's own 32-bit hashes, such as
/// those of an element's ancestors while a browser walks a tree.
///
/// It counts and saturates as a [`CountingBloomFilter`](crate::CountingBloomFilter) with 8-bit
/// counters does, and removing a hash that was never inserted can cause false negatives here too.
/// But a hash has only two counters, both found by one multiplication, and they lie in the value
/// itself. So single calls are two to four times faster, and the rate is higher: (n / 2,048)² for n
/// hashes, or 0.23% for 100. It is scratch space, with no batch calls and no stored form.
///
/// Give it hashes, and not consecutive ids: on those, one multiplication errs more under some seeds.
///
/// ```
/// use bloomline::*;
///
/// let mut ancestors = TinyCountingFilter::with_seed(7);
/// let (body, div) = (0x9ae1_6a3b, 0x2f90_404f);
/// ancestors.insert(body);
/// ancestors.insert(div);
/// assert!(ancestors.remove(div));
/// assert!(ancestors.contains(body) && !ancestors.contains(div));
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct TinyCountingFilter {
    halves: [[u8; COUNTERS]; 2],
    /// A random odd number, which makes multiply-shift a universal hash (Dietzfelbinger, Hagerup,
    /// Katajainen and Penttonen, 1997). So hashes may share their top or low bits.
    multiplier: u64,
}

impl TinyCountingFilter {
    /// An empty filter with a random seed.
    #[cfg(feature = "std")]
    pub fn new() -> Self {
        Self::with_seed(rand::random())
    }

    /// An empty filter with this seed.
    pub fn with_seed(seed: u64) -> Self {
        Self { halves: [[0; COUNTERS]; 2], multiplier: KeyHasher::new(seed).salt(0) | 1 }
    }

    #[inline(always)]
    fn places(&self, hash: u32) -> [usize; 2] {
        let product = u64::from(hash).wrapping_mul(self.multiplier);
        [1, 2].map(|half| (product >> (u64::BITS - half * INDEX_BITS)) as usize % COUNTERS)
    }

    #[inline(always)]
    fn counters(&mut self, hash: u32) -> [&mut u8; 2] {
        let (places, [first, second]) = (self.places(hash), &mut self.halves);
        [&mut first[places[0]], &mut second[places[1]]]
    }

    /// Whether the hash may be in the filter.
    #[inline(always)]
    pub fn contains(&self, hash: u32) -> bool {
        let places = self.places(hash);
        self.halves[0][places[0]] != 0 && self.halves[1][places[1]] != 0
    }

    /// Counts a hash once more, and tells whether it was new.
    #[inline(always)]
    pub fn insert(&mut self, hash: u32) -> bool {
        let mut new = false;
        for counter in self.counters(hash) {
            new |= *counter == 0;
            if let Some(more) = counter.checked_add(1) {
                *counter = more;
            }
        }
        new
    }

    /// Takes back one insert of a hash. If it tests absent, this changes nothing and answers `false`.
    #[inline(always)]
    pub fn remove(&mut self, hash: u32) -> bool {
        let [first, second] = self.counters(hash);
        // One test finds that a counter is neither empty nor saturated, as nearly all are.
        let fewer = [first.wrapping_sub(1), second.wrapping_sub(1)];
        if fewer[0] < u8::MAX - 1 && fewer[1] < u8::MAX - 1 {
            [*first, *second] = fewer;
            return true;
        }
        self.remove_at_limits(hash)
    }

    #[cold]
    fn remove_at_limits(&mut self, hash: u32) -> bool {
        let present = self.contains(hash);
        for counter in self.counters(hash) {
            *counter -= u8::from(present && *counter != u8::MAX);
        }
        present
    }

    /// Forgets every hash, and frees saturated counters. The seed stays.
    pub fn clear(&mut self) {
        self.halves.as_flattened_mut().fill(0);
    }
}

#[cfg(feature = "std")]
impl Default for TinyCountingFilter {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for TinyCountingFilter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("TinyCountingFilter").finish_non_exhaustive()
    }
}
