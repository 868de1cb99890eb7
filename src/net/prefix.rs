//! An address prefix in CIDR form.

use core::fmt;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use core::str::FromStr;

use crate::Error;

/// The addresses that share their first bits with one address. A single address is a prefix too.
///
/// Host bits are cleared, and a prefix inside `::ffff:0:0/96` becomes the IPv4 prefix that it maps.
/// That whole block stays IPv6: bogon lists name it, and do not mean all of IPv4.
///
/// ```
/// use bloomline::*;
///
/// let prefix: Prefix = "192.0.2.77/24".parse()?;
/// assert_eq!(prefix.to_string(), "192.0.2.0/24");
/// assert_eq!(prefix, "::FFFF:192.0.2.0/120".parse()?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Prefix {
    address: IpAddr,
    length: u8,
}

const BAD_LENGTH: Error =
    Error::InvalidArgument("a prefix length is from 0 to 32 for IPv4, and to 128 for IPv6");

impl Prefix {
    /// The prefix of the first `length` bits of `address`.
    ///
    /// # Errors
    /// If the address has fewer bits.
    pub fn new(address: impl Into<IpAddr>, length: u8) -> Result<Self, Error> {
        let address = match (address.into(), u32::from(length)) {
            (IpAddr::V4(address), bits @ ..=32) => {
                Ipv4Addr::from_bits(address.to_bits() & !u32::MAX.unbounded_shr(bits)).into()
            }
            (IpAddr::V6(address), bits @ ..=128) => match address.to_ipv4_mapped() {
                Some(mapped) if length > 96 => return Self::new(mapped, length - 96),
                _ => Ipv6Addr::from_bits(address.to_bits() & !u128::MAX.unbounded_shr(bits)).into(),
            },
            _ => return Err(BAD_LENGTH),
        };
        Ok(Self { address, length })
    }

    /// The first address.
    pub fn address(self) -> IpAddr {
        self.address
    }

    /// The number of bits that its addresses share.
    pub fn length(self) -> u8 {
        self.length
    }
}

impl From<IpAddr> for Prefix {
    fn from(address: IpAddr) -> Self {
        let address = address.to_canonical();
        Self { address, length: if address.is_ipv4() { 32 } else { 128 } }
    }
}

impl From<Ipv4Addr> for Prefix {
    fn from(address: Ipv4Addr) -> Self {
        IpAddr::from(address).into()
    }
}

impl From<Ipv6Addr> for Prefix {
    fn from(address: Ipv6Addr) -> Self {
        IpAddr::from(address).into()
    }
}

impl<P: Into<Prefix> + Copy> From<&P> for Prefix {
    fn from(prefix: &P) -> Self {
        (*prefix).into()
    }
}

/// Reads an address, or an address, a slash and a length.
impl FromStr for Prefix {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (address, length) = match text.split_once('/') {
            Some((address, length)) => (address, Some(length)),
            None => (text, None),
        };
        let address: IpAddr =
            address.parse().map_err(|_| Error::InvalidArgument("not an IPv4 or IPv6 address"))?;
        match length {
            Some(length) => Self::new(address, length.parse().map_err(|_| BAD_LENGTH)?),
            None => Ok(address.into()),
        }
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.address, self.length)
    }
}
