//! What each line of a unified diff is worth. A change that is made all over is shown once.

use crate::rarity::{self, Table};
use crate::select::Weight;
use crate::sieve::Line;

const GENERATED: [&str; 6] = [".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".snap"];

pub fn is_diff(lines: &[Line]) -> bool {
    let is_part = |line: &&Line| line.text.starts_with(['+', '-', ' ', '@']);
    let opens = |pair: &[Line]| pair[0].text.starts_with("+++ ") && pair[1].text.starts_with("@@ ");
    lines.windows(2).take(60).any(opens) && lines.iter().filter(is_part).count() * 2 > lines.len()
}

fn is_change(text: &str) -> bool {
    text.starts_with(['+', '-']) && !text.starts_with("+++ ") && !text.starts_with("--- ")
}

pub fn weigh(lines: &[Line]) -> Vec<Weight> {
    let changed: Vec<usize> = (0..lines.len()).filter(|at| is_change(&lines[*at].text)).collect();
    let copy = |at: &usize| Line { text: lines[*at].text.clone(), ..lines[*at] };
    let rarities = rarity::of(&changed.iter().map(copy).collect::<Vec<_>>());
    // A line that was only moved or indented is both removed and added.
    let content = |text: &str| rarity::hash(&text[1..].replace([' ', '\t'], ""));
    let mut signs: Table<u8> = Table::default();
    for text in changed.iter().map(|at| &lines[*at].text) {
        *signs.entry(content(text)).or_default() |= if text.starts_with('+') { 1 } else { 2 };
    }

    let mut weights = vec![Weight { is_value: true, ..Weight::default() }; lines.len()];
    let (mut seen, mut rarities) = (Table::<()>::default(), rarities.into_iter());
    let (mut file, mut hunk, mut files, mut in_file) = (0, 0, 0_u32, 0_u32);
    for (at, Line { text, .. }) in lines.iter().enumerate() {
        if text.starts_with("+++ ") && text != "+++ /dev/null"
            || text.starts_with("--- ") && lines.get(at + 1).is_some_and(|next| next.text == "+++ /dev/null")
        {
            (file, files, in_file) = (at, files + 1, 0);
            weights[at].worth = 62.0 - 2.0 * files as f32;
        } else if text.starts_with("@@ ") {
            hunk = at;
        } else if ["commit ", "rename to ", "Binary files ", "new mode "].iter().any(|start| text.starts_with(start)) {
            weights[at].worth = 55.0;
        } else if let Some(rarity) = is_change(text).then(|| rarities.next()).flatten() {
            let is_first = seen.insert(rarity.shape, ()).is_none();
            let worth = match () {
                () if GENERATED.iter().any(|end| lines[file].text.ends_with(end)) || signs[&content(text)] == 3 => 14.0,
                () if rarity.surprise > 0.0 => {
                    in_file += 1;
                    (60.0 + 20.0 * rarity.surprise - in_file as f32).max(30.0)
                }
                () if is_first => 50.0,
                () => 13.0,
            };
            weights[at] = Weight {
                worth,
                alike: if is_first && rarity.surprise == 0.0 { rarity.alike } else { 0 },
                is_value: true,
            };
            for (above, more) in [(file, 6.0), (hunk, -4.0)] {
                weights[above].worth = weights[above].worth.max(worth + more);
            }
        }
    }
    weights
}
