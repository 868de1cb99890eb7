//! The exact answer: a static B-tree over the edges of the listed ranges.

use alloc::vec::Vec;

use super::bits::{Bits, Entry};
use crate::Error;
use crate::simd::LINE_BYTES;
use crate::storage::Buffer;

/// Edges in a node. For IPv4 that is one cache line and one vector comparison.
const FANOUT: usize = 16;

/// An edge is the last address before the answer changes. So an address is listed if an odd number
/// of edges lie below it, or an even number where address zero is listed.
#[derive(Clone)]
pub(super) struct Ranges {
    lists_zero: bool,
    /// Layers of nodes: the edges in order, then the last edge of each of those nodes, and so on.
    /// Each layer ends in at least one `MAX`, which lies below no address.
    nodes: Buffer,
    /// The first node of each layer, from the root down.
    layers: Vec<usize>,
}

impl Ranges {
    /// The entries must be in order, and must not overlap.
    pub(super) fn new<B: Bits>(entries: &[Entry<B>]) -> Result<Self, Error> {
        let mut edges = Vec::with_capacity(2 * entries.len() + entries.len() / 7 + 8 * FANOUT);
        for entry in entries {
            match entry.start.previous() {
                Some(before) if edges.last() == Some(&before) => _ = edges.pop(),
                before => edges.extend(before),
            }
            edges.push(entry.last());
        }
        edges.push(B::MAX);
        let mut layers = alloc::vec![0];
        loop {
            edges.resize(edges.len().next_multiple_of(FANOUT), B::MAX);
            let nodes = layers[0]..edges.len() / FANOUT;
            if nodes.len() == 1 {
                break;
            }
            layers.insert(0, nodes.end);
            nodes.for_each(|node| edges.push(edges[node * FANOUT + FANOUT - 1]));
        }
        let lists_zero = entries.first().is_some_and(|entry| entry.start == B::ZERO);
        let lines = bytemuck::cast_slice::<B, u8>(&edges).as_chunks::<LINE_BYTES>().0;
        Ok(Self { lists_zero, nodes: Buffer::copy_of(lines)?, layers })
    }

    /// No branch depends on the address, so the cache misses of successive lookups overlap.
    #[inline(always)]
    pub(super) fn contains<B: Bits>(&self, address: B) -> bool {
        let nodes: &[[B; FANOUT]] = bytemuck::cast_slice(self.nodes.as_ref());
        let mut below = 0;
        for &layer in &self.layers {
            let node = &nodes[layer + below];
            // Through a mask, since a sum of comparisons compiles to a long chain.
            let mut lower = 0u16;
            for (index, &edge) in node.iter().enumerate() {
                lower |= u16::from(edge < address) << index;
            }
            below = below * FANOUT + lower.trailing_ones() as usize;
        }
        (below % 2 == 1) != self.lists_zero
    }

    pub(super) fn size_in_bytes(&self) -> usize {
        self.nodes.as_ref().len()
    }
}
