//! Read-only mapped files.

use std::fs::File;
use std::io;
use std::path::Path;

use memmap2::Mmap;

use super::Lines;
use crate::simd::Line;

/// The memory of a filter that is probed in a mapped file.
#[derive(Debug)]
pub struct Mapped {
    map: Mmap,
    start: usize,
}

impl Mapped {
    /// # Safety
    /// Nothing may change or truncate the file while the result lives.
    pub(crate) unsafe fn open(path: &Path) -> io::Result<Self> {
        // SAFETY: the caller's promise is the one that `Mmap::map` asks for.
        Ok(Self { map: unsafe { Mmap::map(&File::open(path)?) }?, start: 0 })
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.map[self.start..]
    }

    /// The same mapping, without its first `bytes` bytes.
    pub(crate) fn skip(self, bytes: usize) -> Self {
        Self { start: self.start + bytes, ..self }
    }
}

impl Lines for Mapped {
    #[inline(always)]
    fn lines(&self) -> &[Line] {
        self.bytes().as_chunks().0
    }
}
