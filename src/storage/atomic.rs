//! Owned memory that threads change together.

use core::sync::atomic::AtomicU64;

use super::Buffer;
use crate::simd::LANES;

/// Eight little-endian lanes, each read and written as one atomic word. A vector load that raced
/// with those writes would be undefined behaviour.
pub(crate) type AtomicLine = [AtomicU64; LANES];

/// Memory that is only ever touched through atomic words. Users cannot name it.
pub trait AtomicLines {
    /// The memory as whole cache lines.
    fn atomic_lines(&self) -> &[AtomicLine];
}

/// [`AtomicLines`] that may be written. Others may lie in read-only pages, and get only relaxed loads.
pub trait Writable: AtomicLines {}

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

impl Writable for AtomicBuffer {}

impl AtomicLines for AtomicBuffer {
    #[inline(always)]
    fn atomic_lines(&self) -> &[AtomicLine] {
        // SAFETY: both kinds of line are 64 bytes that take any value, the buffer aligns them, and
        // its pointer may write. `self` owns the buffer and lends no plain view of it.
        unsafe { &*(self.0.as_ptr() as *const [AtomicLine]) }
    }
}
