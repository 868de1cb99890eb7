//! The sizes of this CPU's caches, and prefetching into them.

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Bytes of second-level cache. Beyond it, prefetching pays.
#[inline(always)]
pub(crate) fn l2_bytes() -> usize {
    static KNOWN: AtomicUsize = AtomicUsize::new(0);
    remembered(&KNOWN, 2, 512 << 10)
}

/// Bytes of third-level cache. Beyond it, sorting keys by address pays.
#[inline(always)]
pub(crate) fn l3_bytes() -> usize {
    static KNOWN: AtomicUsize = AtomicUsize::new(0);
    remembered(&KNOWN, 3, 16 << 20)
}

/// `typical` serves where the CPU does not say. Threads that race here store the same value.
#[inline(always)]
fn remembered(known: &AtomicUsize, level: u8, typical: usize) -> usize {
    #[cold]
    fn learn(known: &AtomicUsize, level: u8, typical: usize) -> usize {
        let bytes = ask_cpu(level).unwrap_or(typical);
        known.store(bytes, Relaxed);
        bytes
    }
    match known.load(Relaxed) {
        0 => learn(known, level, typical),
        bytes => bytes,
    }
}

#[cfg(all(x86_vectors, not(target_env = "sgx")))]
fn ask_cpu(level: u8) -> Option<usize> {
    let cache = raw_cpuid::CpuId::new().get_cache_parameters()?.find(|c| c.level() == level)?;
    let set_bytes = cache.associativity() * cache.coherency_line_size();
    Some(set_bytes * cache.physical_line_partitions() * cache.sets())
}

#[cfg(not(all(x86_vectors, not(target_env = "sgx"))))]
fn ask_cpu(_level: u8) -> Option<usize> {
    None
}

/// Starts loading `items[index]` into the second-level cache. Any index is safe.
///
/// Not the first level: it has fewer miss buffers, which then limit the lines in flight.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(x86_vectors)]
    // SAFETY: a prefetch never faults and reads nothing that the program can see, and the target
    // has SSE.
    unsafe {
        use core::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and reads nothing that the program can see.
    unsafe {
        core::arch::asm!(
            "prfm pldl2keep, [{}]",
            in(reg) address,
            options(readonly, nostack, preserves_flags),
        );
    }
    let _ = address;
}
