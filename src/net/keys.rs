//! Addresses and flows as keys.

use core::fmt;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use core::str::FromStr;

use crate::{Error, Key, KeyHasher};

/// The same key as the `u32` of [`Ipv4Addr::to_bits`], so a column of those is probed in place.
impl Key for Ipv4Addr {
    #[inline(always)]
    fn digest(&self, _: &KeyHasher) -> u64 {
        self.to_bits().into()
    }
}

/// An IPv4-mapped address, as a dual-stack socket reports it, is the same key as its IPv4 address.
impl Key for Ipv6Addr {
    #[inline(always)]
    fn digest(&self, hasher: &KeyHasher) -> u64 {
        let (low, high) = (self.to_bits() as u64, (self.to_bits() >> 64) as u64);
        // Not the digest of the `u128`, which would make `::1` the same key as 0.0.0.1.
        if high == 0 && low >> 32 == 0xffff { low & 0xffff_ffff } else { hasher.combine(low, high) }
    }
}

impl Key for IpAddr {
    #[inline(always)]
    fn digest(&self, hasher: &KeyHasher) -> u64 {
        match self {
            Self::V4(address) => address.digest(hasher),
            Self::V6(address) => address.digest(hasher),
        }
    }
}

/// The same key as the pair of address and port. IPv6's flow label and scope play no part.
impl Key for SocketAddr {
    #[inline(always)]
    fn digest(&self, hasher: &KeyHasher) -> u64 {
        (self.ip(), self.port()).digest(hasher)
    }
}

/// A 48-bit hardware address. It is the same key as the integer that its octets spell.
///
/// ```
/// use bloomline::*;
///
/// let mut seen = BloomFilter::new(1_000, 0.01)?;
/// seen.insert(&MacAddr([0x00, 0x00, 0x5e, 0x00, 0x53, 0xaf]));
/// assert!(seen.contains(&"00-00-5E-00-53-AF".parse::<MacAddr>()?));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MacAddr(pub [u8; 6]);

impl Key for MacAddr {
    #[inline(always)]
    fn digest(&self, _: &KeyHasher) -> u64 {
        let [a, b, c, d, e, f] = self.0;
        u64::from_be_bytes([0, 0, a, b, c, d, e, f])
    }
}

impl From<[u8; 6]> for MacAddr {
    fn from(octets: [u8; 6]) -> Self {
        Self(octets)
    }
}

impl fmt::Display for MacAddr {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d, e, f] = self.0;
        write!(formatter, "{a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}:{f:02x}")
    }
}

/// Reads `00:00:5e:00:53:af`, `00-00-5E-00-53-AF`, `0000.5e00.53af` and `00005e0053af`.
impl FromStr for MacAddr {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let in_groups_of = |(digits, separator): (usize, char)| {
            let (mut value, mut groups) = (0u64, 0);
            for group in text.split(separator) {
                let is_hex = group.len() == digits && group.bytes().all(|b| b.is_ascii_hexdigit());
                let group = u64::from_str_radix(group, 16).ok().filter(|_| is_hex)?;
                (value, groups) = (value << (4 * digits) | group, groups + 1);
            }
            let [_, _, octets @ ..] = value.to_be_bytes();
            (groups * digits == 12).then_some(Self(octets))
        };
        [(2, ':'), (2, '-'), (4, '.'), (12, ':')].into_iter().find_map(in_groups_of).ok_or(
            Error::InvalidArgument(
                "a MAC address is 12 hexadecimal digits, as in 00:00:5e:00:53:af",
            ),
        )
    }
}

/// The five-tuple that names one direction of a connection.
///
/// ```
/// use bloomline::*;
///
/// let request = Flow::new("192.0.2.1:50000".parse()?, "198.51.100.7:443".parse()?, 6);
/// let reply = request.reversed();
///
/// let mut seen = BloomFilter::new(1_000, 1e-9)?;
/// seen.insert(&request.undirected());
/// assert!(seen.contains(&reply.undirected()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Flow {
    /// The sender's address.
    pub source: IpAddr,
    /// The receiver's address.
    pub destination: IpAddr,
    /// The sender's port, or 0 in a protocol without ports.
    pub source_port: u16,
    /// The receiver's port, or 0 in a protocol without ports.
    pub destination_port: u16,
    /// The IP protocol number: 6 for TCP, 17 for UDP.
    pub protocol: u8,
}

impl Flow {
    /// The flow from one socket to another.
    #[inline]
    pub fn new(source: SocketAddr, destination: SocketAddr, protocol: u8) -> Self {
        Self {
            source: source.ip(),
            destination: destination.ip(),
            source_port: source.port(),
            destination_port: destination.port(),
            protocol,
        }
    }

    /// The flow of the replies.
    #[inline]
    #[must_use]
    pub fn reversed(self) -> Self {
        Self {
            source: self.destination,
            destination: self.source,
            source_port: self.destination_port,
            destination_port: self.source_port,
            protocol: self.protocol,
        }
    }

    /// The key that both directions share.
    #[inline]
    pub fn undirected(self) -> UndirectedFlow {
        UndirectedFlow(self)
    }

    /// Each end as one number. An IPv4 end fits in 48 bits, so no two of those collide.
    #[inline(always)]
    fn ends(&self, hasher: &KeyHasher) -> (u64, u64) {
        (
            self.source.digest(hasher) ^ u64::from(self.source_port) << 32,
            self.destination.digest(hasher) ^ u64::from(self.destination_port) << 32,
        )
    }
}

#[inline(always)]
fn flow_digest(hasher: &KeyHasher, first_end: u64, second_end: u64, protocol: u8) -> u64 {
    hasher.combine(first_end ^ u64::from(protocol) << 48, second_end)
}

impl Key for Flow {
    #[inline(always)]
    fn digest(&self, hasher: &KeyHasher) -> u64 {
        let (source, destination) = self.ends(hasher);
        flow_digest(hasher, source, destination, self.protocol)
    }
}

/// A [`Flow`] without its direction: it equals, and is the same key as, that of the replies.
#[derive(Clone, Copy, Debug)]
pub struct UndirectedFlow(Flow);

impl PartialEq for UndirectedFlow {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.0 == other.0.reversed()
    }
}

impl Eq for UndirectedFlow {}

impl core::hash::Hash for UndirectedFlow {
    fn hash<H: core::hash::Hasher>(&self, state: &mut H) {
        self.0.min(self.0.reversed()).hash(state);
    }
}

impl Key for UndirectedFlow {
    #[inline(always)]
    fn digest(&self, hasher: &KeyHasher) -> u64 {
        // Ordering the digests needs no branch; ordering the addresses would mispredict on half of
        // all packets.
        let (source, destination) = self.0.ends(hasher);
        flow_digest(hasher, source.min(destination), source.max(destination), self.0.protocol)
    }
}
