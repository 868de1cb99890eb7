//! Finding a frame's outer IP header under its link layers.

use anyhow::{Result, bail};
use etherparse::{EtherType, Ethernet2Slice, MacsecHeaderSlice, SingleVlanSlice};
use pcap_parser::Linktype;

/// A header that may stand between the start of a frame and IP.
#[derive(Clone, Copy)]
pub enum Layer {
    Ethernet,
    /// What follows a type field of this value, as in Ethernet.
    Typed(u16),
    /// A header of fixed length with a type field in it.
    Fixed {
        length: u8,
        type_at: u8,
    },
    Mpls,
    Ppp,
    /// BSD's address family, in either byte order.
    Loopback,
    Ip,
    /// A link that never carries IP.
    NoIp,
}

const CISCO_HDLC: Layer = Layer::Fixed { length: 4, type_at: 2 };

// The types that `etherparse` does not name.
const OLD_STACKED_VLAN: EtherType = EtherType(0x9200);
const PROVIDER_BACKBONE: EtherType = EtherType(0x88e7);
const MPLS_UNICAST: EtherType = EtherType(0x8847);
const MPLS_MULTICAST: EtherType = EtherType(0x8848);
const PPPOE_SESSION: EtherType = EtherType(0x8864);
/// Up to this, the field is the length of an 802.2 frame.
const LONGEST_802_3: u16 = 1500;

impl Layer {
    /// The first layer of a link type's frames. The numbers are those of tcpdump.org's registry.
    pub fn first_of(link: Linktype) -> Result<Self> {
        // The upper bits of a pcap header's field describe the checksum.
        Ok(match link.0 & 0xffff {
            1 => Self::Ethernet,
            0 | 108 => Self::Loopback,
            // 12 and 14 are raw IP as some systems number it.
            12 | 14 | 101 | 228 | 229 => Self::Ip,
            9 | 50 => Self::Ppp,
            51 => Self::Typed(PPPOE_SESSION.0),
            104 => CISCO_HDLC,
            // Linux cooked v1 and v2.
            113 => Self::Fixed { length: 16, type_at: 14 },
            276 => Self::Fixed { length: 20, type_at: 0 },
            // CAN, D-Bus and Netlink.
            227 | 231 | 253 => Self::NoIp,
            other => bail!(
                "link type {other} is not supported; Ethernet, Linux cooked, raw IP, loopback, PPP \
                 and Cisco HDLC are"
            ),
        })
    }

    /// The frame from its first IP header on, if it has one. Each step shortens the frame.
    #[inline]
    pub fn find_ip(self, frame: &[u8]) -> Option<&[u8]> {
        let (mut layer, mut rest) = (self, frame);
        loop {
            (layer, rest) = match layer {
                Self::Ip => return Some(rest),
                Self::NoIp => return None,
                Self::Ethernet => {
                    let header = Ethernet2Slice::from_slice_without_fcs(rest).ok()?;
                    after_type(header.ether_type(), header.payload_slice())?
                }
                Self::Typed(kind) => after_type(EtherType(kind), rest)?,
                Self::Fixed { length, type_at } => {
                    let (header, payload) = rest.split_at_checked(length.into())?;
                    let kind = u16::from_be_bytes(*header[type_at.into()..].first_chunk()?);
                    after_type(EtherType(kind), payload)?
                }
                Self::Mpls => after_label(rest)?,
                Self::Ppp => after_ppp(rest)?,
                // IPv4 is family 2 everywhere. IPv6 has a number for each system.
                Self::Loopback => match rest {
                    [family, 0, 0, 0, payload @ ..] | [0, 0, 0, family, payload @ ..]
                        if matches!(family, 2 | 10 | 23 | 24 | 28 | 30) =>
                    {
                        (Self::Ip, payload)
                    }
                    // Some systems write PPP or an Ethernet type here, and Wireshark reads both.
                    [0xff, 0x03, ..] => (Self::Ppp, rest),
                    _ => (CISCO_HDLC, rest),
                },
            }
        }
    }
}

#[inline]
fn after_type(kind: EtherType, rest: &[u8]) -> Option<(Layer, &[u8])> {
    Some(match kind {
        EtherType::IPV4 | EtherType::IPV6 => (Layer::Ip, rest),
        EtherType::VLAN_TAGGED_FRAME
        | EtherType::PROVIDER_BRIDGING
        | EtherType::VLAN_DOUBLE_TAGGED_FRAME
        | OLD_STACKED_VLAN => {
            let tag = SingleVlanSlice::from_slice(rest).ok()?;
            (Layer::Typed(tag.ether_type().0), tag.payload_slice())
        }
        EtherType::MACSEC => {
            // There is a next type only if the payload is in the clear.
            let tag = MacsecHeaderSlice::from_slice(rest).ok()?;
            (Layer::Typed(tag.next_ether_type()?.0), rest.get(tag.header_len()..)?)
        }
        PROVIDER_BACKBONE => (Layer::Ethernet, rest.get(4..)?),
        MPLS_UNICAST | MPLS_MULTICAST => (Layer::Mpls, rest),
        PPPOE_SESSION => (Layer::Ppp, rest.get(6..)?),
        // SNAP, with either of the two organisation codes that announce an Ethernet type.
        EtherType(..=LONGEST_802_3) => match rest {
            [0xaa, 0xaa, 3, 0, 0, 0 | 0xf8, high, low, payload @ ..] => {
                (Layer::Typed(u16::from_be_bytes([*high, *low])), payload)
            }
            _ => return None,
        },
        _ => return None,
    })
}

/// MPLS does not name its payload. By RFC 4385, a first nibble of 0 starts a pseudowire's control
/// word, and 4 or 6 starts IP.
fn after_label(rest: &[u8]) -> Option<(Layer, &[u8])> {
    let (label, payload) = rest.split_first_chunk::<4>()?;
    let is_last = label[2] & 1 == 1;
    Some(match payload.first()? >> 4 {
        _ if !is_last => (Layer::Mpls, payload),
        0 => (Layer::Ethernet, payload.get(4..)?),
        _ => (Layer::Ip, payload),
    })
}

/// The address and control bytes may be absent, and so may a protocol's leading zero.
fn after_ppp(rest: &[u8]) -> Option<(Layer, &[u8])> {
    match rest.strip_prefix(&[0xff, 0x03]).unwrap_or(rest) {
        [0, 0x21 | 0x57, payload @ ..] | [0x21 | 0x57, payload @ ..] => Some((Layer::Ip, payload)),
        [2, 0x81 | 0x83, payload @ ..] => Some((Layer::Mpls, payload)),
        // Cisco's framing, which a serial link may use instead.
        [0x0f | 0x8f, 0, ..] => Some((CISCO_HDLC, rest)),
        _ => None,
    }
}
