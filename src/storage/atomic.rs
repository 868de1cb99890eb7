//! Owned memory that threads change together.

use core::sync::atomic::AtomicU64;

use super::Buffer;
use crate::simd::LANES;

/// Eight little-endian lanes, each read and written as one atomic word. A vector load that raced
/// with those writes would be undefined behaviour.
pub(crate) type AtomicLine = [AtomicU64; LANES];

/// Memory that an atomic filter can be probed in: its own [`AtomicBuffer`], or a file that processes
/// share. It is only ever touched through atomic words.
pub trait AtomicStorage: AtomicLines {}

impl<S: AtomicLines> AtomicStorage for S {}

/// The working part of [`AtomicStorage`]. Users cannot name it, so they cannot implement it.
pub trait AtomicLines {
    /// The memory as whole cache lines.
    fn atomic_lines(&self) -> &[AtomicLine];
}

/// [`AtomicStorage`] that takes inserts. Any other may lie in read-only pages, and gets only relaxed
/// loads.
///
/// ```
/// use bloomline::*;
///
/// fn is_first_visit(seen: &AtomicBloomFilter<impl WritableStorage>, url: &str) -> bool {
///     seen.insert(url)
/// }
///
/// let seen = AtomicBloomFilter::new(1_000, 0.01)?;
/// assert!(is_first_visit(&seen, "/home") && !is_first_visit(&seen, "/home"));
/// # Ok::<(), Error>(())
/// ```
pub trait WritableStorage: AtomicStorage {}

/// The memory of a filter that threads share.
#[derive(Debug)]
pub struct AtomicBuffer(Buffer);

impl AtomicBuffer {
    pub(crate) fn new(buffer: Buffer) -> Self {
        Self(buffer)
    }

    pub(crate) fn into_plain(self) -> Buffer {
        self.0
    }
}

impl WritableStorage for AtomicBuffer {}

impl AtomicLines for AtomicBuffer {
    #[inline(always)]
    fn atomic_lines(&self) -> &[AtomicLine] {
        // SAFETY: both kinds of line are 64 bytes that take any value, the buffer aligns them, and
        // its pointer may write. `self` owns the buffer and lends no plain view of it.
        unsafe { &*(self.0.as_ptr() as *const [AtomicLine]) }
    }
}
