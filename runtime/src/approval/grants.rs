//! Stores the OAuth grants of the gateway, and issues and checks their tokens.
//!
//! A grant begins with a code. The client exchanges that for a refresh token, and each refresh
//! token for the next. All of these begin alike, so one that was exchanged before is recognised
//! without being kept. It shows that two parties hold the grant, which is then revoked.

use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use clap::ValueEnum;
use rusqlite::{Connection, OptionalExtension, Row, params};
use url::Url;
use workgate_base::clock::Clock;
use workgate_base::config::{Home, Tier};
use workgate_base::database::{Database, Durability, timestamp};
use workgate_base::error::Result;
use workgate_base::hash::Hash;
use workgate_base::id::{new_id, random_bytes};
use workgate_ipc_proto::Grant;

use super::approval_store::MIGRATIONS;

pub const ACCESS_TOKEN_LIFETIME: Duration = Duration::from_secs(60 * 60);
const CODE_LIFETIME: Duration = Duration::from_secs(60);
/// A grant ends if its client does not refresh for this long.
const REFRESH_TOKEN_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Requests that are under way during a refresh still carry an earlier access token, so a grant
/// keeps this many.
const MAX_ACCESS_TOKENS: u32 = 4;

const ACCESS_TOKEN_PREFIX: &str = "wga_";

/// This is the part of `authority.db` that holds the grants of all gateways.
pub struct GrantStore {
    database: Database,
    clock: Clock,
}

/// A resource is one route of a gateway, as a client reaches it now.
#[derive(Clone, Copy)]
pub struct Resource<'a> {
    /// The scheme, host and port at which the client reaches the gateway.
    pub origin: &'a str,
    pub root: &'a Path,
    pub tier: Tier,
}

/// A grantee is the client that the person has allowed, with what its request said.
pub struct Grantee {
    pub client_id: String,
    pub client: String,
    pub redirect_uri: String,
    /// The PKCE challenge, by the method `S256`.
    pub challenge: String,
}

/// An exchange is what a client offers for new tokens.
pub enum Exchange<'a> {
    Code { code: &'a str, verifier: &'a str, redirect_uri: Option<&'a str> },
    Refresh { token: &'a str },
}

/// These are the tokens that an [`Exchange`] yields.
pub struct Tokens {
    pub access: String,
    pub refresh: String,
}

/// A refusal says why an [`Exchange`] yields no tokens.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    /// No grant has this code or token, or the grant has expired or been revoked.
    Unknown,
    /// The code or token was exchanged before, and its grant has now been revoked.
    Reused,
    OtherClient,
    /// The verifier or the redirect URI is not that of the code's request.
    OtherRequest,
    /// The grant is for another route, or for a lower tier than the route now has.
    OtherResource,
}

/// This is a row of the `grants` table.
struct StoredGrant {
    id: String,
    workspace: String,
    origin: String,
    tier: String,
    client_id: String,
    redirect_uri: String,
    secret: Hash,
    challenge: Option<String>,
}

impl GrantStore {
    pub fn new(home: &Home, clock: Clock) -> Self {
        Self { database: Database::new(home.authority_file(), MIGRATIONS), clock }
    }

    /// Stores a grant to which the person has consented, and returns its code.
    pub fn create(&self, grantee: &Grantee, resource: Resource<'_>) -> Result<String> {
        let family = random_text();
        let code = next_secret(&family);
        let now = self.millis_in(Duration::ZERO);
        let values = params![
            new_id("grant"),
            resource.root.to_string_lossy(),
            resource.origin,
            resource.tier.to_string(),
            grantee.client_id,
            grantee.client,
            grantee.redirect_uri,
            Hash::of(&family).0,
            Hash::of(&code).0,
            grantee.challenge,
            self.millis_in(CODE_LIFETIME),
            now,
            now,
        ];

        self.database.write(Durability::Synced, |db| {
            db.execute("DELETE FROM grants WHERE expires <= ?", [now])?;
            db.execute(
                "INSERT INTO grants VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                values,
            )?;
            Ok(())
        })?;
        Ok(code)
    }

