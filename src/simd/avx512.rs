//! AVX-512: a line is one vector.

use core::arch::asm;
use core::arch::x86_64::*;

use bytemuck::cast;

use super::engine::{detect_and_enter, intrinsics};
use super::{BYTE_PER_LANE, GROUP, Line, Simd, Task, Word};

/// With `VBMI` (Ice Lake, Zen 4 and later), a group is probed with byte permutes. Skylake-X and
/// Cascade Lake lack them.
#[derive(Clone, Copy)]
pub(crate) struct Avx512<const VBMI: bool>(());

detect_and_enter!(
    Avx512<false>,
    Avx512(()),
    ["avx512f", "avx512dq", "avx512bw", "avx512vl", "avx2", "bmi1", "bmi2", "lzcnt", "popcnt"]
);
detect_and_enter!(
    Avx512<true>,
    Avx512(()),
    [
        "avx512f",
        "avx512dq",
        "avx512bw",
        "avx512vl",
        "avx2",
        "bmi1",
        "bmi2",
        "lzcnt",
        "popcnt",
        "avx512vbmi",
        "avx512vbmi2",
        "avx512vpopcntdq"
    ]
);

/// Eight 64-bit numbers.
#[derive(Clone, Copy)]
pub(crate) struct Word8(__m512i);

/// The byte order that swaps the rows and columns of an 8-by-8 matrix.
pub(super) const TRANSPOSE: [u8; 64] = {
    let mut order = [0; 64];
    let mut byte = 0;
    while byte < 64 {
        order[byte] = (byte % 8 * 8 + byte / 8) as u8;
        byte += 1;
    }
    order
};

/// [`TRANSPOSE`] from two matrices: the first four columns of one, and the last four of the other.
const GATHER: [u8; 64] = {
    let mut order = TRANSPOSE;
    let mut byte = 32;
    while byte < 64 {
        order[byte] += 64;
        byte += 1;
    }
    order
};

/// Hides a mask's value. Knowing it, the compiler trades merging instructions for extra blends, and
/// builds the masks again for every group.
#[inline(always)]
fn opaque(mut mask: u64) -> u64 {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {} */", inout(reg) mask, options(pure, nomem, nostack, preserves_flags)) };
    mask
}

impl<const VBMI: bool> Avx512<VBMI> {
    #[inline(always)]
    pub(super) fn without_vbmi(self) -> Avx512<false> {
        Avx512(())
    }

    /// The lines at eight indexes, for the price of one bounds check.
    #[inline(always)]
    fn lines_at<'a>(self, lines: &'a [Line], indexes: &[u64; GROUP]) -> [&'a Line; GROUP] {
        assert!(self.all_below(indexes, lines.len()));
        let mut found = [&[0; 64]; GROUP];
        for key in 0..GROUP {
            // SAFETY: the read is of a reference, and every index is below the length, as just
            // asserted. It is volatile to keep it a load, which is cheaper than a vector extract.
            found[key] =
                unsafe { lines.get_unchecked(core::ptr::read_volatile(&indexes[key]) as usize) };
        }
        found
    }

    intrinsics! {
        fn all_below(self, indexes: &[u64; GROUP], limit: usize) -> bool {
            _mm512_cmpge_epu64_mask(cast(*indexes), _mm512_set1_epi64(limit as i64)) == 0
        }

        /// The pattern's bits. The shift gives zero from 64 up, which leaves those lanes out.
        fn wanted(self, pattern: u64) -> __m512i {
            let positions = _mm512_shuffle_epi8(_mm512_set1_epi64(pattern as i64), cast(BYTE_PER_LANE));
            _mm512_sllv_epi64(_mm512_set1_epi64(1), positions)
        }

        /// Zero when the line has all of the pattern.
        fn missing(self, line: &Line, pattern: u64) -> __m512i {
            _mm512_andnot_si512(cast(*line), self.wanted(pattern))
        }
    }
}

impl<const VBMI: bool> Simd for Avx512<VBMI> {
    type Word = Word8;

    #[inline(never)]
    fn apart<T: Task>(self, task: T) -> T::Output {
        self.without_vbmi().enter(task)
    }

    #[inline(always)]
    fn load(self, values: &[u64]) -> Word8 {
        Word8(cast(*values.first_chunk::<8>().unwrap()))
    }

