//! An OAuth client, with its user's browser, that can get each step wrong on purpose.

use std::collections::BTreeMap;

use url::Url;
use url::form_urlencoded::Serializer;

use super::{Approver, Route, TEST_TIMEOUT, Value, json};

pub const REDIRECT_URI: &str = "https://chat.test/back";

/// This pair is the example of RFC 7636.
pub const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

/// A client that has registered, and wants one route. Its methods take `changes` to the parameters
/// of a right request.
pub struct OAuthClient {
    pub id: String,
    route: Route,
}

/// An answer of the gateway. No redirect has been followed.
pub struct Answer {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl OAuthClient {
    pub fn register(route_url: &str, name: &str) -> Self {
        let route = Route::to(route_url);
        let metadata = json!({ "client_name": name, "redirect_uris": [REDIRECT_URI] });
        let (status, body) = route.at("/oauth/register").send("POST", &metadata.to_string());
        assert_eq!(status, 201, "{body}");

        let registration: Value = serde_json::from_str(&body).unwrap();
        Self { id: registration["client_id"].as_str().unwrap().to_owned(), route }
    }

    /// Opens the authorization page.
    pub fn begin(&self, changes: &[(&str, &str)]) -> Answer {
        let parameters = [
            ("response_type", "code"),
            ("redirect_uri", REDIRECT_URI),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
            ("state", "a b&c"),
        ];
        self.get(&format!("/oauth/authorize?{}", self.encode(&parameters, changes)))
    }

    /// Goes on from the authorization page, as the browser does by itself.
    pub fn go_on(&self, page: &Answer) -> Answer {
        self.get(page.between(r#"url="#, "\""))
    }

    /// Gets a code, with the person's consent.
    pub fn code(&self, approver: &Approver<'_>) -> String {
        let page = self.begin(&[]);
        approver.answer(&approver.next_request(), "allow");
        self.go_on(&page).redirect_parameters()["code"].clone()
    }

    pub fn redeem(&self, code: &str, changes: &[(&str, &str)]) -> Answer {
        let parameters = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("redirect_uri", REDIRECT_URI),
        ];
        self.post("/oauth/token", &self.encode(&parameters, changes))
    }

    pub fn refresh(&self, tokens: &Answer, changes: &[(&str, &str)]) -> Answer {
        let token = tokens.field("refresh_token");
        let parameters = [("grant_type", "refresh_token"), ("refresh_token", &token)];
        self.post("/oauth/token", &self.encode(&parameters, changes))
    }

    /// Whether the route lets the access token in.
    pub fn is_admitted(&self, tokens: &Answer) -> bool {
        let route = self.route_with(tokens);
        route.send("POST", "{}").0 != 401 && !route.call("list_dir", json!({})).is_error()
    }

    pub fn route_with(&self, tokens: &Answer) -> Route {
        self.route.with("Authorization", format!("Bearer {}", tokens.field("access_token")))
    }

    pub fn get(&self, path: &str) -> Answer {
        Answer::of(agent().get(&self.route.at(path).url).call().unwrap())
    }

    pub fn post(&self, path: &str, form: &str) -> Answer {
        let request = agent().post(&self.route.at(path).url);
        Answer::of(request.content_type("application/x-www-form-urlencoded").send(form).unwrap())
    }

    fn encode(&self, parameters: &[(&str, &str)], changes: &[(&str, &str)]) -> String {
        let own = [("client_id", self.id.as_str()), ("resource", &self.route.url)];
        let all: BTreeMap<_, _> = own.iter().chain(parameters).chain(changes).copied().collect();
        let given = all.into_iter().filter(|(_, value)| !value.is_empty());
        Serializer::new(String::new()).extend_pairs(given).finish()
    }
}

impl Answer {
    fn of(mut response: ureq::http::Response<ureq::Body>) -> Self {
        let headers = response.headers().iter();
        let headers =
            headers.map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()));
        Self {
            status: response.status().as_u16(),
            headers: headers.collect(),
            body: response.body_mut().read_to_string().unwrap(),
        }
    }

    #[track_caller]
    pub fn field(&self, name: &str) -> String {
        let json: Value = serde_json::from_str(&self.body).unwrap();
        json[name].as_str().unwrap_or_else(|| panic!("no {name} in {json}")).to_owned()
    }

    #[track_caller]
    pub fn between(&self, start: &str, end: &str) -> &str {
        let (_, rest) = self.body.split_once(start).unwrap_or_else(|| panic!("{}", self.body));
        rest.split(end).next().unwrap()
    }

    #[track_caller]
    pub fn redirect_parameters(&self) -> BTreeMap<String, String> {
        assert_eq!(self.status, 303, "{}", self.body);
        let location = &self.headers["location"];
        assert!(location.starts_with(&format!("{REDIRECT_URI}?")), "{location}");
        Url::parse(location).unwrap().query_pairs().into_owned().collect()
    }
}

fn agent() -> ureq::Agent {
    let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
    config.proxy(None).timeout_global(Some(TEST_TIMEOUT)).build().new_agent()
}
