//! The index of `docs/format.md`, as a separate Bloom filter for each member.

use std::collections::BTreeSet;

use crate::hash::{mix, scale, secret};

struct Member {
    class: u64,
    slice_rows: u64,
    rows: BTreeSet<u64>,
}

pub struct Index {
    seed: u64,
    k: u64,
    rate: f64,
    members: Vec<Member>,
}

const WIDTHS: [usize; 15] = [1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512];

impl Index {
    pub fn new(seed: u64, k: u32, rate: f64) -> Self {
        Self { seed, k: k.into(), rate, members: Vec::new() }
    }

    fn rows(&self, slice_rows: u64, digest: u64) -> impl Iterator<Item = u64> {
        let (hash, step) = (mix(digest, secret(self.seed, 0)), secret(self.seed, 1) | 1);
        (0..self.k).map(move |slice| {
            slice * slice_rows + scale(mix(hash, step.wrapping_mul(slice)), slice_rows)
        })
    }

    pub fn add(&mut self, digests: &[u64]) {
        let keys = BTreeSet::from_iter(digests).len() as u64;
        let mut classes = (3..).flat_map(|power| [2 << power, 3 << power]);
        let class = classes.find(|&class| class >= keys).unwrap();
        let rate =
            |rows: u64| (1.0 - (1.0 - 1.0 / rows as f64).powi(class as i32)).powi(self.k as i32);
        let slice_rows = (2..).find(|&rows| rate(rows) <= self.rate).unwrap();
        let rows = digests.iter().flat_map(|&digest| self.rows(slice_rows, digest)).collect();
        self.members.push(Member { class, slice_rows, rows });
    }

    /// The members for which `wanted` accepts how many of the keys they hold.
    pub fn find(&self, digests: &[u64], wanted: impl Fn(usize) -> bool) -> Vec<u32> {
        let held = |member: &Member| {
            let holds = |&&digest: &&u64| {
                self.rows(member.slice_rows, digest).all(|row| member.rows.contains(&row))
            };
            digests.iter().filter(holds).count()
        };
        (0..)
            .zip(&self.members)
            .filter(|(_, member)| wanted(held(member)))
            .map(|(id, _)| id)
            .collect()
    }

    pub fn body(&self) -> Vec<u8> {
        let mut tiles: Vec<Vec<usize>> = Vec::new();
        for (id, member) in self.members.iter().enumerate() {
            let is_open = |tile: &&mut Vec<usize>| {
                self.members[tile[0]].class == member.class && tile.len() < 512
            };
            match tiles.iter_mut().find(is_open) {
                Some(tile) => tile.push(id),
                None => tiles.push(vec![id]),
            }
        }
        tiles.iter().flat_map(|tile| self.tile(tile)).collect()
    }

    fn tile(&self, ids: &[usize]) -> Vec<u8> {
        let Member { class, slice_rows, .. } = self.members[ids[0]];
        let width = WIDTHS.into_iter().find(|&width| width >= ids.len()).unwrap();
        let numbers = [class, slice_rows, ids.len() as u64, 0, 0, 0, 0, 0];
        let mut bytes = numbers.map(u64::to_le_bytes).concat();
        bytes.extend(ids.iter().flat_map(|&id| (id as u32).to_le_bytes()));
        bytes.resize(64 + (4 * width).next_multiple_of(64), 0);
        let mut rows = vec![0; ((self.k * slice_rows) as usize * width).div_ceil(512) * 64 + 64];
        for (column, &id) in ids.iter().enumerate() {
            for bit in self.members[id].rows.iter().map(|&row| row as usize * width + column) {
                rows[bit / 8] |= 1 << (bit % 8);
            }
        }
        [bytes, rows].concat()
    }
}
