//! Boost.Bloom, compiled for this very CPU.

use std::ffi::c_void;

use super::Peer;

unsafe extern "C" {
    safe fn boost_new(bits: usize, wide: bool) -> *mut c_void;
    fn boost_delete(peer: *mut c_void);
    fn boost_insert(peer: *mut c_void, keys: *const u64, count: usize, bulk: bool);
    fn boost_count(peer: *const c_void, keys: *const u64, count: usize, bulk: bool) -> usize;
}

/// Its calls are the bulk one and a loop of single ones.
pub struct Boost(*mut c_void);

// SAFETY: the C++ object belongs to this value alone, and keeps no thread-local state.
unsafe impl Send for Boost {}

impl Boost {
    /// `wide` picks 512-bit blocks over 256-bit ones.
    pub fn new(bytes: usize, wide: bool) -> Self {
        Self(boost_new(8 * bytes, wide))
    }
}

impl Peer for Boost {
    fn calls(&self) -> usize {
        2
    }

    fn insert(&mut self, call: usize, keys: &[u64]) {
        // SAFETY: the object is alive, and the pointer and count describe a slice.
        unsafe { boost_insert(self.0, keys.as_ptr(), keys.len(), call == 0) }
    }

    fn count(&mut self, call: usize, keys: &[u64]) -> usize {
        // SAFETY: as in `insert`.
        unsafe { boost_count(self.0, keys.as_ptr(), keys.len(), call == 0) }
    }
}

impl Drop for Boost {
    fn drop(&mut self) {
        // SAFETY: the object came from `boost_new`, and is not used again.
        unsafe { boost_delete(self.0) }
    }
}
