//! The block of Parquet's split-block filter: eight 32-bit words, with one bit of a key in each.

use super::{Engine, GROUP, Simd, Task};

/// Bytes in a block.
pub(crate) const BLOCK_BYTES: usize = 32;

/// Eight little-endian words.
pub(crate) type Block = [u8; BLOCK_BYTES];

/// The format's odd multipliers. The top five bits of `key * SALTS[i]` name a bit of word `i`.
const SALTS: [u32; 8] = [
    0x47b6_137b,
    0x4497_4d91,
    0x8824_ad5b,
    0xa2b7_289d,
    0x7054_95c7,
    0x2df1_424b,
    0x9efc_4947,
    0x5c6b_fb31,
];

/// What an instruction set does to a block. A key is the low half of a hash.
///
/// The defaults are plain loops, which the compiler vectorises where the baseline can multiply and
/// shift each word (NEON).
pub(crate) trait SplitBlocks: Copy {
    /// Whether the block has every bit of the key.
    #[inline(always)]
    fn block_has(self, block: &Block, key: u32) -> bool {
        let mut found = 1;
        for (word, salt) in block.as_chunks().0.iter().zip(SALTS) {
            found &= u32::from_le_bytes(*word) >> (key.wrapping_mul(salt) >> 27);
        }
        found == 1
    }

    /// Sets every bit of the key.
    #[inline(always)]
    fn block_set(self, block: &mut Block, key: u32) {
        for (word, salt) in block.as_chunks_mut().0.iter_mut().zip(SALTS) {
            *word = (u32::from_le_bytes(*word) | 1 << (key.wrapping_mul(salt) >> 27)).to_le_bytes();
        }
    }

    /// Bit `i` tells whether `blocks[indexes[i]]` has the key of `hashes[i]`.
    #[inline(always)]
    fn block_has_group(
        self,
        blocks: &[Block],
        indexes: &[u64; GROUP],
        hashes: &[u64; GROUP],
    ) -> u8 {
        let mut answers = 0;
        for key in (0..GROUP).rev() {
            let found = self.block_has(&blocks[indexes[key] as usize], hashes[key] as u32);
            answers = answers << 1 | u8::from(found);
        }
        answers
    }
}

impl SplitBlocks for super::scalar::Scalar {}
impl SplitBlocks for super::portable::Portable {}

/// One key, outside any task.
impl Engine {
    /// As [`SplitBlocks::block_has`].
    #[inline(always)]
    pub(crate) fn block_has(self, block: &Block, key: u32) -> bool {
        struct Has<'a>(&'a Block, u32);
        impl Task for Has<'_> {
            type Output = bool;
            #[inline(always)]
            fn run<S: Simd>(self, simd: S) -> bool {
                simd.block_has(self.0, self.1)
            }
        }
        #[cfg(x86_vectors)]
        if let Some(token) = self.avx512() {
            return token.block_has_inline(block, key);
        }
        self.run(Has(block, key))
    }

    /// Sets every bit of the key, and tells whether any was clear.
    #[inline(always)]
    pub(crate) fn block_test_and_set(self, block: &mut Block, key: u32) -> bool {
        struct TestAndSet<'a>(&'a mut Block, u32);
        impl Task for TestAndSet<'_> {
            type Output = bool;
            #[inline(always)]
            fn run<S: Simd>(self, simd: S) -> bool {
                let was_new = !simd.block_has(self.0, self.1);
                simd.block_set(self.0, self.1);
                was_new
            }
        }
        #[cfg(x86_vectors)]
        if let Some(token) = self.avx512() {
            return token.block_test_and_set_inline(block, key);
        }
        self.run(TestAndSet(block, key))
    }
}

