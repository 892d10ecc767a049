//! Where a component can be had: a registry, a web server or a Git repository. Nothing is fetched unless the user asks.

mod oci;
pub(crate) mod web;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Result, bail};
use oci_client::Reference;
use reqwest::Url;
use ues_core::text::clip;
use ues_core::{Digest, Problem};
use ues_workspace::git;
use ues_workspace::process::{Cancelled, Supervisor};

use crate::Package;
use crate::package::MAX_BYTES;

const FORMS: &str = "write oci://HOST/NAME:TAG, https://HOST/FILE.wasm, or git+URL#REVISION:PATH";

#[derive(Debug, Clone)]
pub enum Source {
    Registry(Reference),
    Web(Url),
    Git { url: String, revision: String, path: String },
}

impl Source {
    /// `None` for what can only be a file.
    pub fn of(text: &str) -> Result<Option<Self>> {
        let host = text.split_once('/').map_or("", |(host, _)| host);
        let is_host = host.len() > 2 && host.contains(['.', ':']) && !host.starts_with('.') && !text.ends_with(".wasm");
        let is_remote = text.contains("://") || text.starts_with("git@") || is_host && !Path::new(text).exists();
        Ok(is_remote.then(|| text.parse()).transpose()?)
    }

    /// The component, and the source of just these bytes, as far as one can be named.
    pub async fn fetch(&self, supervisor: &Supervisor) -> Result<(Package, Self)> {
        let fetch = async {
            let (wasm, exact) = match self {
                Self::Registry(reference) => {
                    oci::pull(reference).await.map(|(it, exact)| (it, Self::Registry(exact)))?
                }
                Self::Web(url) => (web::download(url).await?, self.clone()),
                Self::Git { url, revision, path } => {
                    let (wasm, revision) = git::fetch_file(url, revision, path, MAX_BYTES as u64)?;
                    (wasm, Self::Git { url: url.clone(), revision, path: path.clone() })
                }
            };
            let sha256 = Digest::of(&wasm);
            Ok((Package::parse(wasm.into(), sha256)?, exact))
        };
        self.attempt(("fetch-failed", "fetched from"), supervisor, fetch).await
    }

    /// Returns the source of just these bytes.
    pub async fn publish(&self, package: &Package, supervisor: &Supervisor) -> Result<Self> {
        let Self::Registry(reference) = self else {
            bail!(Problem::new("bad-source", format!("{self} is no registry"), "write oci://HOST/NAME:TAG"));
        };
        self.attempt(("publish-failed", "pushed to"), supervisor, oci::push(reference, package))
            .await
            .map(Self::Registry)
    }

    async fn attempt<T>(
        &self,
        (code, verb): (&'static str, &str),
        supervisor: &Supervisor,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let error = tokio::select! {
            done = work => match done { Ok(done) => return Ok(done), Err(error) => error },
            () = supervisor.cancelled() => bail!(Cancelled),
        };
        let hint = match self {
            Self::Registry(_) => "check the reference, and for a private registry, run `docker login`",
            _ => "check the address and your connection, and try again",
        };
        let cause = clip(&format!("{error:#}"), 600).replace(char::is_control, " ");
        bail!(Problem::new(code, format!("no component could be {verb} {self}: {cause}"), hint))
    }
}

impl FromStr for Source {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let bad = |why: &str| Problem::new("bad-source", format!("that is no source of a component: {why}"), FORMS);
        let plain = text.strip_prefix("git+").unwrap_or(text);
        // It would be written into a file that is committed.
        if Url::parse(plain)
            .is_ok_and(|it| it.password().is_some() || it.scheme() != "ssh" && !it.username().is_empty())
        {
            return Err(Problem {
                hint: "leave it out, and use a credential helper".into(),
                ..bad("it holds a login")
            });
        }
        let (address, inside) = plain.split_once('#').unwrap_or((plain, ""));
        let is_web = |url: &Url| web::is_safe(url);
        if plain != text || address.ends_with(".git") || text.starts_with("git@") || text.starts_with("ssh://") {
            let (revision, path) = inside.split_once(':').unwrap_or(("", inside));
            let is_known = Url::parse(address).is_ok_and(|url| is_web(&url) || matches!(url.scheme(), "ssh" | "file"));
            return match (is_known || address.starts_with("git@"), path.is_empty()) {
                (false, _) => Err(bad("Git is reached by HTTPS, SSH or a file: URL")),
                (_, true) => Err(bad("it names no file in the repository")),
                _ => {
                    let revision = if revision.is_empty() { "HEAD" } else { revision }.into();
                    Ok(Self::Git { url: address.into(), revision, path: path.into() })
                }
            };
        }
        match text.strip_prefix("oci://").or((!text.contains("://")).then_some(text)) {
            Some(reference) => reference.parse().map(Self::Registry).map_err(|error| bad(&error.to_string())),
            None => Url::parse(text).ok().filter(is_web).map(Self::Web).ok_or_else(|| bad("it is no HTTPS URL")),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry(reference) => write!(f, "oci://{reference}"),
            Self::Web(url) => url.fmt(f),
            Self::Git { url, revision, path } => write!(f, "git+{url}#{revision}:{path}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_told_from_a_file_and_never_holds_a_login() {
        let read = |text| Source::of(text).map(|it| it.map_or("a file".into(), |it| it.to_string())).ok();
        for (text, meant) in [
            ("registry.test/acme/gate:1", "oci://registry.test/acme/gate:1"),
            ("git@host.test:a/b.git#out/a.wasm", "git+git@host.test:a/b.git#HEAD:out/a.wasm"),
            ("https://host.test/b.git#v1:a.wasm", "git+https://host.test/b.git#v1:a.wasm"),
            ("http://127.0.0.1:8/a.wasm", "http://127.0.0.1:8/a.wasm"),
            ("../v1.2/gate", "a file"),
            ("build.d/gate.wasm", "a file"),
        ] {
            assert_eq!(read(text).as_deref(), Some(meant));
        }
        for text in ["http://host.test/a.wasm", "https://me:pw@host.test/a", "git+ext::sh -c x://#a", "git+file:///a"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
