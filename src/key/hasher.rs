//! The seeded functions from keys to digests, and from digests to hashes.

use core::fmt;

use rapidhash::v3::{RapidSecrets, rapidhash_v3_inline};

use super::{HashedKey, Key};
use crate::simd::Word;

/// A seed, and the secrets derived from it, with which keys become digests.
#[derive(Clone, PartialEq, Eq)]
pub struct KeyHasher {
    seed: u64,
    /// All of rapidhash's secrets come from the seed. With its published ones, outsiders could
    /// write strings that collide under every seed.
    secrets: RapidSecrets,
    word_secrets: [[u64; 2]; 4],
    /// One for each independent hash that a filter takes of a digest.
    salts: [u64; Self::SALTS],
}

impl KeyHasher {
    pub(crate) const SALTS: usize = 8;

    /// The hasher of every filter that has this seed.
    pub fn new(seed: u64) -> Self {
        let secret = |index: usize| split_mix(seed, index as u64);
        Self {
            seed,
            salts: core::array::from_fn(secret),
            word_secrets: bytemuck::cast::<[u64; 8], _>(core::array::from_fn(|index| {
                secret(16 + index)
            })),
            secrets: RapidSecrets {
                seed: secret(8),
                secrets: core::array::from_fn(|index| secret(9 + index)),
            },
        }
    }

    /// The seed.
    #[inline]
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Hashes a key once, for use with any number of filters that have this seed.
    #[inline]
    pub fn hash<K: Key + ?Sized>(&self, key: &K) -> HashedKey {
        HashedKey::new(key.digest(self), self.seed)
    }

    /// The digest of a byte string.
    #[inline(always)]
    pub fn bytes(&self, bytes: &[u8]) -> u64 {
        match bytes.len() {
            8..=64 => self.typical_bytes(bytes),
            0..8 => rapidhash_v3_inline::<true, false, false>(bytes, &self.secrets),
            _ => self.long_bytes(bytes),
        }
    }

    /// Takes no branch on the length. In a column of mixed lengths, the mispredictions of a general
    /// hash cost three times the hashing.
    #[inline(always)]
    fn typical_bytes(&self, bytes: &[u8]) -> u64 {
        // Four words from the front and four from the back, which overlap in shorter strings.
        let last = bytes.len() - 8;
        let word = |at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().unwrap());
        let mut digest = GOLDEN_RATIO.wrapping_mul(bytes.len() as u64);
        for (pair, secrets) in self.word_secrets.iter().enumerate() {
            let inset = last.min(8 * pair);
            let (front, back) = (word(inset), word(last - inset));
            digest ^= folded_product(front ^ secrets[0], back ^ secrets[1]);
        }
        digest
    }

    #[inline(never)]
    fn long_bytes(&self, bytes: &[u8]) -> u64 {
        rapidhash_v3_inline::<true, false, false>(bytes, &self.secrets)
    }

    /// The digest of a pair, from the digests of its parts. Longer tuples fold from the left.
    #[inline(always)]
    pub fn combine(&self, first: u64, second: u64) -> u64 {
        let [a, b, ..] = self.secrets.secrets;
        folded_product(first ^ a, second ^ b)
    }

    /// The salt of a filter's `index`th independent hash.
    #[inline(always)]
    pub(crate) fn salt(&self, index: usize) -> u64 {
        self.salts[index]
    }
}

/// Leaves the seed out: it is what keeps outsiders from choosing keys, and logs travel.
impl fmt::Debug for KeyHasher {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("KeyHasher").finish_non_exhaustive()
    }
}

#[inline(always)]
fn folded_product(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

pub(crate) const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
// The multipliers of SplitMix64, found by David Stafford.
const STAFFORD_1: u64 = 0xbf58_476d_1ce4_e5b9;
const STAFFORD_2: u64 = 0x94d0_49bb_1331_11eb;

/// Output number `index` of SplitMix64 (Steele, Lea and Flood, 2014).
fn split_mix(seed: u64, index: u64) -> u64 {
    let state = seed.wrapping_add(GOLDEN_RATIO.wrapping_mul(index + 1));
    let state = (state ^ state >> 30).wrapping_mul(STAFFORD_1);
    let state = (state ^ state >> 27).wrapping_mul(STAFFORD_2);
    state ^ state >> 31
}

/// The hash of a digest: a bijection whose top bits are well mixed. Take addresses from those, and
/// all else from [`remix`].
#[inline(always)]
pub(crate) fn mix<W: Word>(digest: W, salt: u64) -> W {
    // A multiply carries only upwards. Without this first fold, keys that differ only in their top
    // bits get one round of mixing, and one seed in fifty multiplies their rate by ten. The odd
    // distance keeps keys with equal halves from cancelling.
    let folded = digest.xor(digest.shift_right(33));
    let product = folded.xor(digest.splat(salt)).times(digest.splat(STAFFORD_1));
    product.fold_and_multiply(STAFFORD_2)
}

/// 64 well-mixed bits that, for a filter's purposes, are independent of the top bits of `hash`.
#[inline(always)]
pub(crate) fn remix<W: Word>(hash: W) -> W {
    hash.fold_and_multiply(GOLDEN_RATIO)
}
