//! An address of either family as a number.

use core::ops::{BitAnd, BitOr, Not};

use crate::KeyHasher;

/// `u32` for IPv4 and `u128` for IPv6.
pub(super) trait Bits:
    bytemuck::Pod + Ord + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
    const BITS: u8;
    const ZERO: Self;
    const MAX: Self;

    /// The bits that a prefix of this length fixes.
    fn mask(length: u8) -> Self;

    /// The number before, unless this is zero.
    fn previous(self) -> Option<Self>;

    /// The number after, or zero.
    fn next(self) -> Self;

    /// The digest of the prefix that starts here. Its host bits must be clear.
    fn digest(self, length: u8, hasher: &KeyHasher) -> u64;
}

macro_rules! bits {
    ($number:ty) => {
        const BITS: u8 = <$number>::BITS as u8;
        const ZERO: Self = 0;
        const MAX: Self = <$number>::MAX;

        #[inline(always)]
        fn mask(length: u8) -> Self {
            !<$number>::MAX.unbounded_shr(length.into())
        }

        fn previous(self) -> Option<Self> {
            self.checked_sub(1)
        }

        fn next(self) -> Self {
            self.wrapping_add(1)
        }
    };
}

impl Bits for u32 {
    bits!(u32);

    #[inline(always)]
    fn digest(self, length: u8, _: &KeyHasher) -> u64 {
        u64::from(self) | u64::from(length) << 32
    }
}

impl Bits for u128 {
    bits!(u128);

    /// Most levels lie in the top half, which needs no hashing and so vectorises. A secret for each
    /// length keeps the levels apart.
    #[inline(always)]
    fn digest(self, length: u8, hasher: &KeyHasher) -> u64 {
        let (low, high) = (self as u64, (self >> 64) as u64);
        let prefix = if length <= 64 { high } else { hasher.combine(low, high) };
        prefix ^ hasher.combine(length.into(), 0)
    }
}

/// A prefix within one family. The order puts a prefix before those inside it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry<B> {
    pub(super) start: B,
    pub(super) length: u8,
}

impl<B: Bits> Entry<B> {
    pub(super) fn last(self) -> B {
        self.start | !B::mask(self.length)
    }
}
