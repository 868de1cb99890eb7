//! Plain-arithmetic parts of the operations on tables of packed fields.

/// The bits that one unaligned 8-byte load is sure to give, wherever in a byte they start.
pub(crate) const FIELD_BITS: u32 = 57;

/// The eight bytes from each of `firsts` on. Separate loads, since AVX2's gather is slower than they
/// are on Zen, and on Intel CPUs with the Downfall microcode.
#[cfg(x86_vectors)]
#[inline(always)]
pub(super) fn words_at<const N: usize>(bytes: &[u8], firsts: [u64; N]) -> [u64; N] {
    let last = bytes.len().checked_sub(8).unwrap();
    let mut words = [0; N];
    for (word, first) in words.iter_mut().zip(firsts) {
        // One comparison, after which the compiler drops those of the slicing.
        assert!(first as usize <= last);
        *word = u64::from_ne_bytes(*bytes[first as usize..].first_chunk().unwrap());
    }
    words
}

/// [`Simd::nth_one`](super::Simd::nth_one) without a deposit instruction, after Vigna's "Broadword
/// implementation of rank/select queries" (2008): find the byte by running counts, then look it up.
#[inline(always)]
pub(super) fn nth_one(word: u64, rank: u32) -> u64 {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    static IN_BYTE: [[u8; 8]; 256] = {
        let mut table = [[0; 8]; 256];
        let mut entry = 8usize;
        while entry < 256 * 8 {
            let (byte, rank) = (entry / 8, entry % 8);
            let lowest = byte & byte.wrapping_neg();
            table[byte][rank] =
                if rank == 0 { lowest as u8 } else { table[byte ^ lowest][rank - 1] };
            entry += 1;
        }
        table
    };
    let pairs = word - ((word >> 1) & (0x55 * EACH_BYTE));
    let nibbles = (pairs & (0x33 * EACH_BYTE)) + ((pairs >> 2) & (0x33 * EACH_BYTE));
    let running = ((nibbles + (nibbles >> 4)) & (0x0f * EACH_BYTE)).wrapping_mul(EACH_BYTE);
    // A byte's top bit survives the subtraction if its running count exceeds the rank.
    let reached =
        ((running | (0x80 * EACH_BYTE)) - u64::from(rank + 1) * EACH_BYTE) >> 7 & EACH_BYTE;
    if reached == 0 {
        return 0;
    }
    let shift = reached.trailing_zeros();
    let earlier = u32::from((running << 8 >> shift) as u8);
    u64::from(IN_BYTE[usize::from((word >> shift) as u8)][(rank - earlier) as usize % 8]) << shift
}