    intrinsics! {
        fn load_u32(self, values: &[u32]) -> Word8 {
            Word8(_mm512_cvtepu32_epi64(cast(*values.first_chunk::<8>().unwrap())))
        }

        fn load_i32(self, values: &[i32]) -> Word8 {
            Word8(_mm512_cvtepi32_epi64(cast(*values.first_chunk::<8>().unwrap())))
        }

        fn has_all(self, line: &Line, pattern: u64) -> bool {
            let missing = self.missing(line, pattern);
            _mm512_test_epi64_mask(missing, missing) == 0
        }

        fn set_all(self, line: &mut Line, pattern: u64) -> bool {
            let was_new = !self.has_all(line, pattern);
            *line = cast(_mm512_or_si512(cast(*line), self.wanted(pattern)));
            was_new
        }

        fn has_all_group(
            self,
            lines: &[Line],
            indexes: &[u64; GROUP],
            patterns: &[u64; GROUP],
        ) -> u8 {
            // Before the bounds check, so that the compiler may lift them out of the loop.
            let every_fourth = 0x1111_1111_1111_1111;
            let bytes = [!0, opaque(every_fourth << 1), opaque(every_fourth << 2), opaque(every_fourth << 3)];
            let lines = self.lines_at(lines, indexes);
            if VBMI {
                // One instruction per key. With the patterns transposed, byte `key` of lane `i` is
                // the position that `key` needs in lane `i`, and a multishift masked to that key's
                // bytes overwrites each position with the bits found there.
                let patterns: __m512i = cast(*patterns);
                let positions = _mm512_permutexvar_epi8(cast(TRANSPOSE), patterns);
                // Two chains of four keys need only three masks, which then stay in registers.
                let mut chains = [positions; 2];
                for key in 0..GROUP {
                    let (line, chain) = (cast(*lines[key]), &mut chains[key / 4]);
                    *chain = _mm512_mask_multishift_epi64_epi8(*chain, bytes[key % 4], positions, line);
                }
                let found = _mm512_permutex2var_epi8(chains[0], cast(GATHER), chains[1]);
                let found_or_unused = _mm512_or_si512(found, _mm512_srli_epi64::<6>(patterns));
                let missing = _mm512_andnot_si512(found_or_unused, _mm512_set1_epi8(1));
                return _mm512_testn_epi64_mask(missing, missing);
            }
            let mut missing = [_mm512_setzero_si512(); GROUP];
            for key in 0..GROUP {
                missing[key] = self.missing(lines[key], patterns[key]);
            }
            // A saturating pack keeps zero apart from non-zero, so it merges two keys in one step.
            let [a, b, c, d, e, f, g, h] = missing;
            let quarters = _mm512_packs_epi32(
                _mm512_packs_epi32(_mm512_packs_epi32(a, b), _mm512_packs_epi32(c, d)),
                _mm512_packs_epi32(_mm512_packs_epi32(e, f), _mm512_packs_epi32(g, h)),
            );
            let found = _mm512_testn_epi16_mask(quarters, quarters);
            let found = found & found >> 16;
            (found & found >> 8) as u8
        }

        fn nth_one(self, word: u64, rank: u32) -> u64 {
            _pdep_u64(1 << rank, word)
        }

        fn parities(self, lines: [&Line; 3], masks: [u64; 3]) -> u8 {
            let mut picked = _mm512_setzero_si512();
            for (line, mask) in lines.into_iter().zip(masks) {
                let masked = _mm512_and_si512(cast(*line), _mm512_set1_epi64(mask as i64));
                picked = _mm512_xor_si512(picked, masked);
            }
            if VBMI {
                return _mm512_test_epi64_mask(_mm512_popcnt_epi64(picked), _mm512_set1_epi64(1));
            }
            for bits in [32, 16, 8, 4, 2, 1] {
                picked = _mm512_xor_si512(picked, _mm512_sll_epi64(picked, _mm_cvtsi32_si128(bits)));
            }
            _mm512_movepi64_mask(picked)
        }

        fn pick_bits(self, window: u32, reach: u32, rows: &[u32; 16]) -> Option<u16> {
            let offsets = _mm512_sub_epi32(cast(*rows), _mm512_set1_epi32(rows[0] as i32));
            let shifted = _mm512_rorv_epi32(_mm512_set1_epi32(window as i32), offsets);
            let too_far = _mm512_cmpgt_epu32_mask(offsets, _mm512_set1_epi32(reach as i32));
            (too_far == 0).then_some(_mm512_test_epi32_mask(shifted, _mm512_set1_epi32(1)))
        }

        fn compress(self, values: [u32; 16], keep: u16, kept: &mut [u32; 16]) {
            // Merging avoids the zeroing form's false dependency on Zen 4 and 5.
            *kept = cast(_mm512_mask_compress_epi32(cast(values), keep, cast(values)));
        }
    }
}

/// Single calls, for callers that were not compiled for AVX-512.
///
/// An intrinsic cannot be inlined into such a caller, and the call would cost as much as the probe.
/// Assembly can. It keeps to registers 16 and up, which SSE code cannot name, so it needs no
/// `vzeroupper`. Its rotates take each byte of `positions` modulo 64.
impl Avx512<false> {
    #[inline(always)]
    pub(super) fn has_eight(self, line: &Line, positions: u64) -> bool {
        let missing: u32;
        // SAFETY: the token proves AVX-512F. The code reads only `line` and `one`, and declares
        // every register that it writes.
        unsafe {
            asm!(
                "vmovq xmm16, {positions}",
                "vpmovzxbq zmm16, xmm16",
                "vmovdqu64 zmm17, [{line}]",
                "vprorvq zmm16, zmm17, zmm16",
                "vptestnmq k1, zmm16, qword ptr [{one}]{{1to8}}",
                "kmovw {missing:e}, k1",
                positions = in(reg) positions,
                line = in(reg) line,
                one = in(reg) &1u64,
                missing = lateout(reg) missing,
                out("zmm16") _, out("zmm17") _, out("k1") _,
                options(pure, readonly, nostack, preserves_flags),
            );
        }
        missing == 0
    }

