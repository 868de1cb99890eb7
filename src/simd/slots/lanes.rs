//! A whole line as a vector of eight lanes.

use crate::simd::portable::Portable;
use crate::simd::scalar::Scalar;
use crate::simd::{GROUP, LANES, Line, lanes_of};

/// Arithmetic on the eight lanes of a line. Having a value proves that its instructions exist.
pub(crate) trait Lanes: Copy {
    fn splat(self, value: u64) -> Self;
    fn to_line(self) -> Line;

    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    /// The bits of `self` that `other` lacks.
    fn without(self, other: Self) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;

    /// The lesser of two lanes whose bits all lie in one and the same byte. That lets a set compare
    /// bytes or lanes, whichever it can.
    fn least(self, other: Self) -> Self;

    /// Zero where `bits` is 64 or more.
    fn shift_left(self, bits: Self) -> Self;
    /// Zero where `bits` is 64 or more.
    fn shift_right(self, bits: Self) -> Self;

    fn is_zero(self) -> bool;
    /// The OR of all lanes.
    fn union(self) -> u64;
}

/// How an instruction set makes [`Lanes`].
pub(crate) trait LoadLanes: Copy {
    type Lanes: Lanes;

    fn lanes(self, line: &Line) -> Self::Lanes;

    /// Byte `i` of the pattern in lane `i`.
    fn positions(self, pattern: u64) -> Self::Lanes;

    /// Byte `key` of lane `i` is the complement of the byte that starts at position `i` of
    /// `patterns[key]` in `line_of(key)`. It is zero if the pattern leaves the lane out, and its bits
    /// from beyond the lane are unspecified. `line_of` is called once for each key, in order.
    #[inline(always)]
    fn clear_bits_of_group(
        self,
        patterns: &[u64; GROUP],
        line_of: impl FnMut(usize) -> Self::Lanes,
    ) -> Self::Lanes {
        clear_bits_by_shifting(self, patterns, line_of)
    }
}

#[inline(always)]
pub(super) fn clear_bits_by_shifting<S: LoadLanes>(
    simd: S,
    patterns: &[u64; GROUP],
    mut line_of: impl FnMut(usize) -> S::Lanes,
) -> S::Lanes {
    let mut all = simd.positions(0);
    for (key, &pattern) in patterns.iter().enumerate() {
        let clear = all.splat(u64::MAX).without(line_of(key)).shift_right(simd.positions(pattern));
        all = all.or(clear.and(all.splat(0xff)).shift_left(all.splat(8 * key as u64)));
    }
    all
}

macro_rules! lane_by_lane {
    ($($name:ident: |$a:ident, $b:ident| $result:expr;)+) => {$(
        #[inline(always)]
        fn $name(mut self, other: Self) -> Self {
            for lane in 0..LANES {
                let ($a, $b) = (self[lane], other[lane]);
                self[lane] = $result;
            }
            self
        }
    )+};
}

impl Lanes for [u64; LANES] {
    lane_by_lane! {
        and: |a, b| a & b;
        or: |a, b| a | b;
        without: |a, b| a & !b;
        plus: |a, b| a.wrapping_add(b);
        minus: |a, b| a.wrapping_sub(b);
        least: |a, b| a.min(b);
        shift_left: |a, b| a.unbounded_shl(b as u32);
        shift_right: |a, b| a.unbounded_shr(b as u32);
    }

    #[inline(always)]
    fn splat(self, value: u64) -> Self {
        [value; LANES]
    }

    #[inline(always)]
    fn to_line(self) -> Line {
        bytemuck::cast(self.map(u64::to_le))
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        self.union() == 0
    }

    #[inline(always)]
    fn union(self) -> u64 {
        self.into_iter().fold(0, |all, lane| all | lane)
    }
}

// SSE2 cannot shift lanes by different amounts, so the baseline is left to the compiler.
macro_rules! load_as_array {
    ($($token:ty),+) => {$(
        impl LoadLanes for $token {
            type Lanes = [u64; LANES];

            #[inline(always)]
            fn lanes(self, line: &Line) -> Self::Lanes {
                lanes_of(line)
            }

            #[inline(always)]
            fn positions(self, pattern: u64) -> Self::Lanes {
                pattern.to_le_bytes().map(u64::from)
            }
        }
    )+};
}

load_as_array!(Scalar, Portable);
