//! The HTTP client for servers that the user names.

use crate::values::error::{Error, Result};
use reqwest::{Client, RequestBuilder, Url, redirect};
use std::time::Duration;
use tokio::runtime::Runtime;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Http {
    client: Client,
    /// For this machine's own ports, which a proxy could not reach.
    direct: Client,
    runtime: Runtime,
}

impl Http {
    /// Redirects are not followed, so that a key goes only where it was sent.
    pub fn new(timeout: Duration) -> Result<Self> {
        let failed = |error: &dyn std::fmt::Display| Error::runtime(format!("cannot set up HTTP: {error}"));
        let builder = || {
            let limited = Client::builder().timeout(timeout).connect_timeout(CONNECT_TIMEOUT);
            limited.redirect(redirect::Policy::none()).user_agent(concat!("col/", env!("CARGO_PKG_VERSION")))
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        Ok(Self {
            client: builder().build().map_err(|error| failed(&error))?,
            direct: builder().no_proxy().build().map_err(|error| failed(&error))?,
            runtime: runtime.map_err(|error| failed(&error))?,
        })
    }

    pub fn post(&self, url: &Url) -> RequestBuilder {
        let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        if is_local { &self.direct } else { &self.client }.post(url.clone())
    }

    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(work);
    }

    /// The body of a successful answer, or else the cause.
    pub fn send(&self, request: RequestBuilder) -> Result<Vec<u8>, String> {
        let answer = async {
            let response = request.send().await?;
            Ok((response.status(), response.bytes().await?))
        };
        match self.runtime.block_on(answer).map_err(cause)? {
            (status, body) if status.is_success() => Ok(body.into()),
            (status, _) => Err(format!("HTTP {status}")),
        }
    }
}

/// The innermost cause, and never the URL, which may hold a key.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// No message repeats the text, which may hold a key.
pub fn parse_url(text: &str, source: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.filter(|url| url.username().is_empty() && url.password().is_none()).ok_or_else(|| {
        Error::input(format!(
            "{source} must be a URL that starts with http:// or https://, with no user or password in it"
        ))
    })
}
