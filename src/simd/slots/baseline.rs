//! Lanes in the build's baseline vectors, and in plain numbers.

use bytemuck::cast;
use wide::{u8x16, u64x2};

use super::Slots;
use super::lanes::{Lanes, LoadLanes};
use crate::simd::portable::Portable;
use crate::simd::scalar::Scalar;
use crate::simd::{LANES, Line, bits_of, lanes_of};

/// Defines operations on an array by what they do to each pair of its parts.
macro_rules! part_by_part {
    ($($name:ident: |$a:ident, $b:ident| $result:expr;)+) => {$(
        #[inline(always)]
        fn $name(mut self, other: Self) -> Self {
            for (part, $b) in self.iter_mut().zip(other) {
                let $a = *part;
                *part = $result;
            }
            self
        }
    )+};
}

impl Lanes for [u64; LANES] {
    part_by_part! {
        and: |a, b| a & b;
        without: |a, b| a & !b;
        plus: |a, b| a.wrapping_add(b);
        minus: |a, b| a.wrapping_sub(b);
        least: |a, b| a.min(b);
    }

    #[inline(always)]
    fn splat(self, value: u64) -> Self {
        [value; LANES]
    }

    #[inline(always)]
    fn to_line(self) -> Line {
        cast(self.map(u64::to_le))
    }

    #[inline(always)]
    fn union(self) -> u64 {
        self.into_iter().fold(0, |all, lane| all | lane)
    }
}

impl LoadLanes for Scalar {
    type Lanes = [u64; LANES];

    #[inline(always)]
    fn lanes(self, line: &Line) -> Self::Lanes {
        lanes_of(line)
    }

    #[inline(always)]
    fn select(self, slots: Slots, pattern: u64) -> [Self::Lanes; 2] {
        let lowest = bits_of(pattern);
        [lowest.map(|bit| bit * slots.full), lowest]
    }
}

impl Lanes for [u64x2; 4] {
    part_by_part! {
        and: |a, b| a & b;
        without: |a, b| a & !b;
        plus: |a, b| a + b;
        minus: |a, b| a - b;
        least: |a, b| cast(u8x16::min(cast(a), cast(b)));
    }

    #[inline(always)]
    fn splat(self, value: u64) -> Self {
        [u64x2::splat(value); 4]
    }

    #[inline(always)]
    fn to_line(self) -> Line {
        cast::<_, [u64; LANES]>(self).to_line()
    }

    #[inline(always)]
    fn union(self) -> u64 {
        let [low, high] = (self[0] | self[1] | self[2] | self[3]).to_array();
        low | high
    }
}

impl LoadLanes for Portable {
    type Lanes = [u64x2; 4];

    #[inline(always)]
    fn lanes(self, line: &Line) -> Self::Lanes {
        cast(lanes_of(line))
    }

    #[inline(always)]
    fn select(self, slots: Slots, pattern: u64) -> [Self::Lanes; 2] {
        let lowest: Self::Lanes = cast(bits_of(pattern));
        [lowest.map(|bits| (bits << slots.bits()) - bits), lowest]
    }
}
