//! The pages that a text mentions.

use std::path::Path;

use url::Url;

use crate::{is_local, web_address};

const BEFORE_ROUTE: [&str; 10] = ["at", "on", "open", "opening", "visit", "visiting", "page", "route", "trang", "mở"];
const AFTER_ROUTE: [&str; 5] = ["page", "route", "screen", "view", "logs"];

/// The addresses on this machine that a text mentions.
pub(crate) fn local_addresses(text: &str) -> impl Iterator<Item = Url> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`<>()".contains(c)).filter(|word| word.contains(':'));
    words.filter_map(|word| web_address(word.trim_end_matches(['.', ',', ';', ':', '!', '?'])).ok()).filter(is_local)
}

fn words(text: &str) -> Vec<&str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"./-_".contains(c)).map(|it| it.trim_end_matches('.'));
    words.filter(|word| !word.is_empty()).collect()
}

/// As in "the /cart page" or "open /cart". A path that is a file's or an API's is none.
pub(crate) fn routes(text: &str) -> Vec<String> {
    let words = [vec![""], words(text), vec![""]].concat();
    let is_route = |around: &&[&str]| {
        let (path, is_in) = (around[1], |word: &str, list: &[&str]| list.contains(&word.to_lowercase().as_str()));
        let is_plain =
            path.starts_with('/') && !path.contains("//") && (!path.contains('.') || path.ends_with(".html"));
        is_plain
            && !path.starts_with("/api")
            && (is_in(around[2], &AFTER_ROUTE) || is_in(around[0], &BEFORE_ROUTE) && !Path::new(path).exists())
    };
    words.windows(3).filter(is_route).map(|around| around[1].into()).collect()
}

/// The word before each "page", in lower case.
pub(crate) fn page_names(text: &str) -> Vec<String> {
    let is_name =
        |word: &str| word.len() > 2 && !["the", "this", "that", "blank", "web", "our", "home"].contains(&word);
    let lower = text.to_lowercase();
    words(&lower).windows(2).filter(|it| it[1] == "page" && is_name(it[0])).map(|it| it[0].into()).collect()
}

/// The paths of the HTML files in `served` that are named from there or from `dir`.
pub(crate) fn html_files(text: &str, served: &Path, dir: &Path) -> Vec<String> {
    let named = words(text).into_iter().filter(|word| word.ends_with(".html") && !word.ends_with("index.html"));
    let files = named.filter_map(|word| [served, dir].iter().map(|it| it.join(word)).find(|it| it.is_file()));
    files.filter_map(|file| Some(format!("/{}", ues_core::RepoPath::within(served, &file)?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_on_this_machine_are_taken_from_a_text() {
        let text = "See localhost:3000/cart?id=2, (http://127.0.0.1:8000/), https://example.com/x and app.js:12.";
        let found: Vec<String> = local_addresses(text).map(Into::into).collect();
        assert_eq!(found, ["http://localhost:3000/cart?id=2", "http://127.0.0.1:8000/"]);
    }

    #[test]
    fn a_path_is_a_page_only_where_it_is_called_one() {
        let text = "The /cart page breaks. Open /shop/tea. POST /orders fails on /api/x, at /src/a.js and on /tmp.";
        assert_eq!(routes(text), ["/cart", "/shop/tea"]);
        assert_eq!(page_names("The Cart page is a blank page, unlike the page before"), ["cart"]);
    }
}
