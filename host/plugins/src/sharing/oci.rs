//! A component in a registry, in the Wasm OCI artifact layout that the Bytecode Alliance's tools use.

use anyhow::{Result, bail, ensure};
use docker_credential::DockerCredential;
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use reqwest::Url;

use super::web::{self, PATIENCE};
use crate::Package;
use crate::package::MAX_BYTES;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";

/// With the login that `docker login` has stored, if there is one.
fn connect(reference: &Reference) -> Result<(Client, RegistryAuth)> {
    let registry = reference.resolve_registry();
    let is_local = Url::parse(&format!("http://{registry}")).is_ok_and(|url| web::is_local(&url));
    let client = Client::try_from(ClientConfig {
        protocol: ClientProtocol::HttpsExcept(Vec::from_iter(is_local.then(|| registry.to_owned()))),
        connect_timeout: Some(PATIENCE),
        read_timeout: Some(PATIENCE),
        ..ClientConfig::default()
    })?;
    let login = match docker_credential::get_credential(registry) {
        Ok(DockerCredential::UsernamePassword(user, password)) => RegistryAuth::Basic(user, password),
        _ => RegistryAuth::Anonymous,
    };
    Ok((client, login))
}

/// A tag can be moved, and the digest beside it cannot.
fn exactly(reference: &Reference, digest: String) -> Reference {
    let (registry, repository) = (reference.registry().into(), reference.repository().into());
    match reference.tag() {
        Some(tag) => Reference::with_tag_and_digest(registry, repository, tag.into(), digest),
        None => Reference::with_digest(registry, repository, digest),
    }
}

pub(super) async fn pull(reference: &Reference) -> Result<(Vec<u8>, Reference)> {
    let (client, login) = connect(reference)?;
    let (manifest, digest) = client.pull_image_manifest(reference, &login).await?;
    let [layer] = &manifest.layers[..] else { bail!("it is an image, and no Wasm artifact") };
    ensure!(layer.media_type == LAYER_TYPE, "it is an image, and no Wasm artifact");
    let blob = client.pull_blob_stream(reference, layer).await?;
    Ok((web::collect(blob.content_length, blob.stream, MAX_BYTES).await?, exactly(reference, digest)))
}

pub(super) async fn push(reference: &Reference, package: &Package) -> Result<Reference> {
    let (client, login) = connect(reference)?;
    let layers = [ImageLayer::new(package.wasm.to_vec(), LAYER_TYPE.into(), None)];
    let config = serde_json::json!({
        "created": jiff::Timestamp::now(),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [layers[0].sha256_digest()],
        "component": {"exports": [package.export()], "imports": package.imports},
    });
    let config = Config::new(config.to_string().into_bytes(), CONFIG_TYPE.into(), None);
    let mut manifest = OciImageManifest::build(&layers, &config, None);
    manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
    client.push(reference, &layers, config, &login, Some(manifest)).await?;
    Ok(exactly(reference, client.fetch_manifest_digest(reference, &login).await?))
}
