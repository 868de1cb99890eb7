//! Lines whose lanes hold slots of several bits: counters, or a bit for each generation.
//!
//! A [pattern](super::bits_of) names the slots that its bits fall in. Each operation is written once,
//! over the [`Lanes`] of an instruction set.

mod baseline;
mod lanes;
#[cfg(x86_vectors)]
mod x86;

use lanes::Lanes;
pub(crate) use lanes::LoadLanes;

use super::{Engine, GROUP, Line, Simd, Task};

const LOW_BIT_OF_BYTES: u64 = 0x0101_0101_0101_0101;

/// The width of a slot, as the masks that follow from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// Assembly reads the first two fields.
#[repr(C)]
pub(crate) struct Slots {
    /// A slot with every bit set.
    full: u64,
    /// The lowest bit of each slot of a lane.
    lowest: u64,
    /// The bits of a pattern that tell slots apart.
    alignment: u64,
    bits: u32,
}

impl Slots {
    /// `bits` must be 2, 4 or 8, so that no slot crosses a byte.
    pub(crate) fn new(bits: u32) -> Self {
        debug_assert!(matches!(bits, 2 | 4 | 8));
        let full = (1 << bits) - 1;
        Self {
            bits,
            full,
            lowest: u64::MAX / full,
            alignment: !(LOW_BIT_OF_BYTES * u64::from(bits - 1)),
        }
    }

    #[inline(always)]
    pub(crate) fn bits(self) -> u32 {
        self.bits
    }

    /// The largest value of a slot.
    #[inline(always)]
    pub(crate) fn full(self) -> u8 {
        self.full as u8
    }

    /// A lane with the highest bit of each slot set.
    #[inline(always)]
    pub(crate) fn highest(self) -> u64 {
        self.lowest << (self.bits() - 1)
    }

    /// The highest bit of each slot of the lane that is not zero.
    #[inline(always)]
    pub(crate) fn nonzero(self, lane: u64) -> u64 {
        let below = !self.highest();
        (((lane & below) + below) | lane) & !below
    }

    /// Sets every bit of each slot whose highest bit is set. No other bit may be.
    #[inline(always)]
    pub(crate) fn spread(self, highest: u64) -> u64 {
        highest | (highest - (highest >> (self.bits() - 1)))
    }

    /// The pattern of the lowest bits of the slots that `pattern` falls in.
    #[inline(always)]
    pub(crate) fn align(self, pattern: u64) -> u64 {
        pattern & self.alignment
    }

    /// All the bits of the pattern's slots, and the lowest of each.
    #[inline(always)]
    fn select<S: Simd>(self, simd: S, pattern: u64) -> [S::Lanes; 2] {
        simd.select(self, self.align(pattern))
    }

    /// Whether none of the pattern's counters is zero.
    #[inline(always)]
    pub(crate) fn all_counted<S: Simd>(self, simd: S, line: &Line, pattern: u64) -> bool {
        let [slots, ones] = self.select(simd, pattern);
        ones.without(simd.lanes(line).and(slots).least(ones)).is_zero()
    }

    /// Adds one to each of the pattern's counters that is not saturated.
    #[inline(always)]
    fn count_up<S: Simd>(self, simd: S, line: &mut Line, pattern: u64) {
        let ([slots, ones], held) = (self.select(simd, pattern), simd.lanes(line));
        *line = held.plus(slots.without(held).least(ones)).to_line();
    }

    /// Takes one from each of the pattern's counters that is not saturated. None may be zero.
    #[inline(always)]
    pub(crate) fn count_down<S: Simd>(self, simd: S, line: &mut Line, pattern: u64) {
        let ([slots, ones], held) = (self.select(simd, pattern), simd.lanes(line));
        *line = held.minus(slots.without(held).least(ones)).to_line();
    }

    /// Counts up, or down unless a counter is zero. Tells whether all were above zero before.
    #[inline(always)]
    pub(crate) fn step<S: Simd, const UP: bool>(
        self,
        simd: S,
        line: &mut Line,
        pattern: u64,
    ) -> bool {
        let counted = self.all_counted(simd, line, pattern);
        if UP {
            self.count_up(simd, line, pattern);
        } else if counted {
            self.count_down(simd, line, pattern);
        }
        counted
    }

    /// Bit `i` tells whether `lines[indexes[i]]` has counted all of `patterns[i]`. `None` if
    /// the set has no faster way than key by key.
    #[inline(always)]
    pub(crate) fn all_counted_group<S: Simd>(
        self,
        simd: S,
        lines: &[Line],
        indexes: &[u64; GROUP],
        patterns: &[u64; GROUP],
    ) -> Option<u8> {
        let clear = simd.clear_bits_of_group(
            &self.align_group(patterns),
            #[inline(always)]
            |key| simd.lanes(&lines[indexes[key] as usize]),
        )?;
        // Adding one to a counter's lower bits carries into its highest only if all of them are clear.
        let lower = LOW_BIT_OF_BYTES * (self.full >> 1);
        let carried = clear.and(clear.splat(lower)).plus(clear.splat(LOW_BIT_OF_BYTES));
        Some(!nonzero_bytes(carried.and(clear).union() & (lower + LOW_BIT_OF_BYTES)))
    }

    /// The bits that all of the pattern's slots have.
    #[inline(always)]
    pub(crate) fn common_bits<S: Simd>(self, simd: S, line: &Line, pattern: u64) -> u8 {
        let mut clear = self.select(simd, pattern)[0].without(simd.lanes(line)).union();
        // Folds every slot onto the first.
        for shift in [32, 16, 8, 4, 2] {
            clear |= clear >> shift.max(self.bits);
        }
        !clear as u8 & self.full()
    }

