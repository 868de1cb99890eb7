//! Where a filter's bytes live. Kernels see only slices, so one filter type serves them all.

#[cfg(atomic_words)]
mod atomic;
mod buffer;
#[cfg(feature = "mmap")]
mod mapped;
mod scratch;
#[cfg(shared_files)]
mod shared;

#[cfg(atomic_words)]
pub(crate) use atomic::AtomicLine;
#[cfg(atomic_words)]
pub use atomic::{AtomicBuffer, AtomicStorage, WritableStorage};
pub use buffer::Buffer;
#[cfg(feature = "mmap")]
pub use mapped::Mapped;
pub(crate) use scratch::Scratch;
#[cfg(shared_files)]
pub use shared::SharedFile;

use crate::simd::Line;

/// Memory that a filter can be probed in: its own [`Buffer`], borrowed bytes, or a mapped file.
pub trait Storage: Lines {}

impl<S: Lines> Storage for S {}

/// The working part of [`Storage`]. Users cannot name it, so they cannot implement it.
pub trait Lines {
    /// The memory as whole cache lines.
    fn lines(&self) -> &[Line];
}

impl Lines for &[u8] {
    #[inline(always)]
    fn lines(&self) -> &[Line] {
        self.as_chunks().0
    }
}
