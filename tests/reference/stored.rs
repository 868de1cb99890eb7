//! The words and bits of a stored filter, read one at a time as `docs/format.md` describes them.

use super::hash::secret;

pub struct StoredBits<'a>(pub &'a [u8]);

impl StoredBits<'_> {
    fn word(&self, index: usize) -> u64 {
        u64::from_le_bytes(self.0[8 * index..][..8].try_into().unwrap())
    }

    pub fn seed(&self) -> u64 {
        self.word(2)
    }

    pub fn shape(&self) -> [u64; 5] {
        [7, 8, 9, 10, 11].map(|index| self.word(index))
    }

    /// The salt of a static filter that was built at this attempt.
    pub fn salt(&self, attempt: u64) -> u64 {
        secret(self.seed(), 0).wrapping_add(attempt.wrapping_mul(0x9e3779b97f4a7c15))
    }

    /// `width` bits of the body, from bit `position` on.
    pub fn field(&self, position: u64, width: u64) -> u64 {
        let bit = |at: u64| (self.0[128 + (at / 8) as usize] >> (at % 8) & 1) as u64;
        (0..width).map(|index| bit(position + index) << index).sum()
    }
}

/// Bits as bytes, from the lowest, with zeros up to `length` bytes.
pub fn packed(bits: &[bool], length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    for (at, &bit) in bits.iter().enumerate() {
        bytes[at / 8] |= (bit as u8) << (at % 8);
    }
    bytes
}
