//! The `http` import.

use reqwest::redirect::Policy;
use reqwest::{Client, Method, Url};

use super::{Imports, MAX_TRANSFER_BYTES, Refusal, failed};
use crate::Grants;
use crate::bindings::ues::component::http::{Request, Response};
use crate::sharing::web;

impl Imports {
    pub(super) async fn send(&mut self, Request { method, url, headers, body }: Request) -> Result<Response, Refusal> {
        let url = Url::parse(&url).map_err(failed)?;
        let Some(host) = url.host_str().filter(|_| web::is_safe(&url)) else {
            return Err(Refusal::Denied("only HTTPS can be granted, and HTTP to this machine".into()));
        };
        let place = url.port().map_or(host.into(), |port| format!("{host}:{port}"));
        self.require(Grants { http: [place].into(), ..Grants::default() })?;
        // One server may answer to many names.
        if headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("host")) {
            return Err(Refusal::Denied("the Host header is taken from the URL".into()));
        }
        let client = web::reaching(&url, Client::builder()).redirect(Policy::none()).timeout(self.time_left());
        let request = client.build().map_err(failed)?.request(method.parse::<Method>().map_err(failed)?, url);
        let request =
            headers.into_iter().fold(request.body(body), |request, (name, value)| request.header(name, value));
        let response = request.send().await.map_err(|error| failed(anyhow::Error::from(error.without_url())))?;
        let headers = response.headers().iter();
        Ok(Response {
            status: response.status().as_u16(),
            headers: headers
                .map(|(name, it)| (name.to_string(), String::from_utf8_lossy(it.as_bytes()).into()))
                .collect(),
            body: web::collect(response.content_length(), response.bytes_stream(), MAX_TRANSFER_BYTES)
                .await
                .map_err(failed)?,
        })
    }
}
