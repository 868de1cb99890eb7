//! The tool's address lists, and the prefix set that is built from one.

#![no_main]

// The tool is a binary, so its parser is compiled in from source.
#[path = "../../crates/cli/src/commands/packets/list/line.rs"]
mod line;
#[path = "../../crates/cli/src/quote.rs"]
mod quote;

use std::net::{IpAddr, Ipv6Addr};

use bloomline::{Prefix, PrefixSet};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut prefixes = Vec::new();
    for text in bytes.split(|&byte| byte == b'\n') {
        let _ = line::read_line(text, &mut prefixes);
    }
    // Building a set takes a thousand times as long as parsing does.
    if twox_hash::XxHash3_64::oneshot(bytes) % 128 != 0 {
        return;
    }
    let set = PrefixSet::builder().seed(0).build_from(&prefixes).unwrap();
    let spans: Vec<_> = prefixes.iter().map(span).collect();
    for &(is_ipv4, first, last) in spans.iter().take(50) {
        for bits in [first.wrapping_sub(1), first, last, last.wrapping_add(1)] {
            let address = match is_ipv4 {
                true => IpAddr::V4((bits as u32).into()),
                false => Ipv6Addr::from_bits(bits).to_canonical(),
            };
            let (is_ipv4, bits, _) = span(&address.into());
            let listed =
                spans.iter().any(|span| span.0 == is_ipv4 && (span.1..=span.2).contains(&bits));
            assert_eq!(set.contains(&address), listed, "{address}");
            assert_eq!(set.count(&[address; 9]), 9 * usize::from(listed), "{address}");
        }
    }
});

/// Whether the prefix is of IPv4, and its first and last address.
fn span(prefix: &Prefix) -> (bool, u128, u128) {
    let (first, width) = match prefix.address() {
        IpAddr::V4(address) => (address.to_bits().into(), 32),
        IpAddr::V6(address) => (address.to_bits(), 128),
    };
    (width == 32, first, first | !u128::MAX.unbounded_shl(width - u32::from(prefix.length())))
}
