//! Cutting a pcap or pcapng stream into records. They are never rewritten, so that what is kept is
//! kept byte for byte.

use anyhow::{Context, Result, bail, ensure};
use pcap_parser::nom::{self, IResult, Needed};
use pcap_parser::traits::PcapNGPacketBlock;
use pcap_parser::{Block, Linktype, PcapError, PcapHeader};

use super::link::Layer;

/// The longest packet record or pcapng block, as in libpcap.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
/// The most interfaces in a pcapng section.
const MAX_INTERFACES: usize = 1 << 16;
/// The block that held packets in the first pcapng files.
const OBSOLETE_PACKET: u32 = 2;

/// What the bytes at the front of a capture are.
pub enum Record<'a> {
    /// A packet, from its outer IP header on if it has one.
    Packet(Option<&'a [u8]>),
    /// A pcapng section header, whose section length will no longer hold.
    Section,
    /// A header, or a block about the capture.
    Other,
    /// A custom block whose writer forbids copying it to a changed file.
    Private,
}

/// What is known of a capture so far.
#[derive(Default)]
pub enum Capture {
    #[default]
    Unread,
    Pcap(PcapHeader, Layer),
    PcapNg {
        big_endian: bool,
        interfaces: Vec<Linktype>,
    },
}

/// A whole record and its length, or nothing if more bytes are needed.
type Parsed<T> = Result<Option<(T, usize)>>;

impl Capture {
    #[inline]
    pub fn next_record<'a>(&mut self, bytes: &'a [u8]) -> Parsed<Record<'a>> {
        match self {
            Self::Unread => self.start(bytes),
            Self::Pcap(header, layer) => {
                let frame = match (header.is_bigendian(), header.is_modified_format()) {
                    (true, _) => pcap_parser::parse_pcap_frame_be(bytes),
                    (_, true) => pcap_parser::parse_pcap_frame_modified(bytes),
                    _ => pcap_parser::parse_pcap_frame(bytes),
                };
                let frame = whole(bytes, frame)?;
                Ok(frame.map(|(frame, length)| (Record::Packet(layer.find_ip(frame.data)), length)))
            }
            Self::PcapNg { big_endian, interfaces } => next_block(bytes, big_endian, interfaces),
        }
    }

    fn start<'a>(&mut self, bytes: &'a [u8]) -> Parsed<Record<'a>> {
        if is_section(bytes) {
            let (mut big_endian, mut interfaces) = (false, Vec::new());
            let section = next_block(bytes, &mut big_endian, &mut interfaces)?;
            return Ok(section.inspect(|_| *self = Self::PcapNg { big_endian, interfaces }));
        }
        let Ok(header) = whole(bytes, pcap_parser::parse_pcap_header(bytes)) else {
            bail!(
                "not a pcap or pcapng capture; if it is compressed, pipe it through gzip -dc or the like"
            )
        };
        let Some((header, length)) = header else { return Ok(None) };
        let layer = Layer::first_of(header.network)?;
        *self = Self::Pcap(header, layer);
        Ok(Some((Record::Other, length)))
    }
}

fn is_section(bytes: &[u8]) -> bool {
    bytes.starts_with(&pcap_parser::SHB_MAGIC.to_le_bytes())
}

fn next_block<'a>(
    bytes: &'a [u8],
    big_endian: &mut bool,
    interfaces: &mut Vec<Linktype>,
) -> Parsed<Record<'a>> {
    if is_section(bytes) {
        let section = whole(bytes, pcap_parser::parse_sectionheaderblock(bytes))?;
        let Some((section, length)) = section else { return Ok(None) };
        ensure!(section.major_version == 1, "pcapng version {} is unknown", section.major_version);
        ensure!(section.block_len1 == section.block_len2, DAMAGED);
        *big_endian = section.big_endian();
        interfaces.clear();
        return Ok(Some((Record::Section, length)));
    }

    // The frame first, so that a length inside a whole block cannot pass for missing input, and
    // blocks that are only copied need not be understood.
    let big_endian = *big_endian;
    let framed = match big_endian {
        true => pcap_parser::parse_unknownblock_be(bytes),
        false => pcap_parser::parse_unknownblock_le(bytes),
    };
    let Some((framed, length)) = whole(bytes, framed)? else { return Ok(None) };
    ensure!(framed.block_len1 == framed.block_len2, DAMAGED);
    let number = |field: u32| if big_endian { field.swap_bytes() } else { field };

    let (interface, frame) = match number(framed.block_type) {
        pcap_parser::IDB_MAGIC | pcap_parser::EPB_MAGIC | pcap_parser::SPB_MAGIC => {
            let block = match big_endian {
                true => pcap_parser::parse_block_be(bytes),
                false => pcap_parser::parse_block_le(bytes),
            };
            match block.ok().context(DAMAGED)?.1 {
                Block::EnhancedPacket(packet) => {
                    (packet.if_id, &packet.data[..packet.packet_data().len()])
                }
                Block::SimplePacket(packet) => (0, &packet.data[..packet.packet_data().len()]),
                Block::InterfaceDescription(interface) => {
                    ensure!(
                        interfaces.len() < MAX_INTERFACES,
                        "it has more than the limit of {MAX_INTERFACES} interfaces"
                    );
                    interfaces.push(interface.linktype);
                    return Ok(Some((Record::Other, length)));
                }
                _ => bail!(DAMAGED),
            }
        }
        // The parser leaves this one out. Its interface has 16 bits, and the rest is as in the
        // enhanced block.
        OBSOLETE_PACKET => {
            let (header, rest) = framed.data.split_first_chunk::<20>().context(DAMAGED)?;
            let field = |index: usize| number(u32::from_le_bytes(header.as_chunks().0[index]));
            let interface = if big_endian { field(0) >> 16 } else { field(0) & 0xffff };
            (interface, rest.get(..field(3) as usize).context(DAMAGED)?)
        }
        pcap_parser::DCB_MAGIC => return Ok(Some((Record::Private, length))),
        _ => return Ok(Some((Record::Other, length))),
    };
    let link = interfaces.get(interface as usize);
    let link = link.with_context(|| format!("interface {interface} was never described"))?;
    // Judged here, since captures list idle interfaces of every sort.
    Ok(Some((Record::Packet(Layer::first_of(*link)?.find_ip(frame)), length)))
}

const DAMAGED: &str = "the capture is damaged: the lengths in a block disagree";

#[inline]
fn whole<'a, T>(bytes: &'a [u8], parsed: IResult<&'a [u8], T, PcapError<&'a [u8]>>) -> Parsed<T> {
    let (record, length) = match parsed {
        Ok((rest, record)) => (Some(record), bytes.len() - rest.len()),
        Err(nom::Err::Incomplete(Needed::Size(more))) => {
            (None, bytes.len().saturating_add(more.get()))
        }
        Err(nom::Err::Incomplete(Needed::Unknown)) => (None, bytes.len()),
        Err(_) => bail!(DAMAGED),
    };
    ensure!(
        length <= MAX_RECORD_BYTES,
        "a record is longer than the limit of {} MiB, or the capture is damaged",
        MAX_RECORD_BYTES >> 20
    );
    Ok(record.map(|record| (record, length)))
}
