//! A mapped file that processes change together.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use memmap2::{MmapOptions, MmapRaw};

use super::atomic::{AtomicLine, AtomicLines, WritableStorage};

/// The memory of a filter that processes share.
///
/// Other processes write to it at any time, so it is only ever read as atomic words.
#[derive(Debug)]
pub struct SharedFile<const WRITABLE: bool> {
    map: MmapRaw,
    /// Whole lines before the filter's own.
    skipped_lines: usize,
    /// Device and inode. The mapping keeps the inode from being used again.
    identity: (u64, u64),
    pub(crate) path: PathBuf,
}

impl<const WRITABLE: bool> SharedFile<WRITABLE> {
    pub(crate) fn map(file: &File, path: PathBuf, skipped_lines: usize) -> io::Result<Self> {
        let options = MmapOptions::new();
        let map = if WRITABLE { options.map_raw(file) } else { options.map_raw_read_only(file) }?;
        let metadata = file.metadata()?;
        Ok(Self { map, skipped_lines, identity: (metadata.dev(), metadata.ino()), path })
    }

    /// Whether the path now names another file, or none.
    pub(crate) fn is_replaced(&self) -> io::Result<bool> {
        match self.path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(true),
            found => found.map(|metadata| (metadata.dev(), metadata.ino()) != self.identity),
        }
    }

    pub(crate) fn flush(&self) -> io::Result<()> {
        self.map.flush()
    }

    pub(crate) fn flush_async(&self) -> io::Result<()> {
        self.map.flush_async()
    }
}

impl<const WRITABLE: bool> AtomicLines for SharedFile<WRITABLE> {
    #[inline(always)]
    fn atomic_lines(&self) -> &[AtomicLine] {
        let count = self.map.len() / size_of::<AtomicLine>();
        // SAFETY: the mapping is page-aligned, holds `count` lines and lives as long as `self`.
        // Atomics take any value and allow outside writes. A mapping that is not writable gets
        // only relaxed loads, which 64-bit targets allow on read-only pages.
        let all = unsafe { core::slice::from_raw_parts(self.map.as_ptr().cast(), count) };
        &all[self.skipped_lines..]
    }
}

impl WritableStorage for SharedFile<true> {}
