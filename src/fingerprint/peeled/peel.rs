//! The construction that xor and fuse filters share.
//!
//! A cell that only one key has can be set last, to whatever that key needs. *Peeling* takes such keys
//! out until none is left, and the cells are then set in the reverse order.
//!
//! A cell keeps only the number of its keys and the xor of their hashes. Neither depends on the order
//! in which keys came, so nor does the table.

use super::{Edges, Peeled, mismatch};
use crate::config::Config;
use crate::fingerprint::bits;
use crate::fingerprint::filter::bytes_mut;
use crate::fingerprint::layout::Layout;
use crate::fingerprint::solve::{self, ByPlace, Source};
use crate::key::mix;
use crate::simd::{LINE_BYTES, Simd, Task, Word};
use crate::storage::Buffer;
use crate::{Digests, Error};

/// The most cells that are worked on without sorting the keys first. It shapes the table, so it must
/// not follow the CPU's cache.
const UNSORTED_CELLS: usize = 1 << 18;

/// Keys that pass through each stage together.
const CHUNK: usize = 64;

/// Cells that [`Simd::compress`] takes at once.
const STEP: usize = 16;

/// The table, if these keys can be peeled.
pub(super) fn solve<G: Edges>(
    layout: &Peeled<G>,
    config: &Config,
    source: &Source<'_>,
) -> Result<Option<Buffer>, Error> {
    let (graph, (range, shift)) = (layout.graph, layout.graph.binning());
    let by = ByPlace { salt: solve::salt(config, layout.attempt), range, shift };
    let cells = (graph.cells() / u64::from(graph.shards())) as usize;
    let mut memory =
        Buffer::zeroed((13 * cells as u64 + 4 * STEP as u64).div_ceil(LINE_BYTES as u64))?;
    let mut peeler = Peeler::new(*layout, by.salt, bytes_mut(&mut memory), cells);
    let mut run = |job: Job<'_>| config.engine.run((&mut peeler, job));

    if graph.shards() > 1 {
        let Some(bins) = source.sorted(config, by)? else { return Ok(None) };
        let mut table = Buffer::zeroed(layout.lines())?;
        let solved = (0..by.bins()).all(|shard| {
            run(Job::Add(Digests::U64(bins.bin(shard))));
            run(Job::PeelBelow(cells)) && run(Job::Assign(bytes_mut(&mut table), shard * cells))
        });
        return Ok(solved.then_some(table));
    }

    if cells <= UNSORTED_CELLS {
        source.for_each(config, &mut |slab| _ = run(Job::Add(slab)));
    } else {
        // Peeling follows close behind adding, so both work in a window that stays in the cache.
        let Some(bins) = source.sorted(config, by)? else { return Ok(None) };
        for bin in 0..by.bins() {
            run(Job::Add(Digests::U64(bins.bin(bin))));
            run(Job::PeelBelow(cells.min((bin + 1) << by.shift)));
        }
    }
    if !run(Job::PeelBelow(cells)) {
        return Ok(None);
    }
    let mut table = Buffer::zeroed(layout.lines())?;
    run(Job::Assign(bytes_mut(&mut table), 0));
    Ok(Some(table))
}

/// Work for a peeler. The answer to each is whether every key so far is peeled.
enum Job<'a> {
    Add(Digests<'a>),
    /// Peels all that can be, given that the cells below this have all their keys.
    PeelBelow(usize),
    /// Sets the cells of the shard that starts at this cell of the table, and gets ready for the next.
    Assign(&'a mut [u8], usize),
}

impl<G: Edges> Task for (&mut Peeler<'_, G>, Job<'_>) {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> bool {
        let (peeler, job) = self;
        match job {
            Job::Add(digests) => peeler.add(simd, digests),
            Job::PeelBelow(complete) => peeler.peel_below(simd, complete),
            Job::Assign(table, first_cell) => peeler.assign(simd, table, first_cell),
        }
        peeler.unpeeled == 0
    }
}

/// The cells of one shard, at 13 bytes each.
struct Peeler<'a, G> {
    layout: Peeled<G>,
    salt: u64,
    /// The xor of the hashes of each cell's keys. A peeled key stays in the cell that it owns.
    hashes: &'a mut [u64],
    counts: &'a mut [u8],
    /// The cells in the order in which they were left with one key. Each owns that key, unless another
    /// of the key's cells came first.
    queue: &'a mut [u32],
    queued: usize,
    unpeeled: usize,
    /// The cells below this will get no more keys.
    complete: usize,
    /// A count has wrapped, which takes repeated keys.
    overflowed: bool,
}

