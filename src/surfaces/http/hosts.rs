//! The names under which the server may be reached. A web page that points its own name at this
//! machine still sends that name, in `Host` and `Origin`.

use policy::text::quoted;
use url::{Host, Url};

const LOOPBACK: &str = "localhost,127.0.0.1,[::1]";

/// Hosts, each on one port or on any.
pub(super) struct Hosts(Vec<(Host, Option<u16>)>);

impl Hosts {
    pub(super) fn parse(list: &str) -> Result<Self, String> {
        let entries = LOOPBACK.split(',').chain(list.split(',')).map(str::trim);
        let parse = |entry| {
            authority(entry).ok_or_else(|| {
                format!(
                    "GHMCP_ALLOWED_HOSTS has {}; write `host` or `host:port`, with IPv6 in \
                     brackets and no wildcards",
                    quoted(entry)
                )
            })
        };
        entries.filter(|entry| !entry.is_empty()).map(parse).collect::<Result<_, _>>().map(Self)
    }

    /// Adds the host that the server listens on, unless that stands for every address.
    pub(super) fn add_own(&mut self, host: &str) {
        let is_everywhere = |host: &Host| match host {
            Host::Ipv4(address) => address.is_unspecified(),
            Host::Ipv6(address) => address.is_unspecified(),
            Host::Domain(_) => false,
        };
        let host = Host::parse(host).or_else(|_| Host::parse(&format!("[{host}]"))).ok();
        self.0.extend(host.filter(|host| !is_everywhere(host)).map(|host| (host, None)));
    }

    pub(super) fn allow_host(&self, header: &str) -> bool {
        authority(header).is_some_and(|(host, port)| match port {
            Some(port) => self.list(&host, port),
            None => self.list(&host, 80) || self.list(&host, 443),
        })
    }

    pub(super) fn allow_origin(&self, header: &str) -> bool {
        let Ok(origin) = Url::parse(header) else { return false };
        let is_web = ["http", "https"].contains(&origin.scheme());
        let place = origin.host().zip(origin.port_or_known_default());
        is_web && place.is_some_and(|(host, port)| self.list(&host.to_owned(), port))
    }

    fn list(&self, host: &Host, port: u16) -> bool {
        self.0.iter().any(|(listed, only)| listed == host && only.is_none_or(|only| only == port))
    }
}

fn authority(text: &str) -> Option<(Host, Option<u16>)> {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => {
            (host, Some(port.parse().ok().filter(|&number| number > 0 && !port.starts_with('+'))?))
        }
        _ => (text, None),
    };
    Some((Host::parse(host).ok().filter(|_| !host.contains('*'))?, port))
}

#[cfg(test)]
mod tests {
    use super::Hosts;

    #[test]
    fn a_host_is_listed_whole_and_on_its_port() {
        let hosts = Hosts::parse(" guard.test, one.test:8443,[fd00::1],web.test:443,").unwrap();
        for host in
            ["localhost:9", "[::1]:9", "GUARD.test", "one.test:8443", "[fd00::1]", "web.test"]
        {
            assert!(hosts.allow_host(host), "{host}");
        }
        for host in ["", "localhost.test", "a.guard.test", "one.test", "one.test:1", "a@localhost"]
        {
            assert!(!hosts.allow_host(host), "{host}");
        }
        for origin in ["http://localhost:3000", "https://one.test:8443", "https://web.test"] {
            assert!(hosts.allow_origin(origin), "{origin}");
        }
        for origin in ["null", "ftp://localhost", "http://web.test", "http://localhost@a.test"] {
            assert!(!hosts.allow_origin(origin), "{origin}");
        }
    }

    #[test]
    fn a_bad_list_is_refused() {
        for list in [
            "*",
            "a.test:+1",
            "*.test",
            "a.test:*",
            "a.test:0",
            "a.test:65536",
            "::1",
            "http://a.test",
        ] {
            assert!(Hosts::parse(list).is_err(), "{list}");
        }
    }

    #[test]
    fn the_address_that_is_listened_on_is_listed() {
        let mut hosts = Hosts::parse("").unwrap();
        ["192.0.2.1", "fd00::1", "0.0.0.0"].into_iter().for_each(|host| hosts.add_own(host));
        assert!(hosts.allow_host("192.0.2.1:1351") && hosts.allow_host("[fd00::1]:1351"));
        assert!(!hosts.allow_host("0.0.0.0:1351"));
    }

    #[test]
    fn fuzzed_text_is_a_host_only_if_it_is_listed() {
        let loopback = Hosts::parse("").unwrap();
        fuzz::texts(
            &["localhost:80", "[::1]:9", "a.test,b.test:1", "http://127.0.0.1"],
            5000,
            |text| {
                if loopback.allow_host(text) {
                    assert!(loopback.allow_origin(&format!("http://{text}")));
                }
                if let Ok(listed) = Hosts::parse(text) {
                    let mut entries = text.split(',').map(str::trim);
                    assert!(entries.all(|entry| entry.is_empty() || listed.allow_host(entry)));
                }
            },
        );
    }
}
