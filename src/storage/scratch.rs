//! Stack space that costs nothing until it is written.

use core::mem::MaybeUninit;

/// Room for `N` words. Zeroing a plain array of this size would cost more than a short batch does.
#[repr(align(64))]
pub(crate) struct Scratch<const N: usize>([MaybeUninit<u64>; N]);

impl<const N: usize> Scratch<N> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self([const { MaybeUninit::uninit() }; N])
    }

    /// Writes the first `N` values at most, and lends what it wrote.
    #[inline(always)]
    pub(crate) fn fill(&mut self, values: impl Iterator<Item = u64>) -> &mut [u64] {
        // A fold, so that if the compiler declines to inline a long hash, it keeps the loop with it.
        let slots = &mut self.0;
        let written = values.take(N).fold(0, |written, value| {
            slots[written].write(value);
            written + 1
        });
        // SAFETY: the loop itself counted the slots that it initialised, whatever `values` did.
        unsafe { core::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), written) }
    }

    /// Lends `count` zeros, or `N` if that is fewer.
    #[inline(always)]
    pub(crate) fn zeroed(&mut self, count: usize) -> &mut [u64] {
        // Not through `fill`, whose fold may stay a call that stores one word at a time.
        let slots = &mut self.0[..count.min(N)];
        slots.fill(MaybeUninit::new(0));
        // SAFETY: the line above initialised these slots.
        unsafe { core::slice::from_raw_parts_mut(slots.as_mut_ptr().cast(), slots.len()) }
    }
}