    /// Gives new tokens for a code or refresh token, if its grant covers one of the `resources`.
    pub fn exchange(
        &self,
        client_id: &str,
        exchange: &Exchange<'_>,
        resources: &[Resource<'_>],
    ) -> Result<Result<Tokens, Refusal>> {
        let (Exchange::Code { code: secret, .. } | Exchange::Refresh { token: secret }) = *exchange;
        let family = family_of(secret);

        self.database.write(Durability::Synced, |db| {
            let sql = "SELECT * FROM grants WHERE family = ? AND expires > ?";
            let values = (Hash::of(family).0, self.millis_in(Duration::ZERO));
            let Some(grant) = db.query_row(sql, values, StoredGrant::of_row).optional()? else {
                return Ok(Err(Refusal::Unknown));
            };

            if grant.secret != Hash::of(secret) {
                db.execute("DELETE FROM grants WHERE id = ?", [&grant.id])?;
                tracing::warn!("{} is revoked, since a token of it was used twice", grant.id);
                return Ok(Err(Refusal::Reused));
            }
            match grant.check(client_id, exchange, resources) {
                Ok(()) => self.issue_tokens(db, &grant.id, family).map(Ok),
                Err(refusal) => Ok(Err(refusal)),
            }
        })
    }

    /// Whether this is a valid access token for the resource.
    pub fn admits(&self, token: &str, resource: Resource<'_>) -> Result<bool> {
        if !token.starts_with(ACCESS_TOKEN_PREFIX) {
            return Ok(false);
        }
        self.database.read(|db| {
            let sql = "SELECT grants.* FROM access_tokens JOIN grants ON grant_id = id
                       WHERE hash = ? AND access_tokens.expires > ?";
            let values = (Hash::of(token).0, self.millis_in(Duration::ZERO));
            let grant = db.query_row(sql, values, StoredGrant::of_row).optional()?;
            Ok(grant.is_some_and(|grant| grant.covers(resource)))
        })
    }

    /// Lists the grants that clients have taken up, oldest first.
    pub fn list(&self) -> Result<Vec<Grant>> {
        self.database.read(|db| {
            let sql =
                "SELECT * FROM grants WHERE challenge IS NULL AND expires > ? ORDER BY created";
            let mut select = db.prepare(sql)?;
            let grants = select.query_map([self.millis_in(Duration::ZERO)], |row| {
                Ok(Grant {
                    id: row.get("id")?,
                    workspace: row.get("workspace")?,
                    client: row.get("client")?,
                    redirect_host: redirect_host(&row.get::<_, String>("redirect_uri")?),
                    tier: row.get("tier")?,
                    created: timestamp(row.get("created")?),
                    refreshed: timestamp(row.get("refreshed")?),
                })
            })?;
            Ok(grants.collect::<Result<_, _>>()?)
        })
    }

    /// Ends a grant with all of its tokens. Returns whether there was a grant with this id.
    pub fn revoke(&self, id: &str) -> Result<bool> {
        self.database.write(Durability::Synced, |db| {
            Ok(db.execute("DELETE FROM grants WHERE id = ?", [id])? > 0)
        })
    }

    /// Ends the grant to which an access or refresh token belongs, if there is one.
    pub fn revoke_by_token(&self, token: &str) -> Result<()> {
        let sql = "DELETE FROM grants
                   WHERE family = ? OR id = (SELECT grant_id FROM access_tokens WHERE hash = ?)";
        self.database.write(Durability::Synced, |db| {
            db.execute(sql, [Hash::of(family_of(token)).0, Hash::of(token).0])?;
            Ok(())
        })
    }

    fn issue_tokens(&self, db: &Connection, grant_id: &str, family: &str) -> Result<Tokens> {
        let access = format!("{ACCESS_TOKEN_PREFIX}{}", random_text());
        let refresh = next_secret(family);

        let sql = "UPDATE grants SET secret = ?, challenge = NULL, expires = ?, refreshed = ?
                   WHERE id = ?";
        let expires = self.millis_in(REFRESH_TOKEN_LIFETIME);
        db.execute(sql, (Hash::of(&refresh).0, expires, self.millis_in(Duration::ZERO), grant_id))?;

        let values = (Hash::of(&access).0, grant_id, self.millis_in(ACCESS_TOKEN_LIFETIME));
        db.execute("INSERT INTO access_tokens VALUES (NULL, ?, ?, ?)", values)?;
        let sql = "DELETE FROM access_tokens WHERE number IN (
                       SELECT number FROM access_tokens WHERE grant_id = ?
                       ORDER BY number DESC LIMIT -1 OFFSET ?
                   )";
        db.execute(sql, (grant_id, MAX_ACCESS_TOKENS))?;
        Ok(Tokens { access, refresh })
    }

