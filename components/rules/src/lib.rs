//! The `paths`, `effect` and `message` settings of a gate.

use ues_sdk::gate::{Effect, Finding};
use ues_sdk::settings;

/// The most that a gate may return.
pub const MAX_FINDINGS: usize = 1000;

pub struct Rule {
    globs: Vec<String>,
    effect: Effect,
    message: String,
}

/// As people write them in `.gitignore` and on Windows. Letter case does not count, since on many disks it does not.
fn plain(glob: &str) -> String {
    glob.replace('\\', "/").trim_start_matches("./").trim_matches('/').to_lowercase()
}

impl Rule {
    pub fn from_settings() -> Result<Self, String> {
        let globs = Vec::from_iter(settings::texts("paths").iter().map(|glob| plain(glob)));
        for glob in &globs {
            fast_glob::validate(glob).map_err(|error| format!("`{glob}` in `paths` is no glob: {error}"))?;
        }
        let effect = if settings::text("effect") == "withhold" { Effect::Withhold } else { Effect::Fail };
        Ok(Self { globs, effect, message: settings::text("message") })
    }

    /// A glob for a folder stands for all that is in it, and one like `*.sql` for such files in any folder.
    pub fn covers(&self, path: &str) -> bool {
        let path = path.to_lowercase();
        let places = path.match_indices('/').map(|(at, _)| &path[..at]).chain([path.as_str()]);
        let name = path.rsplit('/').next().unwrap_or_default();
        self.globs.iter().any(|glob| {
            places.clone().chain(glob.starts_with('*').then_some(name)).any(|it| fast_glob::glob_match(glob, it))
        })
    }

    pub fn finding(&self, path: &str, line: Option<u32>, fault: &str) -> Finding {
        let message = if self.message.is_empty() { fault.into() } else { format!("{fault}: {}", self.message) };
        Finding::at(path, line, self.effect, message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_covers_what_its_writer_means() {
        let globs = [r".\DB\migrations\", "/Makefile", "*.lock"].map(plain).into();
        let rule = Rule { globs, effect: Effect::Fail, message: String::new() };
        let paths = ["db/migrations/1/up.sql", "Makefile", "web/yarn.lock", "web/Makefile", "db/migrations.md"];
        assert_eq!(paths.map(|path| rule.covers(path)), [true, true, true, false, false]);
    }
}
