//! The vectors that the build's baseline guarantees (NEON, wasm, SSE2), through `wide`.

use wide::u64x2;

use super::scalar::Scalar;
use super::{Line, Simd, bits_of};

#[derive(Clone, Copy)]
pub(crate) struct Portable;

/// A line as four 128-bit vectors, in the line's own byte order.
type Quarters = [u64x2; 4];

#[inline(always)]
fn wanted(pattern: u64) -> Quarters {
    bytemuck::cast(bits_of(pattern).map(u64::to_le))
}

impl Simd for Portable {
    // No baseline set multiplies 64-bit numbers, so hashing stays scalar.
    type Word = u64;

    #[inline(always)]
    fn load(self, values: &[u64]) -> u64 {
        Scalar.load(values)
    }

    #[inline(always)]
    fn load_u32(self, values: &[u32]) -> u64 {
        Scalar.load_u32(values)
    }

    #[inline(always)]
    fn load_i32(self, values: &[i32]) -> u64 {
        Scalar.load_i32(values)
    }

    #[inline(always)]
    fn has_all(self, line: &Line, pattern: u64) -> bool {
        let (held, wanted): (Quarters, _) = (bytemuck::cast(*line), wanted(pattern));
        let mut missing = u64x2::ZERO;
        for quarter in 0..4 {
            missing |= wanted[quarter] & !held[quarter];
        }
        let [low, high] = missing.to_array();
        low | high == 0
    }

    #[inline(always)]
    fn set_all(self, line: &mut Line, pattern: u64) -> bool {
        let was_new = !self.has_all(line, pattern);
        let (mut held, wanted): (Quarters, _) = (bytemuck::cast(*line), wanted(pattern));
        for quarter in 0..4 {
            held[quarter] |= wanted[quarter];
        }
        *line = bytemuck::cast(held);
        was_new
    }
}
