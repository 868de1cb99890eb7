//! The sizes of this CPU's caches, and prefetching into them.

#[cfg(x86_vectors)]
use core::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Bytes of second-level cache. Beyond about that, prefetching pays.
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
    const ZEN_5: u8 = 0x1a;
    let cpu = raw_cpuid::CpuId::new();
    let is_amd = cpu.get_vendor_info()?.as_str() == "AuthenticAMD";
    FIRST_LEVEL_IS_FASTER.store(is_amd && cpu.get_feature_info()?.family_id() >= ZEN_5, Relaxed);
    let cache = cpu.get_cache_parameters()?.find(|c| c.level() == level)?;
    let set_bytes = cache.associativity() * cache.coherency_line_size();
    Some(set_bytes * cache.physical_line_partitions() * cache.sets())
}

#[cfg(not(all(x86_vectors, not(target_env = "sgx"))))]
fn ask_cpu(_level: u8) -> Option<usize> {
    None
}

/// The cache that lines from many random places are best prefetched into. Ask once for many lines.
#[derive(Clone, Copy)]
pub(crate) struct Level {
    #[cfg(x86_vectors)]
    is_first: bool,
}

impl Level {
    #[inline(always)]
    pub(crate) fn best() -> Self {
        Self {
            #[cfg(x86_vectors)]
            is_first: FIRST_LEVEL_IS_FASTER.load(Relaxed),
        }
    }

    /// Starts loading `items[index]`. Any index is safe.
    #[inline(always)]
    pub(crate) fn prefetch<T>(self, items: &[T], index: usize) {
        #[cfg(x86_vectors)]
        if self.is_first {
            let address = items.as_ptr().wrapping_add(index);
            // SAFETY: a prefetch never faults and reads nothing that the program can see, and the
            // target has SSE.
            return unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) };
        }
        prefetch_to_l2(items, index);
    }
}

/// On most CPUs the first-level cache has too few miss buffers, which then limit the lines in flight.
/// Zen 5 has enough, and probes memory a sixth faster that way. Set when the cache sizes are learnt.
#[cfg(x86_vectors)]
static FIRST_LEVEL_IS_FASTER: core::sync::atomic::AtomicBool =
    core::sync::atomic::AtomicBool::new(false);

/// Starts loading `items[index]` into the second-level cache. Any index is safe.
#[inline(always)]
pub(crate) fn prefetch_to_l2<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(x86_vectors)]
    // SAFETY: as in `Level::prefetch`.
    unsafe {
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
