//! A whole line as a vector of eight lanes.

use super::Slots;
use crate::simd::{GROUP, Line};

/// Arithmetic on the eight lanes of a line. Having a value proves that its instructions exist.
pub(crate) trait Lanes: Copy {
    fn splat(self, value: u64) -> Self;
    fn to_line(self) -> Line;

    fn and(self, other: Self) -> Self;
    /// The bits of `self` that `other` lacks.
    fn without(self, other: Self) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;

    /// The lesser of two lanes whose bits all lie in one and the same byte. That lets a set compare
    /// bytes or lanes, whichever it can.
    fn least(self, other: Self) -> Self;

    /// The OR of all lanes.
    fn union(self) -> u64;

    #[inline(always)]
    fn is_zero(self) -> bool {
        self.union() == 0
    }
}

/// How an instruction set makes [`Lanes`]. Patterns must be [aligned](Slots::align).
pub(crate) trait LoadLanes: Copy {
    type Lanes: Lanes;

    fn lanes(self, line: &Line) -> Self::Lanes;

    /// All the bits of the pattern's slots, and the lowest bit of each.
    fn select(self, slots: Slots, pattern: u64) -> [Self::Lanes; 2];

    /// Reads a group's slots at once, if the set has the shuffles or shifts for that.
    ///
    /// Byte `key` of lane `i` is the complement of the byte that starts at position `i` of
    /// `patterns[key]` in `line_of(key)`. It is zero if the pattern leaves the lane out, and its bits
    /// from beyond the slot are unspecified. `line_of` is called once for each key in order, or never.
    #[inline(always)]
    fn clear_bits_of_group(
        self,
        _patterns: &[u64; GROUP],
        _line_of: impl FnMut(usize) -> Self::Lanes,
    ) -> Option<Self::Lanes> {
        None
    }
}
