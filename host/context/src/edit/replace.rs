//! Replaces text that a model has retyped, which it rarely does exactly.

use ues_core::text::clip;

use super::indent::{fitted, margin};

fn squeezed(line: &str) -> String {
    line.split_whitespace().collect()
}

/// `text` with `new` in the one place that has `old`, exactly or but for whitespace. Else why there is no such place.
pub fn replace(text: &str, old: &str, new: &str) -> Result<String, String> {
    if old.trim().is_empty() {
        return Err("oldText is empty. Give the lines to replace.".into());
    }
    let too_many =
        |count| format!("oldText is in {count} places. Add a line before or after it, so that it is in one.");
    match text.matches(old).count() {
        0 => {}
        1 => return Ok(text.replacen(old, new, 1)),
        count => return Err(too_many(count)),
    }
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let filled: Vec<(usize, String)> =
        lines.iter().map(|line| squeezed(line)).enumerate().filter(|(_, line)| !line.is_empty()).collect();
    let wanted: Vec<String> = old.lines().map(squeezed).filter(|line| !line.is_empty()).collect();
    let places: Vec<_> =
        filled.windows(wanted.len()).filter(|place| place.iter().map(|(_, line)| line).eq(&wanted)).collect();
    let (first, last) = match places[..] {
        [place] => (place[0].0, place[wanted.len() - 1].0),
        [] => {
            let likeness =
                |(_, line): &&(usize, String)| strsim::sorensen_dice(&clip(line, 200), &clip(&wanted[0], 200));
            let nearest = filled.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).map_or(0, |(at, _)| *at);
            let there = lines[nearest..].iter().take(wanted.len() + 1).copied().collect::<String>();
            return Err(format!(
                "oldText is not in the file. The nearest is at line {}:\n{}",
                nearest + 1,
                clip(there.trim_end(), 600)
            ));
        }
        _ => return Err(too_many(places.len())),
    };
    // The new lines are as far from the model's margin as they should be from the file's.
    let typed = margin(old.lines().find(|line| !line.trim().is_empty()).unwrap_or_default());
    let flush: Vec<&str> =
        new.trim_matches('\n').lines().map(|line| line.strip_prefix(typed).unwrap_or(line)).collect();
    let code = fitted(&flush.join("\n"), margin(lines[first]), text);
    let code = if lines[last].ends_with('\n') { &code } else { code.trim_end_matches('\n') };
    Ok([&lines[..first].concat(), code, &lines[last + 1..].concat()].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_unique_match_is_taken_and_it_keeps_the_files_tabs() {
        let text = "func f() {\n\tif a {\n\t\tx(1, 2)\n\t}\n\ty()\n\ty()\n}\n";
        let edited = replace(text, "    if a {\n        x(1,2)", "    if b {\n        x(1, 3)");
        assert_eq!(edited.unwrap(), text.replace("if a", "if b").replace('2', "3"));
        assert!(replace(text, "    y( )", "z()").unwrap_err().contains("2 places"));
        assert!(replace(text, "x(1, 9)", "").unwrap_err().contains("line 3"));
    }
}
