//! A project's secrets: which files hold them, and masking their values in all that is shown or kept.

mod shapes;
mod values;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use ues_core::{RepoPath, text};

pub use self::shapes::{redact, redact_json};
pub(crate) use self::values::{holds_credential, is_secret_name, take_apart, url_credential};

pub const PLACEHOLDER: &str = concat!("[UES-", "REDACTED]");
/// A larger file of secrets is hidden whole, and not searched for values.
pub(crate) const MAX_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Secrets {
    /// Each file that holds some, with what a model's tools find in its place.
    pub files: BTreeMap<RepoPath, String>,
    values: Option<AhoCorasick>,
}

/// What is sure to be in the Base64 of any text that holds `value`, for each place at which that can start.
fn encodings(value: &str) -> impl Iterator<Item = String> {
    (0..3).filter_map(|skipped| {
        let rest = value.as_bytes().get(skipped..)?;
        Some(STANDARD_NO_PAD.encode(&rest[..rest.len() / 3 * 3])).filter(|encoded| encoded.len() >= 12)
    })
}

/// A file of settings without the lines that hold a credential. `None` if it has none.
pub(crate) fn without_credentials(settings: &str) -> Option<String> {
    let clean = |line: &str| match url_credential(line) {
        Some(_) => {
            line.split_once("://").zip(line.rsplit_once('@')).map(|((start, _), (_, end))| format!("{start}://{end}"))
        }
        None => (!holds_credential(line)).then(|| line.to_owned()),
    };
    Some(settings.split_inclusive('\n').filter_map(clean).collect()).filter(|cleaned| cleaned != settings)
}

impl Secrets {
    /// Those in the `files` of a project, and in this process's variables.
    pub(crate) fn find(root: &Path, files: &[RepoPath]) -> Self {
        let read = |path: &RepoPath| crate::files::read_text(&path.under(root), MAX_BYTES).ok();
        let (mut found, mut values) = (Self::default(), BTreeSet::new());
        for path in files.iter().filter(|path| path.under(root).is_file()) {
            let Some(mut parted) = take_apart(path, read(path).as_deref()) else { continue };
            // What was copied from the sample that everyone has is a default, and is in the code too.
            let samples = [".env.example", ".env.sample", ".env.template", ".env.dist"];
            let public: String = samples.iter().filter_map(|name| read(&path.parent().join(name))).collect();
            parted.telling.retain(|value| !public.contains(value));
            values.extend(parted.telling);
            found.files.insert(path.clone(), parted.stand_in);
        }
        for (name, value) in std::env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            if is_secret_name(&name) && !name.starts_with("GIT_CONFIG_KEY") || url_credential(&value).is_some() {
                values.extend(values::telling_parts(&name, &value).into_iter().map(String::from));
            }
        }
        let settings = read(&RepoPath::new(".git/config")).unwrap_or_default();
        let credentials = settings.lines().filter(|line| holds_credential(line)).filter_map(|it| it.rsplit(' ').next());
        values.extend(credentials.flat_map(|value| values::telling_parts("", value)).map(String::from));

        let patterns: Vec<String> = values.iter().flat_map(|value| encodings(value).chain([value.clone()])).collect();
        let builder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&patterns);
        Self { values: builder.ok().filter(|_| !patterns.is_empty()), ..found }
    }

    pub fn mask_bytes(&self, bytes: Vec<u8>) -> Vec<u8> {
        let Some(values) = self.values.as_ref().filter(|values| values.is_match(&bytes)) else { return bytes };
        values.replace_all_bytes(&bytes, &vec![PLACEHOLDER; values.patterns_len()])
    }

    pub fn mask(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.mask_bytes(text.into())).into_owned()
    }

    /// `new`, which was written by someone who saw `old` masked, with each masked line as it really is.
    pub fn unmask(&self, old: &str, new: &str) -> String {
        let mut real: HashMap<String, Vec<&str>> = HashMap::new();
        for line in old.lines().map(str::trim).rev().filter(|line| self.mask(line) != *line) {
            real.entry(self.mask(line)).or_default().push(line);
        }
        // Lines that look alike under the mask can be told apart only by their order, and only if all are there.
        real.retain(|masked, lines| new.lines().filter(|line| line.trim() == masked).count() == lines.len());
        let restore = |line: &str| match real.get_mut(line.trim()).and_then(Vec::pop) {
            Some(real) => line.replacen(line.trim(), real, 1),
            None => line.to_owned(),
        };
        new.split_inclusive('\n').map(restore).collect()
    }
}

/// Whether content at this path would be a secret.
pub(crate) fn is_held_by(path: &RepoPath, content: &[u8]) -> bool {
    may_hold(path) && take_apart(path, text::plain(content).as_deref()).is_some()
}

/// A key among the tests is a fixture, which models have to see and may have to make.
pub(crate) fn may_hold(path: &RepoPath) -> bool {
    path.is_secret() && (path.name().starts_with(".env") || !ues_lang::is_test_support(path.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "dummy-0123456789abcdef";

    fn secrets() -> Secrets {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(".env"), format!("A_KEY={KEY}\nB_KEY=other-{KEY}\nC_KEY=change-me-please\n"))
            .unwrap();
        std::fs::write(folder.path().join(".env.example"), "C_KEY=change-me-please").unwrap();
        Secrets::find(folder.path(), &[RepoPath::new(".env")])
    }

    #[test]
    fn a_value_is_masked_as_it_is_and_in_base64_and_a_samples_value_is_not() {
        let secrets = secrets();
        assert_eq!(secrets.mask(&format!("é {KEY}, change-me-please")), format!("é {PLACEHOLDER}, change-me-please"));
        for lead in ["", "a", "ab"] {
            assert!(secrets.mask(&STANDARD_NO_PAD.encode(format!("{lead}{KEY}."))).contains(PLACEHOLDER));
        }
    }

    #[test]
    fn a_masked_line_that_comes_back_gets_its_value_and_a_doubtful_one_never_does() {
        let (secrets, old) = (secrets(), format!("use('{KEY}')\nuse('other-{KEY}')\nx = 1\n"));
        let seen = secrets.mask(&old);
        let edited = |text: &str| text.replace("x = 1", "x = 2").replace("use", "  use");
        assert_eq!(secrets.unmask(&old, &edited(&seen)), edited(&old));
        let one_of_two = seen.lines().next().unwrap();
        assert_eq!(secrets.unmask(&old, one_of_two), one_of_two);
    }

    #[test]
    fn settings_lose_their_credentials_and_keep_the_rest() {
        let settings =
            "registry=https://me:pw@npm.test/\n//npm.test/:_authToken=x\n  <password>x</password>\nfund=false\n";
        assert_eq!(without_credentials(settings).unwrap(), "registry=https://npm.test/\nfund=false\n");
        assert_eq!(without_credentials("[user]\n\temail = me@host\n[credential]\n\thelper = store\n"), None);
    }
}
