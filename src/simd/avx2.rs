//! AVX2: a line is two 256-bit vectors.

use core::arch::x86_64::*;

use bytemuck::cast;

use super::engine::{detect_and_enter, intrinsics};
use super::fields::words_at;
use super::{BYTE_PER_LANE, GROUP, Line, Simd, Task, Word};

#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

detect_and_enter!(Avx2, Avx2(()), ["avx2", "bmi1", "bmi2", "lzcnt", "popcnt"]);

/// Eight 64-bit numbers in two vectors. Taking each step on both keeps two chains of multiplies in flight,
/// which is up to a fifth faster than finishing one vector first.
#[derive(Clone, Copy)]
pub(crate) struct TwoFours([__m256i; 2]);

impl Avx2 {
    /// The detection of AVX-512 covers every feature of this set.
    #[inline(always)]
    pub(super) fn within<const VBMI: bool>(_proof: super::avx512::Avx512<VBMI>) -> Self {
        Self(())
    }

    intrinsics! {
        /// Bit `i` tells whether `missing[i]` is zero.
        pub(super) fn which_are_zero(self, missing: [__m256i; GROUP]) -> u8 {
            // A saturating pack keeps zero apart from non-zero, so it merges two keys in one step.
            let [a, b, c, d, e, f, g, h] = missing;
            self.which_pairs_are_zero(_mm256_packs_epi32(
                _mm256_packs_epi32(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d)),
                _mm256_packs_epi32(_mm256_packs_epi32(e, f), _mm256_packs_epi32(g, h)),
            ))
        }

        /// Bit `i` tells whether 16-bit number `i` is zero in both halves.
        fn which_pairs_are_zero(self, halves: __m256i) -> u8 {
            let per_key =
                _mm_or_si128(_mm256_castsi256_si128(halves), _mm256_extracti128_si256::<1>(halves));
            let found = _mm_cmpeq_epi16(per_key, _mm_setzero_si128());
            _mm_movemask_epi8(_mm_packs_epi16(found, found)) as u8
        }

        /// The patterns' bytes, two by two: quarter `i` of the result has bytes `2i` and `2i + 1` of
        /// each pattern in turn.
        fn by_quarter(self, patterns: &[u64; GROUP]) -> [__m256i; 2] {
            let order = cast([0x0d0c_0504_0908_0100u64, 0, 0x0f0e_0706_0b0a_0302, 0]);
            let mut twos = [_mm256_setzero_si256(); 4];
            for (two, patterns) in twos.iter_mut().zip(patterns.as_chunks::<2>().0) {
                *two = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(*patterns)), order);
            }
            let first = _mm256_unpacklo_epi32(twos[0], twos[1]);
            let last = _mm256_unpacklo_epi32(twos[2], twos[3]);
            [_mm256_unpacklo_epi64(first, last), _mm256_unpackhi_epi64(first, last)]
        }

        /// 16-bit number `i` of each half comes from `of[i]`.
        fn diagonal(self, of: [__m256i; GROUP]) -> __m256i {
            let mut alternate = [_mm256_setzero_si256(); 2];
            for (first, merged) in alternate.iter_mut().enumerate() {
                *merged = _mm256_blend_epi32::<0xaa>(
                    _mm256_blend_epi32::<0x44>(of[first], of[first + 4]),
                    _mm256_blend_epi32::<0x88>(of[first + 2], of[first + 6]),
                );
            }
            _mm256_blend_epi16::<0xaa>(alternate[0], alternate[1])
        }

        /// For each half of a line, the group's positions there and the bytes that those fall in, both
        /// [by quarter](Self::by_quarter). It calls `line_of` once for each key, in order.
        pub(super) fn bytes_at(
            self,
            patterns: &[u64; GROUP],
            mut line_of: impl FnMut(usize) -> [__m256i; 2],
        ) -> [[__m256i; 2]; 2] {
            // A shuffle picks its key's bytes from half a line, and blends collect those of all keys.
            let positions = self.by_quarter(patterns);
            let mut places = positions;
            for places in &mut places {
                let in_lane = _mm256_and_si256(_mm256_srli_epi16::<3>(*places), _mm256_set1_epi8(7));
                *places = _mm256_or_si256(in_lane, _mm256_set1_epi16(0x0800));
            }
            let [mut low, mut high] = [[_mm256_setzero_si256(); GROUP]; 2];
            for key in 0..GROUP {
                let line = line_of(key);
                low[key] = _mm256_shuffle_epi8(line[0], places[0]);
                high[key] = _mm256_shuffle_epi8(line[1], places[1]);
            }
            [[positions[0], self.diagonal(low)], [positions[1], self.diagonal(high)]]
        }

        /// The pattern's bits. The shift gives zero from 64 up, which leaves those lanes out.
        fn wanted(self, pattern: u64) -> [__m256i; 2] {
            let (one, pattern) = (_mm256_set1_epi64x(1), _mm256_set1_epi64x(pattern as i64));
            let [low, high] = cast(BYTE_PER_LANE);
            let (low, high) = (_mm256_shuffle_epi8(pattern, low), _mm256_shuffle_epi8(pattern, high));
            [_mm256_sllv_epi64(one, low), _mm256_sllv_epi64(one, high)]
        }

        /// Zero when the line has all of the pattern.
        fn missing(self, line: &Line, pattern: u64) -> __m256i {
            let (held, wanted): ([__m256i; 2], _) = (cast(*line), self.wanted(pattern));
            _mm256_or_si256(
                _mm256_andnot_si256(held[0], wanted[0]),
                _mm256_andnot_si256(held[1], wanted[1]),
            )
        }
    }
}

