//! Owned, aligned memory.

use core::fmt;
use core::ptr::NonNull;

use aligned_vec::{AVec, ConstAlign};

use super::Lines;
use crate::Error;
use crate::simd::{LINE_BYTES, Line};

/// The memory of a filter that owns it: whole cache lines, aligned to 64 bytes.
///
/// Small buffers come from the heap. With `std`, those of 2 MiB and more are mapped, so that the
/// system zeroes them lazily, and ask for huge pages.
pub struct Buffer {
    /// Kept beside the owner, so that a probe need not ask which kind that is.
    lines: NonNull<[Line]>,
    _owner: Owner,
}

/// Holds the memory until it is dropped. Moving an owner does not move its memory.
#[expect(dead_code, reason = "the fields exist to be dropped")]
enum Owner {
    // Not the crate's cache-line alignment, which is 128 on x86-64.
    Heap(AVec<Line, ConstAlign<LINE_BYTES>>),
    #[cfg(virtual_memory)]
    Pages(memmap2::MmapMut),
}

#[cfg(virtual_memory)]
const HUGE_PAGE: usize = 2 << 20;

// SAFETY: a buffer owns its lines as a `Vec` does, and changes them only through `&mut self`.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// `count` lines of zeros.
    pub(crate) fn zeroed(count: u64) -> Result<Self, Error> {
        let bytes = count.saturating_mul(LINE_BYTES as u64);
        let allocated = isize::try_from(bytes).ok().and_then(|_| {
            #[cfg(virtual_memory)]
            if bytes >= HUGE_PAGE as u64 {
                return Self::in_pages(count as usize);
            }
            Self::on_heap(count as usize)
        });
        allocated.ok_or(Error::OutOfMemory { bytes })
    }

    /// A buffer that holds a copy of `lines`.
    pub(crate) fn copy_of(lines: &[Line]) -> Result<Self, Error> {
        let mut buffer = Self::zeroed(lines.len() as u64)?;
        buffer.lines_mut().copy_from_slice(lines);
        Ok(buffer)
    }

    fn on_heap(count: usize) -> Option<Self> {
        let mut heap = AVec::new(LINE_BYTES);
        heap.try_reserve_exact(count).ok()?;
        heap.resize(count, [0; LINE_BYTES]);
        Some(Self { lines: NonNull::from(heap.as_mut_slice()), _owner: Owner::Heap(heap) })
    }

    #[cfg(virtual_memory)]
    fn in_pages(count: usize) -> Option<Self> {
        // The spare address space lets the lines start on a huge page, and is never touched.
        let bytes = count * LINE_BYTES;
        let mut pages = memmap2::MmapMut::map_anon(bytes + HUGE_PAGE).ok()?;
        let start = pages.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        // Only advice: where huge pages are off, small ones serve.
        #[cfg(target_os = "linux")]
        let _ = pages.advise_range(memmap2::Advice::HugePage, start, bytes);
        let lines = NonNull::from(pages[start..start + bytes].as_chunks_mut().0);
        Some(Self { lines, _owner: Owner::Pages(pages) })
    }

    #[inline(always)]
    pub(crate) fn lines_mut(&mut self) -> &mut [Line] {
        // SAFETY: the owner keeps the lines alive and initialised, and `&mut self` is exclusive.
        unsafe { self.lines.as_mut() }
    }

    #[cfg(atomic_words)]
    #[inline(always)]
    pub(super) fn as_ptr(&self) -> *mut [Line] {
        self.lines.as_ptr()
    }
}

impl Lines for Buffer {
    #[inline(always)]
    fn lines(&self) -> &[Line] {
        // SAFETY: the owner keeps the lines alive and initialised, and only `&mut self` changes them.
        unsafe { self.lines.as_ref() }
    }
}

impl AsRef<[u8]> for Buffer {
    #[inline(always)]
    fn as_ref(&self) -> &[u8] {
        self.lines().as_flattened()
    }
}

impl Clone for Buffer {
    /// # Panics
    /// If the memory cannot be allocated.
    fn clone(&self) -> Self {
        Self::copy_of(self.lines()).unwrap_or_else(|error| panic!("{error}"))
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Buffer").field("bytes", &(self.lines.len() * LINE_BYTES)).finish()
    }
}
