//! Fields of any width, packed into little-endian bytes from the lowest bit up.

use crate::simd::Word;
use crate::simd::cache::Level;

/// The widest fingerprint. It fits one load at any bit position.
pub(super) const MAX_WIDTH: u32 = 48;

/// Bytes that follow a table, so that its last field can be read with a whole load.
pub(super) const PADDING: u64 = 8;

/// The lowest `bits` bits, for `bits` below 64.
#[inline(always)]
pub(super) const fn low(bits: u32) -> u64 {
    (1 << bits) - 1
}

/// At least [`FIELD_BITS`](crate::simd::FIELD_BITS) bits from `position` up.
#[inline(always)]
pub(super) fn read(table: &[u8], position: u64) -> u64 {
    position.read_fields(table)
}

/// Flips `bits`, which must fit what [`read`] gives, from `position` up.
#[inline(always)]
pub(super) fn flip(table: &mut [u8], position: u64, bits: u64) {
    let first = (position / 8) as usize;
    let bytes: &mut [u8; 8] = (&mut table[first..first + 8]).try_into().unwrap();
    *bytes = (u64::from_le_bytes(*bytes) ^ bits << (position % 8)).to_le_bytes();
}

/// Replaces the bits that `mask` picks, from `position` up.
#[inline(always)]
pub(super) fn write(table: &mut [u8], position: u64, mask: u64, bits: u64) {
    flip(table, position, (read(table, position) ^ bits) & mask);
}

/// [`flip`] where the eight bytes from `position` on are still zero. It loads one byte, because a wide
/// load would have to wait for the overlapping store before it.
#[inline(always)]
pub(super) fn append(table: &mut [u8], position: u64, bits: u64) {
    let first = (position / 8) as usize;
    let bytes = &mut table[first..first + 8];
    bytes.copy_from_slice(&(u64::from(bytes[0]) | bits << (position % 8)).to_le_bytes());
}

#[inline(always)]
pub(super) fn prefetch(level: Level, table: &[u8], position: u64) {
    level.prefetch(table, (position / 8) as usize);
}

/// Some equal fields side by side in a word, which are compared all at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fields {
    /// The lowest bit of each.
    pub(super) ones: u64,
    /// The highest bit of each.
    pub(super) tops: u64,
}

impl Fields {
    pub(super) fn new(width: u32, count: u32) -> Self {
        let ones = (0..count).fold(0, |ones, field| ones | 1 << (field * width));
        Self { ones, tops: ones << (width - 1) }
    }

    /// `value` in every field.
    #[inline(always)]
    pub(super) fn repeat<W: Word>(self, value: W) -> W {
        value.times(value.splat(self.ones))
    }

    /// The top bit of the first field that is zero, if any is. Higher bits mean nothing.
    #[inline(always)]
    pub(super) fn first_zero<W: Word>(self, word: W) -> W {
        word.minus(word.splat(self.ones))
            .and(word.xor(word.splat(u64::MAX)))
            .and(word.splat(self.tops))
    }

    /// The top bit of each field that is less in `word` than in `bound`.
    #[inline(always)]
    pub(super) fn below(self, word: u64, bound: u64) -> u64 {
        // A top bit survives this subtraction if the rest of its field is not less.
        let rest_not_less = (word | self.tops).wrapping_sub(bound & !self.tops);
        (!word & bound | !(word ^ bound) & !rest_not_less) & self.tops
    }
}
