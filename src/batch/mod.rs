//! The path of a batch: keys become digests, digests pass through the pipeline, and its words of 64
//! answers become bitmaps, selections and counts.

pub(crate) mod answers;
#[cfg(feature = "rayon")]
pub(crate) mod parallel;
pub(crate) mod partition;
mod pipeline;
pub(crate) mod selection;
pub(crate) mod slabs;

pub(crate) use pipeline::{Group, Kernel, run};

/// Answers in a word of a bitmap.
pub(crate) const WORD_BITS: usize = 64;

/// The words that hold the answers for `keys` keys.
#[inline(always)]
pub(crate) fn words_for(keys: usize) -> usize {
    keys.div_ceil(WORD_BITS)
}

/// Clears the bits that follow the answers for `keys` keys in the last of their words.
#[inline(always)]
pub(crate) fn clear_spare_bits(words: &mut [u64], keys: usize) {
    if let Some(last) = words.last_mut() {
        *last &= u64::MAX >> (keys.wrapping_neg() % WORD_BITS);
    }
}