    /// Returns the time that is `duration` from now, as it is stored.
    fn millis_in(&self, duration: Duration) -> i64 {
        (self.clock.timestamp() + duration).as_millisecond()
    }
}

impl StoredGrant {
    fn of_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            workspace: row.get("workspace")?,
            origin: row.get("origin")?,
            tier: row.get("tier")?,
            client_id: row.get("client_id")?,
            redirect_uri: row.get("redirect_uri")?,
            secret: Hash(row.get("secret")?),
            challenge: row.get("challenge")?,
        })
    }

    fn check(
        &self,
        client_id: &str,
        exchange: &Exchange<'_>,
        resources: &[Resource<'_>],
    ) -> Result<(), Refusal> {
        if client_id != self.client_id {
            return Err(Refusal::OtherClient);
        }
        match (exchange, &self.challenge) {
            (Exchange::Refresh { .. }, None) => {}
            (Exchange::Code { verifier, redirect_uri, .. }, Some(challenge)) => {
                let is_same_redirect = redirect_uri.is_none_or(|uri| uri == self.redirect_uri);
                if URL_SAFE_NO_PAD.encode(Hash::of(verifier).0) != *challenge || !is_same_redirect {
                    return Err(Refusal::OtherRequest);
                }
            }
            _ => return Err(Refusal::Unknown),
        }
        if !resources.iter().any(|resource| self.covers(*resource)) {
            return Err(Refusal::OtherResource);
        }
        Ok(())
    }

    /// The person has consented to one tier, so a route that has been raised since is not covered.
    fn covers(&self, resource: Resource<'_>) -> bool {
        self.origin == resource.origin
            && self.workspace == resource.root.to_string_lossy()
            && Tier::from_str(&self.tier, false).is_ok_and(|granted| resource.tier <= granted)
    }
}

/// Returns the host of a redirect URI, by which the person knows who gets a grant.
pub fn redirect_host(redirect_uri: &str) -> String {
    let url = Url::parse(redirect_uri).ok();
    url.as_ref().and_then(Url::host_str).unwrap_or_default().to_owned()
}

/// Returns 256 random bits, in characters that need no escaping in a URL or a header.
pub fn random_text() -> String {
    URL_SAFE_NO_PAD.encode(random_bytes::<32>())
}

fn next_secret(family: &str) -> String {
    format!("{family}.{}", random_text())
}

fn family_of(secret: &str) -> &str {
    secret.split_once('.').map_or(secret, |(family, _)| family)
}

#[cfg(test)]
mod tests {
    use workgate_base::clock::TestClock;

    use super::*;

    /// This pair is the example of RFC 7636.
    const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
    const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

    struct Fixture {
        store: GrantStore,
        clock: TestClock,
        _home: tempfile::TempDir,
    }

    impl Fixture {
        fn new() -> Self {
            let (folder, clock) = (tempfile::tempdir().unwrap(), TestClock::default());
            let store = GrantStore::new(&Home::at(folder.path()).unwrap(), clock.clock());
            Self { store, clock, _home: folder }
        }

