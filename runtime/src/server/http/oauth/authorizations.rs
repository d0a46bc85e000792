//! Keeps the authorizations that are under way, and bounds their number.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use workgate_base::clock::Clock;

use crate::approval::grants::{Grantee, random_text};
use crate::approval::{CONSENT_TIMEOUT, Consent};
use crate::server::http::GatewayRoute;
use crate::server::http::guard::PublicOrigin;

/// An authorization that leads to no grant keeps its place until it expires. So this also bounds
/// how often strangers can trouble the person, or have a document fetched.
const MAX_PLACES: usize = 8;

/// A place outlasts its question by a minute, in which the browser can collect a late answer.
const PLACE_LIFETIME: Duration = CONSENT_TIMEOUT.saturating_add(Duration::from_secs(60));

/// These are the authorizations of one gateway. Each has a secret ticket, which its browser holds.
pub struct Authorizations {
    places: Mutex<HashMap<String, AuthorizationSlot>>,
    clock: Clock,
}

/// An authorization is a client's request for a grant, about which the person is being asked.
pub struct Authorization {
    pub route: Arc<GatewayRoute>,
    pub origin: PublicOrigin,
    pub grantee: Grantee,
    /// The value that the client wants back with the answer.
    pub state: Option<String>,
    pub check_code: String,
    pub consent: watch::Receiver<Option<Consent>>,
}

struct AuthorizationSlot {
    taken_at: Instant,
    /// This is `None` while the request is being checked, and stays so if it is refused.
    authorization: Option<Arc<Authorization>>,
}

impl Authorizations {
    pub fn new(clock: Clock) -> Self {
        Self { places: Mutex::default(), clock }
    }

    /// Takes a place and returns its ticket, unless all are taken.
    pub(super) fn reserve(&self) -> Option<String> {
        let mut places = self.places.lock();
        places.retain(|_, place| self.is_current(place));
        if places.len() >= MAX_PLACES {
            return None;
        }

        let ticket = random_text();
        places.insert(
            ticket.clone(),
            AuthorizationSlot { taken_at: self.clock.now(), authorization: None },
        );
        Some(ticket)
    }

    pub(super) fn fill(&self, ticket: &str, authorization: Arc<Authorization>) {
        if let Some(place) = self.places.lock().get_mut(ticket) {
            place.authorization = Some(authorization);
        }
    }

    pub(super) fn get(&self, ticket: &str) -> Option<Arc<Authorization>> {
        let places = self.places.lock();
        places.get(ticket).filter(|place| self.is_current(place))?.authorization.clone()
    }

    /// Frees a place. Of several calls with one ticket, only the first returns `true`.
    pub(super) fn release(&self, ticket: &str) -> bool {
        self.places.lock().remove(ticket).is_some()
    }

    fn is_current(&self, place: &AuthorizationSlot) -> bool {
        self.clock.since(place.taken_at) < PLACE_LIFETIME
    }
}

#[cfg(test)]
mod tests {
    use workgate_base::clock::TestClock;

    use super::*;

    #[test]
    fn a_place_is_free_again_once_it_is_released_or_has_expired() {
        let clock = TestClock::default();
        let authorizations = Authorizations::new(clock.clock());
        let reserve_all = || Vec::from_iter(std::iter::from_fn(|| authorizations.reserve()));

        let tickets = reserve_all();
        assert_eq!(tickets.len(), MAX_PLACES);
        assert!(authorizations.release(&tickets[0]) && !authorizations.release(&tickets[0]));
        assert_eq!(reserve_all().len(), 1);

        clock.advance(PLACE_LIFETIME);
        assert_eq!(reserve_all().len(), MAX_PLACES);
    }
}
