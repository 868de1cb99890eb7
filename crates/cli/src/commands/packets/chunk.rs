//! A capture, a chunk of whole records at a time, with the addresses of its packets.

use std::io::{self, Read};
use std::net::Ipv6Addr;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use bloomline::{Address, PrefixSet};

use super::capture::{Capture, Record};
use crate::exit::note;
use crate::input::Input;

/// One read, which then stays in the second-level cache while it is parsed.
const READ_BYTES: usize = 256 << 10;
/// tcpdump's snap length, up to which a packet is believed whatever the header says.
const USUAL_SNAP: usize = 256 << 10;
/// Where a pcapng section header gives the length of its section. All ones means "not given".
const SECTION_LENGTH: Range<usize> = 16..24;

#[derive(Default)]
pub struct Chunk {
    /// Beyond the last of `records` is spare room.
    bytes: Vec<u8>,
    /// Where each record ends, and what it is.
    records: Vec<(u32, Role)>,
    ipv4: Addresses<u32>,
    ipv6: Addresses<Ipv6Addr>,
    pub packets: u64,
    pub packets_without_ip: u64,
}

#[derive(Clone, Copy)]
enum Role {
    Packet,
    Copied,
    Dropped,
}

/// Sources and destinations, and the record that each came from.
struct Addresses<A> {
    addresses: Vec<A>,
    records: Vec<u32>,
}

impl<A> Default for Addresses<A> {
    fn default() -> Self {
        Self { addresses: Vec::new(), records: Vec::new() }
    }
}

impl<A: Address> Addresses<A> {
    /// Takes the two addresses that start at `offset`, or the first if a snap length cut the second.
    #[inline]
    fn push<const N: usize>(
        &mut self,
        header: &[u8],
        offset: usize,
        record: usize,
        read: impl Fn([u8; N]) -> A,
    ) {
        for &octets in header.get(offset..).unwrap_or_default().as_chunks().0.iter().take(2) {
            self.addresses.push(read(octets));
            self.records.push(record as u32);
        }
    }

    fn mark_listed(&self, list: &PrefixSet, sorter: &mut Sorter) {
        list.select(&self.addresses, &mut sorter.hits);
        for &hit in &sorter.hits {
            sorter.listed[self.records[hit as usize] as usize] = true;
        }
    }

    fn clear(&mut self) {
        self.addresses.clear();
        self.records.clear();
    }
}

/// Picks the records to keep, in memory that it uses again for each chunk.
#[derive(Default)]
pub struct Sorter {
    hits: Vec<u32>,
    listed: Vec<bool>,
    /// The kept records of the last chunk.
    pub kept: Vec<u8>,
}

impl Sorter {
    /// Keeps the chunk's listed packets, or all the others, and tells how many are listed.
    pub fn sort(&mut self, chunk: &Chunk, list: &PrefixSet, keep_listed: bool) -> u64 {
        self.listed.clear();
        self.listed.resize(chunk.records.len(), false);
        chunk.ipv4.mark_listed(list, self);
        chunk.ipv6.mark_listed(list, self);

        // One copy for each run of kept records.
        self.kept.clear();
        let mut run = 0..0;
        for (&(end, role), &listed) in chunk.records.iter().zip(&self.listed) {
            let keep = match role {
                Role::Packet => listed == keep_listed,
                Role::Copied => true,
                Role::Dropped => false,
            };
            if !keep {
                if !run.is_empty() {
                    self.kept.extend_from_slice(&chunk.bytes[run.clone()]);
                }
                run.start = end as usize;
            }
            run.end = end as usize;
        }
        self.kept.extend_from_slice(&chunk.bytes[run]);
        self.listed.iter().filter(|&&listed| listed).count() as u64
    }
}

pub struct ChunkReader {
    input: Input,
    capture: Capture,
    /// The start of a record that the last read cut off.
    unfinished: Vec<u8>,
    packets: u64,
}

impl ChunkReader {
    pub fn new(input: Input) -> Self {
        Self { input, capture: Capture::default(), unfinished: Vec::new(), packets: 0 }
    }

    /// Replaces `chunk` with the next records, and tells whether there were any. It waits for one
    /// record but not for a full chunk, so that the output keeps up with a live capture.
    pub fn read(&mut self, chunk: &mut Chunk) -> Result<bool> {
        self.fill(chunk).with_context(|| self.input.name().to_owned())
    }

    fn fill(&mut self, chunk: &mut Chunk) -> Result<bool> {
        chunk.records.clear();
        chunk.ipv4.clear();
        chunk.ipv6.clear();
        (chunk.packets, chunk.packets_without_ip) = (0, 0);
        let mut filled = self.unfinished.len();
        chunk.bytes.resize(chunk.bytes.len().max(filled), 0);
        chunk.bytes[..filled].copy_from_slice(&self.unfinished);

        let mut parsed = 0;
        while parsed == 0 {
            chunk.bytes.resize(chunk.bytes.len().max(filled + READ_BYTES), 0);
            match self.input.read(&mut chunk.bytes[filled..filled + READ_BYTES]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) => return self.end(filled).map(|()| false),
                read => filled += read?,
            }
            parsed =
                self.parse(chunk, filled).map_err(|error| match self.packets + chunk.packets {
                    0 => error,
                    packets => error.context(format!("after packet {packets}")),
                })?;
        }
        self.packets += chunk.packets;
        self.unfinished.clear();
        self.unfinished.extend_from_slice(&chunk.bytes[parsed..filled]);
        Ok(true)
    }

    /// Lists the whole records among the first `filled` bytes, and gives their length.
    fn parse(&mut self, chunk: &mut Chunk, filled: usize) -> Result<usize> {
        let mut start = 0;
        while let Some((record, length)) = self.capture.next_record(&chunk.bytes[start..filled])? {
            let index = chunk.records.len();
            let role = match record {
                Record::Packet(ip) => {
                    // Offsets, not a parser: one would refuse a header that a snap length cut short.
                    let ip = ip.unwrap_or_default();
                    match ip.first().map(|first| first >> 4) {
                        Some(4) => chunk.ipv4.push(ip, 12, index, u32::from_be_bytes),
                        Some(6) => chunk.ipv6.push(ip, 8, index, Ipv6Addr::from),
                        _ => chunk.packets_without_ip += 1,
                    }
                    chunk.packets += 1;
                    Role::Packet
                }
                Record::Section => {
                    chunk.bytes[start..][SECTION_LENGTH].fill(0xff);
                    Role::Copied
                }
                Record::Other => Role::Copied,
                Record::Private => Role::Dropped,
            };
            start += length;
            chunk.records.push((start as u32, role));
        }
        Ok(start)
    }

    fn end(&self, left_over: usize) -> Result<()> {
        match (&self.capture, left_over) {
            (Capture::Unread, 0) => bail!("it is empty, not a capture"),
            (Capture::Unread, _) => bail!("it ends before a capture's header does"),
            (_, 0) => {}
            (Capture::Pcap(header, _), _)
                if left_over > USUAL_SNAP.max(header.snaplen as usize) + 32 =>
            {
                bail!(
                    "the capture is damaged: packet {} is longer than its snap length",
                    self.packets + 1
                )
            }
            _ => note(format_args!(
                "{}: the capture is truncated: it ends in the middle of a packet, after {} whole ones",
                self.input.name(),
                self.packets
            )),
        }
        Ok(())
    }
}
