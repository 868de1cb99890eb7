//! The scalable filter of `docs/format.md`, bit by bit. The format leaves the sizes of stages to the
//! writer, so the model is given them.

use crate::bloom::Model;

struct Stage {
    k: u64,
    section_blocks: u64,
    capacity: u64,
    keys: u64,
    filter: Model,
}

pub struct Scalable {
    stages: Vec<Stage>,
}

impl Scalable {
    /// An empty filter that will grow into the stages of this stored body.
    pub fn sized_like(seed: u64, mut body: &[u8]) -> Self {
        let mut stages = Vec::new();
        while !body.is_empty() {
            let [k, section_blocks, capacity] =
                [0, 1, 2].map(|word| u64::from_le_bytes(body.as_chunks().0[word]));
            let bytes = (64 * k.div_ceil(8) * section_blocks) as usize;
            body = &body[64 + bytes..];
            stages.push(Stage {
                k,
                section_blocks,
                capacity,
                keys: 0,
                filter: Model::new(seed, k as u32, bytes),
            });
        }
        Self { stages }
    }

    pub fn contains(&self, digest: u64) -> bool {
        self.stages.iter().any(|stage| stage.filter.contains(digest))
    }

    pub fn insert(&mut self, digest: u64) -> bool {
        if self.contains(digest) {
            return false;
        }
        let stage = self.stages.iter_mut().find(|stage| stage.keys < stage.capacity).unwrap();
        stage.filter.insert(digest);
        stage.keys += 1;
        true
    }

    pub fn body(&self) -> Vec<u8> {
        let mut body = Vec::new();
        for stage in self.stages.iter().filter(|stage| stage.keys > 0) {
            let numbers = [stage.k, stage.section_blocks, stage.capacity, 0, 0, 0, 0, 0];
            body.extend(numbers.map(u64::to_le_bytes).as_flattened());
            body.extend(stage.filter.bytes());
        }
        body
    }
}
