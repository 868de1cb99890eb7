//! Parquet's split-block filter, bit by bit. It shares no code with the library.

const SALT: [u64; 8] = [
    0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31,
];

pub struct SplitBlock {
    pub bytes: Vec<u8>,
}

impl SplitBlock {
    pub fn new(bytes: usize) -> Self {
        Self { bytes: vec![0; bytes] }
    }

    fn bits(&self, plain: &[u8]) -> [usize; 8] {
        let hash = twox_hash::XxHash64::oneshot(0, plain);
        let block = (hash / (1 << 32) * (self.bytes.len() as u64 / 32)) >> 32;
        let bit_in = |word: usize| hash % (1 << 32) * SALT[word] % (1 << 32) / (1 << 27);
        std::array::from_fn(|word| 256 * block as usize + 32 * word + bit_in(word) as usize)
    }

    pub fn insert(&mut self, plain: &[u8]) {
        for bit in self.bits(plain) {
            self.bytes[bit / 8] |= 1 << (bit % 8);
        }
    }

    pub fn contains(&self, plain: &[u8]) -> bool {
        self.bits(plain).iter().all(|bit| self.bytes[bit / 8] >> (bit % 8) & 1 == 1)
    }
}