impl Simd for Avx2 {
    type Word = TwoFours;

    #[inline(never)]
    fn apart<T: Task>(self, task: T) -> T::Output {
        self.enter(task)
    }

    #[inline(always)]
    fn load(self, values: &[u64]) -> TwoFours {
        TwoFours(cast(*values.first_chunk::<8>().unwrap()))
    }

    intrinsics! {
        fn load_u32(self, values: &[u32]) -> TwoFours {
            let [low, high] = cast(*values.first_chunk::<8>().unwrap());
            TwoFours([_mm256_cvtepu32_epi64(low), _mm256_cvtepu32_epi64(high)])
        }

        fn load_i32(self, values: &[i32]) -> TwoFours {
            let [low, high] = cast(*values.first_chunk::<8>().unwrap());
            TwoFours([_mm256_cvtepi32_epi64(low), _mm256_cvtepi32_epi64(high)])
        }

        fn has_all(self, line: &Line, pattern: u64) -> bool {
            let missing = self.missing(line, pattern);
            _mm256_testz_si256(missing, missing) != 0
        }

        fn set_all(self, line: &mut Line, pattern: u64) -> bool {
            let was_new = !self.has_all(line, pattern);
            let (held, wanted): ([__m256i; 2], _) = (cast(*line), self.wanted(pattern));
            *line = cast([_mm256_or_si256(held[0], wanted[0]), _mm256_or_si256(held[1], wanted[1])]);
            was_new
        }

        fn has_all_group(
            self,
            lines: &[Line],
            indexes: &[u64; GROUP],
            patterns: &[u64; GROUP],
        ) -> u8 {
            let halves = self.bytes_at(patterns, #[inline(always)] |key| cast(lines[indexes[key] as usize]));
            let mut missing = _mm256_setzero_si256();
            for [positions, bytes] in halves {
                // The sum has its top bit set for a lane that is left out, and the shuffle then gives zero.
                let bit_in_byte = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
                let wanted = _mm256_shuffle_epi8(bit_in_byte, _mm256_add_epi8(positions, _mm256_set1_epi8(64)));
                missing = _mm256_or_si256(missing, _mm256_andnot_si256(bytes, wanted));
            }
            self.which_pairs_are_zero(missing)
        }

        fn nth_one(self, word: u64, rank: u32) -> u64 {
            _pdep_u64(1 << rank, word)
        }

        fn parities(self, lines: [&Line; 3], masks: [u64; 3]) -> u8 {
            let mut picked = [_mm256_setzero_si256(); 2];
            for (line, mask) in lines.into_iter().zip(masks) {
                let (line, mask): ([__m256i; 2], _) = (cast(*line), _mm256_set1_epi64x(mask as i64));
                picked[0] = _mm256_xor_si256(picked[0], _mm256_and_si256(line[0], mask));
                picked[1] = _mm256_xor_si256(picked[1], _mm256_and_si256(line[1], mask));
            }
            // Folding a lane keeps its parity. The first fold also packs all eight into one vector.
            let (low, high) = (cast(picked[0]), cast(picked[1]));
            let evens = cast(_mm256_shuffle_ps::<0b10_00_10_00>(low, high));
            let odds = cast(_mm256_shuffle_ps::<0b11_01_11_01>(low, high));
            let mut folded = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_xor_si256(evens, odds));
            for bits in [16, 8, 4, 2, 1] {
                folded = _mm256_xor_si256(folded, _mm256_sll_epi32(folded, _mm_cvtsi32_si128(bits)));
            }
            _mm256_movemask_ps(cast(folded)) as u8
        }

        fn pick_bits(self, window: u32, reach: u32, rows: &[u32; 16]) -> Option<u16> {
            let (window, reach, first) = (cast([window; 8]), cast([reach; 8]), cast([rows[0]; 8]));
            let (mut picked, mut furthest) = (0, reach);
            for half in cast::<_, [__m256i; 2]>(*rows).into_iter().rev() {
                let offsets = _mm256_sub_epi32(half, first);
                furthest = _mm256_max_epu32(furthest, offsets);
                let on_top = _mm256_slli_epi32::<31>(_mm256_srlv_epi32(window, offsets));
                picked = picked << 8 | _mm256_movemask_ps(cast(on_top)) as u16;
            }
            (_mm256_movemask_epi8(_mm256_cmpeq_epi32(furthest, reach)) == -1).then_some(picked)
        }

        fn compress(self, values: [u32; 16], keep: u16, kept: &mut [u32; 16]) {
            let mut count = 0;
            for (half, keep) in cast::<_, [__m256i; 2]>(values).into_iter().zip(keep.to_le_bytes()) {
                let order = _mm_cvtsi64_si128(SET_BITS[usize::from(keep)] as i64);
                let packed = _mm256_permutevar8x32_epi32(half, _mm256_cvtepu8_epi32(order));
                kept[count..count + 8].copy_from_slice(&cast::<_, [u32; 8]>(packed));
                count += keep.count_ones() as usize;
            }
        }
    }
}