#[cfg(x86_vectors)]
mod x86 {
    use core::arch::asm;
    use core::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Block, GROUP, SALTS, SplitBlocks};
    use crate::simd::avx2::Avx2;
    use crate::simd::avx512::Avx512;
    use crate::simd::engine::intrinsics;

    impl Avx2 {
        intrinsics! {
            fn key_bits(self, key: u32) -> __m256i {
                let products = _mm256_mullo_epi32(_mm256_set1_epi32(key as i32), cast(SALTS));
                _mm256_sllv_epi32(_mm256_set1_epi32(1), _mm256_srli_epi32::<27>(products))
            }
        }
    }

    impl SplitBlocks for Avx2 {
        intrinsics! {
            fn block_has(self, block: &Block, key: u32) -> bool {
                _mm256_testc_si256(cast(*block), self.key_bits(key)) != 0
            }

            fn block_set(self, block: &mut Block, key: u32) {
                *block = cast(_mm256_or_si256(cast(*block), self.key_bits(key)));
            }

            fn block_has_group(
                self,
                blocks: &[Block],
                indexes: &[u64; GROUP],
                hashes: &[u64; GROUP],
            ) -> u8 {
                let mut missing = [_mm256_setzero_si256(); GROUP];
                for key in 0..GROUP {
                    let block = cast(blocks[indexes[key] as usize]);
                    missing[key] = _mm256_andnot_si256(block, self.key_bits(hashes[key] as u32));
                }
                self.which_are_zero(missing)
            }
        }
    }

    /// Leaves the key's bits in `ymm16`, and in `missing` a bit for each word that lacks its own.
    macro_rules! find_missing {
        () => {
            "vpbroadcastd ymm16, {key:e}
             vpmulld ymm16, ymm16, [{constants}]
             vpsrld ymm16, ymm16, 27
             vmovdqu32 ymm17, [{constants} + 32]
             vpsllvd ymm16, ymm17, ymm16
             vptestnmd k1, ymm16, [{block}]
             kmovw {missing:e}, k1"
        };
    }

    const SALTS_AND_ONES: &[[u32; 8]; 2] = &[SALTS, [1; 8]];

    /// Assembly, which unlike an intrinsic inlines into callers that were not compiled for AVX-512.
    impl Avx512<false> {
        #[inline(always)]
        pub(super) fn block_has_inline(self, block: &Block, key: u32) -> bool {
            let missing: u32;
            // SAFETY: the token proves AVX-512 F and VL. The code reads only `block` and the
            // constants, and declares every register that it writes.
            unsafe {
                asm!(
                    find_missing!(),
                    key = in(reg) key,
                    block = in(reg) block,
                    constants = in(reg) SALTS_AND_ONES,
                    missing = lateout(reg) missing,
                    out("zmm16") _, out("zmm17") _, out("k1") _,
                    options(pure, readonly, nostack, preserves_flags),
                );
            }
            missing == 0
        }

        #[inline(always)]
        pub(super) fn block_test_and_set_inline(self, block: &mut Block, key: u32) -> bool {
            let missing: u32;
            // SAFETY: as above, and the code writes only `block`.
            unsafe {
                asm!(
                    find_missing!(),
                    "vpord ymm16, ymm16, [{block}]",
                    "vmovdqu32 [{block}], ymm16",
                    key = in(reg) key,
                    block = in(reg) block,
                    constants = in(reg) SALTS_AND_ONES,
                    missing = out(reg) missing,
                    out("zmm16") _, out("zmm17") _, out("k1") _,
                    options(nostack, preserves_flags),
                );
            }
            missing != 0
        }
    }

    impl<const VBMI: bool> SplitBlocks for Avx512<VBMI> {
        #[inline(always)]
        fn block_has(self, block: &Block, key: u32) -> bool {
            Avx2::within(self).block_has(block, key)
        }

        #[inline(always)]
        fn block_set(self, block: &mut Block, key: u32) {
            Avx2::within(self).block_set(block, key);
        }

        intrinsics! {
            fn block_has_group(
                self,
                blocks: &[Block],
                indexes: &[u64; GROUP],
                hashes: &[u64; GROUP],
            ) -> u8 {
                // A vector holds the blocks of keys `pair` and `pair + 4`.
                let mut missing = [_mm512_setzero_si512(); GROUP / 2];
                for pair in 0..GROUP / 2 {
                    let low_halves = [[2 * pair as u32; 8], [2 * pair as u32 + 8; 8]];
                    let keys = _mm512_permutexvar_epi32(cast(low_halves), cast(*hashes));
                    let products = _mm512_mullo_epi32(keys, cast([SALTS; 2]));
                    let bits =
                        _mm512_sllv_epi32(_mm512_set1_epi32(1), _mm512_srli_epi32::<27>(products));
                    let first = _mm512_castsi256_si512(cast(blocks[indexes[pair] as usize]));
                    let second = cast(blocks[indexes[pair + 4] as usize]);
                    missing[pair] = _mm512_andnot_si512(_mm512_inserti64x4::<1>(first, second), bits);
                }
                // After packing, each 32-bit word stands for half of one key's block.
                let [a, b, c, d] = missing;
                let halves = _mm512_packs_epi32(_mm512_packs_epi32(a, b), _mm512_packs_epi32(c, d));
                let found = u32::from(_mm512_testn_epi32_mask(halves, halves));
                _pext_u32(found & found >> 4, 0x0f0f) as u8
            }
        }
    }
}
