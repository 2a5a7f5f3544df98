//! Failed logins: each is slower than the last, and a flood cannot fill the log's disk.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

use guard::audit::Event;
use parking_lot::Mutex;

use crate::config::tokens::keyring::Rejection;
use crate::config::tokens::oidc::Refusal;

const WINDOW: Duration = Duration::from_secs(60);
/// Addresses beyond this many in one window are counted as one.
const MOST_ADDRESSES: usize = 64;
/// After this many from one address in one window, only every doubling is logged.
const ALL_LOGGED: u32 = 16;
const FIRST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(3);

pub(super) struct Logins(Mutex<(Instant, HashMap<Option<IpAddr>, u32>)>);

pub(super) struct Penalty {
    pub(super) delay: Duration,
    pub(super) record: Option<Event>,
}

impl Default for Logins {
    fn default() -> Self {
        Self(Mutex::new((Instant::now(), HashMap::new())))
    }
}

impl Logins {
    /// Valid tokens are never held up, or anyone behind the same proxy could lock a team out.
    pub(super) fn fail(&self, peer: SocketAddr, rejection: &Rejection) -> Penalty {
        let count = self.count(peer.ip());
        let delay = match rejection {
            // None of these is a guess, and many clients try without a token first.
            Rejection::Missing => Duration::ZERO,
            Rejection::Provider(Refusal::Unfit(_) | Refusal::Unavailable(_)) => Duration::ZERO,
            _ => FIRST_DELAY.saturating_mul(2u32.saturating_pow(count - 1)).min(LONGEST_DELAY),
        };
        let reason = match count {
            ..=ALL_LOGGED => Some(rejection.to_string()),
            _ => count
                .is_power_of_two()
                .then(|| format!("{rejection}; {count} failures in a minute")),
        };
        let team = match rejection {
            Rejection::Expired { team, .. } => team.clone(),
            _ => None,
        };
        let record =
            reason.map(|reason| Event::LoginFailed { peer: peer.to_string(), team, reason });
        Penalty { delay, record }
    }

    fn count(&self, address: IpAddr) -> u32 {
        let (since, failures) = &mut *self.0.lock();
        if since.elapsed() > WINDOW {
            *since = Instant::now();
            failures.clear();
        }
        let address = Some(match address.to_canonical() {
            // One machine commonly has a whole /64.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        });
        let has_room = failures.len() < MOST_ADDRESSES || failures.contains_key(&address);
        let count = failures.entry(address.filter(|_| has_room)).or_default();
        *count = count.saturating_add(1);
        *count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guesses_slow_down_and_are_logged_within_a_bound() {
        let logins = Logins::default();
        let guess = |peer: &str| logins.fail(peer.parse().unwrap(), &Rejection::Unknown);
        let flood: Vec<_> = (0..1000).map(|_| guess("192.0.2.1:1")).collect();
        assert_eq!([flood[0].delay, flood[1].delay], [FIRST_DELAY, 2 * FIRST_DELAY]);
        assert_eq!(flood[999].delay, LONGEST_DELAY);
        assert_eq!(flood.iter().filter(|penalty| penalty.record.is_some()).count(), 16 + 5);

        let neighbour = guess("192.0.2.2:1");
        assert!(neighbour.delay == FIRST_DELAY && neighbour.record.is_some());
    }

    #[test]
    fn the_record_of_an_expired_token_belongs_to_its_team() {
        for team in [Some("red"), None] {
            let expired = Rejection::Expired { name: "ada".into(), team: team.map(str::to_owned) };
            let penalty = Logins::default().fail("192.0.2.1:1".parse().unwrap(), &expired);
            assert_eq!(penalty.record.unwrap().team(), team);
        }
    }
}
