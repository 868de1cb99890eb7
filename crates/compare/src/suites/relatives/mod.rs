//! The counting, window and scalable filters, and the bit-sliced index.

pub mod ancestors;
pub mod counting;
pub mod index;
pub mod scalable;
pub mod window;

/// A bitmap for `count` answers.
fn bitmap_for(count: usize) -> Vec<u64> {
    vec![0; count.div_ceil(64)]
}