/// Some hashes, and their cells.
#[repr(align(64))]
struct Chunk {
    hashes: [u64; CHUNK],
    cells: [[u64; CHUNK]; 3],
}

impl Chunk {
    const EMPTY: Self = Self { hashes: [0; CHUNK], cells: [[0; CHUNK]; 3] };

    /// Finds the cells of the first `count` hashes.
    #[inline(always)]
    fn locate<S: Simd>(&mut self, simd: S, graph: impl Edges, count: usize) {
        for key in places::<S>(count) {
            let (_, [a, b, c]) = graph.edge(simd.load(&self.hashes[key..]));
            a.store(&mut self.cells[0][key..]);
            b.store(&mut self.cells[1][key..]);
            c.store(&mut self.cells[2][key..]);
        }
    }

    /// Takes the hashes that these cells hold, and finds their cells.
    #[inline(always)]
    fn fetch<S: Simd>(&mut self, simd: S, graph: impl Edges, hashes: &[u64], owners: &[u32]) {
        for (hash, &owner) in self.hashes.iter_mut().zip(owners) {
            *hash = hashes[owner as usize];
        }
        self.locate(simd, graph, owners.len());
    }
}

/// Where each vector of a chunk's first `count` keys starts.
#[inline(always)]
fn places<S: Simd>(count: usize) -> impl Iterator<Item = usize> {
    (0..count.min(CHUNK).div_ceil(S::Word::WIDTH)).map(|vector| vector * S::Word::WIDTH)
}

impl<'a, G: Edges> Peeler<'a, G> {
    fn new(layout: Peeled<G>, salt: u64, zeros: &'a mut [u8], cells: usize) -> Self {
        let (hashes, rest) = zeros.split_at_mut(8 * cells);
        let (queue, counts) = rest.split_at_mut(4 * (cells + STEP));
        Self {
            layout,
            salt,
            hashes: bytemuck::cast_slice_mut(hashes),
            counts: &mut counts[..cells],
            queue: bytemuck::cast_slice_mut(queue),
            queued: 0,
            unpeeled: 0,
            complete: 0,
            overflowed: false,
        }
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, digests: Digests<'_>) {
        let (hashes, mut chunk) = (&mut *self.hashes, Chunk::EMPTY);
        let counts = &mut self.counts[..hashes.len()];
        for first in (0..digests.len()).step_by(CHUNK) {
            let count = CHUNK.min(digests.len() - first);
            match digests.slice(first..first + count) {
                Digests::U64(digests) => chunk.hashes[..count].copy_from_slice(digests),
                narrow => (0..count).for_each(|key| chunk.hashes[key] = narrow.get(key)),
            }
            for key in places::<S>(count) {
                mix(simd.load(&chunk.hashes[key..]), self.salt).store(&mut chunk.hashes[key..]);
            }
            chunk.locate(simd, self.layout.graph, count);
            for (key, &hash) in chunk.hashes[..count].iter().enumerate() {
                for cells in &chunk.cells {
                    let cell = cells[key] as usize;
                    hashes[cell] ^= hash;
                    counts[cell] = counts[cell].wrapping_add(1);
                    if counts[cell] == 0 {
                        self.overflowed = true;
                    }
                }
            }
        }
        self.unpeeled += digests.len();
    }

