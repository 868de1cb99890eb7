//! Frames and captures, written byte by byte.

use std::net::IpAddr;

pub const ETHERNET: u32 = 1;
pub const RAW: u32 = 101;

/// A UDP packet.
pub fn ip(source: &str, destination: &str) -> Vec<u8> {
    let udp = [0, 9, 0, 9, 0, 8, 0, 0];
    match (source.parse().unwrap(), destination.parse().unwrap()) {
        (IpAddr::V4(a), IpAddr::V4(b)) => {
            [&[0x45, 0, 0, 28, 0, 1, 0, 0, 64, 17, 0, 0][..], &a.octets(), &b.octets(), &udp]
                .concat()
        }
        (IpAddr::V6(a), IpAddr::V6(b)) => {
            [&[0x60, 0, 0, 0, 0, 8, 17, 64][..], &a.octets(), &b.octets(), &udp].concat()
        }
        _ => panic!("mixed families"),
    }
}

/// Two hardware addresses, then the parts.
pub fn ethernet(parts: &[&[u8]]) -> Vec<u8> {
    [&[2; 12][..], &parts.concat()].concat()
}

/// An IP packet under each link layer that the tool knows, with its name and link type.
pub fn encapsulations(ip: &[u8]) -> Vec<(&'static str, u32, Vec<u8>)> {
    let (kind, ppp, family): (&[u8], &[u8], u8) = match ip[0] >> 4 {
        4 => (&[8, 0], &[0, 0x21], 2),
        _ => (&[0x86, 0xdd], &[0, 0x57], 30),
    };
    let plain = ethernet(&[kind, ip]);
    let (label, last_label): (&[u8], &[u8]) = (&[0, 0x20, 0, 64], &[0, 0x30, 1, 64]);
    let pppoe = [&[0x11, 0, 0, 1, 0, ip.len() as u8 + 2], ppp, ip].concat();
    let tags = [0x88, 0xa8, 0, 1, 0x91, 0, 0, 2, 0x81, 0, 0, 3, 0x81, 0, 0, 4];
    let cooked = [0, 0, 0, 1, 0, 6, 2, 2, 2, 2, 2, 2, 0, 0];
    let cooked_2 = [0, 0, 0, 0, 0, 1, 0, 1, 0, 6, 2, 2, 2, 2, 2, 2, 0, 0];
    vec![
        ("four VLAN tags", 1, ethernet(&[&tags, kind, ip])),
        ("MPLS", 1, ethernet(&[&[0x88, 0x47], label, last_label, ip])),
        ("pseudowire", 1, ethernet(&[&[0x88, 0x47], last_label, &[0; 4], &plain])),
        ("PPPoE in a VLAN", 1, ethernet(&[&tags[12..], &[0x88, 0x64], &pppoe])),
        ("SNAP", 1, ethernet(&[&[0, ip.len() as u8 + 8, 0xaa, 0xaa, 3, 0, 0, 0], kind, ip])),
        ("backbone bridging", 1, ethernet(&[&[0x88, 0xe7, 0, 0, 0, 1], &plain])),
        ("clear MACsec", 1, ethernet(&[&[0x88, 0xe5, 0, 0, 0, 0, 0, 1], kind, ip, &[0; 16]])),
        ("Ethernet", 1, plain),
        ("cooked", 113, [&cooked, kind, ip].concat()),
        ("cooked with a VLAN", 113, [&cooked, &tags[12..], kind, ip].concat()),
        ("cooked v2", 276, [kind, &cooked_2, ip].concat()),
        ("raw", 101, ip.to_vec()),
        ("one family", if family == 2 { 228 } else { 229 }, ip.to_vec()),
        ("loopback", 0, [&[family, 0, 0, 0], ip].concat()),
        ("big-endian loopback", 0, [&[0, 0, 0, family], ip].concat()),
        ("OpenBSD loopback", 108, [&[0, 0, 0, family.min(24)], ip].concat()),
        ("PPP", 9, [&[0xff, 3], ppp, ip].concat()),
        ("compressed PPP", 9, [&ppp[1..], ip].concat()),
        ("serial PPP", 50, [&[0xff, 3], ppp, ip].concat()),
        ("bare PPPoE", 51, pppoe),
        ("typed loopback", 0, [&[0x0f, 0], kind, ip].concat()),
        ("PPP as loopback", 0, [&[0xff, 3], ppp, ip].concat()),
        ("Cisco HDLC", 104, [&[0x0f, 0], kind, ip].concat()),
    ]
}

/// Writes a capture's parts in one byte order.
#[derive(Clone, Copy)]
pub struct Order {
    pub big_endian: bool,
}

pub const LITTLE: Order = Order { big_endian: false };
pub const BIG: Order = Order { big_endian: true };

impl Order {
    fn words(self, words: &[u32]) -> Vec<u8> {
        let bytes = if self.big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        words.iter().copied().flat_map(bytes).collect()
    }

    /// The word that holds two 16-bit fields.
    fn halves(self, first: u32, second: u32) -> u32 {
        if self.big_endian { first << 16 | second } else { second << 16 | first }
    }

    pub fn pcap_header(self, link: u32, nanoseconds: bool) -> Vec<u8> {
        let magic = if nanoseconds { 0xa1b2_3c4d } else { 0xa1b2_c3d4 };
        self.words(&[magic, self.halves(2, 4), 0, 0, 262_144, link])
    }

    /// The packet was longer on the wire than it is here.
    pub fn pcap_record(self, frame: &[u8]) -> Vec<u8> {
        let length = frame.len() as u32;
        [&self.words(&[1_700_000_000, 999_999, length, length + 4]), frame].concat()
    }

    pub fn block(self, kind: u32, fields: &[u32], data: &[u8]) -> Vec<u8> {
        let mut body = [&self.words(fields), data].concat();
        body.resize(body.len().next_multiple_of(4), 0);
        let length = body.len() as u32 + 12;
        [self.words(&[kind, length]), body, self.words(&[length])].concat()
    }

    pub fn section(self, length: i32) -> Vec<u8> {
        let (low, high) = (length as u32, (length >> 31) as u32);
        let [first, second] = if self.big_endian { [high, low] } else { [low, high] };
        self.block(0x0a0d_0d0a, &[0x1a2b_3c4d, self.halves(1, 0), first, second], &[])
    }

    pub fn interface(self, link: u32) -> Vec<u8> {
        self.block(1, &[self.halves(link, 0), 0], &[])
    }

    pub fn enhanced(self, interface: u32, frame: &[u8]) -> Vec<u8> {
        self.block(6, &[interface, 400_000, 7, frame.len() as u32, frame.len() as u32], frame)
    }

    pub fn obsolete(self, interface: u32, frame: &[u8]) -> Vec<u8> {
        let length = frame.len() as u32;
        self.block(2, &[self.halves(interface, 5), 400_000, 7, length, length], frame)
    }

    pub fn simple(self, frame: &[u8]) -> Vec<u8> {
        self.block(3, &[frame.len() as u32], frame)
    }
}

pub fn pcap(link: u32, frames: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let records = frames.iter().flat_map(|frame| LITTLE.pcap_record(frame.as_ref()));
    LITTLE.pcap_header(link, false).into_iter().chain(records).collect()
}
