//! The construction that xor and fuse filters share.
//!
//! A cell that only one key has can be set last, to whatever that key needs. *Peeling* takes such keys
//! out until none is left, and the cells are then set in the reverse order.
//!
//! A cell keeps only the number of its keys and the xor of their hashes. Neither depends on the order
//! in which keys came, so nor does the table.

use super::{Edges, Peeled, mismatch_of};
use crate::Error;
use crate::config::Config;
use crate::fingerprint::bits;
use crate::fingerprint::filter::bytes_mut;
use crate::fingerprint::layout::Layout;
use crate::fingerprint::solve::{self, ByPlace, Source};
use crate::key::mix;
use crate::simd::LINE_BYTES;
use crate::storage::Buffer;

/// The most cells that are worked on without sorting the keys first. It shapes the table, so it must
/// not follow the CPU's cache.
const UNSORTED_CELLS: usize = 1 << 18;

/// The table, if these keys can be peeled.
pub(super) fn solve<G: Edges>(
    layout: &Peeled<G>,
    config: &Config,
    source: &Source<'_>,
) -> Result<Option<Buffer>, Error> {
    let (graph, (range, shift)) = (layout.graph, layout.graph.binning());
    let by = ByPlace { salt: solve::salt(config, layout.attempt), range, shift };
    let cells = (graph.cells() / u64::from(graph.shards())) as usize;
    let mut memory = Buffer::zeroed((13 * cells as u64 + 4).div_ceil(LINE_BYTES as u64))?;
    let mut peeler = Peeler::new(graph, bytes_mut(&mut memory), cells);

    if graph.shards() > 1 {
        let Some(bins) = source.sorted(config, by)? else { return Ok(None) };
        let mut table = Buffer::zeroed(layout.lines())?;
        for shard in 0..by.bins() {
            peeler.add(bins.bin(shard).iter().copied(), by.salt);
            peeler.peel_below(cells);
            if !peeler.assign(*layout, bytes_mut(&mut table)) {
                return Ok(None);
            }
            peeler.clear();
        }
        return Ok(Some(table));
    }

    if cells <= UNSORTED_CELLS {
        source.for_each(config, &mut |slab| {
            peeler.add((0..slab.len()).map(|row| slab.get(row)), by.salt);
        });
    } else {
        // Peeling follows close behind adding, so both work in a window that stays in the cache.
        let Some(bins) = source.sorted(config, by)? else { return Ok(None) };
        for bin in 0..by.bins() {
            peeler.add(bins.bin(bin).iter().copied(), by.salt);
            peeler.peel_below(cells.min((bin + 1) << by.shift));
        }
    }
    peeler.peel_below(cells);
    let mut table = Buffer::zeroed(layout.lines())?;
    Ok(peeler.assign(*layout, bytes_mut(&mut table)).then_some(table))
}

/// The cells of one shard, at 13 bytes each.
struct Peeler<'a, G> {
    graph: G,
    /// The xor of the hashes of each cell's keys. A peeled key stays in the cell that it owns.
    hashes: &'a mut [u64],
    counts: &'a mut [u8],
    /// The cells that own the peeled keys, in order, and behind them those that wait for their turn.
    queue: &'a mut [u32],
    added: usize,
    peeled: usize,
    /// The cells below this will get no more keys.
    complete: usize,
    /// A count has wrapped, which takes repeated keys.
    overflowed: bool,
}

impl<'a, G: Edges> Peeler<'a, G> {
    fn new(graph: G, zeros: &'a mut [u8], cells: usize) -> Self {
        let (hashes, rest) = zeros.split_at_mut(8 * cells);
        let (queue, counts) = rest.split_at_mut(4 * (cells + 1));
        Self {
            graph,
            hashes: bytemuck::cast_slice_mut(hashes),
            counts: &mut counts[..cells],
            queue: bytemuck::cast_slice_mut(queue),
            added: 0,
            peeled: 0,
            complete: 0,
            overflowed: false,
        }
    }

    /// Gets ready for another shard, after one that was peeled whole.
    fn clear(&mut self) {
        self.hashes.fill(0);
        (self.added, self.peeled, self.complete) = (0, 0, 0);
    }

    fn add(&mut self, digests: impl ExactSizeIterator<Item = u64>, salt: u64) {
        self.added += digests.len();
        let (graph, hashes) = (self.graph, &mut *self.hashes);
        let counts = &mut self.counts[..hashes.len()];
        for digest in digests {
            let hash = mix(digest, salt);
            for cell in graph.edge(hash).1 {
                let cell = cell as usize;
                hashes[cell] ^= hash;
                counts[cell] = counts[cell].wrapping_add(1);
                if counts[cell] == 0 {
                    self.overflowed = true;
                }
            }
        }
    }

    /// Peels all that can be, given that the cells below `complete` have all their keys.
    ///
    /// No branch depends on a cell, and the queue is first in, first out. So the CPU works on many
    /// cells at once.
    fn peel_below(&mut self, complete: usize) {
        if self.overflowed {
            return;
        }
        let (graph, hashes, queue) = (self.graph, &mut *self.hashes, &mut *self.queue);
        let counts = &mut self.counts[..hashes.len()];
        let (mut peeled, mut head, mut tail) = (self.peeled, self.peeled, self.peeled);
        for (cell, &count) in (self.complete..).zip(&counts[self.complete..complete]) {
            queue[tail] = cell as u32;
            tail += usize::from(count == 1);
        }
        while head < tail {
            let owner = queue[head] as usize;
            head += 1;
            // If the key went through another cell meanwhile, both are zero and nothing changes.
            let (hash, keys) = (hashes[owner], counts[owner]);
            for cell in graph.edge(hash).1 {
                let cell = cell as usize;
                hashes[cell] ^= hash;
                let left = counts[cell].wrapping_sub(keys);
                counts[cell] = left;
                queue[tail] = cell as u32;
                tail += usize::from(keys & u8::from(left == 1) & u8::from(cell < complete));
            }
            hashes[owner] = hash;
            queue[peeled] = owner as u32;
            peeled += usize::from(keys);
        }
        (self.peeled, self.complete) = (peeled, complete);
    }

    /// Sets the shard's cells in the table, if every key was peeled.
    fn assign(&self, layout: Peeled<G>, table: &mut [u8]) -> bool {
        if self.peeled != self.added {
            return false;
        }
        for &owner in self.queue[..self.peeled].iter().rev() {
            let hash = self.hashes[owner as usize];
            let cell = layout.graph.edge(hash).0 + u64::from(owner);
            // The key's own cell is still zero.
            let missing = mismatch_of(&layout, table, hash);
            match layout.width {
                8 => table[cell as usize] = missing as u8,
                width => bits::flip(table, cell * u64::from(width), missing),
            }
        }
        true
    }
}