    /// It works a chunk at a time in stages, so that no branch, and no address within a stage, depends
    /// on what the stage loads. The CPU can then work on many keys at once.
    #[inline(always)]
    fn peel_below<S: Simd>(&mut self, simd: S, complete: usize) {
        if self.overflowed {
            return;
        }
        let (hashes, queue) = (&mut *self.hashes, &mut *self.queue);
        let counts = &mut self.counts[..hashes.len()];
        let (mut head, mut tail, mut peeled) = (self.queued, self.queued, 0);
        for (cell, &count) in (self.complete..).zip(&counts[self.complete..complete]) {
            queue[tail] = cell as u32;
            tail += usize::from(count == 1);
        }
        let (mut chunk, mut left) = (Chunk::EMPTY, [[0; CHUNK]; 3]);
        while head < tail {
            let count = CHUNK.min(tail - head);
            let owners = &queue[head..head + count];
            head += count;
            chunk.fetch(simd, self.layout.graph, hashes, owners);
            for (key, &owner) in owners.iter().enumerate() {
                // If another cell took the key meanwhile, this changes nothing.
                let keys = counts[owner as usize];
                let is_live = u64::from(keys).wrapping_neg();
                let hash = chunk.hashes[key] & is_live;
                for (cells, left) in chunk.cells.iter().zip(&mut left) {
                    let cell = cells[key] as usize;
                    hashes[cell] ^= hash;
                    counts[cell] = counts[cell].wrapping_sub(keys);
                    left[key] = u64::from(counts[cell]) & is_live;
                }
                hashes[owner as usize] = hash;
                peeled += usize::from(keys);
            }
            for (cells, left) in chunk.cells.iter().zip(&left) {
                let mut ripe = 0;
                for key in places::<S>(count) {
                    let (cell, left) = (simd.load(&cells[key..]), simd.load(&left[key..]));
                    let is_complete = cell.minus(cell.splat(complete as u64)).shift_right(63);
                    let unripe = left.xor(cell.splat(1)).or(is_complete.xor(cell.splat(1)));
                    ripe |= u64::from(unripe.zeros()) << key;
                }
                ripe &= u64::MAX >> (CHUNK - count);
                for cells in &cells.as_chunks::<STEP>().0[..count.div_ceil(STEP)] {
                    let mut narrow = [0; STEP];
                    narrow.iter_mut().zip(cells).for_each(|(narrow, &cell)| *narrow = cell as u32);
                    simd.compress(narrow, ripe as u16, queue[tail..].first_chunk_mut().unwrap());
                    tail += (ripe as u16).count_ones() as usize;
                    ripe >>= STEP;
                }
            }
        }
        (self.queued, self.complete) = (tail, complete);
        self.unpeeled -= peeled;
    }

    /// A queued cell that owns no key gets an arbitrary value. That is harmless: all its keys were
    /// peeled before its turn, so they are set after it.
    #[inline(always)]
    fn assign<S: Simd>(&mut self, simd: S, table: &mut [u8], first_cell: usize) {
        let (width, mut chunk) = (self.layout.width, Chunk::EMPTY);
        for owners in self.queue[..self.queued].rchunks(CHUNK) {
            chunk.fetch(simd, self.layout.graph, self.hashes, owners);
            for key in places::<S>(owners.len()) {
                let source = G::fingerprint_source(simd.load(&chunk.hashes[key..]));
                source.shift_right(64 - width).store(&mut chunk.hashes[key..]);
            }
            let (Chunk { hashes: fingerprints, cells: [a, b, c] }, keys) =
                (&chunk, 0..owners.len().min(CHUNK));
            // A key's own cell is still zero.
            if width == 8 {
                let shard = &mut table[first_cell..];
                for key in keys.rev() {
                    let sum =
                        shard[a[key] as usize] ^ shard[b[key] as usize] ^ shard[c[key] as usize];
                    shard[owners[key] as usize] = sum ^ fingerprints[key] as u8;
                }
                continue;
            }
            let at = |cell: u64| (first_cell as u64 + cell) * u64::from(width);
            for key in keys.rev() {
                let spot = [at(a[key]), at(b[key]), at(c[key]), fingerprints[key]];
                let missing = mismatch(width, table, spot);
                bits::flip(table, at(owners[key].into()), missing);
            }
        }
        if self.layout.graph.shards() > 1 {
            self.hashes.fill(0);
            (self.queued, self.complete) = (0, 0);
        }
    }
}
