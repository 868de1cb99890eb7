//! What a cuckoo filter holds, whichever bucket each fingerprint is in.

use std::collections::BTreeMap;

use super::hash::{mix, remix, scale, secret};
use super::stored::StoredBits;

pub struct Cuckoo {
    salt: u64,
    width: u64,
    buckets: u64,
    /// The copies of each fingerprint, by the lower of its two buckets.
    pub copies: BTreeMap<u128, u64>,
}

impl Cuckoo {
    pub fn read(stored: &[u8]) -> Self {
        let stored = StoredBits(stored);
        let [_, width, buckets, ..] = stored.shape();
        let mut model =
            Self { salt: secret(stored.seed(), 0), width, buckets, copies: BTreeMap::new() };
        for slot in 0..4 * buckets {
            let fingerprint = stored.field(slot * width, width);
            if fingerprint != 0 {
                let follows_one = slot % 4 == 0 || stored.field((slot - 1) * width, width) != 0;
                assert!(follows_one, "a bucket fills from its first slot");
                *model.copies.entry(model.name(slot / 4, fingerprint)).or_default() += 1;
            }
        }
        model
    }

    fn name(&self, bucket: u64, fingerprint: u64) -> u128 {
        let sum = scale(remix(fingerprint.wrapping_mul(0x9e3779b97f4a7c15)), self.buckets) | 1;
        let other = (sum + self.buckets - bucket) % self.buckets;
        (bucket.min(other) as u128) << 64 | fingerprint as u128
    }

    /// The key's entry in `copies`.
    pub fn name_of(&self, digest: u64) -> u128 {
        let hash = mix(digest, self.salt);
        self.name(scale(hash, self.buckets), (remix(hash) >> (64 - self.width)).max(1))
    }
}