/// For each byte, the positions of its set bits, one to a byte from the lowest.
static SET_BITS: [u64; 256] = {
    let mut table = [0; 256];
    let mut byte = 1;
    while byte < 256 {
        table[byte] = table[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        byte += 1;
    }
    table
};

/// The word whose halves are what an expression makes of the matching halves of others.
macro_rules! by_half {
    (|$($half:ident in $word:ident),+| $result:expr) => {
        TwoFours([{ $(let $half = $word.0[0];)+ $result }, { $(let $half = $word.0[1];)+ $result }])
    };
}

const SWAP_HALVES: i32 = 0b10_11_00_01;

impl Word for TwoFours {
    const WIDTH: usize = 8;

    #[inline(always)]
    fn store(self, out: &mut [u64]) {
        *out.first_chunk_mut::<8>().unwrap() = cast(self.0);
    }

    #[inline(always)]
    fn rotate_left_by(self, bits: Self) -> Self {
        // Back in two steps, since the compiler guards a shift that may be by 64.
        self.shift_left_by(bits).or(self.shift_right(1).shift_right_by(bits.xor(self.splat(63))))
    }

    #[inline(always)]
    fn read_fields(self, bytes: &[u8]) -> Self {
        let firsts = self.shift_right(3);
        let words = by_half!(|half in firsts| cast(words_at::<4>(bytes, cast(half))));
        words.shift_right_by(self.and(self.splat(7)))
    }

    intrinsics! {
        fn splat(self, value: u64) -> Self { Self([_mm256_set1_epi64x(value as i64); 2]) }
        fn xor(self, other: Self) -> Self { by_half!(|a in self, b in other| _mm256_xor_si256(a, b)) }
        fn and(self, other: Self) -> Self { by_half!(|a in self, b in other| _mm256_and_si256(a, b)) }
        fn or(self, other: Self) -> Self { by_half!(|a in self, b in other| _mm256_or_si256(a, b)) }
        fn plus(self, other: Self) -> Self { by_half!(|a in self, b in other| _mm256_add_epi64(a, b)) }
        fn minus(self, other: Self) -> Self { by_half!(|a in self, b in other| _mm256_sub_epi64(a, b)) }

        fn times_low_halves(self, other: Self) -> Self {
            by_half!(|a in self, b in other| _mm256_mul_epu32(a, b))
        }

        fn times(self, other: Self) -> Self {
            // One 32-bit multiply gives both cross terms, whose sum belongs in the high half.
            let summed = by_half!(|a in self, b in other| {
                let cross = _mm256_mullo_epi32(a, _mm256_shuffle_epi32::<SWAP_HALVES>(b));
                _mm256_add_epi32(cross, _mm256_slli_epi64::<32>(cross))
            });
            self.times_low_halves(other).plus(summed.and(self.splat(!0 << 32)))
        }

        fn fold_and_multiply(self, factor: u64) -> Self {
            // Folding into both halves leaves each cross term where it belongs, with no shift.
            let (high, low) = (self.splat(factor & !0 << 32).0[0], self.splat(factor << 32).0[0]);
            by_half!(|a in self| {
                let folded = _mm256_xor_si256(a, _mm256_shuffle_epi32::<SWAP_HALVES>(a));
                let cross = _mm256_add_epi32(_mm256_mullo_epi32(folded, high), _mm256_mullo_epi32(a, low));
                _mm256_add_epi32(_mm256_mul_epu32(folded, self.splat(factor).0[0]), cross)
            })
        }

        fn shift_right(self, bits: u32) -> Self {
            by_half!(|a in self| _mm256_srl_epi64(a, _mm_cvtsi32_si128(bits as i32)))
        }

        fn shift_left_by(self, bits: Self) -> Self {
            by_half!(|a in self, bits in bits| _mm256_sllv_epi64(a, bits))
        }

        fn zeros(self) -> u8 {
            let [low, high] = by_half!(|a in self| _mm256_cmpeq_epi64(a, _mm256_setzero_si256())).0;
            (_mm256_movemask_pd(cast(low)) | _mm256_movemask_pd(cast(high)) << 4) as u8
        }
    }
}

impl TwoFours {
    intrinsics! {
        /// Gives zero from 64 up.
        fn shift_right_by(self, bits: Self) -> Self {
            by_half!(|a in self, bits in bits| _mm256_srlv_epi64(a, bits))
        }
    }
}
