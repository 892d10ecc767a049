//! Whether a data file still parses.

use jsonc_parser::ParseOptions;

fn json_fault(text: &str, has_comments: bool) -> Option<String> {
    let strict = serde_json::from_str::<serde::de::IgnoredAny>(text).err()?;
    let relaxed = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        ..ParseOptions::default()
    };
    let is_excused = has_comments && jsonc_parser::parse_to_value(text, &relaxed).is_ok();
    (!is_excused).then(|| format!("a syntax error in its JSON: {strict}"))
}

/// Why `after` does not parse as the JSON or TOML that `path` says it is, if `before` did or was empty.
pub fn data_fault(path: &str, before: &str, after: &str) -> Option<String> {
    // Editors' and compilers' settings have comments under the same extension.
    let has_comments = json_fault(before, false).is_some();
    let fault = |text: &str| match path.rsplit('.').next()?.to_lowercase().as_str() {
        "json" | "ipynb" => json_fault(text, has_comments),
        "jsonc" => json_fault(text, true),
        "toml" => text.parse::<toml::Table>().err().map(|it| format!("a syntax error in its TOML: {}", it.message())),
        _ => None,
    };
    fault(after.trim_start_matches('\u{feff}')).filter(|_| before.trim().is_empty() || fault(before).is_none())
}

#[cfg(test)]
mod tests {
    use super::data_fault;

    #[test]
    fn only_an_edit_that_breaks_a_file_is_at_fault() {
        assert!(data_fault("a.ipynb", "[\"a\"]", "[\"say \"a\"\"]").is_some());
        assert!(data_fault("A.JSON", "{}", "{\"a\": 1,}").is_some());
        assert!(data_fault("a.toml", "", "a = ").is_some());
        assert_eq!(data_fault("tsconfig.json", "{} // Ours.", "{\"a\": 1,} // Ours."), None);
        assert_eq!(data_fault("template.json", "{{ a }}", "{{ b }}"), None);
    }
}
