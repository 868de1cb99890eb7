//! Plain 64-bit arithmetic, for CPUs with no vectors.

use super::{LANES, Line, Simd, bits_of, lanes_of};

#[derive(Clone, Copy)]
pub(crate) struct Scalar;

impl Simd for Scalar {
    type Word = u64;

    #[inline(always)]
    fn load(self, values: &[u64]) -> u64 {
        values[0]
    }

    #[inline(always)]
    fn load_u32(self, values: &[u32]) -> u64 {
        values[0].into()
    }

    #[inline(always)]
    fn load_i32(self, values: &[i32]) -> u64 {
        values[0] as u64
    }

    #[inline(always)]
    fn has_all(self, line: &Line, pattern: u64) -> bool {
        let (lanes, bits) = (lanes_of(line), bits_of(pattern));
        let mut missing = 0;
        for lane in 0..LANES {
            missing |= bits[lane] & !lanes[lane];
        }
        missing == 0
    }

    #[inline(always)]
    fn set_all(self, line: &mut Line, pattern: u64) -> bool {
        let was_new = !self.has_all(line, pattern);
        for (lane, bit) in line.as_chunks_mut::<8>().0.iter_mut().zip(bits_of(pattern)) {
            *lane = (u64::from_le_bytes(*lane) | bit).to_le_bytes();
        }
        was_new
    }
}
