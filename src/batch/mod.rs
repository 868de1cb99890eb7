//! The path of a batch: keys become digests, digests pass through the pipeline, and its words of 64
//! answers become bitmaps, selections and counts.

pub(crate) mod answers;
#[cfg(feature = "rayon")]
pub(crate) mod parallel;
pub(crate) mod partition;
mod pipeline;
pub(crate) mod slabs;

pub(crate) use pipeline::{Group, Kernel, run};

/// Answers in a word of a bitmap.
pub(crate) const WORD_BITS: usize = 64;

/// The words that hold the answers for `keys` keys.
#[inline(always)]
pub(crate) fn words_for(keys: usize) -> usize {
    keys.div_ceil(WORD_BITS)
}
