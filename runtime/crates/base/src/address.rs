//! Tells addresses of the public internet from private, loopback and reserved ones.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// A network is its first address and its prefix length.
type Network = ([u8; 4], u32);

/// The IPv4 networks that lead to this machine or to those near it.
const PRIVATE_V4_NETWORKS: [Network; 7] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 168, 0, 0], 16),
];

/// The rest of IANA's registry of special-purpose addresses, plus multicast and the reserved range
/// above it.
const RESERVED_V4_NETWORKS: [Network; 7] = [
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Whether the address belongs to the public internet.
pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

/// Whether the address leads to this machine or to a private network. The reserved ranges that are
/// neither public nor private are left out, as VPNs and proxies use them to stand for public hosts.
pub fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_in_any(address, &PRIVATE_V4_NETWORKS),
        IpAddr::V6(address) => !is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    !is_in_any(address, &PRIVATE_V4_NETWORKS) && !is_in_any(address, &RESERVED_V4_NETWORKS)
}

fn is_in_any(address: Ipv4Addr, networks: &[Network]) -> bool {
    networks.iter().any(|&(network, prefix_length)| {
        let differing_bits = address.to_bits() ^ u32::from_be_bytes(network);
        differing_bits.leading_zeros() >= prefix_length
    })
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // Through NAT64, a network without IPv4 reaches the address in the last four bytes.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
            is_public_v4(Ipv4Addr::from_bits(address.to_bits() as u32))
        }
        // These ranges are for protocol assignments such as Teredo, for documentation and for 6to4.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x2002, ..] | [0x3fff, 0..0x1000, ..] => false,
        // Of the rest, only the global unicast range 2000::/3 is public.
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn special_addresses_are_not_public_in_any_spelling() {
        let is_public = |text: &str| super::is_public(text.parse().unwrap());
        let special = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.31.255.255 \
            192.168.0.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 \
            64:ff9b::a00:1 fc00::1 fe80::1 ff02::1 2001::1 2001:db8::1 2002:a00:1::";
        for text in special.split_whitespace() {
            assert!(!is_public(text), "{text}");
        }
        for text in ["100.128.0.1", "172.32.0.1", "223.255.255.1", "2600::1", "64:ff9b::ac20:1"] {
            assert!(is_public(text), "{text}");
        }
    }
}
