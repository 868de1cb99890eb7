//! Lanes in AVX2 and AVX-512.

use core::arch::asm;
use core::arch::x86_64::*;

use bytemuck::cast;

use super::Slots;
use super::lanes::{Lanes, LoadLanes};
use crate::simd::avx2::Avx2;
use crate::simd::avx512::{Avx512, TRANSPOSE};
use crate::simd::engine::intrinsics;
use crate::simd::{BYTE_PER_LANE, GROUP, LINE_BYTES, Line};

const ZEROS: Line = [0; LINE_BYTES];

/// Lanes that can each shift by their own amount. That gives zero from 64 up, which leaves out the
/// lanes that a pattern does.
trait Shifts: Lanes {
    fn shift_left(self, bits: Self) -> Self;
    /// Byte `i` of the pattern in lane `i`.
    fn positions(self, pattern: u64) -> Self;

    /// [`LoadLanes::select`].
    #[inline(always)]
    fn select(self, slots: Slots, pattern: u64) -> [Self; 2] {
        let all = self.splat(slots.full).shift_left(self.positions(pattern));
        [all, all.and(self.splat(slots.lowest))]
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Halves([__m256i; 2]);

macro_rules! each_half {
    ($operation:ident, $a:expr, $b:expr) => {
        Halves([$operation($a.0[0], $b.0[0]), $operation($a.0[1], $b.0[1])])
    };
}

impl Lanes for Halves {
    intrinsics! {
        fn splat(self, value: u64) -> Self { Self([_mm256_set1_epi64x(value as i64); 2]) }
        fn and(self, other: Self) -> Self { each_half!(_mm256_and_si256, self, other) }
        fn without(self, other: Self) -> Self { each_half!(_mm256_andnot_si256, other, self) }
        fn plus(self, other: Self) -> Self { each_half!(_mm256_add_epi64, self, other) }
        fn minus(self, other: Self) -> Self { each_half!(_mm256_sub_epi64, self, other) }
        fn least(self, other: Self) -> Self { each_half!(_mm256_min_epu8, self, other) }

        fn is_zero(self) -> bool {
            let both = _mm256_or_si256(self.0[0], self.0[1]);
            _mm256_testz_si256(both, both) != 0
        }

        fn union(self) -> u64 {
            let [low, high]: [__m128i; 2] = cast(_mm256_or_si256(self.0[0], self.0[1]));
            let [low, high]: [u64; 2] = cast(_mm_or_si128(low, high));
            low | high
        }
    }

    #[inline(always)]
    fn to_line(self) -> Line {
        cast(self.0)
    }
}

impl Shifts for Halves {
    intrinsics! {
        fn shift_left(self, bits: Self) -> Self { each_half!(_mm256_sllv_epi64, self, bits) }

        fn positions(self, pattern: u64) -> Self {
            each_half!(_mm256_shuffle_epi8, self.splat(pattern), Self(cast(BYTE_PER_LANE)))
        }
    }
}

impl LoadLanes for Avx2 {
    type Lanes = Halves;

    #[inline(always)]
    fn lanes(self, line: &Line) -> Halves {
        Halves(cast(*line))
    }

    #[inline(always)]
    fn select(self, slots: Slots, pattern: u64) -> [Halves; 2] {
        self.lanes(&ZEROS).select(slots, pattern)
    }

    intrinsics! {
        fn clear_bits_of_group(
            self,
            patterns: &[u64; GROUP],
            mut line_of: impl FnMut(usize) -> Halves,
        ) -> Option<Halves> {
            let halves = self.bytes_at(patterns, #[inline(always)] |key| line_of(key).0);
            let evens_then_odds = cast([[0x0e0c_0a08_0604_0200u64, 0x0f0d_0b09_0705_0301]; 2]);
            let mut clear = [_mm256_setzero_si256(); 2];
            for (clear, [positions, bytes]) in clear.iter_mut().zip(halves) {
                // Bytes cannot be shifted each by its own amount, so blends take the steps of 4 and 2.
                let (by_four, by_two) = (_mm256_slli_epi16::<5>(positions), _mm256_slli_epi16::<6>(positions));
                let bytes = _mm256_blendv_epi8(bytes, _mm256_srli_epi16::<4>(bytes), by_four);
                let bytes = _mm256_blendv_epi8(bytes, _mm256_srli_epi16::<2>(bytes), by_two);
                let used = _mm256_cmpgt_epi8(_mm256_set1_epi8(64), positions);
                *clear = _mm256_shuffle_epi8(_mm256_andnot_si256(bytes, used), evens_then_odds);
            }
            Some(Halves(clear))
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Whole(__m512i);

impl Lanes for Whole {
    intrinsics! {
        fn splat(self, value: u64) -> Self { Self(_mm512_set1_epi64(value as i64)) }
        fn and(self, other: Self) -> Self { Self(_mm512_and_si512(self.0, other.0)) }
        fn without(self, other: Self) -> Self { Self(_mm512_andnot_si512(other.0, self.0)) }
        fn plus(self, other: Self) -> Self { Self(_mm512_add_epi64(self.0, other.0)) }
        fn minus(self, other: Self) -> Self { Self(_mm512_sub_epi64(self.0, other.0)) }
        fn least(self, other: Self) -> Self { Self(_mm512_min_epu64(self.0, other.0)) }
        fn is_zero(self) -> bool { _mm512_test_epi64_mask(self.0, self.0) == 0 }
        fn union(self) -> u64 { _mm512_reduce_or_epi64(self.0) as u64 }
    }

    #[inline(always)]
    fn to_line(self) -> Line {
        cast(self.0)
    }
}

impl Shifts for Whole {
    intrinsics! {
        fn shift_left(self, bits: Self) -> Self { Self(_mm512_sllv_epi64(self.0, bits.0)) }

        fn positions(self, pattern: u64) -> Self {
            Self(_mm512_shuffle_epi8(self.splat(pattern).0, cast(BYTE_PER_LANE)))
        }
    }
}

impl<const VBMI: bool> LoadLanes for Avx512<VBMI> {
    type Lanes = Whole;

    #[inline(always)]
    fn lanes(self, line: &Line) -> Whole {
        Whole(cast(*line))
    }

    #[inline(always)]
    fn select(self, slots: Slots, pattern: u64) -> [Whole; 2] {
        self.lanes(&ZEROS).select(slots, pattern)
    }

    intrinsics! {
        fn clear_bits_of_group(
            self,
            patterns: &[u64; GROUP],
            mut line_of: impl FnMut(usize) -> Whole,
        ) -> Option<Whole> {
            if !VBMI {
                let mut all = self.lanes(&ZEROS);
                for (key, &pattern) in patterns.iter().enumerate() {
                    let clear = all.splat(u64::MAX).without(line_of(key));
                    let byte = Whole(_mm512_srlv_epi64(clear.0, all.positions(pattern).0)).and(all.splat(0xff));
                    all.0 = _mm512_or_si512(all.0, byte.shift_left(all.splat(8 * key as u64)).0);
                }
                return Some(all);
            }
            // One multishift for each key, as in `has_all_group`.
            let positions = _mm512_permutexvar_epi8(cast(TRANSPOSE), cast(*patterns));
            let mut found = positions;
            for key in 0..GROUP {
                let (line, bytes_of_key) = (line_of(key).0, 0x0101_0101_0101_0101 << key);
                found = _mm512_mask_multishift_epi64_epi8(found, bytes_of_key, positions, line);
            }
            let used = _mm512_testn_epi8_mask(positions, _mm512_set1_epi8(64));
            Some(Whole(_mm512_maskz_sub_epi8(used, _mm512_set1_epi8(-1), found)))
        }
    }
}

/// Leaves the bits of the pattern's slots in `zmm16`.
macro_rules! find_slots {
    () => {
        "vmovq xmm16, {pattern}
         vpmovzxbq zmm16, xmm16
         vpbroadcastq zmm17, qword ptr [{slots}]
         vpsllvq zmm16, zmm17, zmm16"
    };
}

/// Applies an instruction to the line and the lowest bit of each slot that is not saturated.
macro_rules! step_inline {
    ($name:ident, $instruction:literal) => {
        #[inline(always)]
        pub(super) fn $name(self, slots: &Slots, line: &mut Line, pattern: u64) {
            // SAFETY: the token proves AVX-512F. The code reads only `line` and the first two
            // fields of `slots`, writes only `line`, and declares every register that it writes.
            unsafe {
                asm!(
                    find_slots!(),
                    "vmovdqu64 zmm18, [{line}]",
                    "vpandq zmm17, zmm16, qword ptr [{slots} + 8]{{1to8}}",
                    "vpandnq zmm16, zmm18, zmm16",
                    "vpminuq zmm16, zmm16, zmm17",
                    concat!($instruction, " zmm18, zmm18, zmm16"),
                    "vmovdqu64 [{line}], zmm18",
                    pattern = in(reg) pattern,
                    line = in(reg) line,
                    slots = in(reg) slots,
                    out("zmm16") _, out("zmm17") _, out("zmm18") _,
                    options(nostack, preserves_flags),
                );
            }
        }
    };
}

/// Slots for callers that were not compiled for AVX-512, in the manner of `has_eight`. The
/// pattern must be aligned to the slots and, for counting, use every lane.
impl Avx512<false> {
    #[inline(always)]
    pub(super) fn all_counted_inline(self, slots: &Slots, line: &Line, pattern: u64) -> bool {
        let empty: u32;
        // SAFETY: the token proves AVX-512F. The code reads only `line` and the first field of
        // `slots`, and declares every register that it writes.
        unsafe {
            asm!(
                find_slots!(),
                "vptestnmq k1, zmm16, [{line}]",
                "kmovw {empty:e}, k1",
                pattern = in(reg) pattern,
                line = in(reg) line,
                slots = in(reg) slots,
                empty = lateout(reg) empty,
                out("zmm16") _, out("zmm17") _, out("k1") _,
                options(pure, readonly, nostack, preserves_flags),
            );
        }
        empty == 0
    }

    /// The OR over the lanes of the complement of the byte at the pattern's position. This pattern
    /// may leave lanes out.
    #[inline(always)]
    pub(super) fn clear_bits_inline(self, line: &Line, pattern: u64) -> u8 {
        let mut bytes: u64;
        // SAFETY: the token proves AVX-512F. The code reads only `line`, and declares every register
        // that it writes.
        unsafe {
            asm!(
                "vmovq xmm16, {bytes}",
                "vpmovzxbq zmm16, xmm16",
                "vmovdqu64 zmm17, [{line}]",
                "vpternlogq zmm17, zmm17, zmm17, 0x55",
                "vpsrlvq zmm17, zmm17, zmm16",
                "vpmovqb xmm17, zmm17",
                "vmovq {bytes}, xmm17",
                bytes = inout(reg) pattern => bytes,
                line = in(reg) line,
                out("zmm16") _, out("zmm17") _,
                options(pure, readonly, nostack, preserves_flags),
            );
        }
        for shift in [32, 16, 8] {
            bytes |= bytes >> shift;
        }
        bytes as u8
    }

    step_inline!(count_up_inline, "vpaddq");
    step_inline!(count_down_inline, "vpsubq");
}
