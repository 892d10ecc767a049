//! Which of this process's variables a project's commands get: what toolchains need, and no credential.

use std::ffi::OsStr;

use ues_lang::Habitat;

use crate::secrets::{is_secret_name, url_credential};

const SYSTEM: &str = "PATH HOME USER LOGNAME SHELL TERM COLORTERM COLUMNS LANG LANGUAGE LC_* LOCALE_ARCHIVE TZ TZDIR \
    XDG_CACHE_HOME XDG_CONFIG_* XDG_DATA_* XDG_STATE_HOME LD_* DYLD_* SSL_CERT_* CURL_CA_BUNDLE REQUESTS_CA_BUNDLE \
    SOURCE_DATE_EPOCH GIT_AUTHOR_* GIT_COMMITTER_* GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM GIT_EXEC_PATH GIT_SSL_CAINFO";
const WINDOWS: &str = "SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS USERNAME USERPROFILE HOMEDRIVE HOMEPATH APPDATA \
    LOCALAPPDATA PROGRAM* COMMONPROGRAM* PROCESSOR_* NUMBER_OF_PROCESSORS MSYS* INCLUDE LIB LIBPATH VCINSTALLDIR VSCMD_*";
/// Of use only with the network. Without it, a request to a test's own server would go to a proxy that is not there.
const PROXIES: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY";
/// Each names a place at which credentials are kept.
pub(super) const STORES: &str = "AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE AZURE_CONFIG_DIR \
    CLAUDE_CONFIG_DIR CLOUDSDK_CONFIG CODEX_HOME DOCKER_CONFIG GH_CONFIG_DIR GNUPGHOME GOOGLE_APPLICATION_CREDENTIALS \
    KUBECONFIG NETRC PASSWORD_STORE_DIR PGPASSFILE PI_CODING_AGENT_DIR SSH_AUTH_SOCK XAUTHORITY";

fn is_among<'a>(name: &str, mut patterns: impl Iterator<Item = &'a str>) -> bool {
    let name = name.to_ascii_uppercase();
    patterns.any(|pattern| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start)))
}

pub fn is_credential(name: &str, value: &OsStr) -> bool {
    let value = value.to_string_lossy();
    // Options such as `MAVEN_OPTS` hold names and values of their own.
    let mut options = value.split_whitespace().filter_map(|option| option.split_once('='));
    is_secret_name(name)
        || url_credential(&value).is_some()
        || options.any(|(name, _)| is_secret_name(name))
        || is_among(name, STORES.split_whitespace())
}

/// Whether a toolchain reads it, so that the places which it names have to be there.
pub(super) fn is_a_tools(name: &str, value: &OsStr) -> bool {
    let own = [SYSTEM, if cfg!(windows) { WINDOWS } else { "" }].into_iter().flat_map(str::split_whitespace);
    is_among(name, own.chain(Habitat::listed(|it| it.variables))) && !is_credential(name, value)
}

pub(super) fn is_passed(name: &str, value: &OsStr, is_online: bool) -> bool {
    // No list has every tool, and a path to something that is there is no secret.
    let is_places = || !value.is_empty() && std::env::split_paths(value).all(|it| it.is_absolute() && it.exists());
    let is_ours = name.starts_with("UES_") || matches!(name, "OLDPWD" | "XDG_RUNTIME_DIR");
    is_a_tools(name, value)
        || !is_ours
            && !is_credential(name, value)
            && (is_online && is_among(name, PROXIES.split_whitespace()) || is_places())
}

/// This process's variables.
pub(super) fn inherited() -> impl Iterator<Item = (String, std::ffi::OsString)> {
    std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
}

#[cfg(test)]
mod tests {
    use super::is_passed;

    #[test]
    fn a_toolchains_variable_passes_unless_it_holds_a_credential() {
        let folder = std::env::temp_dir().display().to_string();
        for (name, value, passes) in [
            ("PATH", "/bin", true),
            ("npm_config_registry", "https://npm.test", true),
            ("RUSTFLAGS", "-C opt-level=1", true),
            ("UNKNOWN_SDK", &folder, true),
            ("UNKNOWN", "anything", false),
            ("OPENAI_API_KEY", "x", false),
            ("CARGO_REGISTRY_TOKEN", "x", false),
            ("NODE_AUTH_TOKEN", "x", false),
            ("PIP_INDEX_URL", "https://me:pw@pypi.test/simple", false),
            ("MAVEN_OPTS", "-Xmx1g -Drepo.password=x", false),
            ("DOCKER_CONFIG", &folder, false),
            ("https_proxy", "http://proxy.test", false),
        ] {
            assert_eq!(is_passed(name, value.as_ref(), false), passes, "{name}");
        }
        assert!(is_passed("https_proxy", "http://proxy.test".as_ref(), true));
    }
}