    /// [`common_bits`](Self::common_bits) for a group, which calls `line_of` once for each key in
    /// order. `None`, with no calls, if the set has no faster way than key by key.
    #[inline(always)]
    pub(crate) fn common_bits_group<S: Simd>(
        self,
        simd: S,
        patterns: &[u64; GROUP],
        line_of: impl FnMut(usize) -> S::Lanes,
    ) -> Option<[u8; GROUP]> {
        let clear = simd.clear_bits_of_group(&self.align_group(patterns), line_of)?;
        Some((!clear.union() & (LOW_BIT_OF_BYTES * self.full)).to_le_bytes())
    }

    #[inline(always)]
    fn align_group(self, patterns: &[u64; GROUP]) -> [u64; GROUP] {
        let mut aligned = *patterns;
        for pattern in &mut aligned {
            *pattern = self.align(*pattern);
        }
        aligned
    }
}

/// Bit `i` tells whether byte `i` is not zero.
#[inline(always)]
pub(crate) fn nonzero_bytes(bytes: u64) -> u8 {
    const BELOW: u64 = 0x7f * LOW_BIT_OF_BYTES;
    let highest = (((bytes & BELOW) + BELOW) | bytes) & !BELOW;
    // The product moves bit 7 of byte `i` to bit `56 + i`, and no two of its terms meet.
    (highest.wrapping_mul(0x0002_0408_1020_4081) >> 56) as u8
}

/// One key, outside any task. For counting, the pattern must use every lane.
impl Engine {
    /// As [`Slots::all_counted`].
    #[inline(always)]
    pub(crate) fn all_counted(self, slots: &Slots, line: &Line, pattern: u64) -> bool {
        struct AllCounted<'a>(&'a Slots, &'a Line, u64);
        impl Task for AllCounted<'_> {
            type Output = bool;
            #[inline(always)]
            fn run<S: Simd>(self, simd: S) -> bool {
                self.0.all_counted(simd, self.1, self.2)
            }
        }
        #[cfg(x86_vectors)]
        if let Some(token) = self.avx512() {
            return token.all_counted_inline(slots, line, slots.align(pattern));
        }
        self.run(AllCounted(slots, line, pattern))
    }

    /// Counts up, and tells whether any counter was zero.
    #[inline(always)]
    pub(crate) fn add_count(self, slots: &Slots, line: &mut Line, pattern: u64) -> bool {
        #[cfg(x86_vectors)]
        if let Some(token) = self.avx512() {
            // Apart from the update, so that it vanishes if the caller ignores it.
            let counted = token.all_counted_inline(slots, line, slots.align(pattern));
            token.count_up_inline(slots, line, slots.align(pattern));
            return !counted;
        }
        !self.run(Step::<true>(slots, line, pattern))
    }

    /// Counts down unless a counter is zero, and tells whether it did.
    #[inline(always)]
    pub(crate) fn take_count(self, slots: &Slots, line: &mut Line, pattern: u64) -> bool {
        #[cfg(x86_vectors)]
        if let Some(token) = self.avx512() {
            let counted = token.all_counted_inline(slots, line, slots.align(pattern));
            if counted {
                token.count_down_inline(slots, line, slots.align(pattern));
            }
            return counted;
        }
        self.run(Step::<false>(slots, line, pattern))
    }

    /// As [`Slots::common_bits`]. This pattern may leave lanes out.
    #[inline(always)]
    pub(crate) fn common_bits(self, slots: &Slots, line: &Line, pattern: u64) -> u8 {
        struct CommonBits<'a>(&'a Slots, &'a Line, u64);
        impl Task for CommonBits<'_> {
            type Output = u8;
            #[inline(always)]
            fn run<S: Simd>(self, simd: S) -> u8 {
                self.0.common_bits(simd, self.1, self.2)
            }
        }
        #[cfg(x86_vectors)]
        if let Some(token) = self.avx512() {
            return !token.clear_bits_inline(line, slots.align(pattern)) & slots.full();
        }
        self.run(CommonBits(slots, line, pattern))
    }
}

struct Step<'a, const UP: bool>(&'a Slots, &'a mut Line, u64);

impl<const UP: bool> Task for Step<'_, UP> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> bool {
        self.0.step::<S, UP>(simd, self.1, self.2)
    }
}

/// Passes over whole tables. Flat loops over lanes are what the compiler vectorises best.
impl Engine {
    /// Replaces each lane with what `update` makes of it.
    #[inline(always)]
    pub(crate) fn update_lanes(self, lines: &mut [Line], update: impl Fn(u64) -> u64) {
        self.vectorize(
            #[inline(always)]
            move || {
                for lane in lines.as_flattened_mut().as_chunks_mut().0 {
                    *lane = update(u64::from_le_bytes(*lane)).to_le_bytes();
                }
            },
        );
    }

    /// Replaces each lane of `ours` with what `combine` makes of it and its match in `theirs`.
    #[inline(always)]
    pub(crate) fn combine_lanes(
        self,
        ours: &mut [Line],
        theirs: &[Line],
        combine: impl Fn(u64, u64) -> u64,
    ) {
        let (ours, theirs) = (ours.as_flattened_mut(), theirs.as_flattened());
        self.vectorize(
            #[inline(always)]
            move || {
                for (ours, theirs) in ours.as_chunks_mut().0.iter_mut().zip(theirs.as_chunks().0) {
                    *ours = combine(u64::from_le_bytes(*ours), u64::from_le_bytes(*theirs))
                        .to_le_bytes();
                }
            },
        );
    }
}