    #[inline(always)]
    pub(super) fn set_eight(self, line: &mut Line, positions: u64) -> bool {
        // Apart, so that it goes away if the caller ignores the answer.
        let was_new = !self.has_eight(line, positions);
        // SAFETY: as above, and the code writes only `line`.
        unsafe {
            asm!(
                "vmovq xmm16, {positions}",
                "vpmovzxbq zmm16, xmm16",
                "vpbroadcastq zmm17, qword ptr [{one}]",
                "vprolvq zmm16, zmm17, zmm16",
                "vporq zmm16, zmm16, [{line}]",
                "vmovdqu64 [{line}], zmm16",
                positions = in(reg) positions,
                line = in(reg) line,
                one = in(reg) &1u64,
                out("zmm16") _, out("zmm17") _,
                options(nostack, preserves_flags),
            );
        }
        was_new
    }
}

/// The eight bytes at each offset. These merging loads take less time than a gather on Zen 5.
/// From intrinsics, the compiler would route each through a general register.
///
/// # Safety
/// Each of those bytes must be readable.
#[inline]
#[target_feature(enable = "avx512f")]
unsafe fn load_each(base: *const u8, offsets: &[u64; 8]) -> __m512i {
    let (lower, upper);
    // SAFETY: the code reads only `offsets` and what the caller vouches for.
    unsafe {
        asm!(
            "mov {at}, [{offsets}]",      "vpbroadcastq {lower}, [{base} + {at}]",
            "mov {at}, [{offsets} + 8]",  "vpbroadcastq {lower}{{{lane1}}}, [{base} + {at}]",
            "mov {at}, [{offsets} + 16]", "vpbroadcastq {lower}{{{lane2}}}, [{base} + {at}]",
            "mov {at}, [{offsets} + 24]", "vpbroadcastq {lower}{{{lane3}}}, [{base} + {at}]",
            "mov {at}, [{offsets} + 32]", "vpbroadcastq {upper}, [{base} + {at}]",
            "mov {at}, [{offsets} + 40]", "vpbroadcastq {upper}{{{lane1}}}, [{base} + {at}]",
            "mov {at}, [{offsets} + 48]", "vpbroadcastq {upper}{{{lane2}}}, [{base} + {at}]",
            "mov {at}, [{offsets} + 56]", "vpbroadcastq {upper}{{{lane3}}}, [{base} + {at}]",
            base = in(reg) base,
            offsets = in(reg) offsets,
            lane1 = in(kreg) 0x22u16,
            lane2 = in(kreg) 0x44u16,
            lane3 = in(kreg) 0x88u16,
            at = out(reg) _,
            upper = out(zmm_reg) upper,
            lower = out(zmm_reg) lower,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
    _mm512_mask_blend_epi64(0xf0, lower, upper)
}

impl Word for Word8 {
    const WIDTH: usize = 8;
    const WHOLE_GROUP: bool = true;

    #[inline(always)]
    fn store(self, out: &mut [u64]) {
        *out.first_chunk_mut::<8>().unwrap() = cast(self.0);
    }

    intrinsics! {
        fn splat(self, value: u64) -> Self { Self(_mm512_set1_epi64(value as i64)) }
        fn xor(self, other: Self) -> Self { Self(_mm512_xor_si512(self.0, other.0)) }
        fn and(self, other: Self) -> Self { Self(_mm512_and_si512(self.0, other.0)) }
        fn or(self, other: Self) -> Self { Self(_mm512_or_si512(self.0, other.0)) }
        fn plus(self, other: Self) -> Self { Self(_mm512_add_epi64(self.0, other.0)) }
        fn times(self, other: Self) -> Self { Self(_mm512_mullo_epi64(self.0, other.0)) }
        fn times_low_halves(self, other: Self) -> Self { Self(_mm512_mul_epu32(self.0, other.0)) }
        fn rotate_left_by(self, bits: Self) -> Self { Self(_mm512_rolv_epi64(self.0, bits.0)) }

        fn minus(self, other: Self) -> Self { Self(_mm512_sub_epi64(self.0, other.0)) }
        fn shift_left_by(self, bits: Self) -> Self { Self(_mm512_sllv_epi64(self.0, bits.0)) }
        fn zeros(self) -> u8 { _mm512_testn_epi64_mask(self.0, self.0) }

        fn read_fields(self, bytes: &[u8]) -> Self {
            let last = self.splat(bytes.len().checked_sub(8).unwrap() as u64);
            let firsts = _mm512_min_epu64(self.shift_right(3).0, last.0);
            // SAFETY: no index is past the start of the last eight bytes.
            let words = load_each(bytes.as_ptr(), &cast(firsts));
            Self(_mm512_srlv_epi64(words, self.and(self.splat(7)).0))
        }

        fn shift_right(self, bits: u32) -> Self {
            Self(_mm512_srl_epi64(self.0, _mm_cvtsi32_si128(bits as i32)))
        }
    }
}