        fn code(&self) -> String {
            let grantee = Grantee {
                client_id: "client".into(),
                client: "Chat".into(),
                redirect_uri: "https://chat.test/back".into(),
                challenge: CHALLENGE.into(),
            };
            self.store.create(&grantee, route()).unwrap()
        }

        fn redeem(&self, code: &str) -> Result<Tokens, Refusal> {
            let exchange = Exchange::Code { code, verifier: VERIFIER, redirect_uri: None };
            self.store.exchange("client", &exchange, &[route()]).unwrap()
        }

        fn refresh(&self, token: &str) -> Result<Tokens, Refusal> {
            self.store.exchange("client", &Exchange::Refresh { token }, &[route()]).unwrap()
        }

        fn admits(&self, tokens: &Tokens) -> bool {
            self.store.admits(&tokens.access, route()).unwrap()
        }
    }

    fn route() -> Resource<'static> {
        Resource { origin: "https://tunnel.test", root: Path::new("/api"), tier: Tier::Standard }
    }

    #[test]
    fn a_code_an_access_token_and_an_idle_grant_each_expire() {
        let grants = Fixture::new();
        let code = grants.code();
        grants.clock.advance(CODE_LIFETIME);
        assert_eq!(grants.redeem(&code).err(), Some(Refusal::Unknown));

        let tokens = grants.redeem(&grants.code()).unwrap();
        assert!(grants.admits(&tokens));
        grants.clock.advance(REFRESH_TOKEN_LIFETIME - ACCESS_TOKEN_LIFETIME);
        assert!(!grants.admits(&tokens));

        let tokens = grants.refresh(&tokens.refresh).unwrap();
        grants.clock.advance(ACCESS_TOKEN_LIFETIME * 2);
        assert_eq!(grants.store.list().unwrap().len(), 1);
        grants.clock.advance(REFRESH_TOKEN_LIFETIME);
        assert_eq!(grants.refresh(&tokens.refresh).err(), Some(Refusal::Unknown));
        assert!(grants.store.list().unwrap().is_empty());
    }

    #[test]
    fn a_code_is_no_refresh_token_and_so_cannot_be_used_without_its_verifier() {
        let grants = Fixture::new();
        let code = grants.code();
        assert_eq!(grants.refresh(&code).err(), Some(Refusal::Unknown));

        let tokens = grants.redeem(&code).unwrap();
        assert_eq!(grants.redeem(&tokens.refresh).err(), Some(Refusal::Unknown));
        assert!(!grants.store.admits(&tokens.refresh, route()).unwrap());
    }

    #[test]
    fn a_grant_covers_its_own_folder_and_origin_up_to_its_tier() {
        let grants = Fixture::new();
        let tokens = grants.redeem(&grants.code()).unwrap();
        let admits = |resource| grants.store.admits(&tokens.access, resource).unwrap();

        assert!(admits(Resource { tier: Tier::Readonly, ..route() }));
        for other in [
            Resource { tier: Tier::Full, ..route() },
            Resource { root: Path::new("/other/api"), ..route() },
            Resource { origin: "https://other.test", ..route() },
        ] {
            assert!(!admits(other));
            let refresh = Exchange::Refresh { token: &tokens.refresh };
            let outcome = grants.store.exchange("client", &refresh, &[other]).unwrap();
            assert_eq!(outcome.err(), Some(Refusal::OtherResource));
        }
    }

    #[test]
    fn only_the_latest_access_tokens_of_a_grant_are_kept() {
        let grants = Fixture::new();
        let bystander = grants.redeem(&grants.code()).unwrap();
        let mut issued = vec![grants.redeem(&grants.code()).unwrap()];
        for latest in 0..5 {
            issued.push(grants.refresh(&issued[latest].refresh).unwrap());
        }

        let valid: Vec<_> = issued.iter().map(|tokens| grants.admits(tokens)).collect();
        assert_eq!(valid, [false, false, true, true, true, true]);
        assert!(grants.admits(&bystander));
    }
}
